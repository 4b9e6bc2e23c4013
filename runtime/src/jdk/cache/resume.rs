//! From a snapshot's VM to this run's: redoes what lay outside the saved memory, and what differs between runs.

use super::properties::{PLACEHOLDERS, is_added};
use crate::jdk::{field_named, machine, properties, threads};
use crate::object::{Class, Handle, JResult, Method, Value, known};
use crate::thread::{Global, Thread};
use crate::{class, heap, log, options};
use parking_lot::Mutex;

crate::saved! {
    static MAIN_THREAD: Mutex<Option<Global>> = Mutex::new(None);
    /// The C functions that leave field and method ids in `libjava`'s own variables.
    pub static NATIVE_INITIALIZERS: Mutex<Vec<&'static Method>> = Mutex::new(Vec::new());
}

/// The last step before a snapshot is taken.
pub fn suspend(t: &'static Thread) -> JResult<()> {
    *MAIN_THREAD.lock() = Some(Global::new(t.object.handle()));
    set_class_path(t, Handle::NULL)?;
    // With its handler gone, `Terminator.setup` asks for the signals again.
    let terminator = class::load_boot(t, "java/lang/Terminator")?;
    terminator.mirror().set_ref(field_named(t, terminator, "handler")?, Handle::NULL);
    // Release 17 numbers the classes of lambdas, and a program's first is number one.
    let factory = class::load_boot(t, "java/lang/invoke/InnerClassLambdaMetafactory")?;
    if let Some(counter) = factory.field_named("counter") {
        class::call_virtual(t, "set", "(I)V", &[t.load(factory.mirror().obj().field(counter)), 0.into()])?;
    }
    Ok(())
}

/// The first step after one is restored.
pub fn resume(t: &'static Thread) -> JResult<()> {
    let main = MAIN_THREAD.lock().take();
    threads::resume(t, main.as_ref().map_or(Handle::NULL, Global::handle))?;
    log!(STARTUP, Info, "threads started");
    let initializers = std::mem::take(&mut *NATIVE_INITIALIZERS.lock());
    initializers.into_iter().try_for_each(|method| class::call(t, method, &[]).map(drop))?;
    set_properties(t)?;
    class::call_static(t, class::load_boot(t, "java/lang/Terminator")?, "setup", "()V", &[])?;
    shuffle_immutable_collections(t)?;
    log!(STARTUP, Info, "properties, class path and signals set up");
    Ok(())
}

fn static_field(t: &'static Thread, class: &'static Class, name: &str) -> JResult<Handle> {
    Ok(t.field(class.mirror(), field_named(t, class, name)?))
}

fn set_properties(t: &'static Thread) -> JResult<()> {
    // This call also sets `libjava`'s locale and the encoding of file names.
    let raw = class::load_boot(t, "jdk/internal/util/SystemProps$Raw")?;
    let platform = class::call_static(t, raw, "platformProperties", "()[Ljava/lang/String;", &[])?.handle();
    let all = properties::keys_and_values(options::get());
    let all = all.as_chunks::<2>().0;
    let given = |wanted: &str| all.iter().rfind(|[name, _]| name == wanted).map(|[_, value]| value);

    let vm = class::load_boot(t, "jdk/internal/misc/VM")?;
    let maps = [static_field(t, known::SYSTEM.get(), "props")?, static_field(t, vm, "savedProps")?];
    for [name, value] in all.iter().filter(|[name, _]| is_added(name)) {
        let (name, value) = (t.new_string(name)?.into(), t.new_string(value)?.into());
        for map in maps {
            let descriptor = "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
            class::call_virtual(t, "put", descriptor, &[map.into(), name, value])?;
        }
    }
    for name in PLACEHOLDERS {
        let value = match (given(name), raw.field_named(&format!("_{}_NDX", name.replace('.', "_")))) {
            (None, Some(index)) => t.element(platform, raw.mirror().obj().field(index).bits() as usize),
            (value, _) => t.new_string(value.map_or("", String::as_str))?,
        };
        let arguments = [maps[0].into(), t.new_string(name)?.into()];
        let placeholder = class::call_virtual(t, "get", "(Ljava/lang/Object;)Ljava/lang/Object;", &arguments)?;
        overwrite(t, placeholder.handle(), value);
    }

    if given("sun.nio.MaxDirectMemorySize").is_none_or(|size| !size.parse::<i64>().is_ok_and(|size| size >= 0)) {
        vm.mirror().set(field_named(t, vm, "directMemory")?, heap::max_memory() as i64);
    }
    // An empty class path is the working folder, unless the program is a module.
    match given("java.class.path").map_or("", String::as_str) {
        "" if given("jdk.module.main").is_some() => Ok(()),
        path => set_class_path(t, t.new_string(path)?),
    }
}

/// Changes a string in place, and so in every field where the JDK has stored it.
fn overwrite(t: &Thread, placeholder: Handle, value: Handle) {
    for field in known::STRING.get().fields().iter().filter(|field| !field.is_static()) {
        placeholder.obj().field(field).set(t.load(value.obj().field(field)));
    }
}

/// The platform loader and the application loader.
pub fn built_in_loaders(t: &'static Thread) -> JResult<[Handle; 2]> {
    let loaders = class::load_boot(t, "jdk/internal/loader/ClassLoaders")?;
    Ok([static_field(t, loaders, "PLATFORM_LOADER")?, static_field(t, loaders, "APP_LOADER")?])
}

/// A `URLClassPath`, which is empty if `path` is null.
pub fn class_path(t: &'static Thread, path: Handle) -> JResult<Handle> {
    let class = class::load_boot(t, "jdk/internal/loader/URLClassPath")?;
    class::construct(t, class, "(Ljava/lang/String;Z)V", &[path.into(), false.into()])
}

pub fn set_class_path(t: &'static Thread, path: Handle) -> JResult<()> {
    let [_, loader] = built_in_loaders(t)?;
    let arguments: [Value; 2] = [loader.into(), class_path(t, path)?.into()];
    class::call_virtual(t, "setClassPath", "(Ljdk/internal/loader/URLClassPath;)V", &arguments).map(drop)
}

/// `Set.of` and `Map.of` iterate in another order in each run. The order has no part in where an element is stored.
fn shuffle_immutable_collections(t: &'static Thread) -> JResult<()> {
    let class = class::load_boot(t, "java/util/ImmutableCollections")?;
    let salt = (machine::monotonic_nanos() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    class.mirror().set(field_named(t, class, "SALT32L")?, salt);
    class.mirror().set(field_named(t, class, "REVERSE")?, u8::from(salt.is_multiple_of(2)));
    Ok(())
}
