//! What one process costs.

use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::jvm::Result;

pub struct Usage {
    pub millis: f64,
    /// Of all its threads, in the kernel too.
    pub processor_millis: f64,
    /// Peak resident memory.
    pub mebibytes: f64,
}

pub fn measure(command: &mut Command) -> Result<Usage> {
    let start = Instant::now();
    let process = command.stdout(Stdio::null()).spawn()?.id() as libc::pid_t;
    // SAFETY: zero is a valid `rusage`, and the call only fills in the two.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        if libc::wait4(process, &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        (status, usage)
    };
    if status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let millis = |time: libc::timeval| time.tv_sec as f64 * 1000.0 + time.tv_usec as f64 / 1000.0;
    Ok(Usage {
        millis: start.elapsed().as_secs_f64() * 1000.0,
        processor_millis: millis(usage.ru_utime) + millis(usage.ru_stime),
        mebibytes: usage.ru_maxrss as f64 / 1024.0,
    })
}
