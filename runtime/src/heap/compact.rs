//! The second half of a full collection: slides every live object to the start of the old generation.
//!
//! An object's new address is where its block of the bitmap goes, plus the live words before it in that block.
//! That needs nothing from the objects themselves, so one pass both updates references and moves.

use super::bitmap::{BLOCK, Bitmap};
use super::cards::Cards;
use super::mark::is_dead;
use super::shape::{Shapes, Slot};
use super::{Extent, Heap, PENDING_REFERENCES, World};
use crate::object::layout::{ALIGNMENT, REFERENCE_SHIFT};
use crate::object::{Obj, Root, Unit, compiled};
use std::ops::Range;

struct Plan<'a> {
    bitmap: &'a Bitmap,
    /// Everything below is alive, and stays where it is.
    first_gap: usize,
}

pub fn compact(heap: &mut Heap, world: &dyn World) {
    let spaces = [heap.old.range(), heap.from.range(), heap.eden.range()];
    let bitmap = &heap.bitmap;
    let mut top = heap.old.start;
    for block in spaces.iter().flat_map(|space| space.clone().step_by(BLOCK)) {
        bitmap.note(block).set((top >> REFERENCE_SHIFT) as u32);
        top += bitmap.count_in_block(block) as usize * ALIGNMENT;
    }
    let plan = Plan { bitmap, first_gap: bitmap.find(heap.old.range(), false) };

    let mut update = |root: &Root| root.set(plan.destination(root.get()));
    update(&PENDING_REFERENCES);
    world.visit_roots(&mut update);
    world.visit_weak_roots(Extent::Full, &mut update);
    compiled::for_each(|code| code.constants.iter().for_each(&mut update));
    for unit in Unit::all().into_iter().filter(|unit| !is_dead(unit)) {
        unit.visit_roots(&mut |root| update(root));
    }

    let moved_top = spaces.into_iter().fold(heap.old.start, |top, space| plan.slide(space, top, &heap.cards));
    assert_eq!(moved_top, top, "the objects are as large as the marks say");
    bitmap.clear();
    heap.cards.clean_all(heap.old.top);
    heap.old.set_top(top);
    heap.from.top = heap.from.start;
}

impl Plan<'_> {
    #[inline(always)]
    fn destination(&self, object: Obj) -> Obj {
        let address = object.address();
        if address < self.first_gap {
            return object;
        }
        // SAFETY: this is where the object will be once the world runs again.
        unsafe { Obj::expand(self.bitmap.note(address).get() + self.bitmap.count_before(address)) }
    }

    /// Moves the live objects of `space` to `top`, a run of neighbours at a time, and returns their end.
    fn slide(&self, space: Range<usize>, mut top: usize, cards: &Cards) -> usize {
        let shapes = Shapes::new();
        let mut address = self.bitmap.find(space.clone(), true);
        while address < space.end {
            // Runs are cut short so that they are still in the cache when they move.
            let (run_start, run_end) = (address, self.bitmap.find(address..space.end.min(address + 32 * BLOCK), false));
            while address < run_end {
                // SAFETY: a run of marked words starts with an object, and holds them side by side.
                let object = unsafe { Obj::at(address) };
                let (class, new_address) = (object.class(), top + (address - run_start));
                let update = |slot: Slot| {
                    if slot.get().address() >= self.first_gap {
                        slot.set(self.destination(slot.get()));
                    }
                };
                let size = if shapes.is_plain(class) {
                    class.references.iter().for_each(|&offset| update(Slot::of(object, offset as usize)));
                    class.instance_size as usize
                } else {
                    shapes.for_each_slot(object, class, update);
                    shapes.size(object, class)
                };
                cards.record_object(new_address, size);
                address += size;
            }
            if top != run_start {
                // SAFETY: what lay at the destination is dead or has moved already.
                unsafe { (top as *mut u8).copy_from(run_start as *const u8, address - run_start) };
            }
            top += address - run_start;
            address = self.bitmap.find(address..space.end, true);
        }
        top
    }
}
