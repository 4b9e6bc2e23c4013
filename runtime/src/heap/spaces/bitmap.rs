//! One bit for each eight bytes of heap, used while the world is stopped and clear otherwise.

use super::mapping::{self, Mapping};
use crate::object::layout::ALIGNMENT;
use std::cell::Cell;
use std::ops::Range;

/// The bytes of heap that one word of the bitmap covers.
pub const BLOCK: usize = 64 * ALIGNMENT;

pub struct Bitmap {
    /// Where the word and the note of address zero would be.
    word_base: *const Cell<u64>,
    note_base: *const Cell<u32>,
    words: Mapping,
    /// One number for each block, for compaction's use.
    notes: Mapping,
}

// SAFETY: the pointers lead into its own mappings.
unsafe impl Send for Bitmap {}

#[inline(always)]
fn bit(address: usize) -> u32 {
    (address / ALIGNMENT % 64) as u32
}

impl Bitmap {
    pub fn new(heap: Range<usize>) -> Option<Bitmap> {
        let blocks = heap.len() / BLOCK;
        let (words, notes) = (Mapping::anywhere(blocks * 8)?, Mapping::anywhere(blocks * 4)?);
        let word_base = (words.start() as *const Cell<u64>).wrapping_sub(heap.start / BLOCK);
        let note_base = (notes.start() as *const Cell<u32>).wrapping_sub(heap.start / BLOCK);
        Some(Bitmap { word_base, note_base, words, notes })
    }

    #[inline(always)]
    fn word(&self, address: usize) -> &Cell<u64> {
        // SAFETY: the address is in the heap, and the bitmap is used under the heap's lock.
        unsafe { &*self.word_base.wrapping_add(address / BLOCK) }
    }

    #[inline(always)]
    pub fn note(&self, address: usize) -> &Cell<u32> {
        // SAFETY: as above.
        unsafe { &*self.note_base.wrapping_add(address / BLOCK) }
    }

    #[inline(always)]
    pub fn is_set(&self, address: usize) -> bool {
        self.word(address).get() >> bit(address) & 1 != 0
    }

    /// Sets a bit, and says whether it was clear.
    #[inline(always)]
    pub fn claim(&self, address: usize) -> bool {
        let was_clear = !self.is_set(address);
        if was_clear {
            self.word(address).update(|word| word | 1 << bit(address));
        }
        was_clear
    }

    /// Sets the bits of `size` bytes, which are more than none.
    #[inline(always)]
    pub fn set_all(&self, mut address: usize, size: usize) {
        if address % BLOCK + size < BLOCK {
            return self.word(address).update(|word| word | ((1 << (size / ALIGNMENT)) - 1) << bit(address));
        }
        let last = address + size - ALIGNMENT;
        let mut mask = u64::MAX << bit(address);
        while address / BLOCK < last / BLOCK {
            self.word(address).update(|word| word | mask);
            (address, mask) = (address + BLOCK, u64::MAX);
        }
        self.word(last).update(|word| word | mask & u64::MAX >> (63 - bit(last)));
    }

    pub fn clear_range(&self, range: Range<usize>) {
        let mut address = range.start;
        while address < range.end {
            let end = range.end.min((address / BLOCK + 1) * BLOCK);
            let mask = u64::MAX << bit(address) & u64::MAX >> (63 - bit(end - ALIGNMENT));
            self.word(address).update(|word| word & !mask);
            address = end;
        }
    }

    /// The set bits in the block of `address`.
    #[inline(always)]
    pub fn count_in_block(&self, address: usize) -> u32 {
        self.word(address).get().count_ones()
    }

    /// The set bits in its block that come before that of `address`.
    #[inline(always)]
    pub fn count_before(&self, address: usize) -> u32 {
        (self.word(address).get() & !(u64::MAX << bit(address))).count_ones()
    }

    /// The first address in `range` whose bit is as `wanted`, or the range's end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, wanted: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            let word = self.word(address).get();
            let ahead = (if wanted { word } else { !word }) >> bit(address);
            if ahead != 0 {
                return range.end.min(address + ahead.trailing_zeros() as usize * ALIGNMENT);
            }
            address = (address / BLOCK + 1) * BLOCK;
        }
        range.end
    }

    /// Clears everything, and gives its memory back.
    pub fn clear(&self) {
        // SAFETY: both mappings are ours, and are meant to become zero.
        unsafe {
            mapping::discard(self.words.range());
            mapping::discard(self.notes.range());
        }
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
            bitmap.set_all(start + offset, size);
            assert_eq!(bitmap.find(start..end, true), start + offset);
            assert_eq!(bitmap.find(start + offset..end, false), start + offset + size);
            assert_eq!(
                (start..end).step_by(BLOCK).map(|block| bitmap.count_in_block(block)).sum::<u32>(),
                size as u32 / 8
            );
            assert_eq!(bitmap.count_before(start + offset), 0);
            bitmap.clear_range(start + offset + 8..start + offset + size);
            assert_eq!(bitmap.find(start..end, true), start + offset);
            assert_eq!(bitmap.find(start + offset + 8..end, true), end);
            bitmap.clear();
        }
    }
}
