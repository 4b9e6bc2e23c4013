//! `cargo bench -- startup`: programs that do almost nothing, with and without the start-up cache.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::jvm::{self, Program, Result};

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
                let [millis, mebibytes] = measure(vm.env("XDG_CACHE_HOME", caches.path()), &program)?;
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

/// Milliseconds and peak resident memory.
fn measure(vm: &mut Command, program: &Program) -> Result<[f64; 2]> {
    vm.arg("-cp").arg(&program.classes).arg(&program.name).stdout(Stdio::null());
    let start = Instant::now();
    let process = vm.spawn()?.id() as libc::pid_t;
    // SAFETY: zero is a valid `rusage`, and the call only fills in the two.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        if libc::wait4(process, &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        (status, usage)
    };
    if status != 0 {
        return Err(format!("{vm:?} failed").into());
    }
    Ok([start.elapsed().as_secs_f64() * 1000.0, usage.ru_maxrss as f64 / 1024.0])
}
