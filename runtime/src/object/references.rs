//! How the heap holds a reference: its encoding, and the barriers around each access.
//!
//! No other file of the runtime knows either. The interpreter, natives, JNI and routines all come here through
//! [`Slot`] and [`Elements`]. The compiler's counterpart is `jit/lower/references.rs`, which uses the constants below.
//!
//! # Encoding
//!
//! Objects start at multiples of eight, so a field or an element holds `address >> 3` in 32 bits, and zero for null.
//! A heap that does not fit below 32 GiB has *wide* references instead, which are whole addresses. Frames, roots and
//! handles always hold whole addresses.
//!
//! # Barriers
//!
//! There is one rule, and one barrier that keeps it:
//!
//! > At every safepoint, each old slot that has been given an object since the last collection lies on a dirty card.
//!
//! A *card* is 512 bytes of heap, with one byte in a table. Each young collection scans the dirty cards and cleans them,
//! so it sees every such slot without reading the whole old generation. That is how it finds the old slots that hold young
//! objects. It is also all that concurrent marking and compaction need, as `heap/collectors/concurrent` explains. There are
//! three ways for an object to get into an old slot:
//!
//! - **A store.** The *write barrier* dirties the slot's card. It does not ask whether the holder is old or the value
//!   young, since one blind store is cheaper than either test. Nor does it need a fence or an atomic operation: only a
//!   collection reads or cleans cards, all threads are stopped while it does, and no thread stops between a store and its
//!   barrier. With wide references it also dirties the card's *stripe*, so that a collection need not read the whole table.
//! - **A birth.** A new instance or short array is filled without barriers until the next safepoint, as it is nearly
//!   always young. One that starts in the old generation has all its cards dirtied beforehand, by [`note_born_old`].
//! - **A collection.** It leaves a card dirty if the next collection must see the slot again.
//!
//! Loads need no barrier, because no object moves while any thread runs. (`Reference.get` has one of its own, which is for
//! the sake of its specification and not of safety.)
//!
//! A store also *publishes*: another thread that reads the reference, even in a race, must not see the object before its
//! header. Processors that may reorder stores get a fence before the store.

use super::{Class, Elements, Kind, Obj, Slot, Stored, layout};
use crate::arch;
use std::hint::cold_path;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

pub const REFERENCE_SHIFT: u32 = layout::ALIGNMENT.ilog2();
/// Unless references are wide, every object lies below this address.
pub const NARROW_LIMIT: usize = 1 << (u32::BITS + REFERENCE_SHIFT);

pub const CARD_SHIFT: u32 = 9;
pub const STRIPE_SHIFT: u32 = 20;
pub const DIRTY_CARD: u8 = 1;
/// A longer array needs barriers from its birth, so that a huge one does not start with all its cards dirty.
pub const LONGEST_UNGUARDED_ARRAY: usize = 256;

static IS_WIDE: AtomicBool = AtomicBool::new(false);
/// Each table's address, biased so that `CARD_TABLE + (slot >> CARD_SHIFT)` is the slot's card.
static CARD_TABLE: AtomicUsize = AtomicUsize::new(0);
static STRIPE_TABLE: AtomicUsize = AtomicUsize::new(0);
static YOUNG_START: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Tells the barriers where the heap has put things.
///
/// # Safety
/// No class or object exists yet. For the rest of the run, the tables have a byte for each card and each stripe of `heap`.
pub(crate) unsafe fn locate(heap: Range<usize>, young_start: usize, [cards, stripes]: [usize; 2], is_wide: bool) {
    assert!(is_wide || heap.end <= NARROW_LIMIT);
    IS_WIDE.store(is_wide, Relaxed);
    CARD_TABLE.store(cards.wrapping_sub(heap.start >> CARD_SHIFT), Relaxed);
    STRIPE_TABLE.store(stripes.wrapping_sub(heap.start >> STRIPE_SHIFT), Relaxed);
    YOUNG_START.store(young_start, Relaxed);
}

/// Whether a field or an element holds a whole address.
#[inline(always)]
pub fn is_wide() -> bool {
    IS_WIDE.load(Relaxed)
}

/// What to add to `slot >> CARD_SHIFT` for the address of the slot's card.
#[inline(always)]
pub fn card_table() -> usize {
    CARD_TABLE.load(Relaxed)
}

/// The same for `slot >> STRIPE_SHIFT`.
#[inline(always)]
pub fn stripe_table() -> usize {
    STRIPE_TABLE.load(Relaxed)
}

#[inline(always)]
fn narrow(object: Obj) -> u32 {
    (object.address() >> REFERENCE_SHIFT) as u32
}

#[inline(always)]
fn widen(stored: u32) -> usize {
    (stored as usize) << REFERENCE_SHIFT
}

// SAFETY: the accesses have the size of a reference, and store only objects.
unsafe impl Stored for Obj {
    const IS_REFERENCE: bool = true;

    #[inline(always)]
    fn size() -> usize {
        1 << Kind::Reference.shift()
    }

