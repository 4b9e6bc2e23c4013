//! The card table, which tells a young collection which old slots have been written.
//!
//! [`references`] explains the cards, and has the barrier that dirties them. Only the old generation's are ever read. To
//! scan a card, the collector also needs the start of the object that covers its first byte.

use super::mapping::{self, LOW_ADDRESSES, Mapping};
use crate::arch::prefetch;
use crate::object::layout::ALIGNMENT;
use crate::object::references::{self, CARD_SHIFT, STRIPE_SHIFT};
use std::ops::Range;

pub const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// The heap that one worker scans at a time.
pub const STRIPE: usize = 1 << STRIPE_SHIFT;
/// Clean cards are skipped this many at a time.
const GROUP: usize = 64;

pub struct Cards {
    heap: Range<usize>,
    table: Mapping,
    /// Only the barrier for wide references writes it.
    stripes: Mapping,
    /// For each old card whose first word is in use, how many words before it that object starts.
    first_objects: Mapping,
    is_wide: bool,
}

impl Cards {
    /// For a heap that starts with an old generation of `old` bytes.
    pub fn new(heap: Range<usize>, old: usize, is_wide: bool) -> Option<Cards> {
        let count = heap.len() / CARD_SIZE;
        let table = if is_wide { Mapping::anywhere(count) } else { Mapping::within(LOW_ADDRESSES, count) }?;
        let stripes = Mapping::anywhere(heap.len() / STRIPE)?;
        let entries = old / CARD_SIZE * size_of::<u32>();
        let first_objects = Mapping::table(entries, entries)?;
        Some(Cards { heap, table, stripes, first_objects, is_wide })
    }

    /// Makes the barriers use this table.
    ///
    /// # Safety
    /// It is the heap's, in which nothing exists yet.
    pub unsafe fn install(&'static self, young_start: usize) {
        let tables = [self.table.start(), self.stripes.start()];
        // SAFETY: the caller's promise.
        unsafe { references::locate(self.heap.clone(), young_start, tables, self.is_wide) }
    }

    #[inline(always)]
    fn index(&self, address: usize) -> usize {
        (address - self.heap.start) >> CARD_SHIFT
    }

    #[inline(always)]
    fn card(&self, address: usize) -> *mut u8 {
        (self.table.start() + self.index(address)) as *mut u8
    }

    pub fn is_dirty(&self, address: usize) -> bool {
        // SAFETY: the address is in the heap, and the world is stopped.
        unsafe { *self.card(address) != 0 && (!self.is_wide || *self.stripe(address) != 0) }
    }

    fn stripe(&self, address: usize) -> *mut u8 {
        (self.stripes.start() + (address - self.heap.start) / STRIPE) as *mut u8
    }

    /// Cleans the cards of the old generation up to `top`.
    pub fn clean_all(&self, top: usize) {
        // SAFETY: zero is a clean card, and the young generation's cards mean nothing.
        unsafe { mapping::discard(self.table.start()..self.card(top) as usize + 1) };
    }

    /// The start of each stripe below `top` that may have a dirty card. The caller goes on to [`Cards::take_dirty`].
    pub fn take_stripes(&self, top: usize) -> Vec<usize> {
        // SAFETY: the address is in the heap, and the world is stopped.
        let take = |stripe: usize| unsafe { self.stripe(stripe).replace(0) } != 0;
        (self.heap.start..top).step_by(STRIPE).filter(|&stripe| !self.is_wide || take(stripe)).collect()
    }

    /// Cleans the dirty cards of a stripe, and adds the first address of each to `found`.
    pub fn take_dirty(&self, stripe: usize, found: &mut Vec<usize>) {
        for group in (stripe..stripe + STRIPE).step_by(GROUP * CARD_SIZE) {
            // SAFETY: a stripe is a whole number of groups, the world is stopped, and each stripe has one worker.
            let words = unsafe { &mut *self.card(group).cast::<[u64; GROUP / 8]>() };
            if words.iter().fold(0, |any, word| any | word) == 0 {
                continue;
            }
            for (number, mut word) in std::mem::take(words).into_iter().map(u64::to_le).enumerate() {
                while word != 0 {
                    found.push(group + (number * 8 + word.trailing_zeros() as usize / 8) * CARD_SIZE);
                    word &= word - 1;
                }
            }
        }
    }

    #[inline(always)]
    fn first_object_entry(&self, card_start: usize) -> *mut u32 {
        (self.first_objects.start() as *mut u32).wrapping_add(self.index(card_start))
    }

    /// Notes a new old object.
    #[inline(always)]
    pub fn record_object(&self, address: usize, size: usize) {
        let mut card_start = (address + CARD_SIZE - 1) & !(CARD_SIZE - 1);
        while card_start < address + size {
            std::hint::cold_path();
            // SAFETY: every old card has an entry, and only the object's maker has this one. No array has 2^32 words.
            unsafe { *self.first_object_entry(card_start) = ((card_start - address) / ALIGNMENT) as u32 };
            card_start += CARD_SIZE;
        }
    }

    /// The address of the object that covers the start of a card, if one does.
    #[inline(always)]
    pub fn first_object(&self, card_start: usize) -> usize {
        // SAFETY: every old card has an entry.
        card_start - unsafe { *self.first_object_entry(card_start) } as usize * ALIGNMENT
    }

    /// Fetches what it takes to scan a card.
    #[inline(always)]
    pub fn prefetch(&self, card_start: usize) {
        prefetch(self.first_object_entry(card_start) as usize);
        (card_start - 64..card_start + CARD_SIZE).step_by(64).for_each(prefetch);
    }
}
