//! The second half of a full collection: slides every live object to the start of the old generation.
//!
//! An object's new address is where its block of the bitmap goes, plus the live words before it in that block. That needs
//! nothing from the objects themselves. So workers take the heap a *chunk* at a time, in order, and update its references
//! whatever the others are doing. They only have to wait with moving it until the chunks that lie where it goes have moved.
//!
//! Pinned arrays are left out of that count. An object that would land on one goes behind it instead, which shifts
//! all later objects too; a short list of such *detours* corrects the addresses.

use super::crew::{self, Hand, Tickets};
use super::grey::is_dead;
use super::references::PENDING_REFERENCES;
use super::world::{Extent, World};
use crate::heap::Heap;
use crate::heap::shape::{Shapes, Slot, reference_fields, size_of};
use crate::heap::spaces::bitmap::{BLOCK, Bitmap};
use crate::heap::spaces::cards::Cards;
use crate::heap::spaces::islands::Islands;
use crate::object::{Obj, Root, Unit, compiled};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

/// It should still be in the cache when it moves.
const CHUNK: usize = 256 * BLOCK;

struct Plan<'a> {
    marks: &'a Bitmap,
    /// Where each block goes. The bitmap of used words is out of date, and lends its memory.
    notes: &'a Bitmap,
    cards: &'a Cards,
    shapes: Shapes,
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

/// It starts with a live object, and does not end within one.
struct Chunk {
    source: Range<usize>,
    has_moved: AtomicBool,
}

/// Returns the bytes of the live objects.
pub fn compact(heap: &mut Heap, world: &dyn World, pinned: &Islands, threads: usize) -> usize {
    let (spaces, old) = (heap.extents(), &heap.old);
    let (marks, notes, start) = (old.marks, old.used, old.range.start);
    pinned.ranges().for_each(|island| marks.clear_range(island));
    let mut top = start;
    for block in spaces.iter().flat_map(|space| space.clone().step_by(BLOCK)) {
        notes.set_word(block, top as u64);
        top += marks.bytes_in(block..block + BLOCK);
    }
    let old_islands = pinned.within(old.range.clone());
    let plan = Plan {
        marks,
        notes,
        cards: old.cards,
        shapes: Shapes::new(),
        first_gap: marks.find(spaces[0].clone(), false),
        first_pinned: pinned.next_from(0),
        detours: find_detours(marks, &spaces, &old_islands),
    };
    let chunks = plan.chunks(&spaces);
    plan.update_roots(world);
    old.cards.clean_all(spaces[0].end);
    let tickets = Tickets::new(chunks.len());
    crew::run(threads, &mut Vec::new(), |_: &Hand<()>| {
        std::iter::from_fn(|| tickets.take()).for_each(|index| plan.slide(&chunks[index], &chunks[..index]));
    });

    marks.clear();
    notes.clear();
    let end = top + plan.detours.last().map_or(0, |detour| detour.shift);
    let starts = [start].into_iter().chain(plan.detours.iter().map(|detour| detour.skipped.end));
    let ends = plan.detours.iter().map(|detour| detour.skipped.start).chain([end]);
    heap.old.reset(starts.zip(ends).map(|(start, end)| start..end).chain(old_islands.ranges()));
    for space in [&mut heap.eden, &mut heap.from, &mut heap.to] {
        space.empty_but_for(pinned);
    }
    top - start + pinned.bytes()
}

/// Goes through the motions of sliding, as far as the last of the old generation's `islands`.
fn find_detours(marks: &Bitmap, spaces: &[Range<usize>], islands: &Islands) -> Vec<Detour> {
    let (mut detours, mut top, mut shift) = (Vec::new(), spaces[0].start, 0);
    let mut runs = spaces.iter().flat_map(|space| marks.runs(space.clone(), true));
    while top < islands.end()
        && let Some(mut run) = runs.next()
    {
        // Only a run that reaches an island has to be taken object by object.
        while top + run.len() > islands.next_from(top) {
            // SAFETY: a run of marked words starts with an object, and holds them side by side.
            let size = size_of(unsafe { Obj::at(run.start) });
            let place = islands.place(top, size);
            if place != top {
                shift += place - top;
                detours.push(Detour { source: run.start, skipped: top..place, shift });
            }
            (run.start, top) = (run.start + size, place + size);
        }
        top += run.len();
    }
    detours
}

