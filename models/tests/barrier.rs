//! The card barrier, with no fence, hides nothing from a concurrent marking. The steps are those of
//! `runtime/src/heap/collectors/concurrent/mod.rs`, on a heap of two slots and one object.

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Arc;

#[derive(Default)]
struct Slot {
    holds_object: AtomicBool,
    is_dirty: AtomicBool,
    is_scanned: AtomicBool,
}

#[derive(Default)]
struct Heap {
    slots: [Slot; 2],
    is_object_grey: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    NoBarrier,
    RootsOnlyAtStart,
}

impl Heap {
    fn scan(&self, index: usize) {
        self.slots[index].is_scanned.store(true, Relaxed);
        self.shade_if(self.slots[index].holds_object.load(Relaxed));
    }

    fn shade_if(&self, is_reached: bool) {
        if is_reached {
            self.is_object_grey.store(true, Relaxed);
        }
    }

    /// Takes the object from the second slot to the first, and then back. Stops after so many steps, and says whether a
    /// register has the object then.
    fn mutate(&self, steps: std::ops::Range<usize>, fault: Fault) -> bool {
        for step in steps.clone() {
            let (slot, is_store) = (&self.slots[[1, 0, 0, 1][step]], step % 2 == 1);
            slot.holds_object.store(is_store, Relaxed);
            // A store of null has no barrier.
            if is_store && fault != Fault::NoBarrier {
                slot.is_dirty.store(true, Relaxed);
            }
        }
        steps.end % 2 == 1
    }

    /// The program and the marker run side by side up to a safepoint, and then comes a young collection.
    fn run(self: &Arc<Heap>, steps: std::ops::Range<usize>, scans: std::ops::Range<usize>, fault: Fault) {
        let theirs = Arc::clone(self);
        let marker = loom::thread::spawn(move || scans.for_each(|index| theirs.scan(index)));
        let is_in_register = self.mutate(steps, fault);
        marker.join().unwrap();
        self.shade_if(is_in_register && fault != Fault::RootsOnlyAtStart);
        for slot in self.slots.iter().filter(|slot| slot.is_dirty.swap(false, Relaxed)) {
            self.shade_if(slot.is_scanned.load(Relaxed) && slot.holds_object.load(Relaxed));
        }
    }
}

/// Tries each place for a first pause, and each for the last.
fn check(fault: Fault) {
    for (scanned, last) in (0..=2).flat_map(|scanned| (0..=4).map(move |last| (scanned, last))) {
        for first in 0..=last {
            loom::model(move || {
                let heap = Arc::new(Heap::default());
                heap.slots[1].holds_object.store(true, Relaxed);
                heap.run(0..first, 0..scanned, fault);
                heap.run(first..last, scanned..2, fault);
                assert!(heap.is_object_grey.load(Relaxed), "a live object is white");
            });
        }
    }
}

#[test]
fn the_marking_finds_the_object_wherever_it_goes() {
    check(Fault::None);
}

#[test]
#[should_panic = "a live object is white"]
fn it_needs_the_barrier() {
    check(Fault::NoBarrier);
}

#[test]
#[should_panic = "a live object is white"]
fn it_needs_the_roots_again() {
    check(Fault::RootsOnlyAtStart);
}
