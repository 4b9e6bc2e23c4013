//! What the JDK asks about the machine: its clocks and its processors.

use crate::container::Container;
use crate::thread::activity::processor_clock;
pub use crate::thread::activity::read_clock;
use std::ffi::{CStr, CString};
use std::time::{Duration, SystemTime};

pub fn monotonic_nanos() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default().as_nanos() as i64
}

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn epoch_millis() -> i64 {
    since_epoch().as_millis() as i64
}

pub fn processor_count() -> i32 {
    crate::container::processor_count() as i32
}

#[derive(Debug)]
pub struct User {
    pub name: CString,
    pub home: CString,
}

/// Whoever runs the process, if the system has an entry for them. Finding that takes several files, so it is done once.
pub fn user() -> Option<&'static User> {
    static USER: std::sync::LazyLock<Option<User>> = std::sync::LazyLock::new(|| {
        let (mut entry, mut texts) = (std::mem::MaybeUninit::uninit(), Vec::with_capacity(16 << 10));
        let mut found = std::ptr::null_mut();
        // SAFETY: the call stays within the two buffers. An entry that it finds has terminated texts in the second.
        unsafe {
            libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), texts.as_mut_ptr(), texts.capacity(), &mut found);
            let found = found.as_ref().filter(|found| !found.pw_name.is_null() && !found.pw_dir.is_null())?;
            Some(User { name: CStr::from_ptr(found.pw_name).into(), home: CStr::from_ptr(found.pw_dir).into() })
        }
    });
    USER.as_ref()
}

pub fn processor_time(os_id: i32, with_kernel: bool) -> Option<Duration> {
    if os_id == 0 { Some(Duration::ZERO) } else { read_clock(processor_clock(os_id, with_kernel)) }
}

/// Container engines show a process its own control group as the root, and a real root has no `memory.max`.
pub fn is_containerized() -> bool {
    let container = Container::current();
    let is_limited = container.memory_limit().or_else(|| container.processor_limit()).is_some();
    is_limited || std::path::Path::new("/sys/fs/cgroup/memory.max").exists()
}
