//! What JNI needs from the JDK's own list of each loader's native libraries.

use crate::object::{Class, Handle, JResult, Method, Value};
use crate::thread::Thread;
use crate::{class, release};

/// The address of `symbol` in a library of the loader that defined `method`, or zero.
pub fn find_in_loader_libraries(t: &'static Thread, method: &'static Method, symbol: &str) -> JResult<usize> {
    let class_loader = class::load_boot(t, "java/lang/ClassLoader")?;
    let (loader, symbol) = (Value::Ref(method.class.loader()), t.new_string(symbol)?.into());
    let address = if release::current().find_native_names_method {
        let descriptor = "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
        let args = [loader, method.class.mirror().into(), symbol, t.new_string(method.name)?.into()];
        class::call_static(t, class_loader, "findNative", descriptor, &args)
    } else {
        class::call_static(
            t,
            class_loader,
            "findNative",
            "(Ljava/lang/ClassLoader;Ljava/lang/String;)J",
            &[loader, symbol],
        )
    };
    Ok(address?.long() as usize)
}

/// The loader that `FindClass` uses when C was called from `caller`, or from no Java method at all.
pub fn loader_for_native_code(t: &'static Thread, caller: Option<&'static Method>) -> JResult<Handle> {
    let Some(caller) = caller else {
        let class_loader = class::load_boot(t, "java/lang/ClassLoader")?;
        return Ok(
            class::call_static(t, class_loader, "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?.handle()
        );
    };
    if caller.class.name != "jdk/internal/loader/NativeLibraries" {
        return Ok(caller.class.loader());
    }
    // `JNI_OnLoad` and `JNI_OnUnload` act for the class that asked for the library.
    let asker = class::call_static(t, caller.class, "getFromClass", "()Ljava/lang/Class;", &[])?.handle();
    Ok(if asker.is_null() { Handle::NULL } else { Class::of_mirror(asker.obj()).loader() })
}
