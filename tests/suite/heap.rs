//! What only the outside of a process can see of its heap: logs, dumps, messages and resident memory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, Outcome, PROJECT, Program, Result};

pub type Test = fn(&Bench) -> Result;

const TESTS: &[(&str, Test)] = &[
    ("a_leak_is_logged_dumped_and_named", a_leak_is_logged_dumped_and_named),
    ("the_culprit_is_named", the_culprit_is_named),
    ("errors_have_hotspots_messages", errors_have_hotspots_messages),
    ("dumps_that_cannot_be_written", dumps_that_cannot_be_written),
    ("actions_on_out_of_memory", actions_on_out_of_memory),
    ("sizes_are_in_force", sizes_are_in_force),
    ("objects_age", objects_age),
    ("memory_goes_back_after_a_peak", memory_goes_back_after_a_peak),
    ("dropped_classes_leave_memory_flat", dropped_classes_leave_memory_flat),
    ("lasting_classes_cause_no_collection", lasting_classes_cause_no_collection),
    ("small_loaders_count_for_what_they_take", small_loaders_count_for_what_they_take),
    ("endless_collections_let_others_run", endless_collections_let_others_run),
    ("strings_and_monitors_are_reclaimed", strings_and_monitors_are_reclaimed),
    ("critical_sections_cause_no_error", critical_sections_cause_no_error),
    ("pinned_arrays_stay_put", pinned_arrays_stay_put),
    ("a_busy_or_full_heap_stays_within_its_size", a_busy_or_full_heap_stays_within_its_size),
    ("limits_of_address_space_and_threads", limits_of_address_space_and_threads),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("heap::{name}"), move || Ok(test(&Bench::new("Load")?)?)))
}

/// Runs a program of `tests/heap` in a folder of its own. Command lines are split at spaces.
pub struct Bench {
    folder: TempDir,
    classes: PathBuf,
}

fn program(name: &str) -> Result<Program> {
    Program::new(&Path::new(PROJECT).join(format!("tests/heap/{name}.java")))
}

impl Bench {
    pub fn new(name: &str) -> Result<Bench> {
        Ok(Bench { folder: tempfile::tempdir()?, classes: program(name)?.classes })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run_on(&self, vm: &mut Command, line: &str) -> Result<Outcome> {
        jvm::run(vm.current_dir(&self.folder).arg("-cp").arg(&self.classes).args(line.split_whitespace()))
    }

    pub fn run(&self, line: &str) -> Result<Outcome> {
        self.run_on(&mut jvm::bromo(), line)
    }

    fn run_under_ulimit(&self, limit: &str, line: &str) -> Result<Outcome> {
        let mut shell = jvm::command("bash".as_ref());
        shell.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "bash"]).arg(jvm::bromo().get_program());
        self.run_on(&mut shell, line)
    }
}

/// Bromo with its threads taking turns, so that some fall behind as they do on a busy machine.
pub fn on_one_processor() -> Command {
    // SAFETY: `sched_getcpu` has no preconditions.
    let processor = unsafe { libc::sched_getcpu() };
    let mut vm = jvm::command("taskset".as_ref());
    vm.args(["-c", &processor.to_string()]).arg(jvm::bromo().get_program()).arg("-XX:ActiveProcessorCount=2");
    vm
}

/// Requires a line of output that has these parts in order; `..` stands for anything between them.
pub fn says(outcome: &Outcome, pattern: &str) -> Result {
    outcome.require(has_line(&(outcome.stdout.clone() + &outcome.stderr), pattern), &format!("no line with {pattern}"))
}

