//! The collectors: when to collect what, and the steps around each collection.

mod compact;
pub mod concurrent;
mod crew;
mod full;
pub(super) mod grey;
pub mod handover;
pub(super) mod mark;
pub(super) mod policy;
pub mod prefault;
pub(super) mod references;
pub(super) mod world;
mod young;

use crate::heap::diagnostics::report::{Collector, Pause};
use crate::heap::diagnostics::verify;
use crate::heap::spaces::eden::EDEN;
use crate::heap::spaces::metaspace;
use crate::heap::{Heap, MIB, Request, Tlab, heap};
use crate::options;
use concurrent::Ticket;
use full::Reason;
use policy::Effort;
use std::time::Instant;
use world::World;

const ALLOCATION_FAILURE: &str = "Allocation Failure";

/// The heap counts as full when less than this part of it is free: more collections would only put the error off.
const LEAST_FREE_PART: usize = 128;
/// A full collection of a smaller old generation is about as short as a young one.
const SMALL_OLD: usize = 8 * MIB;

pub enum Allocation {
    At(usize),
    /// The thread should wait for this cycle, and try again.
    After(Ticket),
    /// The heap is full even without soft references.
    Impossible,
}

/// Collects as much as it takes to allocate. Unless the thread `can_wait` for a cycle, that may be a full collection.
pub fn allocate_with_collection(world: &dyn World, tlab: &Tlab, request: Request, can_wait: bool) -> Allocation {
    let heap = &mut *heap();
    let could_help = !EDEN.is_too_large(request.size) || heap.old.recent_bytes() > 0;
    let mut cause = ALLOCATION_FAILURE;
    if heap.policy.has_leeway() {
        if could_help || !heap.fits_old(request.size, heap.promised()) {
            heap.collect_young(world, ALLOCATION_FAILURE, false);
        }
        let has_room = heap.has_room_beside_cycle(request);
        let due = if has_room { heap.cause_for_cycle(request.size) } else { Some(ALLOCATION_FAILURE) };
        match due.map(|cause| heap.request_cycle(world, cause, false)) {
            Some(None) => cause = "No Thread for Concurrent Cycle",
            _ if has_room => return Allocation::At(heap.allocate_anywhere(tlab, request)),
            Some(Some(ticket)) if can_wait && request.size < heap.sizes.max => return Allocation::After(ticket),
            _ => cause = "No Room After Concurrent Cycle",
        }
    } else if could_help && heap.settled_bytes() <= heap.policy.old_limit() {
        if heap.policy.old.start_revisit(heap.old.bytes) {
            heap.collect_fully(world, Reason { cause: "Ergonomics", clears_soft_references: false, wanted: None });
        } else {
            heap.collect_young(world, ALLOCATION_FAILURE, false);
        }
        if let Some(address) = heap.try_allocate(tlab, request) {
            return Allocation::At(address);
        }
    }
    if cause == ALLOCATION_FAILURE && policy::is_concurrent(&heap.sizes) {
        cause = "Heap Nearly Full";
    }
    heap.allocate_as_last_resort(world, tlab, request, cause).map_or(Allocation::Impossible, Allocation::At)
}

/// A full collection that somebody asked for, after which free memory goes back to the system.
pub fn collect_fully(world: &dyn World, cause: &'static str, clears_soft_references: bool) {
    let heap = &mut *heap();
    heap.collect_fully(world, Reason { cause, clears_soft_references, wanted: None });
    heap.old.trim(0, usize::MAX);
}

/// Asks for a cycle that finds all that is dead by now. None if this heap has no cycles.
pub fn collect_concurrently(world: &dyn World, cause: &'static str) -> Option<Ticket> {
    let heap = &mut *heap();
    heap.policy.has_leeway().then(|| heap.collect_young(world, cause, true))?;
    heap.request_cycle(world, cause, true)
}

/// Leaves it to a cycle to unload classes, and lets the metaspace grow meanwhile. False if a full collection should do it.
pub fn unload_concurrently(world: &dyn World, cause: &'static str) -> bool {
    let heap = &mut *heap();
    let is_worth_it = heap.policy.has_leeway() && heap.old.bytes > SMALL_OLD;
    is_worth_it && heap.request_cycle(world, cause, false).inspect(|_| metaspace::stretch()).is_some()
}

/// The young collection that the background thread has asked for, unless another has come first.
pub fn collect_for_cycle(world: &dyn World) {
    collect_if_still(Heap::is_pause_wanted, world, "Concurrent Cycle");
}

fn collect_if_still(is_wanted: fn(&Heap) -> bool, world: &dyn World, cause: &'static str) {
    let heap = &mut *heap();
    if is_wanted(heap) {
        heap.collect_young(world, cause, false);
    }
}

impl Heap {
    /// The old generation's bytes, without those that a young collection may free.
    fn settled_bytes(&self) -> usize {
        self.old.bytes.saturating_sub(self.old.recent_bytes())
    }

    fn has_room_beside_cycle(&self, request: Request) -> bool {
        match EDEN.is_too_large(request.size) {
            true => self.fits_old(request.size, self.promised().min(self.policy.reserve())),
            false => self.room() >= self.policy.reserve(),
        }
    }

