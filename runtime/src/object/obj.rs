//! Raw references, and the header of the object that one leads to.

use super::{Class, layout};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// An object's address, or null. **A safepoint makes it stale**, so code that allocates, blocks or runs Java holds a
/// [`Handle`](super::Handle) instead. No type enforces that; debug builds notice when a moved object is used.
///
/// Otherwise its safe functions are safe for any object: they panic on null, and on a field or an element that the
/// object does not have. `field.rs` and `elements.rs` have those that reach into it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(transparent)]
pub struct Obj(usize);

impl Obj {
    pub const NULL: Obj = Obj(0);

    /// # Safety
    /// `address` is zero or the start of an object, as of the last safepoint.
    #[inline(always)]
    pub const unsafe fn at(address: usize) -> Obj {
        Obj(address)
    }

    /// Makes an object of zeroed memory. `length` is for an array.
    ///
    /// # Safety
    /// The memory is the caller's, in the heap, and as large as such an object. `class_word` is a loaded class's.
    #[inline(always)]
    pub(crate) unsafe fn create(address: usize, class_word: u32, length: Option<u32>) -> Obj {
        // SAFETY: the caller's promise.
        unsafe {
            ((address + layout::CLASS) as *mut u32).write(class_word);
            if let Some(length) = length {
                ((address + layout::LENGTH) as *mut u32).write(length);
            }
        }
        Obj(address)
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn mark(&self) -> &AtomicU32 {
        assert!(!self.is_null(), "an object, not null");
        // SAFETY: every object starts with its mark.
        unsafe { &*((self.0 + layout::MARK) as *const AtomicU32) }
    }

    /// The [`Class::word`] of its class.
    #[inline(always)]
    #[track_caller]
    pub fn class_word(self) -> u32 {
        let mark = self.mark();
        debug_assert!(mark.load(Relaxed) & layout::STATE_MASK != layout::FORWARDED, "{self:x?} has moved");
        // SAFETY: the object is not null, and only a collection changes this word.
        unsafe { *((self.0 + layout::CLASS) as *const u32) }
    }

    #[inline(always)]
    #[track_caller]
    pub fn class(self) -> &'static Class {
        let word = self.class_word();
        // SAFETY: an object keeps its class loaded.
        unsafe { Class::from_word(word) }
    }

    /// Panics unless this is an array.
    #[inline(always)]
    #[track_caller]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "an array");
        // SAFETY: it is one.
        unsafe { self.length_unchecked() }
    }

    /// # Safety
    /// This is an array.
    #[inline(always)]
    pub(crate) unsafe fn length_unchecked(self) -> usize {
        debug_assert!(self.class().is_array());
        // SAFETY: the caller's promise. The length never changes.
        unsafe { *((self.0 + layout::LENGTH) as *const u32) as usize }
    }
}
