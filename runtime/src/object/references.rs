//! How the heap holds a reference: its encoding, and the barriers around each access.
//!
//! No other file of the runtime knows either. The interpreter, natives, JNI and routines all come here through
//! [`Slot`] and [`Elements`]. The compiler's counterpart is `jit/lower/references.rs`, which uses the constants below.
//!
//! # Encoding
//!
//! Objects start at multiples of eight, so a field or an element holds `address >> 3` in 32 bits, and zero for null.
//! Frames, roots and handles hold whole addresses.
//!
//! # Barriers
//!
//! A young collection moves young objects, and so must find every reference to one. It follows the roots, and the young
//! objects that it reaches. But reading the whole old generation would make it as slow as a full collection, so it
//! relies on this rule:
//!
//! > At every safepoint, each old slot that holds a young object lies on a dirty card.
//!
//! A *card* is 512 bytes of heap, with one byte in a table. The collector scans the dirty cards and cleans them. There
//! are three ways for a young object to get into an old slot, and each keeps the rule:
//!
//! - **A store.** The *write barrier* dirties the slot's card. It does not ask whether the holder is old or the value
//!   young, since one blind store is cheaper than either test. Nor does it need a fence or an atomic operation: only the
//!   collector reads or cleans cards, all threads are stopped while it does, and no thread stops between a store and its
//!   barrier.
//! - **A birth.** A new object is filled without barriers until the next safepoint, as it is nearly always young. A
//!   large one that starts in the old generation has all its cards dirtied beforehand, by [`note_born_old`].
//! - **A collection.** When it promotes the holder but not the value, or leaves a pinned array young, the collector
//!   dirties the card itself.
//!
//! Loads need no barrier, because no object moves while any thread runs.
//!
//! A store also *publishes*: another thread that reads the reference, even in a race, must not see the object before its
//! header. Processors that may reorder stores get a fence before the store.

use super::{Elements, Obj, Slot, Stored, layout};
use crate::arch;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// The base-2 logarithm of the bytes that a reference takes in the heap.
pub const SIZE_SHIFT: u32 = size_of::<Narrow>().ilog2();
pub const REFERENCE_SHIFT: u32 = layout::ALIGNMENT.ilog2();
/// Every object lies below this address.
pub const ADDRESS_LIMIT: usize = 1 << (u32::BITS + REFERENCE_SHIFT);

pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;

/// The card table's address, biased so that `CARD_TABLE + (slot >> CARD_SHIFT)` is the slot's card.
static CARD_TABLE: AtomicUsize = AtomicUsize::new(0);
static YOUNG_START: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Tells the barriers where the heap has put things, before the first object exists.
///
/// # Safety
/// `cards` has a byte for each card from `heap_start` to the heap's end, for the rest of the run.
pub(crate) unsafe fn locate(heap_start: usize, young_start: usize, cards: usize) {
    CARD_TABLE.store(cards.wrapping_sub(heap_start >> CARD_SHIFT), Relaxed);
    YOUNG_START.store(young_start, Relaxed);
}

/// What to add to `slot >> CARD_SHIFT` for the address of the slot's card.
#[inline(always)]
pub fn card_table() -> usize {
    CARD_TABLE.load(Relaxed)
}

/// A reference as the heap holds it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Narrow(u32);

impl Narrow {
    #[inline(always)]
    pub fn of(object: Obj) -> Narrow {
        Narrow((object.address() >> REFERENCE_SHIFT) as u32)
    }

    /// As good as the [`Obj`] that it was made from.
    #[inline(always)]
    pub fn obj(self) -> Obj {
        // SAFETY: this undoes `of`.
        unsafe { Obj::at((self.0 as usize) << REFERENCE_SHIFT) }
    }
}

// SAFETY: the accesses have the size of a `Narrow`, and store only objects.
unsafe impl Stored for Obj {
    const IS_REFERENCE: bool = true;
    const SIZE: usize = size_of::<Narrow>();

    #[inline(always)]
    unsafe fn load(address: usize) -> Obj {
        // SAFETY: the caller's promise.
        Narrow(unsafe { Slot::<Obj>::at(address) }.word().load(Relaxed)).obj()
    }

    #[inline(always)]
    unsafe fn store(self, address: usize) {
        // SAFETY: the caller's promise.
        let slot = unsafe { Slot::<Obj>::at(address) };
        arch::before_publishing();
        slot.redirect(self);
        slot.dirty_card();
    }
}

impl Slot<Obj> {
    #[inline(always)]
    fn word(&self) -> &AtomicU32 {
        // SAFETY: the slot holds a `Narrow`.
        unsafe { AtomicU32::from_ptr(self.address() as *mut u32) }
    }

    #[inline(always)]
    fn dirty_card(self) {
        // SAFETY: the table has a card for every address in the heap.
        unsafe { DIRTY_CARD.store(card_table().wrapping_add(self.address() >> CARD_SHIFT)) }
    }

    /// Atomic and volatile. Either way, gives what was there.
    #[inline(always)]
    pub fn compare_exchange(self, expected: Obj, new: Obj) -> Result<Obj, Obj> {
        let outcome = self.word().compare_exchange(Narrow::of(expected).0, Narrow::of(new).0, SeqCst, SeqCst);
        outcome.inspect(|_| self.dirty_card()).map(|word| Narrow(word).obj()).map_err(|word| Narrow(word).obj())
    }

    /// A store without the barrier, for the collector, which keeps the cards itself.
    #[inline(always)]
    pub(crate) fn redirect(self, moved: Obj) {
        self.word().store(Narrow::of(moved).0, Relaxed);
    }
}

impl Elements<Obj> {
    /// As `System.arraycopy`: the two may overlap, and a racing thread sees only whole references. The caller knows
    /// that this array's class admits them.
    #[inline]
    #[track_caller]
    pub fn copy_from(self, source: Elements<Obj>) {
        assert!(self.length() == source.length(), "as many elements as there is room for");
        let (to, size) = (self.address(), self.length() * Obj::SIZE);
        // SAFETY: both are that many references of an array, and so in the heap.
        unsafe {
            arch::move_elements(source.address(), to, size);
            if to < young_start() {
                dirty_cards(to..to + size);
            }
        }
    }
}

/// Copies all but the header into an object that has not met a safepoint yet, and so needs no barrier.
///
/// # Safety
/// Both objects have the same class, and `size` bytes.
pub(crate) unsafe fn copy_to_newborn(source: Obj, newborn: Obj, size: usize) {
    let body = |object: Obj| object.address() + layout::FIELDS;
    // SAFETY: the caller's promise.
    unsafe { arch::move_elements(body(source), body(newborn), size - layout::FIELDS) }
}

/// For an object with references that starts in the old generation: its maker may fill it without barriers.
///
/// # Safety
/// The range is in the heap.
pub(crate) unsafe fn note_born_old(object: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { dirty_cards(object) }
}

/// # Safety
/// The range is in the heap.
#[inline]
unsafe fn dirty_cards(range: Range<usize>) {
    let table = card_table();
    for card in range.start >> CARD_SHIFT..range.end.div_ceil(1 << CARD_SHIFT) {
        // SAFETY: the table has a card for every address in the heap.
        unsafe { DIRTY_CARD.store(table.wrapping_add(card)) };
    }
}

/// Young objects are at or above this address, and old ones below it.
#[inline(always)]
pub(crate) fn young_start() -> usize {
    YOUNG_START.load(Relaxed)
}

impl Obj {
    /// False for null.
    #[inline(always)]
    pub fn is_young(self) -> bool {
        self.address() >= young_start()
    }
}
