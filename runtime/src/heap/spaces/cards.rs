//! The card table, which tells a young collection where old objects may point to young ones.
//!
//! [`references`] explains the cards, and has the barrier that dirties them. Only the old generation's are ever read. To
//! scan a card, the collector also needs the start of the object that covers its first byte.

use super::mapping::{self, LOW_ADDRESSES, Mapping};
use crate::object::Obj;
use crate::object::references::{self, CARD_SHIFT, DIRTY_CARD, Narrow};
use std::ops::Range;

pub const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// Clean cards are skipped this many at a time.
const GROUP: usize = 64;

pub struct Cards {
    heap_start: usize,
    table: Mapping,
    /// For each old card, a narrow reference to the object that covers its first byte.
    first_objects: Mapping,
}

impl Cards {
    /// For a heap that starts with an old generation of `old_size` bytes.
    pub fn new(heap: Range<usize>, old_size: usize) -> Option<Cards> {
        let table = Mapping::within(LOW_ADDRESSES, heap.len() / CARD_SIZE)?;
        let first_objects = Mapping::anywhere(old_size / CARD_SIZE * size_of::<Narrow>())?;
        Some(Cards { heap_start: heap.start, table, first_objects })
    }

    /// Makes the barriers use this table.
    ///
    /// # Safety
    /// It is the heap's, and is never dropped.
    pub unsafe fn install(&self, young_start: usize) {
        // SAFETY: the caller's promise.
        unsafe { references::locate(self.heap_start, young_start, self.table.start()) }
    }

    #[inline(always)]
    fn index(&self, address: usize) -> usize {
        (address - self.heap_start) >> CARD_SHIFT
    }

    #[inline(always)]
    fn card(&self, address: usize) -> *mut u8 {
        (self.table.start() + self.index(address)) as *mut u8
    }

    pub fn is_dirty(&self, address: usize) -> bool {
        // SAFETY: the address is in the heap, and the world is stopped.
        unsafe { *self.card(address) != 0 }
    }

    #[inline(always)]
    fn set(&self, address: usize, value: u8) {
        // SAFETY: as above.
        unsafe { *self.card(address) = value };
    }

    #[inline(always)]
    pub fn dirty(&self, address: usize) {
        self.set(address, DIRTY_CARD);
    }

    #[inline(always)]
    pub fn clean(&self, address: usize) {
        self.set(address, 0);
    }

    /// Cleans the cards of the old generation up to `top`.
    pub fn clean_all(&self, top: usize) {
        // SAFETY: zero is a clean card, and the young generation's cards mean nothing.
        unsafe { mapping::discard(self.table.start()..self.card(top) as usize + 1) };
    }

    /// Cleans each dirty card below `end`, a card's start, and then visits its first address.
    #[inline(always)]
    pub fn take_dirty(&self, end: usize, mut visit: impl FnMut(usize)) {
        for group in (self.heap_start..end).step_by(GROUP * CARD_SIZE) {
            // SAFETY: the table is a whole number of groups, and the world is stopped.
            let words = unsafe { *self.card(group).cast::<[u64; GROUP / 8]>() };
            if words.iter().fold(0, |any, word| any | word) == 0 {
                continue;
            }
            for (number, mut word) in words.into_iter().map(u64::to_le).enumerate() {
                while word != 0 {
                    let address = group + (number * 8 + word.trailing_zeros() as usize / 8) * CARD_SIZE;
                    word &= word - 1;
                    if address < end {
                        self.clean(address);
                        visit(address);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn first_object_entry(&self, card_start: usize) -> *mut Narrow {
        (self.first_objects.start() as *mut Narrow).wrapping_add(self.index(card_start))
    }

    /// Notes a new old object.
    #[inline(always)]
    pub fn record_object(&self, address: usize, size: usize) {
        let mut card_start = (address + CARD_SIZE - 1) & !(CARD_SIZE - 1);
        while card_start < address + size {
            std::hint::cold_path();
            // SAFETY: every old card has an entry, and the heap's lock is held.
            unsafe { *self.first_object_entry(card_start) = Narrow::of(Obj::at(address)) };
            card_start += CARD_SIZE;
        }
    }

    /// The object that covers the start of a card in use.
    #[inline(always)]
    pub fn first_object(&self, card_start: usize) -> Obj {
        // SAFETY: `record_object` has written the entry.
        unsafe { *self.first_object_entry(card_start) }.obj()
    }
}