    /// `more` bytes are about to be allocated.
    fn cause_for_cycle(&mut self, more: usize) -> Option<&'static str> {
        if self.cycle.is_searching() {
            None
        } else if self.is_cycle_due(more) {
            Some("Occupancy")
        } else {
            self.policy.old.start_revisit(self.old.bytes).then_some("Ergonomics")
        }
    }

    fn is_cycle_due(&self, more: usize) -> bool {
        let is_crowded = self.room() < 2 * self.policy.reserve() + more;
        self.settled_bytes() > self.policy.trigger()
            || is_crowded && self.settled_bytes() > self.policy.old.live() + self.policy.reserve()
    }

    /// Whether the old generation can take an object now, with no collection or cycle started first.
    pub(super) fn can_grow_old(&self, size: usize) -> bool {
        let has_many_new_arrays = self.old.newest_bytes() > self.policy.young.eden_size();
        self.fits_old(size, self.promised())
            && match self.policy.has_leeway() {
                true => !has_many_new_arrays && (self.cycle.is_searching() || !self.is_cycle_due(size)),
                false => self.old.bytes + size <= self.policy.old_limit(),
            }
    }

    /// There is room in Eden or else in the old generation.
    fn allocate_anywhere(&mut self, tlab: &Tlab, request: Request) -> usize {
        let young = if EDEN.is_too_large(request.size) { None } else { tlab.refill(request.size) };
        young.unwrap_or_else(|| {
            tlab.count_allocated(request.size);
            if EDEN.top() == self.eden.start {
                self.reopen_eden(request.size);
            }
            self.old.allocate_zeroed(request.size, request.class)
        })
    }

    fn allocate_as_last_resort(
        &mut self,
        world: &dyn World,
        tlab: &Tlab,
        request: Request,
        cause: &'static str,
    ) -> Option<usize> {
        let least_free = (self.sizes.max / LEAST_FREE_PART).min(MIB);
        let fits = |heap: &Heap| heap.fits_old(request.size, least_free);
        let gently = Reason { cause, clears_soft_references: false, wanted: Some(request.size) };
        let thoroughly = Reason { clears_soft_references: true, ..gently };
        let mut outcome = self.collect_fully(world, gently);
        if outcome.kept_soft_references && !fits(self) {
            outcome = self.collect_fully(world, thoroughly);
        }
        if !fits(self)
            && outcome.live + request.size + least_free <= self.sizes.max
            && !world.pinned_arrays().is_empty()
        {
            // Only pinned arrays are in the way, and a wait is better than an error.
            world.await_unpinning();
            self.collect_fully(world, thoroughly);
        }
        if !fits(self) {
            // What is left is for the program's handler.
            self.reopen_eden(0);
            return self.try_borrow(request);
        }
        Some(self.allocate_anywhere(tlab, request))
    }

    fn oldest_soft_stamp(&self) -> i64 {
        references::soft_stamp_before(self.policy.old.soft_reference_millis())
    }

    fn begin(&mut self, world: &dyn World, collector: Collector, cause: &'static str) -> Pause {
        self.eden.set_top(EDEN.top());
        Pause::begin(self, collector, cause, world.pause_start())
    }

    fn finish(&mut self, world: &dyn World, pause: Pause, set_aside: usize) {
        let started = pause.started;
        references::advance_soft_clock();
        self.handed_over = 0;
        // Or the background thread would fetch again what a full collection has just given back.
        self.pages_wanted = 0;
        self.reopen_eden(set_aside);
        world.collected(pause.end(self));
        if options::get().heap.verify_after_gc {
            let begun = Instant::now();
            verify::verify(self, world);
            self.policy.young.charge(begun.elapsed());
        }
        self.cycle.rest_after(started.elapsed());
    }

    fn collect_young(&mut self, world: &dyn World, cause: &'static str, promotes_all: bool) {
        let mut pause = self.begin(world, Collector::Young, cause);
        let (begun, interval) = (Instant::now(), self.policy.young.interval());
        let (allocated, aged, footprint) = (self.eden.used(), self.from.used(), self.old.footprint());
        let orders = young::Orders { promotes_all, ..self.orders(world) };
        let mut findings = young::collect(self, world, &orders, self.policy.young.workers());
        let freed = self.old.free_unreached_arrays();
        self.report_to_cycle(&orders, &mut findings, &freed);
        let (working, fixed, survivors) = (begun.elapsed(), findings.walking, &findings.survivors);
        self.policy.young.after_collection(&Effort {
            started: pause.started,
            working,
            fixed,
            allocated,
            aged,
            old: self.old.bytes,
            survivors,
        });
        if orders.is_closing && !findings.has_unseen_stacks {
            pause.for_cycle("Remark", self.remark(world, pause.started));
        } else if !orders.remembered.is_empty() {
            pause.for_cycle("Mixed", Default::default());
        }
        self.finish(world, pause, 0);
        self.expect_promotion(findings.promoted, self.old.footprint().saturating_sub(footprint));
        self.set_pace(findings.promoted, allocated, interval);
    }
}
