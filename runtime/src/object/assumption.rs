//! Facts, mostly about the class hierarchy, that compiled code may rely on until something breaks them.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

const HOLDS: u8 = 0;
const RELIED_ON: u8 = 1;
const BROKEN: u8 = 2;

/// Holds at first, and is broken at most once, by `thread::break_assumption`.
#[derive(Default, Debug)]
pub struct Assumption(AtomicU8);

impl Assumption {
    pub const fn new() -> Assumption {
        Assumption(AtomicU8::new(HOLDS))
    }

    pub fn holds(&self) -> bool {
        self.0.load(SeqCst) != BROKEN
    }

    /// Records that code is about to rely on this; false if it is too late.
    pub fn rely(&self) -> bool {
        self.0.compare_exchange(HOLDS, RELIED_ON, SeqCst, SeqCst) != Err(BROKEN)
    }

    /// Breaks it unless code relies on it, and says whether it is now broken.
    pub fn break_if_unused(&self) -> bool {
        self.0.compare_exchange(HOLDS, BROKEN, SeqCst, SeqCst) != Err(RELIED_ON)
    }

    /// For use once the code that relied on it is invalid.
    pub fn set_broken(&self) {
        self.0.store(BROKEN, SeqCst);
    }
}
