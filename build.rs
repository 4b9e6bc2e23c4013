//! Links the executable at a fixed address, and as the `libjvm.so` that the JDK's native libraries ask for.

const LINKER_FLAGS: [&str; 6] = [
    // The dynamic loader satisfies a dependency with any loaded object of that name, so it never opens HotSpot.
    "-Wl,-soname,libjvm.so",
    "-Wl,--export-dynamic-symbol=JVM_*",
    "-Wl,--export-dynamic-symbol=JNI_*",
    "-Wl,--export-dynamic-symbol=jio_*",
    // The start-up cache holds addresses in the executable. A fixed address also saves relocating it at each start.
    "-no-pie",
    // This is how the cache tells one build from another.
    "-Wl,--build-id",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for flag in LINKER_FLAGS {
        println!("cargo::rustc-link-arg-bins={flag}");
        // The test suite is also a VM, with faults planted in it.
        println!("cargo::rustc-link-arg-tests={flag}");
    }
}
