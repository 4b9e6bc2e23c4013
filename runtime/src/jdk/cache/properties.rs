//! Which system properties are in a snapshot.
//!
//! A value may be a password, so it reaches the disk only if the boot acts on it. `boot_properties.txt` names those
//! that it does. Any other is left out of the key and of the process that makes the snapshot, and `resume` sets it.
//!
//! The list may lack one that some JDK reads. So a snapshot also holds the names that its boot has used, and a run
//! that gives one of those, which the snapshot has gone without, does not use it.

use crate::classfile::Constant;
use crate::object::{Class, Edition, Unit};
use std::collections::BTreeSet;

/// These differ from run to run, and the booting JDK only stores them. A snapshot has a placeholder for each.
pub const PLACEHOLDERS: [&str; 4] = ["java.class.path", "java.io.tmpdir", "sun.java.command", "user.dir"];

/// How the names of the properties begin that the booting JDK may act on. The others are the program's own.
const JDK_PREFIXES: [&str; 12] =
    ["java.", "jdk.", "sun.", "user.", "file.", "line.", "path.", "os.", "native.", "stdin.", "stdout.", "stderr."];

/// With these, the boot reads or writes the user's files, or runs the user's code.
const UNSUITABLE_PREFIXES: [&str; 11] = [
    "java.lang.invoke.",
    "java.security.manager",
    "java.system.class.loader",
    "jdk.boot.class.path.append",
    "jdk.internal.lambda.",
    "jdk.invoke.",
    "jdk.module.patch.",
    "jdk.module.path",
    "jdk.module.showModuleResolution",
    "jdk.module.upgrade.path",
    "jdk.module.validation",
];

const BOOT_PROPERTIES: &str = include_str!("boot_properties.txt");

fn is_the_jdks(name: &str) -> bool {
    JDK_PREFIXES.iter().any(|start| name.starts_with(start))
}

pub fn is_unsuitable(name: &str) -> bool {
    UNSUITABLE_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// Whether a property's value is part of the key, and so already in the snapshot.
pub fn is_saved(name: &str) -> bool {
    is_the_jdks(name) && BOOT_PROPERTIES.lines().any(|line| names(line, name))
}

/// Whether `resume` adds the property to those in the snapshot.
pub fn is_added(name: &str) -> bool {
    !is_saved(name) && !PLACEHOLDERS.contains(&name)
}

/// A literal that ends in a dot names the properties that have a number after it.
fn names(literal: &str, name: &str) -> bool {
    let is_number = |rest: &str| literal.ends_with('.') && rest.bytes().all(|byte| byte.is_ascii_digit());
    name.strip_prefix(literal).is_some_and(|rest| rest.is_empty() || is_number(rest))
}

/// One a line, the string literals that the JDK's code has evaluated so far and that may name one of its properties.
pub fn used_names() -> String {
    // These hold only the names of modules and packages, a thousand of them.
    let is_module_table = |class: &&Class| class.name.starts_with("jdk/internal/module/SystemModules$");
    let literals =
        Unit::boot().classes().into_iter().filter(|class| !is_module_table(class)).flat_map(evaluated_literals);
    let names: BTreeSet<_> = literals.filter(|text| is_the_jdks(text) && !text.contains(char::is_whitespace)).collect();
    names.into_iter().map(|name| format!("{name}\n")).collect()
}

fn evaluated_literals(class: &'static Class) -> impl Iterator<Item = &'static str> {
    class.first_edition.iter().flat_map(|Edition { file, pool, .. }| {
        (1..file.pool.len() as u16).filter_map(move |index| match file.pool.get(index) {
            Constant::String(text) if pool.constant(index).is_some() => str::from_utf8(file.pool.raw_utf8(text)).ok(),
            _ => None,
        })
    })
}

/// The first of the `added` properties that is among a snapshot's [`used_names`].
pub fn first_missed<'a>(added: &'a [String], used_names: &str) -> Option<&'a String> {
    added.iter().filter(|name| is_the_jdks(name)).find(|name| used_names.lines().any(|line| names(line, name)))
}
