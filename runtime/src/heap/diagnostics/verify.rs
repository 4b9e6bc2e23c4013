//! `-XX:+VerifyAfterGC`: checks every object, root and card, and the invariant of a marking that is under way. A failure is a
//! bug in the VM, and ends it.

use crate::heap::collectors::grey::is_dead;
use crate::heap::collectors::mark::Progress;
use crate::heap::collectors::references::is_tagged;
use crate::heap::shape::Shapes;
use crate::heap::spaces::bitmap::Bitmap;
use crate::heap::spaces::cards::CARD_SIZE;
use crate::heap::spaces::roles::Role;
use crate::heap::{Extent, Heap, PENDING_REFERENCES, World, addresses, verdicts};
use crate::object::layout::{ALIGNMENT, FORWARDED, STATE_MASK};
use crate::object::{Obj, Root, Unit, compiled, known};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

/// Eden is empty.
pub fn verify(heap: &Heap, world: &dyn World) {
    let starts = find_objects(heap);
    let (shapes, extents, cards) = (Shapes::new(), heap.extents(), heap.old.cards);
    let is_valid = |target: Obj| {
        let address = target.address();
        let in_heap = extents.iter().any(|extent| extent.contains(&address));
        target.is_null() || in_heap && address.is_multiple_of(ALIGNMENT) && starts.is_set(address)
    };
    let needs_card =
        |target: Obj| target.is_young() || !target.is_null() && heap.old.roles.of(target.address()) == Role::RECENT;
    heap.objects().for_each(|object| {
        let (class, address) = (object.class(), object.address());
        shapes.for_each_slot(object, class, |slot| {
            let (offset, target) = (slot.address() - address, slot.get());
            assert!(is_valid(target), "the {class} at {address:#x}+{offset} holds {target:x?}, which is no object");
            assert!(
                object.is_young() || !needs_card(target) || cards.is_dirty(slot.address()),
                "the {class} at {address:#x}+{offset} has a clean card"
            );
        });
        if !object.is_young() {
            let mut covered =
                (address.next_multiple_of(CARD_SIZE)..address + shapes.size(object, class)).step_by(CARD_SIZE);
            assert!(covered.all(|card| cards.first_object(card) == address), "a card does not lead to {address:#x}");
        }
    });

    let check = |kind: &str, object: Obj| assert!(is_valid(object), "a {kind} holds {object:x?}, which is no object");
    check("pending list", PENDING_REFERENCES.get());
    world.visit_roots(&mut |root| check("thread or global root", root.get()));
    let mut check_weak = |root: &Root| {
        if !verdicts::is_gone(root.get()) {
            check("weak root", root.get());
        }
    };
    world.visit_weak_roots(Extent::Full, &mut check_weak);
    compiled::for_each(|code| code.constants.iter().for_each(|root| check("compiled constant", root.get())));
    Unit::all().iter().for_each(|unit| unit.visit_roots(&mut |root| check("class's root", root.get())));
    match heap.cycle.marking() {
        Some(progress) => verify_marking(heap, progress),
        None if heap.cycle.has_no_marks() => {
            let once_used = heap.old.range.start..heap.old.marked_top().max(heap.old.extent().end);
            assert_eq!(heap.old.marks.find(once_used.clone(), true), once_used.end, "a mark is left over");
        }
        None => {}
    }
}

/// Sets the bit of each object's first word.
fn find_objects(heap: &Heap) -> Bitmap {
    let (shapes, starts) = (Shapes::new(), Bitmap::new(addresses()).expect("address space for the verifier"));
    let classes: FxHashSet<u32> =
        Unit::all().iter().flat_map(|unit| unit.classes()).map(|class| class.word()).collect();
    let taken = heap.old.vacancies.lock().taken();
    let old = heap.old.used.runs(heap.old.extent(), true);
    let old = old.inspect(|run| assert!(taken.gaps(run).next().is_none(), "{run:#x?} lies in a free region"));
    for space in [&heap.from, &heap.eden, &heap.to] {
        assert!(space.islands.next_from(0) >= space.top, "an island has been overrun");
    }
    let islands = [&heap.from, &heap.eden, &heap.to].into_iter().flat_map(|space| space.islands.ranges());
    let mut last_class = None;
    for mut run in old.chain(Some(heap.from.start..heap.from.top)).chain(islands) {
        while run.start < run.end {
            // SAFETY: the address is in the heap, and its header is checked before anything relies on it.
            let (object, address) = (unsafe { Obj::at(run.start) }, run.start);
            assert!(object.mark().load(Relaxed) & STATE_MASK != FORWARDED, "{address:#x} is still forwarded");
            let is_known = last_class.replace(object.class_word()) == Some(object.class_word());
            assert!(is_known || classes.contains(&object.class_word()), "{address:#x} has no loaded class");
            starts.claim(address);
            run.start += shapes.size(object, object.class());
        }
        assert_eq!(run.start, run.end, "an object does not end where its memory does");
    }
    starts
}

/// No scanned slot and no young object may hold a white object, as `collectors::concurrent` explains.
fn verify_marking(heap: &Heap, progress: &Progress) {
    let (shapes, marks) = (Shapes::new(), heap.old.marks);
    let grey: FxHashSet<Obj> = progress.grey.iter().flat_map(|grey| grey.objects.iter().copied()).collect();
    let is_white = |it: Obj| marks.omits(it) && !grey.contains(&it);
    heap.objects().filter(|object| object.is_young() || marks.is_set(object.address())).for_each(|object| {
        let (class, address) = (object.class(), object.address());
        assert!(!is_dead(class.unit), "the class of the {class} at {address:#x} has not been reached");
        let is_deferred = class.reference_strength.is_some() && is_tagged(object);
        let referent = is_deferred.then(|| object.slot(&known::REFERENCE_REFERENT));
        shapes.for_each_slot(object, class, |slot| {
            let is_scanned = Some(slot) != referent && (object.is_young() || marks.is_set(slot.address()));
            let offset = slot.address() - address;
            assert!(!is_scanned || !is_white(slot.get()), "the {class} at {address:#x}+{offset} hides a white object");
        });
    });
}
