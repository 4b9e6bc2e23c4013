//! `cargo bench -- startup`: programs that do almost nothing, with and without the start-up cache.

use std::fs::File;

use crate::jvm::{self, Program, Result};
use crate::usage::{Usage, measure};

const RUNS: usize = 7;

pub fn compare() -> Result {
    println!("{:20}{:>18}{:>18}{:>18}{:>18}", "program", "first run", "later run", "-Xshare:off", "HotSpot");
    for source in jvm::sources_in("benches/startup") {
        let program = Program::new(&source)?;
        let mut best = [[f64::INFINITY; 2]; 4];
        for _ in 0..RUNS {
            let caches = tempfile::tempdir()?;
            let mut vms = [jvm::bromo(), jvm::bromo(), jvm::bromo(), jvm::hotspot()];
            vms[2].arg("-Xshare:off");
            for (vm, best) in vms.iter_mut().zip(&mut best) {
                vm.env("XDG_CACHE_HOME", caches.path()).arg("-cp").arg(&program.classes).arg(&program.name);
                let Usage { millis, mebibytes, .. } = measure(vm)?;
                *best = [best[0].min(millis), best[1].min(mebibytes)];
                // The first run has left a process that writes the cache.
                File::open(caches.path().join("bromo/lock"))?.lock()?;
            }
        }
        let cells = best.map(|[millis, mebibytes]| format!("{millis:8.1} ms {mebibytes:2.0} MiB"));
        println!("{:20}{}", program.name, cells.concat());
    }
    Ok(())
}
