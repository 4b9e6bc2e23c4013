//! What a process has used, by the kernel's account.

use std::fs;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

#[derive(Clone, Copy)]
pub struct Usage {
    /// Of all its threads.
    pub processor_ms: f64,
    /// The most memory that it has had resident.
    pub peak_bytes: u64,
}

impl From<libc::rusage> for Usage {
    fn from(usage: libc::rusage) -> Usage {
        let times = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3);
        Usage { processor_ms: times[0] + times[1], peak_bytes: (usage.ru_maxrss as u64) << 10 }
    }
}

pub fn of_this_process() -> Usage {
    // SAFETY: all zeros is a `rusage`, and the call writes only to it.
    let usage = Usage::from(unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    });
    // That peak is at least the size of the process that started this one.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let own_peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    Usage { peak_bytes: own_peak.map_or(usage.peak_bytes, |kibibytes: u64| kibibytes << 10), ..usage }
}

/// Waits until the child has ended, and leaves it to be reaped, so that its id stays its own.
pub fn await_end(id: u32) {
    // SAFETY: all zeros is a `siginfo_t`, and the call writes only to it.
    let wait = || unsafe { libc::waitid(libc::P_PID, id, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT) };
    while wait() != 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {}
}

/// The child has ended.
pub fn reap(child: Child) -> io::Result<(ExitStatus, Usage)> {
    // SAFETY: all zeros is a `rusage`, and the call writes only to it and to `status`.
    unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        match libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok((ExitStatus::from_raw(status), usage.into())),
        }
    }
}
