//! Linux's futex: sleeping until a word changes.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

fn futex(word: &AtomicU32, operation: i32, value: u32, argument: usize, other: *const AtomicU32) {
    // SAFETY: the kernel only reads the words, and a timeout that the caller keeps alive.
    unsafe { libc::syscall(libc::SYS_futex, word, operation | libc::FUTEX_PRIVATE_FLAG, value, argument, other, 0) };
}

/// Sleeps if `word` holds `expected`. May return for no reason.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|time| libc::timespec {
        tv_sec: time.as_secs().min(i32::MAX as u64) as _,
        tv_nsec: time.subsec_nanos().into(),
    });
    let address = timeout.as_ref().map_or(0, |timeout| std::ptr::from_ref(timeout) as usize);
    futex(word, libc::FUTEX_WAIT, expected, address, std::ptr::null());
}

pub fn wake_one(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, 1, 0, std::ptr::null());
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, 0, std::ptr::null());
}

/// Lets the thread that sleeps on `from`, if any, sleep on `to` instead, without waking it.
pub fn requeue(from: &AtomicU32, to: &AtomicU32) {
    futex(from, libc::FUTEX_REQUEUE, 0, 1, to);
}
