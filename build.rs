//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries are linked against.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The dynamic loader satisfies a dependency with any loaded object of that name, so it never opens HotSpot.
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
}
