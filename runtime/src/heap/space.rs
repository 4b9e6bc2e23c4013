//! A run of addresses that fills from the bottom.

use super::mapping::{self, HUGE_PAGE};
use super::shape::Shapes;
use super::young::OVERRUN;
use crate::object::Obj;
use std::ops::Range;

pub struct Space {
    pub start: usize,
    pub top: usize,
    /// From here on nothing has been written, so the memory is zero and costs nothing.
    pub untouched: usize,
}

impl Space {
    pub fn new(range: Range<usize>) -> Space {
        // A small program stays in the first part, where it pays for small pages only.
        mapping::prefer_huge_pages(range.start + HUGE_PAGE..range.end);
        Space { start: range.start, top: range.start, untouched: range.start }
    }

    pub fn used(&self) -> usize {
        self.top - self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.top
    }

    /// For a space that a collector has copied into.
    pub fn set_top(&mut self, top: usize) {
        self.top = top;
        self.untouched = self.untouched.max(top + OVERRUN);
    }

    /// The caller has checked that there is room.
    pub fn allocate_zeroed(&mut self, size: usize) -> usize {
        let address = self.top;
        // SAFETY: the memory above `top` is the space's, and holds no object.
        unsafe { (address as *mut u8).write_bytes(0, size.min(self.untouched.saturating_sub(address))) };
        self.top += size;
        self.untouched = self.untouched.max(self.top);
        address
    }

    /// Returns to the system the free memory past the first `size` bytes.
    pub fn give_back_beyond(&mut self, size: usize) {
        let kept = self.top.max(self.start + size).next_multiple_of(HUGE_PAGE);
        if self.untouched > kept + OVERRUN {
            // SAFETY: there is no object above `top`.
            unsafe { mapping::discard(kept..self.untouched.next_multiple_of(HUGE_PAGE)) };
            self.untouched = kept;
        }
    }

    /// Every object, alive or not. Not for Eden, which has gaps.
    pub fn objects(&self, shapes: Shapes) -> impl Iterator<Item = Obj> + use<> {
        let (mut next, top) = (self.start, self.top);
        std::iter::from_fn(move || {
            // SAFETY: objects lie side by side up to `top`.
            let object = (next < top).then(|| unsafe { Obj::at(next) })?;
            next += shapes.size(object, object.class());
            Some(object)
        })
    }
}
