//! The second half of a full collection: slides every live object to the start of the old generation.
//!
//! An object's new address is where its block of the bitmap goes, plus the live words before it in that block.
//! That needs nothing from the objects themselves, so one pass both updates references and moves.
//!
//! Pinned arrays are left out of that count. An object that would land on one goes behind it instead, which shifts
//! all later objects too; a short list of such *detours* corrects the addresses.

use super::mark::is_dead;
use crate::heap::shape::{Shapes, Slot, reference_fields, size_of};
use crate::heap::spaces::bitmap::{BLOCK, Bitmap};
use crate::heap::spaces::cards::Cards;
use crate::heap::spaces::islands::Islands;
use crate::heap::spaces::space::Space;
use crate::heap::{Extent, Heap, PENDING_REFERENCES, World};
use crate::object::layout::ALIGNMENT;
use crate::object::{Obj, Root, Unit, compiled};
use std::ops::Range;

struct Plan<'a> {
    bitmap: &'a Bitmap,
    /// Everything below is alive, and stays where it is.
    first_gap: usize,
    /// No pinned array affects the objects below.
    first_pinned: usize,
    detours: Vec<Detour>,
}

struct Detour {
    /// The first object that goes behind an island.
    source: usize,
    /// From where it would have gone to where it goes.
    skipped: Range<usize>,
    /// The bytes that this detour and all earlier ones skip.
    shift: usize,
}

/// Returns the bytes of the live objects.
pub fn compact(heap: &mut Heap, world: &dyn World, pinned: &Islands) -> usize {
    let spaces = heap.spaces_by_address().map(Space::extent);
    let bitmap = &heap.bitmap;
    pinned.ranges().for_each(|island| bitmap.clear_range(island));
    let mut top = heap.old.start;
    for block in spaces.iter().flat_map(|space| space.clone().step_by(BLOCK)) {
        bitmap.note(block).set(u32::try_from(top / ALIGNMENT).expect("a note reaches the whole old generation"));
        top += bitmap.count_in_block(block) as usize * ALIGNMENT;
    }
    let plan = Plan {
        bitmap,
        first_gap: bitmap.find(heap.old.range(), false),
        first_pinned: pinned.next_from(0),
        detours: find_detours(bitmap, &spaces, &pinned.within(heap.old.extent())),
    };

    let mut update = |root: &Root| root.set(plan.destination(root.get()));
    update(&PENDING_REFERENCES);
    world.visit_roots(Extent::Full, &mut update);
    world.visit_weak_roots(Extent::Full, &mut update);
    compiled::for_each(|code| code.constants.iter().for_each(&mut update));
    let mut young_roots = Vec::new();
    for unit in Unit::all().into_iter().filter(|unit| !is_dead(unit)) {
        unit.visit_roots(&mut |root| {
            update(root);
            young_roots.extend(root.get().is_young().then_some(root));
        });
    }
    Unit::set_young_roots(young_roots);

    heap.cards.clean_all(heap.old.top);
    let mut moved_top = heap.old.start;
    for mut rest in spaces {
        for detour in &plan.detours {
            if rest.contains(&detour.source) {
                plan.slide(rest.start..detour.source, moved_top, &heap.cards);
                (rest.start, moved_top) = (detour.source, detour.skipped.end);
            }
        }
        moved_top = plan.slide(rest, moved_top, &heap.cards);
    }
    let shift = plan.detours.last().map_or(0, |detour| detour.shift);
    assert_eq!(moved_top, top + shift, "the objects are as large as the marks say");
    bitmap.clear();
    for space in [&mut heap.old, &mut heap.eden, &mut heap.from, &mut heap.to] {
        space.empty_but_for(pinned);
    }
    for detour in plan.detours {
        heap.old.set_top(detour.skipped.start);
        heap.old.pass_islands(detour.skipped.end, &heap.cards);
    }
    heap.old.set_top(moved_top);
    top - heap.old.start + pinned.bytes()
}

/// Goes through the motions of sliding, as far as the last of the old generation's `islands`.
fn find_detours(bitmap: &Bitmap, spaces: &[Range<usize>], islands: &Islands) -> Vec<Detour> {
    let (mut detours, mut top, mut shift) = (Vec::new(), spaces[0].start, 0);
    for space in spaces {
        let mut source = space.start;
        while source < space.end && top < islands.end() {
            source = bitmap.find(source..space.end, true);
            let run_end = bitmap.find(source..space.end, false);
            // Only a run that reaches an island has to be taken object by object.
            while top + (run_end - source) > islands.next_from(top) {
                // SAFETY: a run of marked words starts with an object, and holds them side by side.
                let size = size_of(unsafe { Obj::at(source) });
                let place = islands.place(top, size);
                if place != top {
                    shift += place - top;
                    detours.push(Detour { source, skipped: top..place, shift });
                }
                (source, top) = (source + size, place + size);
            }
            (source, top) = (run_end, top + (run_end - source));
        }
    }
    detours
}

impl Plan<'_> {
    #[inline(always)]
    fn destination(&self, object: Obj) -> Obj {
        match object.address() {
            address if address < self.first_gap => object,
            address if address < self.first_pinned => self.counted_destination(object),
            _ => self.destination_past_pinned(object),
        }
    }

    #[inline(always)]
    fn counted_destination(&self, object: Obj) -> Obj {
        let address = object.address();
        // SAFETY: this is where the object will be once the world runs again.
        unsafe { Obj::at((self.bitmap.note(address).get() + self.bitmap.count_before(address)) as usize * ALIGNMENT) }
    }

    #[cold]
    fn destination_past_pinned(&self, object: Obj) -> Obj {
        // Of the live objects, only the pinned ones have no mark.
        if !self.bitmap.is_set(object.address()) {
            return object;
        }
        let earlier = &self.detours[..self.detours.partition_point(|detour| detour.source <= object.address())];
        let shift = earlier.last().map_or(0, |detour| detour.shift);
        // SAFETY: as above.
        unsafe { Obj::at(self.counted_destination(object).address() + shift) }
    }

    /// `moved_slot` is where the slot is about to go.
    #[cold]
    fn update_past_pinned(&self, slot: Slot, moved_slot: usize, cards: &Cards) {
        slot.redirect(self.destination_past_pinned(slot.get()));
        if slot.get().is_young() {
            cards.dirty(moved_slot);
        }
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
                    let target = slot.get();
                    if target.address() >= self.first_pinned {
                        self.update_past_pinned(slot, top + (slot.address() - run_start), cards);
                    } else if target.address() >= self.first_gap {
                        slot.redirect(self.counted_destination(target));
                    }
                };
                let size = if shapes.is_plain(class) {
                    reference_fields(object, class).for_each(update);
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
