//! The collectors: when to collect what, and the steps around each collection.

mod compact;
mod mark;
pub(super) mod policy;
pub(super) mod references;
mod young;

use crate::heap::diagnostics::report::{Collection, Pause};
use crate::heap::diagnostics::verify;
use crate::heap::spaces::eden::EDEN;
use crate::heap::spaces::islands::Islands;
use crate::heap::spaces::metaspace;
use crate::heap::{Heap, MIB, Request, Tlab, heap};
use crate::object::compiled::CompiledCode;
use crate::object::{Class, Obj, Root, Unit};
use crate::options;
use std::time::Instant;

/// The stopped threads, as the collector sees them. They have retired their allocation buffers.
pub trait World {
    /// Shows each strong root once, apart from those of units and compiled code; for a young collection, at least those
    /// of young objects.
    fn visit_roots(&self, extent: Extent, visit: &mut dyn FnMut(&Root));
    /// Shows once each root that keeps nothing alive; for a young collection, at least those of young objects.
    fn visit_weak_roots(&self, extent: Extent, visit: &mut dyn FnMut(&Root));
    /// Shows the class of each method on a stack.
    fn visit_running_classes(&self, visit: &mut dyn FnMut(&Class));
    fn visit_running_code(&self, visit: &mut dyn FnMut(&CompiledCode));
    fn discard_code(&self, is_dead: &dyn Fn(&CompiledCode) -> bool);
    /// Frees the dead units with their classes.
    ///
    /// # Safety
    /// No object, frame, cache, compiled code or live unit refers to one of them any more.
    unsafe fn unload(&self, is_dead: &dyn Fn(&Unit) -> bool);
    /// Hears of each collection as it ends.
    fn collected(&self, collection: Collection);
    /// The primitive arrays that C code is working on, which must live and stay where they are.
    fn pinned_arrays(&self) -> Vec<Obj>;
    /// Waits for the threads in C to release their pinned arrays, unless they take very long.
    fn await_unpinning(&self);
    /// When the threads began to wait for the collection that starts now. The time that they took to stop counts.
    fn pause_start(&self) -> Instant;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extent {
    Young,
    Full,
}

const ALLOCATION_FAILURE: &str = "Allocation Failure";

/// The heap counts as full when less than this part of it is free: more collections would only put the error off.
const LEAST_FREE_PART: usize = 128;

/// Collects as much as it takes to allocate. None means that the heap is full even without soft references.
pub fn allocate_with_collection(world: &dyn World, tlab: &Tlab, request: Request) -> Option<usize> {
    let heap = &mut *heap();
    if !EDEN.is_too_large(request.size) && heap.old.used() <= heap.policy.old_limit() {
        let old = heap.old.used();
        if heap.policy.is_revisit_due(old) {
            heap.collect_fully(world, "Ergonomics", false, 0);
            heap.policy.after_revisit(old);
        } else {
            heap.collect_young(world);
        }
        let address = match EDEN.is_too_large(request.size) {
            true => heap.try_allocate_old(request).inspect(|_| tlab.count_allocated(request.size)),
            false => tlab.refill(request.size),
        };
        if address.is_some() {
            return address;
        }
    }
    let least_free = (heap.sizes.max / LEAST_FREE_PART).min(MIB);
    let fits = |heap: &Heap| heap.old_cost(request.size) + least_free <= heap.room();
    let mut outcome = heap.collect_fully(world, ALLOCATION_FAILURE, false, request.size);
    if outcome.kept_soft_references && !fits(heap) {
        outcome = heap.collect_fully(world, ALLOCATION_FAILURE, true, request.size);
    }
    if !fits(heap) && outcome.live + request.size + least_free <= heap.sizes.max {
        // Only pinned arrays are in the way, and a wait is better than an error.
        world.await_unpinning();
        heap.collect_fully(world, ALLOCATION_FAILURE, true, request.size);
    }
    if !fits(heap) {
        // What is left is for the program's handler.
        heap.reopen_eden(0);
        return heap.try_borrow(request);
    }
    let young = if EDEN.is_too_large(request.size) { None } else { tlab.refill(request.size) };
    young.or_else(|| Some(heap.allocate_old(request)).inspect(|_| tlab.count_allocated(request.size)))
}

/// A full collection that somebody asked for, after which free memory goes back to the system.
pub fn collect_fully(world: &dyn World, cause: &'static str, clear_soft_references: bool) {
    let heap = &mut *heap();
    heap.collect_fully(world, cause, clear_soft_references, 0);
    heap.old.give_back_beyond(0);
}

/// What a full collection found.
struct Outcome {
    /// In bytes.
    live: usize,
    /// Whether clearing soft references might free more.
    kept_soft_references: bool,
}

impl Heap {
    fn begin(&mut self, world: &dyn World, extent: Extent, cause: &'static str) -> Pause {
        self.eden.top = EDEN.top();
        self.eden.untouched = self.eden.untouched.max(self.eden.top);
        Pause::begin(self, extent, cause, world.pause_start())
    }

    fn finish(&mut self, world: &dyn World, pause: Pause, cause: &'static str, set_aside: usize) {
        references::advance_soft_clock();
        self.reopen_eden(set_aside);
        world.collected(pause.end(self, cause));
        if options::get().heap.verify_after_gc {
            verify::verify(self, world);
        }
    }

    fn collect_young(&mut self, world: &dyn World) {
        let pause = self.begin(world, Extent::Young, ALLOCATION_FAILURE);
        let aged = self.from.used();
        let survivors = young::collect(self, world, &Islands::of(world.pinned_arrays()));
        self.policy.after_young(pause.started, aged, &survivors);
        self.finish(world, pause, ALLOCATION_FAILURE, 0);
    }

    /// `wanted` bytes are about to be allocated.
    fn collect_fully(
        &mut self,
        world: &dyn World,
        cause: &'static str,
        clear_soft_references: bool,
        wanted: usize,
    ) -> Outcome {
        let (pause, old_before) = (self.begin(world, Extent::Full, cause), self.old.used());
        let oldest_soft_stamp = if clear_soft_references {
            i64::MAX
        } else {
            references::soft_stamp_before(self.policy.soft_reference_millis())
        };
        let pinned = Islands::of(world.pinned_arrays());
        let kept_soft_references = mark::mark(&self.bitmap, world, &pinned, oldest_soft_stamp);
        let live = compact::compact(self, world, &pinned);
        // SAFETY: no object, frame, cache or compiled code names a dead unit any more.
        unsafe { world.unload(&mark::is_dead) };
        metaspace::resize();
        let has_freed_much = self.old.used() + 2 * wanted < old_before;
        let wanted = Some(self.old_cost(wanted)).filter(|&cost| cost <= self.room()).unwrap_or(0);
        self.policy.after_full(pause.started, self.old.used() + wanted, cause == ALLOCATION_FAILURE);
        if has_freed_much {
            self.policy.make_room_in_eden(wanted);
        }
        self.old.give_back_beyond(self.policy.old_limit() + self.policy.eden_size());
        self.finish(world, pause, cause, wanted);
        Outcome { live, kept_soft_references }
    }
}
