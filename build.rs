//! Links the executable at a fixed address, and as the `libjvm.so` that the JDK's native libraries ask for. Links
//! `bromo-libjvm` as a real library of that name, for programs that embed a JVM.

use std::path::Path;
use std::{env, fs};

const EXPORTS: [&str; 3] = ["JVM_*", "JNI_*", "jio_*"];

/// The dynamic loader satisfies a dependency with any loaded object of that name, so it never opens HotSpot.
const NAME: &str = "-Wl,-soname,libjvm.so";

const EXECUTABLE_FLAGS: [&str; 3] = [
    NAME,
    // The start-up cache holds addresses in the executable. A fixed address also saves relocating it at each start.
    "-no-pie",
    // This is how the cache tells one build from another.
    "-Wl,--build-id",
];

const LIBRARY_FLAGS: [&str; 3] = [
    NAME,
    "-shared",
    // Its threads and signal handlers outlive a `dlclose`.
    "-Wl,-z,nodelete",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let exports = EXPORTS.map(|pattern| format!("-Wl,--export-dynamic-symbol={pattern}"));
    for flag in EXECUTABLE_FLAGS.into_iter().chain(exports.iter().map(String::as_str)) {
        println!("cargo::rustc-link-arg-bin=bromo={flag}");
        // The test suite is also a VM, with faults planted in it.
        println!("cargo::rustc-link-arg-tests={flag}");
    }

    let script = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("exports.map");
    fs::write(&script, format!("{{ global: {}; local: *; }};\n", EXPORTS.join("; "))).expect("OUT_DIR is writable");
    for flag in LIBRARY_FLAGS.into_iter().chain(["-Xlinker", &format!("--version-script={}", script.display())]) {
        println!("cargo::rustc-link-arg-bin=bromo-libjvm={flag}");
    }
}
