//! Running the collector: stopping the world, showing it the roots, and handing on the references it clears.

use super::safepoint::{STOP_REQUESTED, stop_others, wait_at_most};
use super::{
    Thread, background, continuation, discard_code, futex, global, needs, sleepers, stop_the_world, with_threads,
};
use crate::heap::{
    self, Allocation, Collection, Extent, Mutator, PENDING_REFERENCES, Request, Visit, World, metaspace,
};
use crate::heap::{handover, prefault};
use crate::object::compiled::CompiledCode;
use crate::object::{Class, Handle, JResult, Obj, Unit};
use crate::options;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// Changes when a collection leaves references pending.
static PENDING_EVENT: AtomicU32 = AtomicU32::new(0);

/// How long an allocation that only pinned arrays prevent waits for their release, before it fails.
const UNPINNING_PATIENCE: Duration = Duration::from_secs(5);

/// An allocation waits for the cycle that is under way, and for one that begins after it. Then comes a full collection.
const MOST_AWAITED_CYCLES: usize = 2;

struct Stopped<'a>(&'a [&'static Thread]);

impl Mutator for Thread {
    fn visit_frames(&self, visit: Visit) {
        self.visit_frame_roots(visit);
    }

    fn visit_other_roots(&self, visit: Visit) {
        self.visit_roots_beside_frames(visit);
    }

    fn visit_running_classes(&self, visit: &mut dyn FnMut(&Class)) {
        Thread::visit_running_classes(self, visit);
    }

    fn visit_running_code(&self, visit: &mut dyn FnMut(&CompiledCode)) {
        Thread::visit_running_code(self, visit);
    }

    fn stamp(&self) -> &AtomicU32 {
        &self.stamp
    }
}

impl World for Stopped<'_> {
    fn threads(&self) -> Vec<&dyn Mutator> {
        self.0.iter().map(|&thread| thread as &dyn Mutator).collect()
    }

    fn visit_shared_roots(&self, extent: Extent, visit: Visit) {
        visit_shared_roots(extent, visit);
    }

    fn visit_weak_roots(&self, extent: Extent, visit: Visit) {
        global::WEAK.lock().visit(visit);
        continuation::keepers::visit(visit);
        (needs().visit_weak_roots)(extent, visit);
    }

    fn start_background(&self) -> bool {
        background::start()
    }

    fn discard_code(&self, is_dead: &dyn Fn(&CompiledCode) -> bool) {
        discard_code(self.0, is_dead);
    }

    unsafe fn unload(&self, is_dead: &dyn Fn(&Unit) -> bool) {
        // SAFETY: the caller's promise.
        unsafe { (needs().unload)(is_dead) }
    }

    fn collected(&self, collection: Collection) {
        (needs().collected)(collection);
    }

    fn pinned_arrays(&self) -> Vec<Obj> {
        self.0.iter().flat_map(|thread| thread.pins.arrays()).collect()
    }

    fn await_unpinning(&self) {
        let may_unpin = |thread: &&Thread| thread.is_still_away() && !thread.pins.is_empty();
        wait_at_most(UNPINNING_PATIENCE, || !self.0.iter().any(may_unpin));
    }

    fn pause_start(&self) -> Instant {
        STOP_REQUESTED.lock().take().unwrap_or_else(Instant::now)
    }
}

/// The strong roots that are no running thread's.
pub(super) fn visit_shared_roots(extent: Extent, visit: Visit) {
    global::STRONG.lock().visit(visit);
    sleepers::visit(extent, visit);
    continuation::visit_unblocked(visit);
}