impl Plan<'_> {
    /// The first of `spaces` is the old generation.
    fn chunks(&self, spaces: &[Range<usize>]) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        for (index, space) in spaces.iter().enumerate() {
            let mut start = self.marks.find(space.clone(), true);
            while start < space.end {
                let mut end = space.end.min(start - start % BLOCK + CHUNK);
                if index == 0 && end < space.end && self.marks.is_set(end) {
                    // SAFETY: the card's first word is in use, so the table leads to an object.
                    let across = unsafe { Obj::at(self.cards.first_object(end)) };
                    end = across.address() + size_of(across);
                } else {
                    end = self.marks.find(end..space.end, false);
                }
                let later = &self.detours[self.detours.partition_point(|detour| detour.source <= start)..];
                end = later.first().map_or(end, |detour| detour.source.min(end));
                chunks.push(Chunk { source: start..end, has_moved: AtomicBool::new(false) });
                start = self.marks.find(end..space.end, true);
            }
        }
        chunks
    }

    fn update_roots(&self, world: &dyn World) {
        let mut update = |root: &Root| root.set(self.destination(root.get()));
        update(&PENDING_REFERENCES);
        world.visit_roots(&mut update);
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
    }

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
        unsafe { Obj::at(self.notes.word(address) as usize + self.marks.bytes_before(address)) }
    }

    #[cold]
    fn destination_past_pinned(&self, object: Obj) -> Obj {
        // Of the live objects, only the pinned ones have no mark.
        if !self.marks.is_set(object.address()) {
            return object;
        }
        let earlier = &self.detours[..self.detours.partition_point(|detour| detour.source <= object.address())];
        let shift = earlier.last().map_or(0, |detour| detour.shift);
        // SAFETY: as above.
        unsafe { Obj::at(self.counted_destination(object).address() + shift) }
    }

    /// `moved_slot` is where the slot is about to go.
    #[cold]
    fn update_past_pinned(&self, slot: Slot, moved_slot: usize) {
        slot.redirect(self.destination_past_pinned(slot.get()));
        if slot.get().is_young() {
            // SAFETY: only its card is touched.
            unsafe { Slot::at(moved_slot) }.dirty_card();
        }
    }

    fn slide(&self, chunk: &Chunk, earlier: &[Chunk]) {
        // SAFETY: a chunk starts with an object.
        let start = self.destination(unsafe { Obj::at(chunk.source.start) }).address();
        let runs = || self.marks.runs(chunk.source.clone(), true);
        let end = runs().fold(start, |top, run| self.update_run(run, top));

        let in_the_way = &earlier[earlier.partition_point(|other| other.source.end <= start)..];
        for other in in_the_way.iter().take_while(|other| other.source.start < end) {
            (0..).take_while(|_| !other.has_moved.load(Acquire)).for_each(crew::relax);
        }
        runs().fold(start, |top, run| {
            if top != run.start {
                // SAFETY: what lay at the destination is dead or has moved already.
                unsafe { (top as *mut u8).copy_from(run.start as *const u8, run.len()) };
            }
            top + run.len()
        });
        chunk.has_moved.store(true, Release);
    }

    /// Updates the references of neighbouring objects that will go to `top`, and returns where they will end.
    #[inline(always)]
    fn update_run(&self, run: Range<usize>, top: usize) -> usize {
        let (shapes, mut address) = (self.shapes, run.start);
        let moved = |address: usize| top + (address - run.start);
        let update = |slot: Slot| {
            let target = slot.get();
            if target.address() >= self.first_pinned {
                self.update_past_pinned(slot, moved(slot.address()));
            } else if target.address() >= self.first_gap {
                slot.redirect(self.counted_destination(target));
            }
        };
        while address < run.end {
            // SAFETY: a run of marked words starts with an object, and holds them side by side.
            let object = unsafe { Obj::at(address) };
            let class = object.class();
            let size = if shapes.is_plain(class) {
                reference_fields(object, class).for_each(update);
                class.instance_size as usize
            } else {
                shapes.for_each_slot(object, class, update);
                shapes.size(object, class)
            };
            self.cards.record_object(moved(address), size);
            address += size;
        }
        assert_eq!(address, run.end, "the objects are as large as the marks say");
        moved(address)
    }
}
