//! Links the executable at a fixed address, and as the `libjvm.so` that the JDK's native libraries ask for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The dynamic loader satisfies a dependency with any loaded object of that name, so it never opens HotSpot.
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
    // The start-up cache holds addresses in the executable. A fixed address also saves relocating it at each start.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // This is how the cache tells one build from another.
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
}
