//! The young collection: copies what is reachable out of Eden and one survivor space.
//!
//! It goes depth first, with a stack of slots that still point to an original, so that objects end up
//! beside those that refer to them. A copied object's header is replaced by the address of its copy.
//! A pinned array counts as its own copy.

use super::references::{self, Discovered, Tracer};
use crate::arch::prefetch;
use crate::heap::shape::{LOOK_AHEAD, Shapes, Slot, reference_fields};
use crate::heap::spaces::cards::{CARD_SIZE, Cards};
use crate::heap::spaces::islands::Islands;
use crate::heap::spaces::space::{OVERRUN, Space};
use crate::heap::{Extent, Heap, PENDING_REFERENCES, World};
use crate::object::layout::{AGE_MASK, AGE_SHIFT, FORWARDED, MARK, STATE_MASK};
use crate::object::references::young_start;
use crate::object::{self, Class, Obj, Root, Strength, Unit, compiled, known};
use std::ops::Range;

const LARGEST_STEPPED_COPY: usize = 8 * OVERRUN;
/// Cards are scanned until this many objects are on their way into the cache.
const CARD_BATCH: usize = 32;
const MAX_AGE: u32 = AGE_MASK >> AGE_SHIFT;

/// The bytes that survived a collection, by the number of collections that they had survived before.
pub type Survivors = [usize; MAX_AGE as usize + 1];

struct Scavenger<'a> {
    /// Eden and the survivor space in use, which are always neighbours. The other one too, if it has islands.
    condemned_start: usize,
    condemned_size: usize,
    young_start: usize,
    survivor_top: usize,
    survivor_limit: usize,
    old_top: usize,
    /// What is promoted beyond this address must go round an island.
    old_limit: usize,
    /// Its `top` is behind `old_top`.
    old: &'a mut Space,
    tenuring_age: u32,
    shapes: Shapes,
    cards: &'a Cards,
    stack: Vec<Slot>,
    survivors: Survivors,
    discovered: Discovered,
}

pub fn collect(heap: &mut Heap, world: &dyn World, pinned: &Islands) -> Survivors {
    // A survivor space with islands is emptied rather than filled, and all that survives is promoted.
    let has_survivor_space = heap.to.islands.is_empty();
    let condemned = [&heap.eden, &heap.from].into_iter().chain((!has_survivor_space).then_some(&heap.to));
    let condemned =
        condemned.map(Space::extent).fold(heap.eden.extent(), |a, b| a.start.min(b.start)..a.end.max(b.end));
    let pinned = pinned.within(condemned.clone());
    let headers: Vec<u64> = pinned.arrays().map(|array| header_of(array).get()).collect();
    pinned.arrays().for_each(|array| header_of(array).set(array.address() as u64 | u64::from(FORWARDED)));

    let mut scavenger = Scavenger {
        condemned_start: condemned.start,
        condemned_size: condemned.len(),
        young_start: young_start(),
        survivor_top: heap.to.start,
        survivor_limit: heap.to.start + if has_survivor_space { heap.survivor_capacity } else { 0 },
        old_top: heap.old.top,
        old_limit: heap.old.islands.next_from(heap.old.top) - OVERRUN,
        old: &mut heap.old,
        tenuring_age: heap.policy.tenuring_age(),
        shapes: Shapes::new(),
        cards: &heap.cards,
        stack: Vec::with_capacity(512),
        survivors: Survivors::default(),
        discovered: Discovered::default(),
    };
    scavenger.scan_cards();
    scavenger.scan_roots(world);
    references::process(&mut scavenger);
    world.visit_weak_roots(Extent::Young, &mut |root| root.set(scavenger.survivor(root.get())));

    let Scavenger { survivor_top, old_top, survivors, .. } = scavenger;
    heap.old.set_top(old_top);
    pinned.arrays().zip(headers).for_each(|(array, header)| header_of(array).set(header));
    for space in [&mut heap.eden, &mut heap.from, &mut heap.to] {
        space.empty_but_for(&pinned);
    }
    heap.to.set_top(survivor_top);
    std::mem::swap(&mut heap.from, &mut heap.to);
    survivors
}

/// The mark and the class word together.
#[inline(always)]
fn header_of(object: Obj) -> object::Slot<u64> {
    // SAFETY: it is used only on objects of the condemned spaces and their copies, and the world is stopped.
    unsafe { object::Slot::at(object.address() + MARK) }
}

/// The copy that a header names, if it has been replaced.
#[inline(always)]
fn forwardee(header: u64) -> Option<Obj> {
    // SAFETY: `evacuate` wrote the copy's address there.
    (header as u32 & STATE_MASK == FORWARDED).then(|| unsafe { Obj::at((header - u64::from(FORWARDED)) as usize) })
}

/// # Safety
/// Both ranges are mapped for [`OVERRUN`] bytes more than `size`, and the target's hold nothing.
#[inline(always)]
unsafe fn copy_bytes(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        to.copy_from_nonoverlapping(from, OVERRUN);
        if size <= OVERRUN {
            return;
        } else if size > LARGEST_STEPPED_COPY {
            return to.copy_from_nonoverlapping(from, size);
        }
        for done in (OVERRUN..size).step_by(OVERRUN) {
            to.add(done).copy_from_nonoverlapping(from.add(done), OVERRUN);
            // Keeps the loop from being turned into a call.
            std::hint::black_box(());
        }
    }
}

