//! Times each kernel in Bromo's interpreter, with its JIT and on HotSpot: whole processes, start-up included.
//!
//! `cargo bench -- [NAME ..]` chooses programs by part of `kernels/Name` or `cliffs/Name`; the default is the kernels.
//! `BROMO_SCALE` is the percentage of each program's work to do.

#[path = "../tests/suite/jvm.rs"]
mod jvm;
mod startup;

use std::env;
use std::process::Command;
use std::time::Instant;

use jvm::{Program, Result};

/// Noise only adds time, so the fastest run counts. The interpreter is slow and steady enough to run once.
const RUNS: usize = 3;

fn main() -> Result {
    let scale = env::var("BROMO_SCALE").unwrap_or("100".into());
    let mut filters: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if filters == ["startup"] {
        return startup::compare();
    } else if filters.is_empty() {
        filters.push("kernels/".into());
    }
    let [name, interpreter, jit, hotspot] = ["program", "-Xint s", "JIT s", "HotSpot s"];
    println!("{name:20}{interpreter:>10}{jit:>10}{hotspot:>11}{:>13}{:>15}", "-Xint / JIT", "JIT / HotSpot");
    let mut rows = Vec::new();
    for group in ["kernels", "cliffs"] {
        for source in jvm::sources_in(format!("benches/{group}")) {
            let name = format!("{group}/{}", source.file_stem().unwrap_or_default().display());
            if filters.iter().any(|filter| name.contains(filter)) {
                let program = Program::new(&source)?;
                let seconds = measure(&program, &scale).inspect_err(|error| eprintln!("{error}"));
                let seconds = seconds.map_err(|_| format!("{name} failed"))?;
                print_row(&program.name, seconds);
                rows.push(seconds);
            }
        }
    }
    if !rows.is_empty() {
        let mean = |column: usize| (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp();
        print_row("geometric mean", [0, 1, 2].map(mean));
    }
    Ok(())
}

/// Seconds in the interpreter, with the JIT and on HotSpot. Every run must give HotSpot's output.
fn measure(program: &Program, scale: &str) -> Result<[f64; 3]> {
    let mut fastest = [f64::INFINITY; 3];
    let mut time = |column: usize, vm: &mut Command| {
        let start = Instant::now();
        let outcome = program.run(vm, &[scale]);
        fastest[column] = fastest[column].min(start.elapsed().as_secs_f64());
        outcome
    };
    for round in 0..RUNS {
        let expected = time(2, &mut jvm::hotspot())?.succeeded()?;
        time(1, &mut jvm::bromo())?.agrees_with(&expected)?;
        if round == 0 {
            time(0, jvm::bromo().arg("-Xint"))?.agrees_with(&expected)?;
        }
    }
    Ok(fastest)
}

fn print_row(name: &str, [interpreter, jit, hotspot]: [f64; 3]) {
    println!("{name:20}{interpreter:10.2}{jit:10.2}{hotspot:11.2}{:13.1}{:15.2}", interpreter / jit, jit / hotspot);
}