fn has_line(text: &str, pattern: &str) -> bool {
    text.lines().any(|line| pattern.split("..").try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

/// The number after each `label` in standard output.
fn figures(outcome: &Outcome, label: &str) -> Vec<u64> {
    let digits = |rest: &str| rest.trim_start().split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    outcome.stdout.split(label).skip(1).filter_map(digits).collect()
}

pub fn figure(outcome: &Outcome, label: &str) -> Result<u64> {
    says(outcome, label)?;
    Ok(*figures(outcome, label).first().ok_or("a label without a number")?)
}

fn a_leak_is_logged_dumped_and_named(bench: &Bench) -> Result {
    let flags = "-Xms10m -Xmx10m -Xmn3m -Xlog:gc+heap=debug:gc.log -XX:+HeapDumpOnOutOfMemoryError";
    let outcome = bench.run(&format!("-XX:+UseConcMarkSweepGC -XX:+VerifyAfterGC {flags} Load list"))?;
    says(&outcome, "\tat Load.main(Load.java:")?;
    says(&outcome, "static Load.LEAK -> ArrayList.elementData -> 9,.. byte[] (9.. MB, ..%)")?;
    let log = fs::read_to_string(bench.path("gc.log"))?;
    for part in ["Heap before GC", "eden space 2048K", "from space", "tenured generation", "Metaspace", "Heap after GC"]
    {
        outcome
            .require(has_line(&log, &format!("s][debug][gc,heap] GC(0) ..{part}")), &format!("no {part} in:\n{log}"))?;
    }
    // The same reader must make sense of HotSpot's dump, so it cannot share a mistake with the writer.
    let ours = format!("java_pid{}.hprof", figure(&outcome, "Dumping heap to java_pid")?);
    bench.run_on(&mut jvm::hotspot(), &format!("-XX:+UseSerialGC {flags} -XX:HeapDumpPath=theirs.hprof Load list"))?;
    for dump in [&ours, "theirs.hprof"] {
        let read = program("ReadDump")?.run(&mut jvm::hotspot(), &[&bench.path(dump).to_string_lossy()])?;
        read.require((7_000..10_300).contains(&figure(&read, "arrays")?), &format!("{dump} lacks the list"))?;
    }
    Ok(())
}

fn the_culprit_is_named(bench: &Bench) -> Result {
    says(&bench.run("-Xmx12m Load map")?, "static Load.CACHE -> HashMap.table -> HashMap$Node.value -> .. long[]")?;
    says(&bench.run("-Xmx12m Load local")?, "a variable in thread \"main\" (in Load.main) -> .. Load$Link")?;
    says(&bench.run("-Xmx12m Load bush")?, "static Load.held -> .. Load$Link (..MB, 9..%)")?;
    // The threads that go on leaking must not take the room in which the others print their errors.
    let crowd = bench.run("-Xmx12m Load crowd")?;
    let reports = ["java.lang.OutOfMemoryError: Java heap space", "static Load.held -> "];
    crowd.require(reports.map(|text| crowd.stderr.matches(text).count()) == [4, 4], "expected four reports")?;
    for line in ["Load caught", "-XX:-ExplainOutOfMemoryError Load list", "Load caught-then-direct"] {
        let outcome = bench.run(&format!("-Xmx12m -XX:MaxDirectMemorySize=1m {line}"))?;
        let is_trace = |line: &str| line.starts_with("\tat ") || line.contains("OutOfMemoryError");
        outcome.require(outcome.stderr.lines().all(is_trace), "expected no account of the heap")?;
    }
    Ok(())
}

fn errors_have_hotspots_messages(bench: &Bench) -> Result {
    for load in ["local", "metaspace", "direct", "array"] {
        let line = format!("-Xmx32m -XX:MaxMetaspaceSize=12m -XX:MaxDirectMemorySize=4m Load {load}");
        let (theirs, ours) = (bench.run_on(jvm::hotspot().arg("-XX:+UseSerialGC"), &line)?, bench.run(&line)?);
        let error = theirs.stderr.lines().next().filter(|line| line.contains("OutOfMemoryError: "));
        let error = error.ok_or("HotSpot gave no message")?;
        // How much direct memory the JDK holds for itself is no part of the message.
        says(&ours, error.split(" (allocated").next().unwrap_or(error))?;
        ours.agrees_with(&theirs)?;
    }
    Ok(())
}

fn dumps_that_cannot_be_written(bench: &Bench) -> Result {
    let line = "-Xmx8m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=dump Load caught";
    let cut_short = bench.run_under_ulimit("-f 1000", line)?.succeeded()?;
    says(&cut_short, "Unable to create dump: File too large")?;
    cut_short.require(!bench.path("dump").exists(), "half a dump is left")?;
    fs::write(bench.path("dump"), "precious")?;
    let refused = bench.run(line)?.succeeded()?;
    says(&refused, "Unable to create dump: File exists")?;
    refused.require(fs::read(bench.path("dump"))? == b"precious", "the file was overwritten")
}

fn actions_on_out_of_memory(bench: &Bench) -> Result {
    let flags = ["-XX:OnOutOfMemoryError=echo one %p > marker; echo two >> marker", "-XX:+ExitOnOutOfMemoryError"];
    let outcome = bench.run_on(jvm::bromo().args(flags), "-Xmx8m Load caught")?;
    says(&outcome, "Terminating due to java.lang.OutOfMemoryError: Java heap space")?;
    let marker = fs::read_to_string(bench.path("marker"))?;
    outcome.require(outcome.status == Some(3), "expected status 3")?;
    outcome.require(marker.ends_with("\ntwo\n") && !marker.contains('%'), "the commands did not run as given")
}

fn sizes_are_in_force(bench: &Bench) -> Result {
    for (flags, pattern) in [
        ("-XX:MaxRAM=1g", "max 268435456"),
        ("-XX:MaxRAM=160m", "max 83886080"),
        ("-XX:MaxRAM=160m -XX:MinRAMPercentage=20", "max 33554432"),
        ("-XX:MaxRAM=300m", "max 131072000"),
        ("-XX:MaxRAM=4g", "total 67108864"),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=12.5", "max 134217728"),
        ("-XX:MaxHeapSize=64m -XX:InitialHeapSize=48m", "total 50331648"),
        ("-Xmn10m -XX:+PrintFlagsFinal", "size_t MaxNewSize ..= 10485760 ..{command line}"),
        ("-XX:+UseG1GC -verbose:gc", "[info][gc] Bromo's own collector runs in place of G1"),
    ] {
        says(&bench.run(&format!("{flags} Load limits"))?, pattern)?;
    }
    let flags = "-Xms40m -Xmx40m -XX:NewRatio=3 -XX:SurvivorRatio=8 -Xlog:gc*";
    says(&bench.run(&format!("{flags} Load age 1"))?, "Eden: ..(8192K)->0K(8192K) From: ..(1024K)")?;
    says(&bench.run("-Xmn16m -Xmx8m Load limits")?, "would fill the heap (-Xmx), and gets half of it")?;
    says(&bench.run("-Xmx17t Load limits")?, "at most 16 TiB")
}

fn objects_age(bench: &Bench) -> Result {
    // The young collections before the one that promotes a 1 MB array.
    let wait = |flags: &str| -> Result<Option<usize>> {
        let outcome =
            bench.run(&format!("-Xmn16m -XX:SurvivorRatio=2 -Xlog:gc* {flags} Load age 1024"))?.succeeded()?;
        let since_full = outcome.stdout.rsplit("Pause Full").next().unwrap_or_default().to_owned();
        let old = figures(&Outcome { stdout: since_full, ..outcome }, "Tenured:");
        Ok(old.windows(2).position(|pair| pair[1] >= pair[0] + 1024))
    };
    let waits = ["MaxTenuringThreshold=0", "MaxTenuringThreshold=3", "PretenureSizeThreshold=64k"]
        .map(|flag| wait(&format!("-XX:{flag}")).map_err(|error| error.to_string()));
    (waits == [Ok(Some(0)), Ok(Some(3)), Ok(None)]).then_some(()).ok_or(format!("promoted after {waits:?}").into())
}

fn memory_goes_back_after_a_peak(bench: &Bench) -> Result {
    for mut vm in [jvm::bromo(), on_one_processor(), on_one_processor(), on_one_processor()] {
        let outcome = bench.run_on(&mut vm, "-Xmx1g Load peak")?.succeeded()?;
        let [before, peak, after] = ["before", "peak", "after"].map(|label| figure(&outcome, label));
        let (before, peak, after) = (before?, peak?, after?);
        outcome.require(before < 64 << 10 && peak > 200 << 10 && after < before + (32 << 10), &outcome.stdout)?;
    }
    Ok(())
}

/// Over the second half of a run, resident memory may wander by this many KiB. A leak would add several times that.
fn is_flat(outcome: &Outcome) -> Result {
    let most =
        |tenths: [u8; 5]| tenths.map(|tenth| figure(outcome, &format!("tenth{tenth} ")).unwrap_or(0)).into_iter().max();
    let [first, second] = [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]].map(|half| most(half).unwrap_or(0));
    outcome.require(second > 0 && second < first + (12 << 10), &format!("memory grew from {first} to {second} KiB"))
}

fn dropped_classes_leave_memory_flat(bench: &Bench) -> Result {
    let outcome =
        bench.run("-Xmx32m -Xmn4m -XX:MetaspaceSize=10m -Xlog:class+unload Load classes 20000")?.succeeded()?;
    says(&outcome, "[class,unload] unloading class Load$Plugin 0x")?;
    says(&outcome, "[class,unload] unloading class Load$Plugin/0x")?;
    is_flat(&outcome)
}

fn lasting_classes_cause_no_collection(bench: &Bench) -> Result {
    let outcome = bench.run("-Xshare:off -XX:MetaspaceSize=1m -Xlog:gc Load limits")?.succeeded()?;
    outcome.require(!outcome.stdout.contains("Metadata GC"), &outcome.stdout)?;
    says(&bench.run("-XX:MetaspaceSize=1m -Xlog:gc Load classes 1000")?.succeeded()?, "Metadata GC Threshold")
}

fn small_loaders_count_for_what_they_take(bench: &Bench) -> Result {
    let outcome = bench.run("-Xint -Xmn1m Load loaders 15000")?.succeeded()?;
    let taken = figure(&outcome, "after")? - figure(&outcome, "before")?;
    let is_close =
        matches!(figures(&outcome, "counted")[..], [before, after] if (after - before).abs_diff(taken) < taken / 5);
    outcome.require(is_close, "heap and metaspace do not account for the resident memory")
}

fn endless_collections_let_others_run(bench: &Bench) -> Result {
    // Under this policy a thread that wakes does not displace the one that woke it, however busy the machine is.
    let mut batch = jvm::command("chrt".as_ref());
    batch.args(["--batch", "0"]).arg(jvm::bromo().get_program());
    let outcome = bench.run_on(&mut batch, "Load impatient")?.succeeded()?;
    outcome.require(figure(&outcome, "collections")? < 1000, "the other thread was starved")
}

fn strings_and_monitors_are_reclaimed(bench: &Bench) -> Result {
    is_flat(&bench.run("-Xmx12m Load tables 600000")?.succeeded()?)
}

fn critical_sections_cause_no_error(bench: &Bench) -> Result {
    bench.run("-Xmx12m -XX:+VerifyAfterGC Load critical")?.succeeded().map(drop)
}

fn pinned_arrays_stay_put(_: &Bench) -> Result {
    for flags in ["-Xmx32m -Xmn1m", "-Xmx32m -XX:MaxTenuringThreshold=0"] {
        let mut vm = jvm::bromo();
        program("Pins")?.run(vm.arg("-XX:+VerifyAfterGC").args(flags.split(' ')), &["20000"])?.succeeded()?;
    }
    Ok(())
}

fn a_busy_or_full_heap_stays_within_its_size(bench: &Bench) -> Result {
    for load in ["turnover", "wide"] {
        // A marking would make a snapshot's classes resident, and those are not the heap's.
        let outcome = bench.run(&format!("-Xshare:off -Xmx200m -Xmn66m Load {load}"))?.succeeded()?;
        // The rest is for the collector's tables, the compiler and huge pages.
        let taken = figure(&outcome, "most")? - figure(&outcome, "before")?;
        outcome.require(taken < 230 << 10, &format!("the heap took {taken} KiB"))?;
    }
    Ok(())
}

fn limits_of_address_space_and_threads(bench: &Bench) -> Result {
    says(&bench.run_under_ulimit("-v 4000000", "Load threads 100")?.succeeded()?, "joined 100")?;
    says(&bench.run("Load threads 2000")?.succeeded()?, "joined 2000")?;
    let too_many = bench.run_under_ulimit("-v 4000000", "-Xss100m Load threads 100")?;
    says(&too_many, "OutOfMemoryError: unable to create native thread")?;
    says(&too_many, "joined ")?;
    bench.run_under_ulimit("-v 2000000", "-Xmx16m Load last-thread")?.succeeded()?;
    says(&bench.run_under_ulimit("-v 4000000", "-Xmx8g Load limits")?, "Could not reserve enough space")
}
