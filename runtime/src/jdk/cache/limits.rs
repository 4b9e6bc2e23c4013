//! What making a snapshot needs of the process's limits and of the disk.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A snapshot and the files that it is made with, and some to spare for others who write to that disk.
const ROOM: u64 = 32 << 20;
/// Far more than it opens at once. Out of descriptors, the JDK and libc often settle for a default and say nothing.
const OPEN_FILES: u64 = 64;

/// The soft limits that can make the attempt fail.
pub fn current() -> [u64; 5] {
    [libc::RLIMIT_NOFILE, libc::RLIMIT_FSIZE, libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_NPROC].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only fills in `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    })
}

/// Fails, at no cost and with the reason, where an attempt would.
pub fn check(folder: &Path) -> io::Result<()> {
    let [open_files, file_size, ..] = current();
    let problem = if open_files < OPEN_FILES {
        format!("the process may open only {open_files} files, and that takes {OPEN_FILES}")
    } else if file_size < ROOM {
        format!("the process may not write a file of {} MiB", ROOM >> 20)
    } else if free_space(folder).is_some_and(|free| free < ROOM) {
        format!("{} is full: it has under {} MiB of free space", folder.display(), ROOM >> 20)
    } else {
        return Ok(());
    };
    Err(io::Error::other(problem))
}

/// Some file systems do not say.
fn free_space(folder: &Path) -> Option<u64> {
    let path = CString::new(folder.as_os_str().as_bytes()).ok()?;
    // SAFETY: the path is terminated, all zeros is an empty answer, and the call only fills that in.
    let (status, disk) = unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(path.as_ptr(), &mut disk), disk)
    };
    (status == 0 && disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}
