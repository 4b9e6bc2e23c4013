//! Class metadata, which lives outside the heap: where `Class`es go, and how much of it there may be.

use super::mapping::{LOW_ADDRESSES, Mapping};
use crate::heap::{MIB, Sizes, Usage};
use crate::object::Class;
use crate::saved::arena;
use parking_lot::Mutex;
use std::ops::Range;

const SLOT_SIZE: usize = size_of::<Class>().next_multiple_of(64);
const SLAB_SIZE: usize = 16 * MIB;

struct Metaspace {
    /// Class words have 31 bits, so classes lie in slabs at low addresses. This is what is left of the last.
    unused: Range<usize>,
    freed: Vec<usize>,
    /// How many slots have been taken from slabs.
    slots: usize,
    used: usize,
    /// Going beyond this takes a marking of the whole heap, which may unload classes.
    capacity: usize,
    sizes: Option<Sizes>,
}

static METASPACE: Mutex<Metaspace> =
    Mutex::new(Metaspace { unused: 0..0, freed: Vec::new(), slots: 0, used: 0, capacity: usize::MAX, sizes: None });

pub(in crate::heap) fn initialize(sizes: &Sizes) {
    let mut metaspace = METASPACE.lock();
    metaspace.capacity = sizes.metaspace_size;
    metaspace.sizes = Some(*sizes);
}

/// Uninitialised memory for a class; none if the low addresses are used up.
pub fn allocate_class_slot() -> Option<*mut Class> {
    let mut metaspace = METASPACE.lock();
    if let Some(slot) = metaspace.freed.pop() {
        return Some(slot as *mut Class);
    }
    if arena::is_recording() {
        let layout = std::alloc::Layout::from_size_align(SLOT_SIZE, 64).ok()?;
        // SAFETY: the size is not zero. The arena is low enough, and the class is saved with it.
        return Some(arena::among_the_written(|| unsafe { std::alloc::alloc(layout) }).cast());
    }
    if metaspace.unused.len() < SLOT_SIZE {
        let lowest = metaspace.unused.end.max(LOW_ADDRESSES.start);
        let slab = Mapping::within(lowest..LOW_ADDRESSES.end, SLAB_SIZE)?.keep();
        // A round address might also be one of Cranelift's own constants, and saved code could not tell them apart.
        metaspace.unused = slab.start + SLOT_SIZE..slab.end;
    }
    metaspace.unused.start += SLOT_SIZE;
    metaspace.slots += 1;
    Some((metaspace.unused.start - SLOT_SIZE) as *mut Class)
}

/// # Safety
/// `slot` came from [`allocate_class_slot`], and nothing uses it any more.
pub unsafe fn free_class_slot(slot: *mut Class) {
    if cfg!(debug_assertions) {
        // SAFETY: the caller's promise. No type says when a `&'static Class` ends, so a late use must fail at once.
        unsafe { slot.write_bytes(0xFF, 1) };
    }
    METASPACE.lock().freed.push(slot as usize);
}

/// Counts `bytes` more, unless that calls for a collection first.
pub fn try_reserve(bytes: usize) -> bool {
    let mut metaspace = METASPACE.lock();
    let fits = metaspace.used + bytes <= metaspace.capacity;
    if fits {
        metaspace.used += bytes;
    }
    fits
}

/// Counts `bytes` more, unless that goes beyond `-XX:MaxMetaspaceSize`.
pub fn try_expand(bytes: usize) -> bool {
    let mut metaspace = METASPACE.lock();
    let fits = metaspace.sizes.is_none_or(|sizes| metaspace.used + bytes <= sizes.max_metaspace_size);
    if fits {
        metaspace.used += bytes;
        metaspace.capacity = metaspace.capacity.max(metaspace.used);
    }
    fits
}

/// Makes room for the classes that come while a concurrent cycle looks for dead ones.
pub(in crate::heap) fn stretch() {
    let mut metaspace = METASPACE.lock();
    let most = metaspace.sizes.map_or(usize::MAX, |sizes| sizes.max_metaspace_size);
    metaspace.capacity = (metaspace.used + metaspace.used / 8 + MIB).min(most);
}

/// Counts `bytes` more whatever the limits, which then apply to the next class.
pub fn add(bytes: usize) {
    METASPACE.lock().used += bytes;
}

/// Makes room for `bytes` that are about to be counted and that no collection could free, so that they bring none nearer.
pub fn allow_for(bytes: usize) {
    let mut metaspace = METASPACE.lock();
    let most = metaspace.sizes.map_or(usize::MAX, |sizes| sizes.max_metaspace_size);
    metaspace.capacity = metaspace.capacity.saturating_add(bytes).min(most);
}

pub fn release(bytes: usize) {
    let used = &mut METASPACE.lock().used;
    *used = used.saturating_sub(bytes);
}

pub fn usage() -> Usage {
    let metaspace = METASPACE.lock();
    Usage { used: metaspace.used, capacity: metaspace.capacity }
}

pub fn usage_of_class_slots() -> Usage {
    let metaspace = METASPACE.lock();
    Usage {
        used: metaspace.slots.saturating_sub(metaspace.freed.len()) * SLOT_SIZE,
        capacity: (metaspace.slots * SLOT_SIZE).next_multiple_of(MIB),
    }
}

/// After classes have been unloaded, brings the free part of the capacity between the two ratios.
pub(in crate::heap) fn resize() {
    let mut metaspace = METASPACE.lock();
    let Some(sizes) = metaspace.sizes else { return };
    let with_free = |percent: usize| (metaspace.used * 100).checked_div(100 - percent).unwrap_or(usize::MAX);
    let least = with_free(sizes.min_metaspace_free_ratio).max(metaspace.used + MIB / 4).max(sizes.metaspace_size);
    let most = with_free(sizes.max_metaspace_free_ratio);
    metaspace.capacity = metaspace.capacity.min(most).max(least).min(sizes.max_metaspace_size);
}
