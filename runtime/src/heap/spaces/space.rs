//! A run of addresses that fills from the bottom.

use super::cards::Cards;
use super::islands::Islands;
use super::mapping::{self, HUGE_PAGE};
use crate::heap::shape::Shapes;
use crate::object::{Class, Kind, Obj, known, layout};
use std::ops::Range;

/// A collector copies small objects in steps of this size, so a copy may write this far past its end.
pub const OVERRUN: usize = 32;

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
        // A small program stays in the first part, where it pays for small pages only.
        mapping::prefer_huge_pages(range.start + HUGE_PAGE..range.end);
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

    /// Raises `top` to the end of an island, with dead arrays in the gaps so that objects still lie side by side.
    pub fn pass_islands(&mut self, end: usize, cards: &Cards) {
        for island in self.islands.within(self.top..end).ranges() {
            fill(self.top..island.start, cards);
            cards.record_object(island.start, island.len());
            self.top = island.end;
        }
        self.islands = self.islands.within(self.top..self.end);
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

    /// Every object below `top`, alive or not. Not for Eden, which has gaps.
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

/// Turns free memory of the old generation into objects that nothing refers to.
fn fill(mut gap: Range<usize>, cards: &Cards) {
    while !gap.is_empty() {
        let size = gap.len().min(crate::heap::GIB);
        let length = size.checked_sub(layout::ELEMENTS).map(|length| length as u32);
        let class = if length.is_some() { Class::primitive_array(Kind::Byte) } else { known::OBJECT.get() };
        // SAFETY: the memory is free, and as large as this object. Only its header has to be zero.
        unsafe {
            (gap.start as *mut u8).write_bytes(0, layout::FIELDS);
            Obj::create(gap.start, class.word(), length);
        }
        cards.record_object(gap.start, size);
        gap.start += size;
    }
}
