//! Concurrent cycles, the flags that choose and tune them, and heaps of any size, as seen from outside the process.

use std::fs;

use libtest_mimic::Trial;

use crate::heap::{Bench, Test, figure, says};
use crate::jvm::{Outcome, Result};

const TESTS: &[(&str, Test)] = &[
    ("old_garbage_goes_without_a_full_collection", old_garbage_goes_without_a_full_collection),
    ("so_do_large_temporaries", so_do_large_temporaries),
    ("references_are_settled_in_order", references_are_settled_in_order),
    ("scattered_objects_are_gathered", scattered_objects_are_gathered),
    ("the_last_resort_says_why_it_came", the_last_resort_says_why_it_came),
    ("flags_choose_the_aim", flags_choose_the_aim),
    ("flags_bound_the_memory", flags_bound_the_memory),
    ("huge_heaps_cost_nothing_until_they_are_used", huge_heaps_cost_nothing_until_they_are_used),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("cycles::{name}"), move || Ok(test(&Bench::new("Cycles")?)?)))
}

fn without_full_collection(bench: &Bench, line: &str) -> Result<Outcome> {
    let outcome = bench.run(line)?.succeeded()?;
    outcome.require(figure(&outcome, "MarkSweepCompact")? == 0, "expected no full collection").map(|()| outcome)
}

fn old_garbage_goes_without_a_full_collection(bench: &Bench) -> Result {
    // In the smaller heap the program must be slowed for the cycles to keep up.
    for flags in ["-Xmx1g", "-Xmx80m -XX:+UseZGC -XX:ParallelGCThreads=3 -XX:ConcGCThreads=2"] {
        let outcome = without_full_collection(bench, &format!("{flags} -Xlog:gc Cycles turnover"))?;
        for line in
            ["Pause Young (Remark) (", "Concurrent Mark ..ms", "Concurrent Sweep ..ms", "Concurrent Cycle (..M->..ms"]
        {
            says(&outcome, line)?;
        }
        outcome.require(figure(&outcome, "ConcurrentMarkSweep")? > 0, "the bean has seen no cycle")?;
    }
    Ok(())
}

fn so_do_large_temporaries(bench: &Bench) -> Result {
    without_full_collection(bench, "-Xmx200m Cycles references")?;
    let outcome = without_full_collection(bench, "-Xmx200m Cycles primitives")?;
    outcome.require(figure(&outcome, "ConcurrentMarkSweep")? < 5, "young collections should have freed the arrays")
}

fn references_are_settled_in_order(bench: &Bench) -> Result {
    let flags = "-XX:+ExplicitGCInvokesConcurrent -XX:+VerifyAfterGC -Xlog:class+unload";
    let outcome = without_full_collection(bench, &format!("{flags} Cycles strengths"))?;
    [
        "held: 10003",
        "dropped: 0",
        "resurrected: 999 true",
        "gone: true, soft kept: true",
        "unloading class Cycles$Plugin",
    ]
    .into_iter()
    .try_for_each(|line| says(&outcome, line))
}

fn scattered_objects_are_gathered(bench: &Bench) -> Result {
    let flags = "-Xmx400m -Xmn6m -XX:+ExplicitGCInvokesConcurrent -Xlog:gc:gc.log";
    let outcome = without_full_collection(bench, &format!("{flags} Cycles scatter"))?;
    let (full, end) = (figure(&outcome, "full")?, figure(&outcome, "end")?);
    outcome.require(fs::read_to_string(bench.path("gc.log"))?.contains("Pause Young (Mixed)"), "nothing has moved")?;
    outcome.require(end < full / 2, &format!("memory went from {full} to {end} KiB"))
}

fn the_last_resort_says_why_it_came(bench: &Bench) -> Result {
    let outcome = bench.run("-Xmx48m -XX:+UseG1GC -Xlog:gc Cycles leak")?;
    ["Concurrent Cycle (", "Pause Full (Heap Nearly Full)", "OutOfMemoryError: Java heap space", "static Cycles.held"]
        .into_iter()
        .try_for_each(|line| says(&outcome, line))
}

fn flags_choose_the_aim(bench: &Bench) -> Result {
    for (flags, line) in [
        ("", "Using Concurrent"),
        ("-Xmx64m", "Using Parallel"),
        ("-Xmx64m -XX:+UseShenandoahGC", "Using Concurrent"),
        ("-XX:+UseSerialGC -XX:ParallelGCThreads=4", "Parallel Workers: 1"),
        ("-XX:ActiveProcessorCount=16", "Parallel Workers: 13"),
        ("-XX:ParallelGCThreads=8", "Concurrent Workers: 2"),
        ("-XX:ConcGCThreads=3", "Concurrent Workers: 3"),
        ("-XX:MaxGCPauseMillis=25 -XX:+PrintFlagsFinal", " MaxGCPauseMillis ..= 25 "),
    ] {
        says(&bench.run(&format!("{flags} -Xlog:gc* Cycles idle"))?, line)?;
    }
    let outcome = bench.run("-XX:+UseParallelGC -XX:ParallelGCThreads=3 Cycles turnover")?.succeeded()?;
    let has_cycles = outcome.stdout.contains("ConcurrentMarkSweep");
    outcome.require(figure(&outcome, "MarkSweepCompact")? > 0 && !has_cycles, "expected full collections and no cycle")
}

fn flags_bound_the_memory(bench: &Bench) -> Result {
    let touched = bench.run("-Xms200m -XX:+AlwaysPreTouch Cycles idle")?;
    touched.require(figure(&touched, "end")? > 200 << 10, "the heap is not resident")?;
    // Without the soft limit, this heap would not be collected at all.
    let soft = bench.run("-Xms1g -Xmx1g -Xmn4m -XX:+UseSerialGC -XX:SoftMaxHeapSize=100m Cycles turnover")?;
    soft.require(figure(&soft, "peak")? < 160 << 10, "the heap has outgrown its soft limit")
}

fn huge_heaps_cost_nothing_until_they_are_used(bench: &Bench) -> Result {
    for (flags, address) in [("-Xmx1t", "0x800000000"), ("-XX:HeapBaseMinAddress=2t", "0x20000000000")] {
        let outcome = bench.run(&format!("{flags} -Xlog:gc+init Cycles turnover"))?.succeeded()?;
        says(&outcome, "Compressed Oops: Disabled")?;
        says(&outcome, &format!("Heap Address: {address}"))?;
        outcome.require(figure(&outcome, "peak")? < 600 << 10, "the heap's tables have taken memory")?;
    }
    Ok(())
}
