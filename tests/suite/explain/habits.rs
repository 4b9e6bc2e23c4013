//! The flags and signals that people bring from HotSpot.

use std::fs;

use super::{Test, Workplace, shows};
use crate::jvm::Result;

pub const TESTS: &[(&str, Test)] = &[
    ("choosing_what_is_compiled", choosing_what_is_compiled),
    ("blackholes_are_acknowledged", blackholes_are_acknowledged),
    ("dumps", dumps),
    ("perf_map", perf_map),
    ("thread_dump", thread_dump),
];

fn choosing_what_is_compiled(place: &Workplace) -> Result {
    let choices = [
        ("-XX:CompileThreshold=50", "seventy ten twenty"),
        ("-XX:CompileThreshold=1000000", ""),
        ("-XX:CompileThreshold=50 -XX:CompileCommand=exclude,Split::t*", "seventy"),
        ("-XX:CompileThreshold=50 -XX:CompileCommand=compileonly,Split.ten", "ten"),
    ];
    for (flags, expected) in choices {
        let outcome = place.run(&format!("-Xbatch -XX:+PrintCompilation {flags} Split 20"))?.succeeded()?;
        let mut compiled: Vec<&str> =
            outcome.stdout.split(" Split::").skip(1).flat_map(|it| it.split(' ').next()).collect();
        compiled.sort_unstable();
        compiled.dedup();
        outcome.require(compiled.join(" ") == expected, &format!("{compiled:?} were compiled"))?;
    }
    Ok(())
}

/// JMH makes these two runs, and uses compiler blackholes if only the first has such a line.
fn blackholes_are_acknowledged(place: &Workplace) -> Result {
    for (flag, is_echoed) in [("-XX:+UnlockExperimentalVMOptions", true), ("-XX:CompileCommand=quiet", false)] {
        let outcome = place.run(&format!("{flag} -XX:CompileCommand=blackhole,a/B.c Split 1"))?.succeeded()?;
        outcome.require(outcome.stderr.contains("CompileCommand") == is_echoed, "JMH would be misled")?;
    }
    Ok(())
}

fn dumps(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -XX:CompileCommand=print,Split.ten -XX:DisablePass=unroll,hoist Split 2000")?;
    shows(&outcome, 0, &["--- Split.ten(J)J after building", "after bounds", "as Cranelift IR", "as machine code"])?;
    let unwanted =
        ["after unroll", "after hoist", "--- Split.seventy"].into_iter().find(|text| outcome.stdout.contains(text));
    outcome.require(unwanted.is_none(), &format!("the dump has {unwanted:?}"))?;
    shows(&place.run("-XX:DisablePass=vectorise Split 1")?, 1, &["Did you mean vectorize?"])
}

fn perf_map(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -XX:+PerfMap Subject varies")?.succeeded()?;
    let file = format!("/tmp/perf-{}.map", outcome.stdout.lines().last().ok_or("no process id")?);
    let map = fs::read_to_string(&file)?;
    fs::remove_file(file)?;
    let is_hex = |text: &str| u64::from_str_radix(text, 16).is_ok_and(|number| number > 0);
    let is_entry = |line: &str| matches!(line.split(' ').collect::<Vec<_>>()[..], [start, size, "Subject.work"] if is_hex(start) && is_hex(size));
    outcome.require(map.lines().any(is_entry), &format!("no entry for Subject.work in:\n{map}"))
}

fn thread_dump(place: &Workplace) -> Result {
    let texts = [
        "\"left\" #",
        "java.lang.Thread.State: BLOCKED (on object monitor)",
        "\tat Deadlock.lockBoth(Deadlock.java:",
        "\t- waiting to lock <0x",
        "\t- locked <0x",
        "Java-level deadlock",
        "\"left\":\n  waiting to lock monitor",
        "which is held by \"right\"",
        "Found 1 deadlock.",
    ];
    shows(&place.run("Deadlock")?, 143, &texts)
}
