//! The limits in `docs/limits.md` that take flags or a capped process. `loading::Limits` has those of classes.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::heap::{figure, on_one_processor, says};
use crate::jvm::{self, Outcome, PROJECT, Program, Result};

type Test = fn() -> Result;

const TESTS: &[(&str, Test)] = &[
    ("heap", heap),
    ("stack", stack),
    ("threads", threads),
    ("native_memory", native_memory),
    ("code_cache", code_cache),
    ("compiled_methods", compiled_methods),
    ("compiler_budget", compiler_budget),
    ("compiler_threads", compiler_threads),
    ("cold_requests", cold_requests),
    ("recompilation", recompilation),
    ("frequent_exceptions", frequent_exceptions),
    ("argument_files", argument_files),
    ("logs", logs),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("limits::{name}"), move || Ok(test()?)))
}

const MIB: u64 = 1 << 20;
const NO_THREAD: &str = "OutOfMemoryError: unable to create native thread";
/// Compiles just the generated methods, each at once and with its calls left in.
const SUBJECTS_ONLY: &str = "-Xbatch -XX:CompileOnly=*.getAsInt -XX:CompileCommand=dontinline,Strain.one -Xlog:jit";

/// Runs `tests/limits/Strain.java`. The flags and the arguments are split at spaces.
fn strain_on(vm: &mut Command, flags: &str, arguments: &str) -> Result<Outcome> {
    let program = Program::new(&Path::new(PROJECT).join("tests/limits/Strain.java"))?;
    let outcome = program.run(vm.args(flags.split_whitespace()), &arguments.split(' ').collect::<Vec<_>>())?;
    outcome.require(matches!(outcome.status, Some(0 | 1)) && !outcome.stderr.contains("panicked"), "the VM crashed")?;
    Ok(outcome)
}

fn strain(flags: &str, arguments: &str) -> Result<Outcome> {
    strain_on(&mut jvm::bromo(), flags, arguments)
}

fn capped(resource: libc::__rlimit_resource_t, most: u64) -> Command {
    let (mut vm, limit) = (jvm::bromo(), libc::rlimit { rlim_cur: most, rlim_max: most });
    // SAFETY: between fork and exec, the closure makes only a system call.
    unsafe {
        vm.pre_exec(move || {
            (libc::setrlimit(resource, &limit) == 0).then_some(()).ok_or_else(std::io::Error::last_os_error)
        })
    };
    vm
}

fn warns_once(outcome: &Outcome, pattern: &str) -> Result {
    says(outcome, &format!("Warning: {pattern}"))?;
    outcome.require(outcome.status == Some(0) && outcome.stderr.lines().count() == 1, "expected only one warning")
}

fn heap() -> Result {
    for flag in ["-Xmx2m", "-Xmx28g", "-Xmx28673m", "-Xmx16t"] {
        says(&strain(flag, "hashes")?, "bits 26")?;
    }
    says(&strain("-Xmx2047k", "hashes")?, "the least is 2m")?;
    says(&strain("-Xmx16385g", "hashes")?, "at most 16 TiB")?;
    says(&strain("-Xmx32m", "array 2147483645")?, "OutOfMemoryError: Java heap space")?;
    says(&strain("-Xmx32m", "array 2147483646")?, "OutOfMemoryError: Requested array size exceeds VM limit")?;
    // The JDK's own objects take the rest.
    let full = strain("-Xmx64m", "heap")?;
    full.require((61 << 10..=(64 << 10) - 512).contains(&figure(&full, "held")?), &full.stdout)
}

fn stack() -> Result {
    for (flags, least) in [("-Xint", 10_000), ("", 10_000), ("-Xss136k", 1000), ("-Xss16m", 160_000)] {
        let outcome = strain(flags, "stack")?;
        outcome.require(figure(&outcome, "depth")? >= least, &outcome.stdout)?;
    }
    says(&strain("-Xss1g", "hashes")?, "done")?;
    ["-Xss135k", "-Xss1025m"].into_iter().try_for_each(|flag| says(&strain(flag, "hashes")?, "136k..1g"))
}

fn threads() -> Result {
    says(
        &strain_on(&mut capped(libc::RLIMIT_AS, 2048 * MIB), "-Xmx32m -Xss16m", "threads 100")?.succeeded()?,
        NO_THREAD,
    )?;
    says(&strain_on(&mut capped(libc::RLIMIT_AS, 1024 * MIB), "-Xss1g", "hashes")?, "Could not start the main thread")?;
    // Some systems allow more mappings than a test has time to make.
    let mappings: u64 = fs::read_to_string("/proc/sys/vm/max_map_count")?.trim().parse()?;
    if mappings > 100_000 {
        return Ok(());
    }
    // The system's limit on processes may come first.
    let most = strain("", "threads 100000")?.succeeded()?;
    most.require((1000..=(mappings - 4096) / 4).contains(&figure(&most, "after")?), &most.stdout)?;
    // A thread takes several mappings, and any of them may be the one that fails. With many processors, each gets an arena too.
    let refuses = |mut vm: Command, spare: u32| {
        let outcome = strain_on(vm.env("MALLOC_ARENA_MAX", "256"), "-Xint", &format!("mappings {spare}"))?;
        says(&outcome.succeeded()?, NO_THREAD)
    };
    (200..206).try_for_each(|spare| refuses(jvm::bromo(), spare))?;
    (260..266).try_for_each(|spare| refuses(on_one_processor(), spare))
}

