//! Linux's futex: sleeping until a word changes.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

fn futex(word: *const AtomicU32, operation: i32, value: u32, argument: usize) {
    let (operation, unused) = (operation | libc::FUTEX_PRIVATE_FLAG, 0usize);
    // SAFETY: the kernel only reads the word, if it is mapped, and a timeout that the caller keeps alive.
    unsafe { libc::syscall(libc::SYS_futex, word, operation, value, argument, unused, libc::FUTEX_BITSET_MATCH_ANY) };
}

/// Sleeps if `word` holds `expected`. May return for no reason.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|time| libc::timespec {
        tv_sec: time.as_secs().min(i32::MAX as u64) as _,
        tv_nsec: time.subsec_nanos().into(),
    });
    let address = timeout.as_ref().map_or(0, |timeout| std::ptr::from_ref(timeout) as usize);
    futex(word, libc::FUTEX_WAIT, expected, address);
}

/// As [`wait`], until the wall clock shows this time since the epoch, however it is set meanwhile.
pub fn wait_until(word: &AtomicU32, expected: u32, deadline: Duration) {
    let deadline = libc::timespec { tv_sec: deadline.as_secs() as _, tv_nsec: deadline.subsec_nanos().into() };
    futex(word, libc::FUTEX_WAIT_BITSET | libc::FUTEX_CLOCK_REALTIME, expected, &raw const deadline as usize);
}

pub fn wake_one(word: *const AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1, 0);
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, 0);
}
