//! The module graph, as the JDK's `java.lang.Module` reports it to the VM (JVMS 5.3.6).

use super::{describe_loader, unit_of};
pub use crate::object::ModuleDescription;
use crate::object::{Audience, Class, Handle, JResult, Module, Thrown, Unit, known, string_text};
use crate::thread::{Thread, stop_the_world};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::sync::LazyLock;

crate::saved! {
    /// Its classes are in use long before the JDK defines it. They point to it, so it cannot lie in the static itself.
    static JAVA_BASE: LazyLock<&'static Module> = LazyLock::new(|| Box::leak(Box::new(Module::new(Some("java.base")))));
}
/// The boot loader's packages that came from a folder or a jar.
static BOOT_LOCATIONS: Mutex<Vec<(String, &'static Path)>> = Mutex::new(Vec::new());

const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";

/// To whom a package is exported.
pub enum Target {
    Everyone,
    AllUnnamed,
    Module(Handle),
}

pub(super) fn java_base() -> &'static Module {
    &JAVA_BASE
}

pub fn named_module(loader: &'static Unit, package: &str) -> Option<&'static Module> {
    loader.namespace().packages.lock().get(package).copied()
}

/// A loader's named modules, and its unnamed one.
pub fn of_loader(loader: &'static Unit) -> Vec<&'static Module> {
    let mut all = loader.namespace().named_modules();
    all.extend(loader.is_boot().then(java_base));
    all.push(unnamed_module(loader));
    all
}

/// The module of the classes that `loader` defines in `package`.
pub(super) fn module_of(loader: &'static Unit, package: &str) -> &'static Module {
    if loader.is_boot() && JAVA_BASE.object.get().is_none() {
        return java_base();
    }
    named_module(loader, package).unwrap_or_else(|| unnamed_module(loader))
}

fn unnamed_module(loader: &'static Unit) -> &'static Module {
    let module = &loader.namespace().unnamed_module;
    if !loader.is_boot() && module.object.get().is_none() {
        let object = loader.loader().obj().get(&known::LOADER_UNNAMED_MODULE);
        if !object.is_null() {
            module.bind(loader, object);
        }
    }
    module
}

/// Defines a named module to its loader. Package names may have dots or slashes.
pub fn define(
    t: &'static Thread,
    object: Handle,
    description: ModuleDescription,
    packages: Vec<String>,
) -> JResult<()> {
    let name = t.field(object, &known::MODULE_NAME);
    if name.is_null() {
        return Err(t.throw(ILLEGAL_ARGUMENT, "Module name cannot be null"));
    }
    let name = string_text(name);
    let unit = unit_of(t.field(object, &known::MODULE_LOADER));
    let packages: Vec<Box<str>> = packages.iter().map(|package| package.replace('.', "/").into()).collect();
    let is_java_base = unit.is_boot() && name == "java.base";
    if !is_java_base {
        check_new_module(t, unit, &name, &packages)?;
    }
    let module = if is_java_base { java_base() } else { unit.namespace().adopt(Module::new(Some(&name))) };
    module.description.get_or_init(|| description);
    unit.namespace().packages.lock().extend(packages.into_iter().map(|package| (package, module)));
    if is_java_base {
        bind_after_its_classes(t, module, object);
    } else {
        module.bind(unit, object.obj());
    }
    Ok(())
}

fn check_new_module(t: &'static Thread, unit: &'static Unit, name: &str, packages: &[Box<str>]) -> JResult<()> {
    const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";
    if unit.namespace().modules.lock().iter().any(|module| module.name.as_deref() == Some(name)) {
        return Err(t.throw(ILLEGAL_STATE, format_args!("Module {name} is already defined")));
    }
    // The boot loader's classes so far are all in named modules.
    let loaded = if unit.is_boot() { Vec::new() } else { unit.classes() };
    let in_use: FxHashSet<_> = loaded.iter().map(|class| class.package()).collect();
    let is_jdk = unit.is_boot() || known::PLATFORM_LOADER.is(unit.loader().class());
    for package in packages {
        let problem = match named_module(unit, package) {
            _ if !is_jdk && (&**package == "java" || package.starts_with("java/")) => {
                let (loader, package) = (describe_loader(unit), package.replace('/', "."));
                let message = format!("Class loader {loader} tried to define prohibited package name: {package}");
                return Err(t.throw(ILLEGAL_ARGUMENT, message));
            }
            Some(other) => format!("another module, {},", other.name.as_deref().unwrap_or_default()),
            None if in_use.contains(&**package) => "the unnamed module".to_owned(),
            None => continue,
        };
        let package = package.replace('/', ".");
        let message =
            format!("Package {package} for module {name} is already in {problem} defined to the class loader");
        return Err(t.throw(ILLEGAL_STATE, message));
    }
    Ok(())
}

pub fn set_boot_unnamed(t: &'static Thread, object: Handle) -> JResult<()> {
    if object.is_null() {
        return Err(throw_null(t));
    }
    bind_after_its_classes(t, &Unit::boot().namespace().unnamed_module, object);
    Ok(())
}

/// Gives a module of the boot loader its object, and tells the classes that were loaded without one. The world
/// is stopped, or a class that another thread is installing would be neither listed yet nor told by its thread.
fn bind_after_its_classes(t: &Thread, module: &Module, object: Handle) {
    stop_the_world(t, |_| {
        module.bind(Unit::boot(), object.obj());
        let classes = Unit::all().into_iter().filter(|unit| unit.is_boot()).flat_map(Unit::classes);
        for class in classes.filter(|class| class.module == module) {
            class.mirror().set_ref(&known::CLASS_MODULE, module.object());
        }
    });
}

fn throw_null(t: &'static Thread) -> Thrown {
    t.throw("java/lang/NullPointerException", "Null module object")
}

fn module_for(t: &'static Thread, object: Handle) -> JResult<&'static Module> {
    if object.is_null() {
        return Err(throw_null(t));
    }
    match Module::of_object(object.obj()) {
        Some(module) => Ok(module),
        None if t.field(object, &known::MODULE_NAME).is_null() => {
            Ok(unnamed_module(unit_of(t.field(object, &known::MODULE_LOADER))))
        }
        None => Err(t.throw(ILLEGAL_ARGUMENT, "the module has not been defined")),
    }
}

/// Lets `from` read `to`, or every unnamed module if that is null.
pub fn add_reads(t: &'static Thread, from: Handle, to: Handle) -> JResult<()> {
    let from = module_for(t, from)?;
    let widen = widening(t, if to.is_null() { Target::AllUnnamed } else { Target::Module(to) })?;
    widen(&mut from.edges.lock().reads);
    Ok(())
}

pub fn add_exports(t: &'static Thread, from: Handle, package: &str, to: Target) -> JResult<()> {
    let from = module_for(t, from)?;
    let widen = widening(t, to)?;
    widen(from.edges.lock().exports.entry(package.replace('.', "/").into()).or_default());
    Ok(())
}

/// What adds `target` to a set. It is applied under a lock, so whatever may throw happens here.
fn widening(t: &'static Thread, target: Target) -> JResult<impl Fn(&mut Audience)> {
    let id = if let Target::Module(object) = target { Some(module_for(t, object)?.id) } else { None };
    Ok(move |audience: &mut Audience| {
        audience.everyone |= matches!(target, Target::Everyone);
        audience.all_unnamed |= matches!(target, Target::AllUnnamed);
        audience.modules.extend(id);
    })
}

pub(super) fn note_boot_package(package: &str, path: &'static Path) {
    let mut locations = BOOT_LOCATIONS.lock();
    if locations.iter().all(|(known, _)| known != package) {
        locations.push((package.to_owned(), path));
    }
}

/// The packages, in internal form, of the classes that the boot loader has found on its path.
pub fn boot_packages() -> Vec<String> {
    let classes = Unit::boot().classes();
    let packages: FxHashMap<_, _> = classes.into_iter().map(|class| (class.package(), class)).collect();
    packages.into_iter().filter(|(_, class)| boot_location(class).is_some()).map(|(name, _)| name.to_owned()).collect()
}

/// Where one of [`boot_packages`] came from: its module's URL, or a path.
pub fn boot_package_location(package: &str) -> Option<String> {
    boot_location(Unit::boot().classes().into_iter().find(|class| class.package() == package)?)
}

/// None for a class that was generated, as a proxy is.
fn boot_location(class: &Class) -> Option<String> {
    let package = Some(class.package()).filter(|package| !package.is_empty())?;
    match class.module.name {
        Some(_) => class.module.location().map(str::to_owned),
        None => BOOT_LOCATIONS.lock().iter().find(|it| it.0 == package).map(|it| it.1.display().to_string()),
    }
}
