//! Linux's futex: sleeping until a word changes.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

fn futex(word: *const AtomicU32, operation: i32, value: u32, argument: usize) {
    // SAFETY: the kernel only reads the word, if it is mapped, and a timeout that the caller keeps alive.
    unsafe { libc::syscall(libc::SYS_futex, word, operation | libc::FUTEX_PRIVATE_FLAG, value, argument) };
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

pub fn wake_one(word: *const AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1, 0);
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, 0);
}