    #[inline(always)]
    unsafe fn load(address: usize) -> Obj {
        // SAFETY: the caller's promise.
        unsafe {
            let slot = Slot::<Obj>::at(address);
            if is_wide() {
                cold_path();
                return Obj::at(slot.wide_word().load(Relaxed) as usize);
            }
            Obj::at(widen(slot.narrow_word().load(Relaxed)))
        }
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
    fn narrow_word(&self) -> &AtomicU32 {
        // SAFETY: a reference has at least this size.
        unsafe { AtomicU32::from_ptr(self.address() as *mut u32) }
    }

    #[inline(always)]
    fn wide_word(&self) -> &AtomicU64 {
        debug_assert!(is_wide());
        // SAFETY: it is used only while references have this size.
        unsafe { AtomicU64::from_ptr(self.address() as *mut u64) }
    }

    #[inline(always)]
    pub(crate) fn dirty_card(self) {
        // SAFETY: the tables have a byte for every address in the heap.
        unsafe {
            DIRTY_CARD.store(card_table().wrapping_add(self.address() >> CARD_SHIFT));
            if is_wide() {
                cold_path();
                DIRTY_CARD.store(stripe_table().wrapping_add(self.address() >> STRIPE_SHIFT));
            }
        }
    }

    /// Atomic and volatile. Either way, gives what was there.
    #[inline(always)]
    pub fn compare_exchange(self, expected: Obj, new: Obj) -> Result<Obj, Obj> {
        self.redirect_if(expected, new).inspect(|_| self.dirty_card())
    }

    /// A store without the barrier, for the collector, which keeps the cards itself.
    #[inline(always)]
    pub(crate) fn redirect(self, moved: Obj) {
        if is_wide() {
            cold_path();
            return self.wide_word().store(moved.address() as u64, Relaxed);
        }
        self.narrow_word().store(narrow(moved), Relaxed);
    }

    /// [`Slot::compare_exchange`] without the barrier.
    #[inline(always)]
    pub(crate) fn redirect_if(self, expected: Obj, new: Obj) -> Result<Obj, Obj> {
        let found = if is_wide() {
            let [expected, new] = [expected, new].map(|object| object.address() as u64);
            self.wide_word().compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|found| found) as usize
        } else {
            let outcome = self.narrow_word().compare_exchange(narrow(expected), narrow(new), SeqCst, SeqCst);
            widen(outcome.unwrap_or_else(|found| found))
        };
        // SAFETY: the slot held it.
        let found = unsafe { Obj::at(found) };
        if found == expected { Ok(found) } else { Err(found) }
    }
}

impl Elements<Obj> {
    /// As `System.arraycopy`: the two may overlap, and a racing thread sees only whole references. The caller knows
    /// that this array's class admits them.
    #[inline]
    #[track_caller]
    pub fn copy_from(self, source: Elements<Obj>) {
        assert!(self.length() == source.length(), "as many elements as there is room for");
        let (to, size) = (self.address(), self.length() * Obj::size());
        // SAFETY: both are that many references of an array, and so in the heap.
        unsafe {
            arch::move_elements(source.address(), to, size);
            dirty_if_old(to..to + size);
        }
    }
}

/// Copies all but the header into an object that no other thread knows yet.
///
/// # Safety
/// Both objects have the same class, and `size` bytes.
pub(crate) unsafe fn copy_to_newborn(source: Obj, newborn: Obj, size: usize) {
    let body = |object: Obj| object.address() + layout::FIELDS;
    // SAFETY: the caller's promise.
    unsafe {
        arch::move_elements(body(source), body(newborn), size - layout::FIELDS);
        if newborn.class().element == Kind::Reference {
            dirty_if_old(body(newborn)..newborn.address() + size);
        }
    }
}

/// For an object that starts in the old generation, which its maker may fill without barriers.
///
/// # Safety
/// The range is in the heap.
pub(crate) unsafe fn note_born_old(object: Range<usize>, class: &Class) {
    let is_short = object.len() <= layout::array_size(LONGEST_UNGUARDED_ARRAY, Kind::Reference.shift());
    if !class.is_array() || class.element == Kind::Reference && is_short {
        // SAFETY: the caller's promise.
        unsafe { dirty_if_old(object) }
    }
}

/// # Safety
/// The range is in the heap.
#[inline]
unsafe fn dirty_if_old(range: Range<usize>) {
    let dirty = |table: usize, shift: u32| {
        for index in range.start >> shift..range.end.div_ceil(1 << shift) {
            // SAFETY: the tables have a byte for every address in the heap.
            unsafe { DIRTY_CARD.store(table.wrapping_add(index)) };
        }
    };
    if range.start < young_start() {
        dirty(card_table(), CARD_SHIFT);
        if is_wide() {
            dirty(stripe_table(), STRIPE_SHIFT);
        }
    }
}

/// A part of the card at this address, outside which no bits look like a reference to an object in `targets`.
///
/// # Safety
/// The card is in the heap. The answer says nothing of words that another thread is writing.
#[inline(always)]
pub(crate) unsafe fn span_within(card: usize, targets: &Range<usize>) -> Range<usize> {
    const LINE: usize = 64;
    let (first, count) = (targets.start >> REFERENCE_SHIFT, targets.len() >> REFERENCE_SHIFT);
    let mut lines = 0u32;
    for line in 0..(1 << CARD_SHIFT) / LINE {
        let address = card + line * LINE;
        // SAFETY: the caller's promise. Without an early exit, these become vector instructions.
        let has_one = unsafe {
            match is_wide() {
                true => {
                    (*(address as *const [usize; LINE / 8])).iter().fold(false, |any, it| any | targets.contains(it))
                }
                false => (*(address as *const [u32; LINE / 4]))
                    .iter()
                    .fold(false, |any, it| any | (it.wrapping_sub(first as u32) < count as u32)),
            }
        };
        lines |= u32::from(has_one) << line;
    }
    card + lines.trailing_zeros() as usize * LINE..card + (u32::BITS - lines.leading_zeros()) as usize * LINE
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

    /// False for null.
    #[inline(always)]
    pub(crate) fn is_old(self) -> bool {
        self.address().wrapping_sub(1) < young_start() - 1
    }
}
