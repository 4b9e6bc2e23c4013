//! `cargo bench -- scaling`: what each kind of load costs at a usual size and at ten times that.

use std::path::Path;

use crate::jvm::{self, PROJECT, Program, Result};
use crate::usage::measure;

const RUNS: usize = 2;

/// The name that `benches/scaling/` knows, the usual size, and what that counts.
const LOADS: &[(&str, usize, &str)] = &[
    ("classes", 5000, "classes"),
    ("threads", 500, "threads alive at once"),
    ("calls", 50_000, "call sites"),
    ("lambdas", 500, "lambdas in one class"),
    ("compiled", 200, "compiled methods"),
    ("bytes", 6000, "bytes in one compiled method"),
    ("objects", 5_000_000, "live objects"),
    ("fields", 6000, "fields in one class"),
    ("methods", 6000, "methods in each of three types"),
    ("nested", 1000, "nested classes in one class"),
    ("interfaces", 400, "interfaces of one class"),
    ("depth", 100, "levels of subclasses"),
];

pub fn compare() -> Result {
    let program = |name: &str| Program::new(&Path::new(PROJECT).join(format!("benches/scaling/{name}.java")));
    let (generator, load) = (program("Generate")?, program("Load")?);
    let jar = |name: &str, size: usize| generator.classes.with_file_name(format!("{name}-{size}.jar"));
    let cost = |name: &str, size: usize| -> Result<[f64; 2]> {
        jvm::once(&jar(name, size).with_extension("made"), || {
            Ok(generator.run(&mut jvm::hotspot(), &[&jar(name, size).to_string_lossy()])?.succeeded()?.stdout)
        })?;
        let class_path = std::env::join_paths([&load.classes, &jar(name, size)])?;
        (0..RUNS).try_fold([f64::INFINITY; 2], |[millis, mebibytes], _| {
            let mut vm = jvm::bromo();
            let usage = measure(vm.args(["-Xbatch", "-XX:-UseSavedCode", "-cp"]).arg(&class_path).args([
                "Load",
                name,
                &size.to_string(),
            ]))?;
            Ok([millis.min(usage.processor_millis), mebibytes.min(usage.mebibytes)])
        })
    };
    // The first run of a new executable leaves a process that writes the start-up cache.
    cost("nothing", 0)?;
    std::fs::File::open(Path::new(jvm::SCRATCH).join("cache/bromo/lock"))?.lock()?;
    let empty = cost("nothing", 0)?;
    println!("An empty run, which is taken off below: {:.0} ms, {:.0} MiB.\n", empty[0], empty[1]);
    println!("| Usual size | ms | ms at ten times | Growth | MiB | MiB at ten times | Growth |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for &(name, size, what) in LOADS {
        let (usual, large) = (cost(name, size)?, cost(name, 10 * size)?);
        let cells = [0, 1].map(|column| {
            let [usual, large] = [usual, large].map(|cost| cost[column] - empty[column]);
            format!("{usual:.0} | {large:.0} | {:.1}", large / usual)
        });
        println!("| {size} {what} | {} |", cells.join(" | "));
    }
    Ok(())
}
