//! One bit for each eight bytes of heap.
//!
//! Any thread may read it at any time. Only [`Bitmap::merge`] may race with another write to the same block.

use super::mapping::{self, Mapping};
use crate::arch::prefetch;
use crate::object::Obj;
use crate::object::layout::ALIGNMENT;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes of heap that one word of the bitmap covers.
pub const BLOCK: usize = 64 * ALIGNMENT;

pub struct Bitmap {
    /// Where the word of address zero would be.
    base: usize,
    heap: Range<usize>,
    _words: Mapping,
}

#[inline(always)]
pub fn bit(address: usize) -> u32 {
    (address / ALIGNMENT % 64) as u32
}

/// Gives each block that `range` touches, which is not empty, with the range's bits in it.
#[inline(always)]
pub fn for_each_part(range: Range<usize>, mut visit: impl FnMut(usize, u64)) {
    let (mut address, last) = (range.start, range.end - ALIGNMENT);
    let mut bits = u64::MAX << bit(address);
    while address / BLOCK < last / BLOCK {
        visit(address, bits);
        (address, bits) = (address + BLOCK, u64::MAX);
    }
    visit(last, bits & u64::MAX >> (63 - bit(last)));
}

impl Bitmap {
    pub fn new(heap: Range<usize>) -> Option<Bitmap> {
        Bitmap::for_old(heap, 0)
    }

    /// One that is much used for the first `old` bytes.
    pub fn for_old(heap: Range<usize>, old: usize) -> Option<Bitmap> {
        let size = |bytes: usize| bytes / BLOCK * size_of::<u64>();
        let words = Mapping::table(size(heap.len()), size(old))?;
        Some(Bitmap { base: words.start().wrapping_sub(heap.start / BLOCK * size_of::<u64>()), heap, _words: words })
    }

    #[inline(always)]
    fn place(&self, address: usize) -> usize {
        self.base.wrapping_add(address / BLOCK * size_of::<u64>())
    }

    #[inline(always)]
    fn cell(&self, address: usize) -> &AtomicU64 {
        debug_assert!(self.heap.contains(&address));
        // SAFETY: the address is in the heap.
        unsafe { &*(self.place(address) as *const AtomicU64) }
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        prefetch(self.place(address));
    }

    /// The bits of the block of `address`.
    #[inline(always)]
    pub fn word(&self, address: usize) -> u64 {
        self.cell(address).load(Relaxed)
    }

    /// A bitmap that nobody needs as such can hold any one number for each block.
    #[inline(always)]
    pub fn set_word(&self, address: usize, word: u64) {
        self.cell(address).store(word, Relaxed);
    }

    /// Sets these bits of a block atomically.
    #[inline(always)]
    pub fn merge(&self, address: usize, bits: u64) {
        self.cell(address).fetch_or(bits, Relaxed);
    }

    #[inline(always)]
    pub fn is_set(&self, address: usize) -> bool {
        self.word(address) >> bit(address) & 1 != 0
    }

    /// Whether this is an old object whose bit is clear.
    #[inline(always)]
    pub fn omits(&self, object: Obj) -> bool {
        object.is_old() && !self.is_set(object.address())
    }

    /// Sets a bit, and says whether it was clear.
    pub fn claim(&self, address: usize) -> bool {
        let was_clear = !self.is_set(address);
        self.set_word(address, self.word(address) | 1 << bit(address));
        was_clear
    }

    #[inline(always)]
    pub fn set_range(&self, range: Range<usize>) {
        if !range.is_empty() {
            for_each_part(range, |address, bits| self.set_word(address, self.word(address) | bits));
        }
    }

    pub fn clear_range(&self, range: Range<usize>) {
        if !range.is_empty() {
            for_each_part(range, |address, bits| self.set_word(address, self.word(address) & !bits));
        }
    }

    /// The bytes whose bits are set, in the block of `address` and before it.
    #[inline(always)]
    pub fn bytes_before(&self, address: usize) -> usize {
        (self.word(address) & !(u64::MAX << bit(address))).count_ones() as usize * ALIGNMENT
    }

    /// The same in whole blocks.
    #[inline(always)]
    pub fn bytes_in(&self, blocks: Range<usize>) -> usize {
        blocks.step_by(BLOCK).map(|block| self.word(block).count_ones() as usize).sum::<usize>() * ALIGNMENT
    }

    /// About how many runs of clear bits whole blocks have.
    pub fn gaps_in(&self, blocks: Range<usize>) -> usize {
        let starts = |word: u64| (!word & word << 1).count_ones() as usize;
        blocks.step_by(BLOCK).map(|block| starts(self.word(block))).sum::<usize>().max(1)
    }

    /// The first address in `range` whose bit is as `wanted`, or the range's end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, wanted: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            let word = self.word(address);
            let ahead = (if wanted { word } else { !word }) >> bit(address);
            if ahead != 0 {
                return range.end.min(address + ahead.trailing_zeros() as usize * ALIGNMENT);
            }
            address = (address / BLOCK + 1) * BLOCK;
        }
        range.end
    }

    /// The runs of bits in `range` that are as `wanted`.
    #[inline(always)]
    pub fn runs(&self, mut range: Range<usize>, wanted: bool) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.find(range.clone(), wanted);
            range.start = self.find(start..range.end, !wanted);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// Has the system provide the pages for a part, which starts as for [`Bitmap::discard`].
    pub fn populate(&self, part: Range<usize>) {
        mapping::populate(self.place(part.start)..self.place(part.end));
    }

    /// Clears everything, and gives its memory back.
    pub fn clear(&self) {
        self.discard(self.heap.clone());
    }

    /// The same for a part, which is a multiple of 4 MiB from the heap's start and so has whole pages to itself.
    pub fn discard(&self, part: Range<usize>) {
        assert!(self.heap.contains(&part.start));
        // SAFETY: the pages are ours, and are meant to become zero.
        unsafe { mapping::discard(self.place(part.start)..self.place(part.end.min(self.heap.end))) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_bits_are_set_found_and_counted() {
        let (start, end) = (1 << 20, 2 << 20);
        let bitmap = Bitmap::new(start..end).unwrap();
        for (offset, size) in [(0, 8), (504, 8), (504, 16), (8, 504), (496, 2000), (512, 1024)] {
            bitmap.set_range(start + offset..start + offset + size);
            assert!(bitmap.runs(start..end, true).eq(std::iter::once(start + offset..start + offset + size)));
            assert_eq!(bitmap.bytes_in(start..end), size);
            assert_eq!(bitmap.bytes_before(start + offset), 0);
            bitmap.clear_range(start + offset + 8..start + offset + size);
            assert_eq!(bitmap.find(start..end, true), start + offset);
            assert_eq!(bitmap.find(start + offset + 8..end, true), end);
            bitmap.clear();
        }
    }
}
