//! Handing pending references to the JDK's reference handler.
//!
//! It writes to each of them, and so does whoever empties their queue. A million old ones at once would leave so many dirty
//! cards that the next pause would be long. So under a pause goal, only a few thousand go out between two young collections.

use super::world::World;
use super::{collect_if_still, policy, references};
use crate::heap::{Heap, MIB, heap};
use crate::object::Obj;
use std::time::{Duration, Instant};

const PORTION: usize = 4096;
/// A smaller old generation has few cards, however many are dirty.
const SMALLEST_METERED: usize = 32 * MIB;

/// The first of some pending references, which are the caller's from now on.
pub fn take_pending() -> Obj {
    let (first, old) = references::take_pending(PORTION);
    heap().handed_over += old;
    first
}

/// If the handler has had its portion: how long it should leave to the program, before it calls [`collect_for_handler`].
pub fn handler_delay() -> Option<Duration> {
    let heap = heap();
    heap.has_handed_over_enough().then(|| heap.cycle.next_pause().saturating_duration_since(Instant::now()))
}

/// Does nothing if another collection has come first.
pub fn collect_for_handler(world: &dyn World) {
    collect_if_still(Heap::has_handed_over_enough, world, "Pending References");
}

impl Heap {
    fn has_handed_over_enough(&self) -> bool {
        self.handed_over >= PORTION && self.old.bytes >= SMALLEST_METERED && policy::is_concurrent(&self.sizes)
    }
}