fn native_memory() -> Result {
    let data = || capped(libc::RLIMIT_DATA, 170 * MIB);
    says(&strain_on(&mut data(), "-Xmx1g", "hashes")?, "Could not reserve enough space")?;
    says(&strain_on(&mut data(), "-Xmx16m", "classes")?, "Error: the system refuses the VM more memory")?;
    says(&strain_on(&mut data(), "-Xmx16m -XX:MaxMetaspaceSize=32m", "classes")?, "OutOfMemoryError: Metaspace")?;
    // The usual code cache does not fit, and a smaller one does.
    says(&strain_on(&mut data(), &format!("-Xmx16m {SUBJECTS_ONLY}"), "frame 10")?, "compile Subject.getAsInt..bytes")
}

fn code_cache() -> Result {
    let outcome = strain(&format!("-XX:ReservedCodeCacheSize=64k {SUBJECTS_ONLY}"), "code")?;
    warns_once(&outcome, "Early.getAsInt stays interpreted: the code cache is full")?;
    // Many times the cache's size, and nothing but the cache asks for a collection.
    let compiled =
        outcome.stdout.lines().filter(|line| line.contains("compile Late.getAsInt") && line.contains("bytes"));
    outcome.require(compiled.count() >= 60, "dead code stayed in the cache")?;
    outcome
        .require(outcome.stdout.matches("compile Early.getAsInt").count() <= 30, "a method was compiled in vain twice")
}

fn compiled_methods() -> Result {
    says(&strain(SUBJECTS_ONLY, "frame 4200")?, "compile Subject.getAsInt..bytes")?;
    says(&strain("-Xbatch -XX:+PrintCompilation", "longest")?, "Subject::getAsInt (65535 bytes)")
}

fn compiler_budget() -> Result {
    let within = strain(SUBJECTS_ONLY, "values 100")?;
    says(&within, "compile Subject.getAsInt..bytes")?;
    within.require(!within.stdout.contains("failed"), "a modest method was over budget")?;
    for load in ["values 1500", "chain 2000"] {
        let outcome = strain(&format!("-Xmx32m {SUBJECTS_ONLY}"), load)?.succeeded()?;
        says(&outcome, "compile Subject.getAsInt..bytes")?;
        outcome.require(figure(&outcome, "VmHWM:")? < 150 << 10, &outcome.stdout)?;
    }
    Ok(())
}

const CROWD: usize = 200;

/// Runs `tests/limits/Crowd.java`. Gives the number of the compiler's threads, and of the methods that they have compiled.
fn crowd(flag: &str, fate: &str) -> Result<(u64, usize)> {
    let program = Program::new(&Path::new(PROJECT).join("tests/limits/Crowd.java"))?;
    let flags = [flag, "-XX:CompileOnly=*.getAsInt", "-XX:+PrintCompilation"];
    let outcome = program.run(jvm::bromo().args(flags), &[&CROWD.to_string(), fate])?.succeeded()?;
    Ok((figure(&outcome, "threads")?, outcome.stdout.matches("Subject::getAsInt").count()))
}

fn compiler_threads() -> Result {
    for (flag, threads) in
        [("-XX:ActiveProcessorCount=2", 1), ("-XX:ActiveProcessorCount=8", 4), ("-XX:CICompilerCount=3", 3)]
    {
        assert_eq!(crowd(flag, "stay")?, (threads, CROWD), "with {flag}");
    }
    Ok(())
}

fn cold_requests() -> Result {
    let (_, compiled) = crowd("-XX:CICompilerCount=1", "leave")?;
    assert!(compiled < CROWD, "every method was compiled, though none ran any more");
    Ok(())
}

fn recompilation() -> Result {
    let outcome = strain(SUBJECTS_ONLY, "cases 60")?.succeeded()?;
    let (early, late) = outcome.stdout.split_once("halfway").ok_or("the program did not get halfway")?;
    outcome.require(early.contains("had never run, in Subject"), "no case was left out at first")?;
    outcome.require(!late.contains("had never run, in Subject"), "the method still exits at new cases")?;
    outcome.require(late.contains("compile Subject.getAsInt"), "the new cases were never compiled")
}

fn frequent_exceptions() -> Result {
    let outcome = strain("-Xbatch -XX:+OmitStackTraceInFastThrow -XX:+PrintCompilation", "faults 1000000")?;
    ["Strain::element", "whole 1000000"].into_iter().try_for_each(|line| says(&outcome, line))
}

fn argument_files() -> Result {
    let folder = tempfile::tempdir()?;
    let [largest, outer] = ["largest", "outer"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&largest, "#".repeat(64 << 20))?;
    says(&strain(&format!("@{largest}"), "hashes")?, "done")?;
    fs::write(&outer, format!("@{largest}"))?;
    says(&strain(&format!("@{outer}"), "hashes")?, "Could not find or load main class @")?;
    File::options().append(true).open(&largest)?.set_len(64 * MIB + 1)?;
    for flag in ["@", "-XX:CompileCommandFile="] {
        says(&strain(&format!("{flag}{largest}"), "hashes")?, "larger than 64 MiB")?;
    }
    Ok(())
}

fn logs() -> Result {
    let cut_short = strain_on(&mut capped(libc::RLIMIT_FSIZE, 1000), "-Xlog:class+load:a.log", "hashes")?;
    warns_once(&cut_short, "cannot write the log file a.log: File too large")?;
    let on_output = strain_on(&mut capped(libc::RLIMIT_FSIZE, 1000), "-Xlog:class+load", "hashes")?;
    warns_once(&on_output, "cannot write the log to standard output: File too large")?;
    says(&strain("-Xlog:gc:missing/a.log", "hashes")?, "Error: cannot write the log file missing/a.log")
}
