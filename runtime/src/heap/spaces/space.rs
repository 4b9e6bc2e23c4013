//! A space of the young generation: a run of addresses that fills from the bottom.

use super::islands::Islands;
use super::mapping::{self, HUGE_PAGE};
use crate::object::{Class, Kind, Obj, known, layout};
use std::ops::Range;

pub struct Space {
    pub start: usize,
    pub top: usize,
    end: usize,
    /// The objects above `top`.
    pub islands: Islands,
    /// From here on nothing has been written, so the memory is zero and costs nothing.
    pub untouched: usize,
}

impl Space {
    pub fn new(range: Range<usize>) -> Space {
        mapping::prefer_huge_pages_later(range.clone());
        Space { start: range.start, top: range.start, end: range.end, islands: Islands::NONE, untouched: range.start }
    }

    pub fn used(&self) -> usize {
        self.top - self.start
    }

    /// The bytes in use, with those of the islands.
    pub fn occupied(&self) -> usize {
        self.used() + self.islands.bytes()
    }

    /// The addresses among which the space's objects lie, islands too.
    pub fn extent(&self) -> Range<usize> {
        self.start..self.top.max(self.islands.end())
    }

    /// For a space from which a collector has moved all but the pinned arrays.
    pub fn empty_but_for(&mut self, pinned: &Islands) {
        self.top = self.start;
        self.islands = pinned.within(self.start..self.end);
    }

    pub fn set_top(&mut self, top: usize) {
        self.top = top;
        self.untouched = self.untouched.max(top);
    }

    /// Makes the system provide the first `size` bytes of an empty space now.
    pub fn touch(&mut self, size: usize) {
        self.untouched = self.end.min(self.start + size);
        // SAFETY: the memory is the space's, and holds no object.
        unsafe { mapping::touch(self.start..self.untouched) };
    }

    /// Returns to the system the free memory past the first `size` bytes.
    pub fn give_back_beyond(&mut self, size: usize) {
        let kept = self.top.max(self.start + size).next_multiple_of(HUGE_PAGE);
        if self.untouched > kept {
            for gap in self.islands.gaps(kept..self.untouched.next_multiple_of(HUGE_PAGE)) {
                let pages = gap.start.next_multiple_of(HUGE_PAGE)..gap.end - gap.end % HUGE_PAGE;
                if !pages.is_empty() {
                    // SAFETY: above `top`, there is no object between the islands.
                    unsafe { mapping::discard(pages) };
                }
            }
            self.untouched = kept.max(self.islands.end().next_multiple_of(HUGE_PAGE));
        }
    }
}

/// Turns a short gap of a survivor space into an object that nothing refers to, so that objects still lie side by side.
///
/// # Safety
/// The memory is free.
pub unsafe fn plug(gap: Range<usize>) {
    if !gap.is_empty() {
        let length = gap.len().checked_sub(layout::ELEMENTS).map(|length| length as u32);
        let class = if length.is_some() { Class::primitive_array(Kind::Byte) } else { known::OBJECT.get() };
        // SAFETY: the caller's promise. The object is as large as the gap, and only its header has to be zero.
        unsafe {
            (gap.start as *mut u8).write_bytes(0, layout::FIELDS);
            Obj::create(gap.start, class.word(), length);
        }
    }
}