/// Lets `body` collect. The world is stopped.
pub(super) fn collecting<R>(threads: &[&'static Thread], body: impl FnOnce(&dyn World) -> R) -> R {
    threads.iter().for_each(|thread| thread.tlab.retire());
    (needs().collection_starts)();
    let result = body(&Stopped(threads));
    (needs().collection_ends)();
    sleepers::follow_objects();
    announce_pending_references();
    Thread::current().note_changed_frames();
    result
}

pub(super) fn announce_pending_references() {
    if has_pending_references() {
        PENDING_EVENT.fetch_add(1, SeqCst);
        futex::wake_all(&PENDING_EVENT);
    }
}

impl Thread {
    /// Has the next collection look at the frames again. Call it on the thread itself, or while that is held.
    #[inline]
    pub fn note_changed_frames(&self) {
        self.stamp.store(0, Relaxed);
    }

    #[cold]
    pub(super) fn collect_and_allocate(&self, request: Request) -> Option<usize> {
        while let Some(pages) = prefault::next_pages() {
            self.blocking(|| pages.provide());
        }
        for awaited in 0.. {
            let collect = |world: &dyn World| {
                heap::allocate_with_collection(world, &self.tlab, request, awaited < MOST_AWAITED_CYCLES)
            };
            // Another thread may have collected while this one waited for its turn.
            match with_threads(self, |threads| match heap::allocate(&self.tlab, request) {
                Some(address) => Allocation::At(address),
                None => stop_others(self, threads, || collecting(threads, collect)),
            }) {
                Allocation::At(address) => return Some(address),
                Allocation::After(cycle) => self.blocking(|| cycle.wait()),
                Allocation::Impossible => break,
            }
        }
        None
    }

    /// Does what `System.gc` should. `cause` is for the log.
    pub fn collect_explicitly(&self, cause: &'static str) {
        let start_cycle =
            || stop_the_world(self, |threads| collecting(threads, |world| heap::collect_concurrently(world, cause)));
        match options::get().heap.explicit_gc_is_concurrent.then(start_cycle).flatten() {
            Some(cycle) => self.blocking(|| cycle.wait()),
            None => self.collect_fully(cause),
        }
    }

    /// `cause` is for the log.
    pub fn collect_fully(&self, cause: &'static str) {
        stop_the_world(self, |threads| collecting(threads, |world| heap::collect_fully(world, cause, false)));
    }

    /// The live objects that are `wanted`. It takes a full collection, and `cause` is for the log.
    pub fn find_objects(&self, cause: &'static str, wanted: impl Fn(Obj) -> bool) -> Vec<Handle> {
        stop_the_world(self, |threads| {
            collecting(threads, |world| heap::collect_fully(world, cause, false));
            heap::objects().filter(|&object| wanted(object)).map(|object| self.handle(object)).collect()
        })
    }

    /// Counts `bytes` of class metadata, unloading classes first if there is too much of it. A safepoint.
    pub fn reserve_metaspace(&self, bytes: usize) -> JResult<()> {
        const CAUSES: [(&str, bool); 2] =
            [("Metadata GC Threshold", false), ("Metadata GC Clear Soft References", true)];
        let after_collecting = |world: &dyn World| {
            let fully = |(cause, clears_soft_references)| {
                heap::collect_fully(world, cause, clears_soft_references);
                metaspace::try_expand(bytes)
            };
            heap::unload_concurrently(world, CAUSES[0].0) && metaspace::try_expand(bytes)
                || CAUSES.into_iter().any(fully)
        };
        let reserved = metaspace::try_reserve(bytes)
            || stop_the_world(self, |threads| metaspace::try_reserve(bytes) || collecting(threads, after_collecting));
        if reserved { Ok(()) } else { Err(self.out_of_memory("Metaspace")) }
    }
}

pub fn has_pending_references() -> bool {
    !PENDING_REFERENCES.get().is_null()
}

/// Some of the references that collections have cleared, chained through `discovered`.
pub fn take_pending_references(t: &Thread) -> Handle {
    t.handle(handover::take_pending())
}

pub fn wait_for_pending_references(t: &Thread) {
    while let event = PENDING_EVENT.load(SeqCst)
        && !has_pending_references()
    {
        t.blocking(|| futex::wait(&PENDING_EVENT, event, None));
    }
    if let Some(delay) = handover::handler_delay() {
        t.blocking(|| std::thread::sleep(delay));
        if handover::handler_delay().is_some() {
            stop_the_world(t, |threads| collecting(threads, handover::collect_for_handler));
        }
    }
}
