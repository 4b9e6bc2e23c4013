//! From a name and a loader to a class (JVMS 5.3).

use super::{NO_CLASS_DEFINITION, array_of, boot_path, constraints, define, exceptions, modules, shortcut};
use crate::classfile::descriptor;
use crate::classfile::descriptor::MAX_DIMENSIONS;
use crate::object::known::{self, KnownClass};
use crate::object::{Class, Handle, JResult, Kind, Unit, package_of};
use crate::thread::Thread;
use parking_lot::Mutex;

/// The unit of `loader`, which is null for the boot loader.
pub fn unit_of(loader: Handle) -> &'static Unit {
    static CREATION: Mutex<()> = Mutex::new(());
    let loader = loader.obj();
    if loader.is_null() {
        return Unit::boot();
    }
    Unit::of_loader(loader).unwrap_or_else(|| {
        let _only_creator = CREATION.lock();
        Unit::of_loader(loader).unwrap_or_else(|| {
            let is_built_in = known::PLATFORM_LOADER.is(loader.class()) || known::APPLICATION_LOADER.is(loader.class());
            Unit::for_loader(loader, is_built_in)
        })
    })
}

/// The class for which `loader` is already an initiating loader.
pub fn find_loaded(loader: Handle, name: &str) -> Option<&'static Class> {
    let unit = if loader.is_null() { Unit::boot() } else { Unit::of_loader(loader.obj())? };
    recorded(unit, name)
}

pub(super) fn recorded(unit: &'static Unit, name: &str) -> Option<&'static Class> {
    unit.namespace().classes.lock().get(name).copied()
}

/// What loading would give, if it has nothing left to do. The name may be an array's.
pub(super) fn already_found(unit: &'static Unit, name: &str) -> Option<&'static Class> {
    let Some(component) = name.strip_prefix('[') else { return recorded(unit, name) };
    match Kind::of(component) {
        Kind::Reference => already_found(unit, descriptor::class_name(component))?.known_array_class(),
        primitive => Class::primitive(primitive).known_array_class(),
    }
}

/// Loads as resolution does: a missing class is a `NoClassDefFoundError`. The name may be an array's.
pub fn load(t: &'static Thread, loader: Handle, name: &str) -> JResult<&'static Class> {
    load_in(t, unit_of(loader), name)
}

pub fn load_boot(t: &'static Thread, name: &str) -> JResult<&'static Class> {
    load_in(t, Unit::boot(), name)
}

pub fn load_known(t: &'static Thread, known: &KnownClass) -> JResult<&'static Class> {
    known.try_get().map_or_else(|| load_boot(t, known.name), Ok)
}

/// Loads the type that a field descriptor, or `V`, names.
pub fn load_type(t: &'static Thread, loader: Handle, field_descriptor: &str) -> JResult<&'static Class> {
    match Kind::of(field_descriptor) {
        Kind::Reference => load(t, loader, descriptor::class_name(field_descriptor)),
        primitive => Ok(Class::primitive(primitive)),
    }
}

pub(super) fn load_in(t: &'static Thread, unit: &'static Unit, name: &str) -> JResult<&'static Class> {
    match find(t, unit, name) {
        Ok(found) => found.ok_or_else(|| t.throw(NO_CLASS_DEFINITION, name)),
        Err(_) if exceptions::pending_is(t, &known::CLASS_NOT_FOUND) => t.scope(|| {
            let cause = t.handle(t.take_pending());
            Err(exceptions::throw_with_cause(t, NO_CLASS_DEFINITION, Some(name), cause))
        }),
        Err(thrown) => Err(thrown),
    }
}

/// Loads as `Class.forName` does: a missing class is a `ClassNotFoundException`.
pub fn for_name(t: &'static Thread, loader: Handle, name: &str) -> JResult<&'static Class> {
    find(t, unit_of(loader), name)?.ok_or_else(|| t.throw(known::CLASS_NOT_FOUND.name, name))
}

/// Asks the boot loader, for which a missing class is no error.
pub fn find_boot(t: &'static Thread, name: &str) -> JResult<Option<&'static Class>> {
    find(t, Unit::boot(), name)
}

fn find(t: &'static Thread, unit: &'static Unit, name: &str) -> JResult<Option<&'static Class>> {
    let unit = unit.loader_unit();
    if name.starts_with('[') {
        return find_array(t, unit, name);
    }
    if let Some(class) = recorded(unit, name) {
        return Ok(Some(class));
    }
    if unit.is_boot() {
        return define_boot_class(t, name);
    }
    // The built-in loaders hand each package of a boot module straight to the boot loader. That needs no Java code.
    let is_delegated = unit.is_permanent && modules::named_module(Unit::boot(), package_of(name)).is_some();
    let found = match if is_delegated { find_boot(t, name)? } else { None } {
        None if unit.is_permanent => {
            t.scope(|| shortcut::find(t, unit, name, || ask_loader(t, unit.loader(), name)))?
        }
        None => t.scope(|| ask_loader(t, unit.loader(), name))?,
        found => found,
    };
    found.map(|class| constraints::record(t, unit, class)).transpose()
}

fn find_array(t: &'static Thread, unit: &'static Unit, name: &str) -> JResult<Option<&'static Class>> {
    let element = name.trim_start_matches('[');
    let dimensions = name.len() - element.len();
    let class = match element.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')) {
        _ if dimensions > MAX_DIMENSIONS => None,
        Some(class) if !class.starts_with('[') => find(t, unit, class)?,
        None if element.len() == 1 && "ZBCSIJFD".contains(element) => Some(Class::primitive(Kind::of(element))),
        _ => None,
    };
    class.map(|class| (0..dimensions).try_fold(class, |class, _| array_of(t, class))).transpose()
}

fn define_boot_class(t: &'static Thread, name: &str) -> JResult<Option<&'static Class>> {
    // The name may become a path.
    if name.starts_with('/') || name.contains(['.', '\0']) {
        return Ok(None);
    }
    let module = modules::module_of(Unit::boot(), package_of(name));
    let Some(found) = boot_path::find(module, name) else { return Ok(None) };
    if let Some(path) = found.path {
        modules::note_boot_package(package_of(name), path);
    }
    t.scope(|| define::define_for_boot_loader(t, name, found)).map(Some)
}

/// Calls `loadClass`, and takes an answer with another name for no answer.
fn ask_loader(t: &'static Thread, loader: Handle, name: &str) -> JResult<Option<&'static Class>> {
    let binary_name = t.new_string(&name.replace('/', "."))?;
    // A loader that has not registered as parallel-capable may count on the VM to hold its lock.
    let needs_lock = loader.obj().get(&known::LOADER_PARALLEL_LOCK_MAP).is_null();
    if needs_lock {
        t.lock(loader);
    }
    // Another thread may have loaded it while this one waited.
    let result = match find_loaded(loader, name) {
        Some(class) => Ok(class.mirror().into()),
        None => {
            let arguments = [loader.into(), binary_name.into()];
            super::call_virtual(t, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &arguments)
        }
    };
    if needs_lock {
        t.unlock(loader.obj());
    }
    let mirror = result?.handle().obj();
    let class = (!mirror.is_null()).then(|| Class::of_mirror(mirror));
    Ok(class.filter(|class| class.name == name && !class.is_hidden && !class.is_primitive()))
}
