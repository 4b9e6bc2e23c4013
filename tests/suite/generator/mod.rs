//! Random Java programs that stress the optimiser, compared with HotSpot and shrunk when they differ.
//!
//! A program is many independent cases, grown from `grammar.txt`, after the fixed text of `World.java`.

mod grammar;
mod shrink;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::faults::{FAULTS, faulty_bromo};
use crate::jvm::{self, JDK, Outcome, Result, SCRATCH};
use grammar::Node;

/// The seeds to run, unless `BROMO_SEEDS` gives another range.
const QUICK_SEEDS: &str = "0..2";
const CASES_PER_PROGRAM: usize = 24;
const HEAP: &str = "-Xmx128m";

/// Compilation is made early and repeatable, so that few calls suffice and a failure comes back.
const EARLY: &str = "-Xbatch -XX:CompileThreshold=200";

/// By name, the flags that a program runs with. `SEED` stands for the program's.
const MODES: &[(&str, &[&str])] = &[
    ("int", &["-Xint"]),
    ("default", &[EARLY]),
    ("deopt", &[EARLY, "-XX:+DeoptimizeALot"]),
    ("scavenge", &[EARLY, "-XX:+ScavengeALot"]),
    ("comp", &["-Xcomp -XX:CompileCommand=compileonly,Case*::*"]),
    ("recheck", &[EARLY, "-XX:+RecheckAccesses"]),
    ("shuffle", &[EARLY, "-XX:+RecheckAccesses -XX:ShufflePasses=SEED"]),
    ("save", &[EARLY, "-XX:+UseSavedCode"]),
    // This run has no snapshot, so every class has another address.
    ("reuse", &[EARLY, "-XX:+UseSavedCode -Xverify:all"]),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let seeds = env::var("BROMO_SEEDS").unwrap_or(QUICK_SEEDS.into());
    let range = seeds.split_once("..").and_then(|(first, end)| Some(first.parse::<u64>().ok()?..end.parse().ok()?));
    let seeds = range.expect("BROMO_SEEDS must be a range, such as 100..200");
    let trials = seeds.map(|seed| Trial::test(format!("generated::seed{seed}"), move || Ok(check(seed)?)));
    trials.chain([
        Trial::test("generated::finds_planted_faults", || Ok(finds_planted_faults()?)),
        Trial::test("generated::shrinks", || Ok(shrinks()?)),
    ])
}

fn grow_cases(seed: u64, count: usize) -> Vec<Node> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| grammar::grow_case(&mut random)).collect()
}

/// One program must expose each fault, and be right again without the faulty pass.
fn finds_planted_faults() -> Result {
    let batch = Batch::kept(&grow_cases(0, CASES_PER_PROGRAM))?;
    for (pass, _) in FAULTS {
        let faulty = || faulty_bromo(pass, "Case*.*");
        batch.failure_of(faulty(), EARLY)?.ok_or(format!("the fault in {pass} went unnoticed"))?;
        if let Some(failure) = batch.failure_of(faulty(), &format!("{EARLY} -XX:DisablePass={pass}"))? {
            return Err(failure.report.into());
        }
    }
    Ok(())
}

/// With one operator standing for the fault, little else may remain, and that must still be a program.
fn shrinks() -> Result {
    let first_failure = |cases: &[Node]| Ok(cases.iter().position(|case| case.text().contains(">>>")));
    let cases = grow_cases(0, CASES_PER_PROGRAM);
    let large = &cases[first_failure(&cases)?.ok_or("no case has the operator")?];
    let small = shrink::shrink(large.clone(), first_failure)?.ok_or("the failure was lost")?;
    let (before, after) = (large.text(), small.text());
    if after.matches(">>>").count() != 1 || after.len() > grammar::simplest(large.symbol).text().len() + 200 {
        return Err(format!("{} bytes shrank only to\n{after}", before.len()).into());
    }
    Batch::new(&[small]).map(drop)
}

/// Those that `BROMO_MODES` names, or else all.
fn chosen_modes() -> Result<Vec<&'static [&'static str]>> {
    let Ok(names) = env::var("BROMO_MODES") else { return Ok(MODES.iter().map(|&(_, flags)| flags).collect()) };
    let find = |name: &str| MODES.iter().find(|(known, _)| *known == name.trim()).map(|&(_, flags)| flags);
    names.split(',').map(|name| find(name).ok_or(format!("BROMO_MODES: there is no mode '{name}'").into())).collect()
}

