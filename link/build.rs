//! Links the executable as the `libjvm.so` that the JDK's native libraries ask for, and `bromo-libjvm` as a real library of
//! that name, for programs that embed a JVM. In both, the functions that most runs use lie side by side.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const EXPORTS: [&str; 3] = ["JVM_*", "JNI_*", "jio_*"];

/// The dynamic loader satisfies a dependency with any loaded object of that name, so it never opens HotSpot.
const NAME: &str = "-Wl,-soname,libjvm.so";

const EXECUTABLE_FLAGS: [&str; 3] = [
    NAME,
    // The start-up cache keeps a copy of the constants, without the code.
    "-Wl,-z,separate-code",
    // This is how the cache tells one build from another.
    "-Wl,--build-id",
];

const LIBRARY_FLAGS: [&str; 3] = [
    NAME,
    "-shared",
    // Its threads and signal handlers outlive a `dlclose`.
    "-Wl,-z,nodelete",
];

/// Each start then reads 10 KiB of relocations instead of 500. It takes glibc 2.36.
const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

fn main() {
    // The list is a source of this script, so a change of either runs it again.
    println!("cargo::rerun-if-changed=link/build.rs");
    let order = format!("-T{}", write("order.ld", &order_script(include_str!("hot-functions.txt"))).display());
    let savings: Vec<&str> = [&order, PACKED_RELOCATIONS].into_iter().filter(|flag| works(flag)).collect();

    let exports = EXPORTS.map(|pattern| format!("-Wl,--export-dynamic-symbol={pattern}"));
    for flag in EXECUTABLE_FLAGS.into_iter().chain(exports.iter().map(String::as_str)) {
        println!("cargo::rustc-link-arg-bin=bromo={flag}");
        // The test suite is also a VM, with faults planted in it.
        println!("cargo::rustc-link-arg-tests={flag}");
    }
    savings.iter().for_each(|flag| println!("cargo::rustc-link-arg-bins={flag}"));

    let script = write("exports.map", &format!("{{ global: {}; local: *; }};\n", EXPORTS.join("; ")));
    for flag in LIBRARY_FLAGS.into_iter().chain(["-Xlinker", &format!("--version-script={}", script.display())]) {
        println!("cargo::rustc-link-arg-bin=bromo-libjvm={flag}");
    }
}

/// Linux maps 64 KiB around each page of code that a process touches, so scattered functions make nearly all of the code
/// resident. The list has a group of patterns under each comment. One that no longer matches anything does no harm.
fn order_script(list: &str) -> String {
    let groups = list.split("\n#").map(|group| group.lines().skip(1).filter(|name| !name.is_empty()));
    let sections = groups.map(|names| names.map(|name| format!(".text.{name} .text.unlikely.{name}\n")));
    let rules = sections.map(String::from_iter).filter(|names| !names.is_empty()).map(|names| format!("*({names})\n"));
    format!("SECTIONS {{ .text.hot : {{\n{}}} }} INSERT BEFORE .text;\n", String::from_iter(rules))
}

/// Whether a program links with the flag and, unless it is for another machine, runs. Linkers and C libraries differ.
fn works(flag: &str) -> bool {
    let variable = |name| env::var(name).unwrap_or_default();
    let source = write("probe.rs", "fn main() {}");
    let program = source.with_extension("");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).args(["--target", &variable("TARGET"), &format!("-Clink-arg={flag}")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    succeeds(&mut rustc) && (variable("HOST") != variable("TARGET") || succeeds(&mut Command::new(program)))
}

fn write(name: &str, text: &str) -> PathBuf {
    let path = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join(name);
    fs::write(&path, text).expect("OUT_DIR is writable");
    path
}