impl Scavenger<'_> {
    #[inline(always)]
    fn is_condemned(&self, object: Obj) -> bool {
        object.address().wrapping_sub(self.condemned_start) < self.condemned_size
    }

    fn scan_roots(&mut self, world: &dyn World) {
        let mut update = |root: &Root| {
            if self.is_condemned(root.get()) {
                root.set(self.evacuate(root.get()));
                self.drain();
            }
        };
        update(&PENDING_REFERENCES);
        world.visit_roots(Extent::Young, &mut update);
        let mut stays_young = |root: &Root| {
            update(root);
            root.get().is_young()
        };
        compiled::visit_young_constants(&mut stays_young);
        Unit::visit_young_roots(&mut stays_young);
    }

    fn scan_cards(&mut self) {
        // Promotion may dirty the last card again, so that one is cleaned before anything is promoted.
        let (cards, top) = (self.cards, self.old_top);
        let last = top - top % CARD_SIZE;
        if last < top && cards.is_dirty(last) {
            cards.clean(last);
            self.scan_card(last..top);
        }
        cards.take_dirty(last, |card| self.scan_card(card..card + CARD_SIZE));
        self.drain();
    }

    fn scan_card(&mut self, card: Range<usize>) {
        let shapes = self.shapes;
        let mut object = self.cards.first_object(card.start);
        while object.address() < card.end {
            let class = object.class();
            shapes.for_each_slot_in(object, class, &card, |slot| self.push(slot));
            // SAFETY: old objects lie side by side, and the loop ends at the last one's end.
            object = unsafe { Obj::at(object.address() + shapes.size(object, class)) };
        }
        if self.stack.len() >= CARD_BATCH {
            self.drain();
        }
    }

    #[inline(always)]
    fn push(&mut self, slot: Slot) {
        self.push_if_condemned(slot, slot.get());
    }

    #[inline(always)]
    fn push_if_condemned(&mut self, slot: Slot, target: Obj) {
        if self.is_condemned(target) {
            prefetch(target.address());
            self.stack.push(slot);
        }
    }

    #[inline(never)]
    fn drain(&mut self) {
        while let Some(slot) = self.stack.pop() {
            let copy = self.evacuate(slot.get());
            slot.redirect(copy);
            if slot.address() < self.young_start && copy.address() >= self.young_start {
                self.cards.dirty(slot.address());
            }
        }
    }

    /// The copy of a condemned object, which is made if need be.
    #[inline(always)]
    fn evacuate(&mut self, original: Obj) -> Obj {
        let header: u64 = header_of(original).get();
        if let Some(copy) = forwardee(header) {
            return copy;
        }
        prefetch(original.address() + LOOK_AHEAD);
        let class = original.class();
        if !self.shapes.is_plain(class) {
            return self.evacuate_other(original, header, class);
        }
        let copy = self.copy(original, header, class.instance_size as usize);
        for field in reference_fields(original, class).rev() {
            // SAFETY: the copy has the same fields.
            let copied = unsafe { Slot::at(copy.address() + (field.address() - original.address())) };
            // The original's field can be read without waiting for the copy.
            self.push_if_condemned(copied, field.get());
        }
        copy
    }

    #[inline(always)]
    fn evacuate_other(&mut self, original: Obj, header: u64, class: &Class) -> Obj {
        let shapes = self.shapes;
        let copy = self.copy(original, header, shapes.size(original, class));
        match class.reference_strength {
            None | Some(Strength::Soft) => shapes.for_each_slot(copy, class, |slot| self.push(slot)),
            Some(strength) => self.scan_reference(copy, class, strength),
        }
        copy
    }

    #[inline(always)]
    fn copy(&mut self, original: Obj, header: u64, size: usize) -> Obj {
        let age = (header as u32 & AGE_MASK) >> AGE_SHIFT;
        self.survivors[age as usize] += size;
        let (address, header) = if age < self.tenuring_age && self.survivor_top + size <= self.survivor_limit {
            self.survivor_top += size;
            (self.survivor_top - size, header + (u64::from(age < MAX_AGE) << AGE_SHIFT))
        } else {
            if self.old_top + size > self.old_limit {
                self.pass_islands(size);
            }
            let address = self.old_top;
            self.old_top += size;
            self.cards.record_object(address, size);
            (address, header)
        };
        // SAFETY: both spaces have room: the heap leaves the old generation enough for everything young.
        let copy = unsafe {
            copy_bytes(original.address() as *const u8, address as *mut u8, size);
            Obj::at(address)
        };
        header_of(copy).set(header);
        header_of(original).set(address as u64 | u64::from(FORWARDED));
        copy
    }

    #[cold]
    fn pass_islands(&mut self, size: usize) {
        self.old.set_top(self.old_top);
        self.old.pass_islands(self.old.islands.place(self.old_top, size + OVERRUN), self.cards);
        self.old_top = self.old.top;
        self.old_limit = self.old.islands.next_from(self.old_top) - OVERRUN;
    }

    #[cold]
    fn scan_reference(&mut self, reference: Obj, class: &Class, strength: Strength) {
        let referent = reference.slot(&known::REFERENCE_REFERENT);
        let deferred = self.is_condemned(referent.get()) && self.discovered.add(reference, strength);
        self.shapes.for_each_slot(reference, class, |slot| {
            if !(deferred && slot == referent) {
                self.push(slot);
            }
        });
    }
}

impl Tracer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn survivor(&self, object: Obj) -> Obj {
        if self.is_condemned(object) { forwardee(header_of(object).get()).unwrap_or(Obj::NULL) } else { object }
    }

    fn keep_alive(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.push(slot));
        self.drain();
    }
}
