//! Loading for the platform and application loaders without running their Java code, which in a cold VM takes
//! several times as long as the rest of a class's definition.
//!
//! The first class that a package gets from one module, jar or folder always goes through the loader. That defines
//! the package, checks its seal and its signers, and makes the protection domain. For each further class from
//! the same place, the loader would only find all that done, and pass on the bytes. So the VM reads them itself.

use super::class_path::{ClassPath, Opened};
use super::{boot_path, define, load, modules, security, transform};
use crate::object::{Class, Handle, JResult, Obj, Unit, package_of, string_text};
use crate::options;
use crate::thread::{Thread, identity_hash};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;

/// Where a class comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Image,
    /// The identity hash of a loader's list of opened entries, and a place in that list.
    ClassPath(i32, usize),
}

/// By package and origin, a class that the loader's own code has defined.
static PRECEDENTS: Mutex<FxHashMap<(String, Origin), &'static Class>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// By the identity hash of the list that each mirrors. Its holder never waits for a safepoint to end.
static CLASS_PATHS: Mutex<FxHashMap<i32, ClassPath>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

type Loaded = JResult<Option<&'static Class>>;

/// Loads a class for a built-in loader, by `ask_loader` if there is no shorter way.
pub fn find(t: &'static Thread, unit: &'static Unit, name: &str, ask_loader: impl FnOnce() -> Loaded) -> Loaded {
    let Some((origin, bytes)) = is_usual(name).then(|| read(t, unit, name)).flatten() else { return ask_loader() };
    let key = (package_of(name).to_owned(), origin);
    let precedent = PRECEDENTS.lock().get(&key).copied().filter(|precedent| precedent.unit == unit);
    let Some(precedent) = precedent else {
        let loaded = ask_loader()?;
        let is_from_there =
            |class: &&Class| class.unit == unit && class.first_file().is_some_and(|it| it.bytes == &*bytes);
        PRECEDENTS.lock().extend(loaded.filter(is_from_there).map(|class| (key, class)));
        return Ok(loaded);
    };
    // This lock keeps the loader's own code, on another thread, from defining the class a second time.
    let arguments = [unit.loader().into(), t.new_string(&name.replace('/', "."))?.into()];
    let lock = super::call_virtual(t, "getClassLoadingLock", "(Ljava/lang/String;)Ljava/lang/Object;", &arguments)?;
    t.lock(lock.handle());
    let source = std::fmt::from_fn(|out| match origin {
        Origin::Image => out.write_str(precedent.module.location().unwrap_or_default()),
        Origin::ClassPath(list, entry) => write!(out, "file:{}", CLASS_PATHS.lock()[&list].paths()[entry].display()),
    });
    let class = load::recorded(unit, name).map_or_else(|| define::define_beside(t, precedent, name, bytes, source), Ok);
    t.unlock(lock.handle().obj());
    class.map(Some)
}

fn is_usual(name: &str) -> bool {
    let options = options::get();
    let is_plain_path = name.is_ascii() && !name.contains(['.', '\0']) && !name.split('/').any(str::is_empty);
    is_plain_path
        && !security::has_manager()
        && !transform::is_wanted()
        && !transform::is_library_changed()
        && !boot_path::has_appended()
        && options.patch_modules.is_empty()
}

fn read(t: &'static Thread, unit: &'static Unit, name: &str) -> Option<(Origin, Cow<'static, [u8]>)> {
    if let Some(module) = modules::named_module(unit, package_of(name)) {
        let module = module.location()?.strip_prefix("jrt:/")?;
        return Some((Origin::Image, boot_path::find_in_image(module, name)?));
    }
    let search_path = t.handle(follow(unit.loader().obj(), &["ucp"])?);
    let list = t.handle(follow(search_path.obj(), &["loaders"])?);
    let identity = identity_hash(t, list.obj());
    let known = CLASS_PATHS.lock().get(&identity).map_or(0, |class_path| class_path.paths().len());
    // The JDK adds to the list under this lock.
    t.lock(search_path);
    let news = opened_since(t, list, known);
    t.unlock(search_path.obj());
    let (entry, bytes) = t.blocking(|| {
        let mut class_paths = CLASS_PATHS.lock();
        let class_path = class_paths.entry(identity).or_default();
        // Another thread may have added some of them meanwhile.
        let added = class_path.paths().len() - known;
        news?.into_iter().skip(added).for_each(|opened| class_path.push(opened));
        class_path.read(name)
    })?;
    Some((Origin::ClassPath(identity, entry), bytes.into()))
}

/// What `URLClassPath.loaders` holds from index `start` on.
fn opened_since(t: &'static Thread, list: Handle, start: usize) -> Option<Vec<Opened>> {
    let (elements, size) = (follow(list.obj(), &["elementData"])?, int_field(list.obj(), "size")?);
    let path = |owner, fields| Some(string_text(t.handle(follow(owner, fields)?)));
    let describe = |loader: Obj| match (!loader.is_null()).then(|| loader.class().name)? {
        "jdk/internal/loader/URLClassPath$FileLoader" => path(loader, &["dir", "path"])
            .filter(|path| path.is_ascii())
            .map(|path| Opened::Folder((path + "/").into())),
        "jdk/internal/loader/URLClassPath$JarLoader" => {
            let file =
                int_field(follow(loader, &["jar", "res", "zsrc", "zfile", "fd"])?, "fd").filter(|&fd| fd >= 0)?;
            Some(Opened::Jar(file, path(loader, &["csu", "path"])?.into()))
        }
        _ => None,
    };
    let loaders = elements.try_elements::<Obj>()?.values().take(size as usize).skip(start);
    Some(loaders.map(|loader| describe(loader).unwrap_or(Opened::Unknown)).collect())
}

/// None if a field is null, or is not there in this release of the JDK.
fn follow(object: Obj, fields: &[&str]) -> Option<Obj> {
    fields.iter().try_fold(object, |object, name| {
        let field = object.class().field_named(name).filter(|it| !it.is_static() && it.descriptor.ends_with(';'))?;
        Some(object.field(field).typed::<Obj>().get()).filter(|value| !value.is_null())
    })
}

fn int_field(object: Obj, name: &str) -> Option<i32> {
    let field = object.class().field_named(name).filter(|it| !it.is_static() && it.descriptor == "I")?;
    Some(object.field(field).typed().get())
}
