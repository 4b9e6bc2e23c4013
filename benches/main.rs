//! Times each kernel in Bromo's interpreter, with its JIT and on HotSpot: as whole processes, start-up included, and
//! warm, as the fastest of several rounds in one process.
//!
//! `cargo bench -- [NAME ..]` chooses programs by part of `kernels/Name` or `cliffs/Name`; the default is the kernels.
//! `BROMO_SCALE` is the percentage of each program's work to do. If a JDK 25 is under `/usr/lib/jvm`, its HotSpot
//! gets a column too.

#[cfg(target_arch = "x86_64")]
mod hot_functions;
#[path = "../tests/suite/jvm.rs"]
mod jvm;
mod scaling;
mod startup;
mod usage;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use jvm::{Outcome, PROJECT, Program, Result};

/// Noise only adds time, so the fastest run counts. The interpreter is slow and steady enough to run once.
const RUNS: usize = 3;
/// How often a warm run calls the kernel's `main`.
const ROUNDS: usize = 4;

const HEADINGS: [&str; 12] = [
    "`-Xint` s",
    "Bromo s",
    "HotSpot s",
    "HotSpot 25 s",
    "`-Xint` / Bromo",
    "/ HotSpot",
    "/ HotSpot 25",
    "Warm: Bromo s",
    "HotSpot s",
    "HotSpot 25 s",
    "/ HotSpot",
    "/ HotSpot 25",
];

/// A program's figures, in the order of [`HEADINGS`]. Without the newest HotSpot, its own are NaN.
type Row = [f64; HEADINGS.len()];

fn main() -> Result {
    let scale = env::var("BROMO_SCALE").unwrap_or("100".into());
    let mut filters: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    #[cfg(target_arch = "x86_64")]
    if filters == ["hot-functions"] {
        return hot_functions::record();
    }
    if filters == ["startup"] {
        return startup::compare();
    } else if filters == ["scaling"] {
        return scaling::compare();
    } else if filters.is_empty() {
        filters.push("kernels/".into());
    }
    let newest = hotspot_25();
    println!("| Program | {} |\n|---|{}", HEADINGS.join(" | "), "--:|".repeat(HEADINGS.len()));
    let mut rows = Vec::new();
    for group in ["kernels", "cliffs"] {
        for source in jvm::sources_in(format!("benches/{group}")) {
            let name = format!("{group}/{}", source.file_stem().unwrap_or_default().display());
            if filters.iter().any(|filter| name.contains(filter)) {
                let program = Program::new(&source)?;
                let row = measure(&program, &scale, newest.as_deref()).inspect_err(|error| eprintln!("{error}"));
                let row = row.map_err(|_| format!("{name} failed"))?;
                print_row(&program.name, row);
                rows.push(row);
            }
        }
    }
    if !rows.is_empty() {
        let mean = |column: usize| (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp();
        print_row("Geometric mean", std::array::from_fn(mean));
    }
    Ok(())
}

fn hotspot_25() -> Option<PathBuf> {
    let is_25 =
        |home: &PathBuf| fs::read_to_string(home.join("release")).is_ok_and(|it| it.contains("JAVA_VERSION=\"25"));
    Some(fs::read_dir("/usr/lib/jvm").ok()?.flatten().map(|entry| entry.path()).find(is_25)?.join("bin/java"))
}

/// Bromo must give HotSpot's output.
fn measure(program: &Program, scale: &str, newest: Option<&Path>) -> Result<Row> {
    let [interpreter, jit, hotspot, hotspot_25] = whole_runs(program, scale, newest)?;
    let (warm_hotspot, expected) = warm_run(program, scale, jvm::hotspot())?;
    let (warm_jit, outcome) = warm_run(program, scale, jvm::bromo())?;
    outcome.agrees_with(&expected)?;
    let warm_25 = newest.map_or(Ok(f64::NAN), |java| warm_run(program, scale, jvm::command(java)).map(|run| run.0))?;
    let whole = [interpreter, jit, hotspot, hotspot_25, interpreter / jit, jit / hotspot, jit / hotspot_25];
    let warm = [warm_jit, warm_hotspot, warm_25, warm_jit / warm_hotspot, warm_jit / warm_25];
    Ok([&whole[..], &warm].concat()[..].try_into()?)
}

/// The seconds of the fastest round, and what all of them printed.
fn warm_run(program: &Program, scale: &str, mut vm: Command) -> Result<(f64, Outcome)> {
    let driver = Program::new(&Path::new(PROJECT).join("benches/Warm.java"))?;
    vm.args(program.directives("flags").into_iter().flat_map(str::split_whitespace));
    vm.arg("-cp").arg(env::join_paths([&driver.classes, &program.classes])?);
    let outcome = jvm::run(vm.args([&driver.name, &ROUNDS.to_string(), &program.name, scale]))?.succeeded()?;
    let rounds = outcome.stderr.lines().last().unwrap_or_default().split_whitespace();
    let fastest = rounds.filter_map(|seconds| seconds.parse().ok()).reduce(f64::min);
    Ok((fastest.ok_or("the rounds were not timed")?, outcome))
}

/// Seconds in the interpreter, with the JIT, on HotSpot and on the newest HotSpot.
fn whole_runs(program: &Program, scale: &str, newest: Option<&Path>) -> Result<[f64; 4]> {
    let mut fastest = [f64::NAN; 4];
    let mut time = |column: usize, vm: &mut Command| {
        let start = Instant::now();
        let outcome = program.run(vm, &[scale]);
        fastest[column] = fastest[column].min(start.elapsed().as_secs_f64());
        outcome
    };
    for round in 0..RUNS {
        let expected = time(2, &mut jvm::hotspot())?.succeeded()?;
        time(1, &mut jvm::bromo())?.agrees_with(&expected)?;
        if let Some(java) = newest {
            time(3, &mut jvm::command(java))?.succeeded()?;
        }
        if round == 0 {
            time(0, jvm::bromo().arg("-Xint"))?.agrees_with(&expected)?;
        }
    }
    Ok(fastest)
}

fn print_row(name: &str, numbers: Row) {
    let cells = numbers.map(|number| if number.is_nan() { String::new() } else { format!("{number:.2}") });
    println!("| {name} | {} |", cells.join(" | "));
}
