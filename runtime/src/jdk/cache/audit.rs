//! Checks that the boot and the warm-up left nothing that belongs to one run. A JDK update or a flag may make them
//! do more than they did when `resume` was written, and then it is better to have no snapshot.

use super::properties::PLACEHOLDERS;
use super::resume::NATIVE_INITIALIZERS;
use crate::object::{Body, Class, Handle, Kind, Method, Unit};
use crate::saved::executable;
use crate::{class, heap, jni};
use std::sync::atomic::Ordering::Relaxed;

/// Their initialisers read the environment, the clock, files, or properties that programs set as they start.
const MUST_NOT_BE_INITIALIZED: [&str; 14] = [
    "java/io/Console",
    "java/io/FilePermission",
    "java/lang/ProcessEnvironment",
    "java/nio/Bits",
    "java/security/SecureRandom",
    "java/security/Security",
    "java/util/Arrays$LegacyMergeSort",
    "java/util/Random",
    "java/util/SplittableRandom",
    "java/util/TimeZone",
    "java/util/concurrent/ForkJoinPool",
    "java/util/concurrent/ThreadLocalRandom",
    "sun/nio/fs/DefaultFileSystemProvider",
    "sun/util/locale/provider/LocaleProviderAdapter",
];

/// The classes whose C functions keep nothing, apart from what their `initIDs` looks up.
const PLAIN_C: [&str; 8] = [
    "java/io/FileDescriptor",
    "java/io/FileInputStream",
    "java/io/FileOutputStream",
    "java/io/UnixFileSystem",
    "java/lang/StrictMath",
    "java/lang/System",
    "jdk/internal/misc/VM",
    "jdk/internal/util/SystemProps$Raw",
];

/// Also unbinds the C functions, and notes those that `resume` must call again. The error is for the log.
pub fn check(is_silent: bool, placeholder: &str) -> Result<(), String> {
    if !is_silent {
        return Err("the boot prints a message".to_owned());
    }
    let is_initialized = |name: &str| class::find_loaded(Handle::NULL, name).is_some_and(Class::is_initialized);
    if let Some(name) = MUST_NOT_BE_INITIALIZED.into_iter().find(|name| is_initialized(name)) {
        return Err(format!("the boot initialises {name}"));
    }
    let methods = Unit::all().into_iter().flat_map(Unit::classes).flat_map(Class::existing_methods);
    methods.filter(|method| method.body == Body::Native).try_for_each(check_native)?;
    check_addresses()?;

    // SAFETY: no other thread runs, and this one does not allocate objects here.
    let objects = unsafe { &*heap::saved::objects() };
    match objects.windows(placeholder.len()).filter(|text| *text == placeholder.as_bytes()).count() {
        count if count == PLACEHOLDERS.len() => Ok(()),
        _ => Err("the boot copies the class path, the command line or a folder's name".to_owned()),
    }
}

/// The executable lies elsewhere in each run, so Java code must not have kept an address in it.
fn check_addresses() -> Result<(), String> {
    let classes = Unit::all().into_iter().flat_map(Unit::classes);
    let statics = classes.flat_map(Class::fields).filter(|field| field.is_static());
    let statics = statics.map(|field| (field.class.mirror().obj(), field));
    let others = heap::objects().flat_map(|object| object.class().instance_fields().map(move |field| (object, field)));
    let mut longs = statics.chain(others).filter(|(_, field)| field.kind == Kind::Long);
    let executable = executable::extent();
    match longs.find(|(object, field)| executable.contains(&(object.bits(field) as usize))) {
        Some((_, field)) => Err(format!("{}.{} holds an address in the executable", field.class, field.name)),
        None => Ok(()),
    }
}

fn check_native(method: &'static Method) -> Result<(), String> {
    let takes_native_memory = method.name == "allocateMemory0" && method.native.load(Relaxed) != 0;
    let is_c = jni::unbind_from_c(method);
    if takes_native_memory || (is_c && !PLAIN_C.contains(&method.class.name)) {
        return Err(format!("the boot calls {method}"));
    }
    if is_c && matches!(method.name, "initIDs" | "initNative") {
        NATIVE_INITIALIZERS.lock().push(method);
    }
    Ok(())
}
