//! Copying the heap out for the start-up cache, and in again. Only the old generation holds anything then.

use super::heap;
use super::spaces::cards::CARD_SIZE;
use super::spaces::mapping;
use std::io;

/// The objects, which a full collection has just put side by side.
pub fn objects() -> *const [u8] {
    let old = &heap().old;
    std::ptr::slice_from_raw_parts(old.range.start as *const u8, old.bytes)
}

/// The address and size of each object that covers the start of a card. To find them again in a restored heap
/// would touch every class.
pub fn landmarks() -> Vec<[usize; 2]> {
    let all = heap().old.objects().map(|object| [object.address(), super::size_of(object)]);
    all.filter(|[address, size]| address.next_multiple_of(CARD_SIZE) < address + size).collect()
}

/// Whether the heap is laid out as the saved one was.
pub fn can_restore() -> bool {
    let is_usual = super::sizes().lowest_address == mapping::LOW_ADDRESSES.end;
    if !is_usual {
        crate::log!(STARTUP, Info, "no snapshot: the heap has wide references or another address");
    }
    is_usual
}

/// Has `read` fill the start of the empty heap with `length` bytes of saved objects. The heap has room for them.
pub fn restore(
    landmarks: &[[usize; 2]],
    length: usize,
    read: impl FnOnce(&mut [u8]) -> io::Result<()>,
) -> io::Result<()> {
    let heap = &mut *heap();
    let start = heap.old.range.start;
    if landmarks.first().map(|first| first[0]) != Some(start) {
        return Err(io::Error::other("the heap is not at its usual address"));
    }
    mapping::prefer_huge_pages(start..start + mapping::HUGE_PAGE);
    // SAFETY: the memory is the old generation's, and nothing refers to it yet.
    let objects = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
    let outcome = read(objects);
    heap.old.reset(Some(start..start + length));
    if outcome.is_err() {
        heap.old.used.clear();
        heap.old.reset(None);
        return outcome;
    }
    landmarks.iter().for_each(|&[address, size]| heap.old.cards.record_object(address, size));
    Ok(())
}
