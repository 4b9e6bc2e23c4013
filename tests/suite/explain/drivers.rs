//! `-Xcompare` and `-Xbisect`.

use std::fs::{self, File};
use std::io::Write;

use super::{Test, Workplace, shows};
use crate::faults::faulty_bromo;
use crate::jvm::{self, Result};

pub const TESTS: &[(&str, Test)] = &[
    ("compare", compare),
    ("compare_repeats_the_input", compare_repeats_the_input),
    ("planted_fault", planted_fault),
    ("not_repeatable", not_repeatable),
    ("interrupted_drivers", interrupted_drivers),
];

fn compare(place: &Workplace) -> Result {
    fs::write(place.path("flags"), "-Xcompare:2 -Xexplain")?;
    let outcome = place.run("@flags -Xreport:out.json Subject exit")?;
    let rows = ["Time (median of 2 runs)", "spread", "warming up", "compiling", "collecting", "  Subject.work"];
    shows(&outcome, 0, &rows)?;
    shows(&outcome, 0, &["Output: identical", "exit status 7", "\nSubject.java:"])?;
    let comparison = &place.json("out.json")?["comparison"];
    let has_compiled = ["interpreted", "tiered"].map(|mode| comparison[mode]["compiling_ms"] != 0.0);
    outcome.require(has_compiled == [false, true], "the runs were not one of each mode")?;
    shows(&place.run("-Xcompare:1 Subject throw")?, 0, &["identical", "IllegalStateException: thrown"])?;
    shows(&place.run("-Xcompare Absent Subject")?, 1, &["nothing to compare", "Could not find or load main class"])
}

fn compare_repeats_the_input(place: &Workplace) -> Result {
    fs::write(place.path("input"), "typed ")?;
    // The pipe stays open, as a terminal would.
    let (pipe, mut writer) = std::io::pipe()?;
    writer.write_all(b"typed \n")?;
    for input in [File::open(place.path("input"))?.into(), std::process::Stdio::from(pipe)] {
        let outcome = jvm::run(place.command(jvm::bromo(), "-Xcompare:1 Subject echo @é")?.stdin(input))?;
        shows(&outcome, 0, &["identical", "exit status 0"])?;
    }
    let files = fs::read_dir(place.path(""))?.flatten().filter(|file| file.file_name() != "input");
    let seen: Vec<String> = files.flat_map(|file| fs::read_to_string(file.path())).collect();
    (seen == ["typed @é"; 4]).then_some(()).ok_or(format!("the runs saw {seen:?}").into())
}

fn planted_fault(place: &Workplace) -> Result {
    let run = |flags: &str| {
        jvm::run(&mut place.command(faulty_bromo("fold", "Split.twenty"), &format!("{flags} Split 3000"))?)
    };
    shows(&run("-Xcompare:1 -Xbatch")?, 1, &["Output: different at line 1 of standard output", "-Xbisect"])?;
    let outcome = run("-Xbisect")?;
    shows(&outcome, 1, &["\nMethod: Split.twenty\n", "\nPass:   fold\n"])?;

    // What it prints can be pasted into a shell.
    let right = run("-Xint")?.succeeded()?.stdout;
    let after = |heading: &str| {
        outcome.stdout.split(heading).skip(1).filter_map(|rest| rest.lines().next()).collect::<Vec<_>>()
    };
    let remedies = after("This flag avoids the fault:\n  ");
    outcome.require(remedies.len() == 2, "expected a flag for the method and one for the pass")?;
    for remedy in remedies {
        shows(&run(&format!("-Xbatch {}", remedy.trim_matches('\'')))?, 0, &[&right])?;
    }
    let mut shell = jvm::command("sh".as_ref());
    shell.env("BROMO_FAULT", "fold,Split.twenty").arg("-c").args(after("Reproduce it with:\n  "));
    let again = jvm::run(&mut shell)?.succeeded()?;
    again.require(!again.stdout.is_empty() && again.stdout != right, "the command does not reproduce the fault")?;

    // The real executable knows nothing of the variable.
    let real = jvm::run(place.command(jvm::bromo(), "-Xbatch Split 3000")?.env("BROMO_FAULT", "fold,Split.twenty"))?;
    shows(&real, 0, &[&right])
}

fn not_repeatable(place: &Workplace) -> Result {
    shows(&place.run("-Xcompare:1 Subject varies")?, 2, &["not repeatable", "at line 2 of standard output"])?;
    shows(&place.run("-Xbisect Subject varies")?, 2, &["not repeatable", "at line 2 of standard output"])?;
    shows(&place.run("-Xbisect Subject exit")?, 0, &["nothing to bisect"])
}

fn interrupted_drivers(place: &Workplace) -> Result {
    shows(&place.interrupt("-Xcompare -Xexplain")?, 130, &["Interrupted", "\nSubject.java:"])?;
    shows(&place.interrupt("-Xbisect")?, 130, &["Interrupted"])
}
