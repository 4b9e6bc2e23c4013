//! The system properties that come from the VM and the command line. `libjava` supplies the platform's.

use crate::arch::native::MULTIARCH;
use crate::options::{Mode, Options};

pub const VM_NAME: &str = "Bromo 64-Bit VM";
pub const BOOT_LIBRARY_PATH: &str = "sun.boot.library.path";

pub fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Interpreted => "interpreted mode",
        Mode::Tiered => "mixed mode",
        Mode::Eager => "compiled mode",
    }
}

/// Alternating keys and values. Of two values for one key, the later counts.
pub fn keys_and_values(options: &Options) -> Vec<String> {
    let home = options.java_home.to_string_lossy();
    let given = options.properties.iter().map(|(key, value)| (&**key, &**value));
    let more_libraries = given.clone().filter(|&(key, _)| key == BOOT_LIBRARY_PATH);
    let libraries = more_libraries.fold(format!("{home}/lib"), |path, (_, more)| path + ":" + more);
    let defaults = [
        ("java.home", &*home),
        ("java.class.path", options.class_path.as_deref().unwrap_or("")),
        ("java.library.path", &library_path()),
    ];
    // The command line cannot replace these.
    let fixed = [
        (BOOT_LIBRARY_PATH, &*libraries),
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", &options.jdk_version.to_string()),
        ("java.vm.name", VM_NAME),
        ("java.vm.vendor", "The Bromo project"),
        ("java.vm.version", env!("CARGO_PKG_VERSION")),
        ("java.vm.info", mode_name(options.mode)),
        ("jdk.debug", "release"),
    ];
    let compiler = (options.mode != Mode::Interpreted).then_some(("sun.management.compiler", "Bromo Cranelift JIT"));
    let appended: Vec<_> = options.boot_append.iter().map(|path| path.to_string_lossy()).collect();
    let appended = appended.join(":");
    let boot_append = (!appended.is_empty()).then_some(("jdk.boot.class.path.append", &*appended));
    let fixed = fixed.into_iter().chain(compiler).chain(boot_append);
    let given = given.filter(|&(key, _)| fixed.clone().all(|(own, _)| own != key));
    let all = defaults.into_iter().chain(fixed.clone()).chain(given);
    all.flat_map(|(key, value)| [key.to_owned(), value.to_owned()]).chain(crate::jvmti::added_properties()).collect()
}

/// The user's folders, then those where distributions put JNI libraries.
fn library_path() -> String {
    let user = std::env::var("LD_LIBRARY_PATH").map(|path| path + ":").unwrap_or_default();
    format!(
        "{user}/usr/java/packages/lib:/usr/lib/{MULTIARCH}/jni:/lib/{MULTIARCH}:/usr/lib/{MULTIARCH}:\
         /usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib"
    )
}
