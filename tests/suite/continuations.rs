//! Virtual threads where HotSpot is no oracle: at the limits of heap and stack, in dumps, and under stress.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::heap::says;
use crate::jvm::{self, Outcome, PROJECT, Program, Result};
use crate::packages;

type Test = fn() -> Result;

const TESTS: &[(&str, Test)] = &[
    ("a_full_heap_names_parked_threads", a_full_heap_names_parked_threads),
    ("a_flood_of_threads_ends_the_program", a_flood_of_threads_ends_the_program),
    ("a_dump_has_parked_stacks", a_dump_has_parked_stacks),
    ("a_recursion_that_yields_overflows", a_recursion_that_yields_overflows),
    ("all_at_once", all_at_once),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let tests = TESTS.iter().filter(|_| *packages::RELEASE >= 21);
    tests.map(|&(name, test)| Trial::test(format!("continuations::{name}"), move || Ok(test()?)))
}

fn run(source: &str, flags: &[&str], arguments: &[&str]) -> Result<Outcome> {
    Program::new(&Path::new(PROJECT).join(source))?.run(jvm::bromo().args(flags), arguments)
}

fn a_full_heap_names_parked_threads() -> Result {
    let outcome = run("tests/heap/Parked.java", &["-Xmx32m"], &["fill"])?;
    says(&outcome, "java.lang.OutOfMemoryError: Java heap space")?;
    says(&outcome, "10,000 virtual threads are parked")?;
    says(&outcome, "\t10,000 in Parked.waitForNothing")
}

fn a_flood_of_threads_ends_the_program() -> Result {
    let outcome = run("tests/heap/Parked.java", &["-Xmx12m"], &["flood"])?;
    outcome.require(outcome.status == Some(1), "the main thread's error does not end the program")?;
    says(&outcome, " in Parked.waitForNothing")
}

fn a_dump_has_parked_stacks() -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("heap.hprof");
    let outcome = run("tests/heap/Parked.java", &[], &["dump", &file.to_string_lossy()])?.succeeded()?;
    // A dump has a record for a method's name only if some stack has the method. Its length counts an id of eight bytes.
    let (dump, name) = (fs::read(file)?, b"waitForNothing");
    let length = (8 + name.len() as u32).to_be_bytes();
    let is_named = dump.windows(12 + name.len()).any(|record| record.starts_with(&length) && record.ends_with(name));
    outcome.require(is_named, "the dump lacks the parked thread's frames")
}

fn a_recursion_that_yields_overflows() -> Result {
    says(&run("tests/heap/Parked.java", &["-Xmx64m"], &["recurse"])?, "java.lang.StackOverflowError")
}

fn all_at_once() -> Result {
    says(&run("tests/programs/threads/AllAtOnce.java", &[], &["1", "virtual"])?.succeeded()?, "no failures")
}
