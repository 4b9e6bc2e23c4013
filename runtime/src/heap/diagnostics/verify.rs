//! `-XX:+VerifyAfterGC`: checks every object, root and card. A failure is a bug in the VM, and ends it.

use crate::heap::shape::Shapes;
use crate::heap::spaces::cards::CARD_SIZE;
use crate::heap::spaces::space::Space;
use crate::heap::{Extent, Heap, PENDING_REFERENCES, World};
use crate::object::layout::{ALIGNMENT, FORWARDED, STATE_MASK};
use crate::object::{Obj, Root, Unit, compiled};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

/// Eden is empty, so apart from islands the other two spaces hold all the objects, side by side.
pub fn verify(heap: &Heap, world: &dyn World) {
    let (shapes, starts, spaces) = (Shapes::new(), &heap.bitmap, [&heap.old, &heap.from]);
    let classes: FxHashSet<u32> =
        Unit::all().iter().flat_map(|unit| unit.classes()).map(|class| class.word()).collect();
    for space in spaces {
        let mut address = space.start;
        while address < space.top {
            // SAFETY: the address is in the heap, and its header is checked before anything relies on it.
            let object = unsafe { Obj::at(address) };
            assert!(classes.contains(&object.class_word()), "{address:#x} has no loaded class");
            assert!(object.mark().load(Relaxed) & STATE_MASK != FORWARDED, "{address:#x} is still forwarded");
            starts.claim(address);
            address += shapes.size(object, object.class());
        }
        assert_eq!(address, space.top, "the last object does not end where its space does");
    }

    for space in heap.spaces_by_address() {
        for (array, island) in space.islands.arrays().zip(space.islands.ranges()) {
            assert!(island.start >= space.top, "the island at {:#x} has been overrun", island.start);
            assert!(classes.contains(&array.class_word()), "the island at {:#x} has no loaded class", island.start);
            assert_eq!(shapes.size(array, array.class()), island.len(), "an island has changed its size");
            starts.claim(island.start);
        }
    }

    let extents = heap.spaces_by_address().map(Space::extent);
    let is_valid = |target: Obj| {
        let address = target.address();
        let in_heap = extents.iter().any(|extent| extent.contains(&address));
        target.is_null() || in_heap && address.is_multiple_of(ALIGNMENT) && starts.is_set(address)
    };
    for object in spaces.iter().flat_map(|space| space.objects(shapes)) {
        let (class, address) = (object.class(), object.address());
        shapes.for_each_slot(object, class, |slot| {
            let (offset, target) = (slot.address() - address, slot.get());
            assert!(is_valid(target), "the {class} at {address:#x}+{offset} holds {target:x?}, which is no object");
            let needs_card = !object.is_young() && target.is_young();
            assert!(
                !needs_card || heap.cards.is_dirty(slot.address()),
                "the {class} at {address:#x}+{offset} has a clean card"
            );
        });
        if !object.is_young() {
            let mut cards =
                (address.next_multiple_of(CARD_SIZE)..address + shapes.size(object, class)).step_by(CARD_SIZE);
            assert!(cards.all(|card| heap.cards.first_object(card) == object), "a card does not lead to {address:#x}");
        }
    }

    let check =
        |kind: &str, root: &Root| assert!(is_valid(root.get()), "a {kind} holds {:x?}, which is no object", root.get());
    check("pending list", &PENDING_REFERENCES);
    world.visit_roots(Extent::Full, &mut |root| check("thread or global root", root));
    world.visit_weak_roots(Extent::Full, &mut |root| check("weak root", root));
    compiled::for_each(|code| code.constants.iter().for_each(|root| check("compiled constant", root)));
    Unit::all().iter().for_each(|unit| unit.visit_roots(&mut |root| check("class's root", root)));
    starts.clear();
}