fn check(seed: u64) -> Result {
    let cases = grow_cases(seed, env::var("BROMO_CASES").map_or(Ok(CASES_PER_PROGRAM), |count| count.parse())?);
    let batch = Batch::kept(&cases)?;
    for flags in chosen_modes()? {
        let flags = &flags.join(" ").replace("SEED", &seed.to_string());
        if let Some(failure) = batch.failure(flags)? {
            let whole = batch.keep(seed, "whole")?;
            let suspect = cases.get(failure.case).ok_or(failure.report.clone())?;
            let first_failure = |cases: &[Node]| Ok(Batch::new(cases)?.failure(flags)?.map(|failure| failure.case));
            let Some(small) = shrink::shrink(suspect.clone(), first_failure)? else {
                return Err(
                    format!("{} fails, but no case of it fails alone\n{}", whole.display(), failure.report).into()
                );
            };
            let small = Batch::new(&[small])?.keep(seed, "shrunk")?;
            return Err(format!("shrunk to {}\n{}", small.display(), failure.report).into());
        }
    }
    Ok(())
}

/// Cases compiled as one program, which prints a line for each, and HotSpot's output for it.
struct Batch {
    folder: PathBuf,
    /// Removes the folder, unless that is kept for later runs.
    _temporary: Option<TempDir>,
    expected: Outcome,
}

struct Failure {
    /// The index of the first case that went wrong, or the number of cases if only the ending did.
    case: usize,
    report: String,
}

fn source_of(cases: &[Node]) -> String {
    let world = include_str!("World.java").replace("CASE_COUNT", &cases.len().to_string());
    cases.iter().enumerate().fold(world, |source, (index, case)| source + &case.to_java(&format!("Case{index}")))
}

impl Batch {
    fn new(cases: &[Node]) -> Result<Batch> {
        let temporary = tempfile::tempdir()?;
        Batch::in_folder(&source_of(cases), temporary.path().into(), Some(temporary))
    }

    /// Costs no `javac` and no HotSpot when the same cases come again, as they do while the compiler is worked on.
    fn kept(cases: &[Node]) -> Result<Batch> {
        let (source, mut hasher) = (source_of(cases), DefaultHasher::new());
        (&source, &*JDK, fs::read(JDK.join("release"))?).hash(&mut hasher);
        Batch::in_folder(&source, Path::new(SCRATCH).join(format!("generated/{:016x}", hasher.finish())), None)
    }

    fn in_folder(source: &str, folder: PathBuf, temporary: Option<TempDir>) -> Result<Batch> {
        let stdout = jvm::once(&folder.join("expected"), || {
            let file = folder.join("World.java");
            fs::write(&file, source)?;
            jvm::compile(&file, &folder)?;
            // The interpreter is the oracle, since programs like these find faults in HotSpot's compilers too.
            Ok(jvm::run(jvm::hotspot().current_dir(&folder).args([HEAP, "-Xint", "World"]))?.succeeded()?.stdout)
        })?;
        let expected = Outcome { command: "java -Xint World".into(), status: Some(0), stdout, stderr: String::new() };
        Ok(Batch { folder, _temporary: temporary, expected })
    }

    fn failure(&self, flags: &str) -> Result<Option<Failure>> {
        self.failure_of(jvm::bromo(), flags)
    }

    fn failure_of(&self, mut vm: Command, flags: &str) -> Result<Option<Failure>> {
        let outcome = jvm::run(vm.current_dir(&self.folder).arg(HEAP).args(flags.split(' ')).arg("World"))?;
        let case = outcome.first_difference(&self.expected).unwrap_or(self.expected.stdout.lines().count());
        Ok(outcome.agrees_with(&self.expected).err().map(|error| Failure { case, report: error.to_string() }))
    }

    /// Copies the source and classes to where they outlive the test.
    fn keep(&self, seed: u64, name: &str) -> Result<PathBuf> {
        let folder = Path::new(SCRATCH).join(format!("generated/seed{seed}/{name}"));
        fs::create_dir_all(&folder)?;
        for file in fs::read_dir(&self.folder)?.flatten() {
            fs::copy(file.path(), folder.join(file.file_name()))?;
        }
        Ok(folder.join("World.java"))
    }
}
