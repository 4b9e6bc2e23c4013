//! Runs each file in `tests/programs/GROUP/` in every mode, and each benchmark briefly, against HotSpot's output.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tempfile::NamedTempFile;

use crate::jvm::{self, Outcome, PROJECT, Program, Result};
use crate::packages;

/// One of them boots without the start-up cache.
const MODES: [(&str, &[&str]); 6] = [
    ("default", &[]),
    ("int", &["-Xint", "-Xshare:off"]),
    ("comp", &["-Xcomp"]),
    ("deopt", &["-XX:+DeoptimizeALot"]),
    ("scavenge", &["-XX:+ScavengeALot"]),
    ("concurrent", &["-XX:+ConcurrentGCALot"]),
];

/// The modes that only some groups of programs have.
const FURTHER_MODES: [(&str, &[&str], &[&str]); 2] = [
    ("wide", &["-XX:-UseCompressedOops"], &["core", "jit", "memory"]),
    ("verified", &["-XX:+ConcurrentGCALot", "-XX:+VerifyAfterGC"], &["memory"]),
];

const GROUPS_THAT_RUN_AGAIN: [&str; 3] = ["agents", "jit", "loading"];

/// The percentage of its work that a benchmark does as a test: enough for its loops to be compiled.
const BENCHMARK_SCALE: &str = "5";

/// Unless it `has_all_modes`, each program runs in the default mode and in one other, by turns.
pub fn trials(has_all_modes: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    let groups = fs::read_dir(Path::new(PROJECT).join("tests/programs")).expect("tests/programs is missing");
    let mut sources: Vec<PathBuf> = groups.flatten().flat_map(|group| jvm::sources_in(group.path())).collect();
    sources.sort();
    for (turn, source) in sources.into_iter().enumerate() {
        let text = fs::read_to_string(&source).expect("a test program is not UTF-8 text");
        let is_later = |first: &&str| first.parse().is_ok_and(|first| *packages::RELEASE < first);
        if jvm::directives(&text, "release").iter().any(is_later)
            || !jvm::jars(&text).all(|jar| packages::provide(&jar))
        {
            continue;
        }
        let is_in = |groups: &[&str]| source.parent().is_some_and(|it| groups.iter().any(|group| it.ends_with(group)));
        let further =
            FURTHER_MODES.into_iter().filter(|(.., groups)| is_in(groups)).map(|(mode, flags, _)| (mode, flags));
        let mut modes = Vec::from_iter(MODES.into_iter().chain(further));
        if !has_all_modes {
            modes = vec![modes[0], modes[1 + turn % (modes.len() - 1)]];
        }
        for (mode, flags) in modes {
            trials.push(trial(&source, mode, move |program| agrees(program, flags, &[])));
        }
        if has_all_modes && is_in(&GROUPS_THAT_RUN_AGAIN) {
            // The second run has the code that the first has saved.
            trials.push(trial(&source, "again", |program| (0..2).try_for_each(|_| agrees(program, &["-Xbatch"], &[]))));
        }
        if text.contains("// expect-jit:") {
            trials.push(trial(&source, "events", logs_expected_events));
        }
    }
    for source in ["benches/kernels", "benches/cliffs"].into_iter().flat_map(jvm::sources_in) {
        trials.push(trial(&source, "default", |program| agrees(program, &[], &[BENCHMARK_SCALE])));
    }
    trials
}

/// A test named `GROUP::Program::MODE`.
fn trial(source: &Path, mode: &str, check: impl FnOnce(&Program) -> Result + Send + 'static) -> Trial {
    let names: Vec<_> = source.ancestors().take(2).map(|part| part.file_stem().unwrap().display()).collect();
    let name = format!("{}::{}::{mode}", names[1], names[0]);
    let source = source.to_owned();
    Trial::test(name, move || Ok(check(&Program::new(&source)?)?))
}

fn agrees(program: &Program, flags: &[&str], arguments: &[&str]) -> Result {
    let expected = expected_outcome(program, arguments)?;
    program.run(jvm::bromo().args(flags), arguments)?.agrees_with(&expected)
}

/// What HotSpot makes of the program, kept beside its classes.
fn expected_outcome(program: &Program, arguments: &[&str]) -> Result<Outcome> {
    let file = program.classes.with_file_name(format!("expected{}", arguments.concat()));
    let record = jvm::once(&file, || {
        let outcome = program.run(&mut jvm::hotspot(), arguments)?;
        outcome.require(outcome.status.is_some() && !outcome.stdout.is_empty(), "HotSpot itself gave no result")?;
        Ok(format!("{}\n{}", outcome.status.unwrap_or_default(), outcome.stdout))
    })?;
    let (status, stdout) = record.split_once('\n').ok_or("a damaged record of HotSpot's output")?;
    Ok(Outcome { command: String::new(), status: Some(status.parse()?), stdout: stdout.into(), stderr: String::new() })
}

/// Requires a line of `-Xlog:jit` for each `// expect-jit: KIND PLACE [REASON]`.
fn logs_expected_events(program: &Program) -> Result {
    let file = NamedTempFile::new()?;
    agrees(program, &["-Xbatch", &format!("-Xlog:jit:file={}:none:filecount=0", file.path().display())], &[])?;
    let log = fs::read_to_string(file)?;
    let mut missing = program.directives("expect-jit");
    missing.retain(|wanted| !log.lines().any(|line| describes(wanted, line)));
    if missing.is_empty() {
        return Ok(());
    }
    let kept = program.classes.with_file_name("jit.log");
    fs::write(&kept, log)?;
    Err(format!("{} lacks these events:\n  {}", kept.display(), missing.join("\n  ")).into())
}

/// The place is `Class.method`, `Class.method:LINE` or a prefix and `*`. The reason need only begin the same.
fn describes(wanted: &str, line: &str) -> bool {
    let [[kind, place, reason], [logged_kind, logged_place, logged_reason]] = [wanted, line].map(|text| {
        let mut parts = text.splitn(3, ' ');
        [(); 3].map(|()| parts.next().unwrap_or(""))
    });
    let is_there = match place.strip_suffix('*') {
        Some(prefix) => logged_place.starts_with(prefix),
        None => logged_place == place || logged_place.split(':').next() == Some(place),
    };
    kind == logged_kind && is_there && logged_reason.starts_with(reason)
}
