//! The arrays that a thread has in JNI critical sections. Collections leave them in place.

use super::Thread;
use crate::object::Obj;
use parking_lot::Mutex;

/// Locked, because a thread in C may release an array while the world is stopped.
#[derive(Default)]
pub(super) struct Pins(Mutex<Vec<Obj>>);

impl Pins {
    pub(super) fn arrays(&self) -> Vec<Obj> {
        self.0.lock().clone()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Thread {
    /// Keeps an array of primitives alive and in place until the matching [`Thread::unpin`].
    pub fn pin(&self, array: Obj) {
        assert!(array.class().component.is_some_and(|component| component.is_primitive()));
        self.pins.0.lock().push(array);
    }

    /// False if the thread has pinned no array at this address. The thread need not be running.
    pub fn unpin(&self, address: usize) -> bool {
        let mut pins = self.pins.0.lock();
        pins.iter().rposition(|array| array.address() == address).map(|index| pins.swap_remove(index)).is_some()
    }
}
