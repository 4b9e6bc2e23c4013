//! References that live outside the heap.

use super::{Handle, Obj};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

const EXPIRED: usize = usize::MAX;

/// A word outside the heap that holds an object's address. The collector updates it, provided that
/// its owner shows it to the collector.
#[derive(Default, Debug)]
#[repr(transparent)]
pub struct Root(AtomicUsize);

impl Root {
    pub const fn new(object: Obj) -> Root {
        Root(AtomicUsize::new(object.address()))
    }

    #[inline(always)]
    pub fn get(&self) -> Obj {
        // SAFETY: only `set` writes the word, and the collector keeps it current.
        unsafe { Obj::at(self.0.load(Acquire)) }
    }

    #[inline(always)]
    pub fn set(&self, object: Obj) {
        self.0.store(object.address(), Release);
    }

    /// In debug builds, marks the root of a handle whose scope has ended.
    pub(crate) fn expire(&self) {
        self.0.store(EXPIRED, Release);
    }

    pub(super) fn has_expired(&self) -> bool {
        self.0.load(Acquire) == EXPIRED
    }

    /// A handle that follows this root, for as long as the root lives and is not set again.
    #[inline]
    pub fn handle(&'static self) -> Handle {
        if self.get().is_null() { Handle::NULL } else { Handle::of(self) }
    }
}
