//! Copying the heap out for the start-up cache, and in again. Only the old generation holds anything then.

use super::heap;
use super::shape::Shapes;
use super::spaces::cards::CARD_SIZE;
use super::spaces::mapping;
use std::io;

/// The objects, which a full collection has just put side by side.
pub fn objects() -> *const [u8] {
    let old = heap().old.range();
    std::ptr::slice_from_raw_parts(old.start as *const u8, old.len())
}

/// The address and size of each object that covers the start of a card. To find them again in a restored heap
/// would touch every class.
pub fn landmarks() -> Vec<[usize; 2]> {
    let heap = heap();
    let all = heap.old.objects(Shapes::new()).map(|object| [object.address(), super::size_of(object)]);
    all.filter(|[address, size]| address.next_multiple_of(CARD_SIZE) < address + size).collect()
}

/// Has `read` fill the start of the empty heap with `length` bytes of saved objects. The heap has room for them.
pub fn restore(
    landmarks: &[[usize; 2]],
    length: usize,
    read: impl FnOnce(&mut [u8]) -> io::Result<()>,
) -> io::Result<()> {
    let heap = &mut *heap();
    let start = heap.old.start;
    if landmarks.first().map(|first| first[0]) != Some(start) {
        return Err(io::Error::other("the heap is not at its usual address"));
    }
    mapping::prefer_huge_pages(start..start + mapping::HUGE_PAGE);
    heap.old.set_top(start + length);
    // SAFETY: the memory is the old generation's, and nothing refers to it yet.
    let objects = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
    read(objects).inspect_err(|_| heap.old.set_top(start))?;
    landmarks.iter().for_each(|&[address, size]| heap.cards.record_object(address, size));
    Ok(())
}
