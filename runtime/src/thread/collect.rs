//! Running the collector: stopping the world, showing it the roots, and handing on the references it clears.

use super::safepoint::{STOP_REQUESTED, stop_others, wait_at_most};
use super::{Thread, continuation, discard_code, futex, global, needs, sleepers, stop_the_world, with_threads};
use crate::heap::{self, Collection, Extent, PENDING_REFERENCES, Request, World, metaspace};
use crate::object::compiled::CompiledCode;
use crate::object::{Class, Handle, JResult, Obj, Root, Unit};
use std::ops::ControlFlow;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// Changes when a collection leaves references pending.
static PENDING_EVENT: AtomicU32 = AtomicU32::new(0);

/// How long an allocation that only pinned arrays prevent waits for their release, before it fails.
const UNPINNING_PATIENCE: Duration = Duration::from_secs(5);

struct Stopped<'a>(&'a [&'static Thread]);

impl World for Stopped<'_> {
    fn visit_roots(&self, extent: Extent, visit: &mut dyn FnMut(&Root)) {
        self.0.iter().for_each(|thread| thread.visit_roots(visit));
        visit_shared_roots(extent, visit);
    }

    fn visit_weak_roots(&self, extent: Extent, visit: &mut dyn FnMut(&Root)) {
        global::WEAK.lock().visit(visit);
        continuation::keepers::visit(visit);
        (needs().visit_weak_roots)(extent, visit);
    }

    fn visit_running_classes(&self, visit: &mut dyn FnMut(&Class)) {
        for thread in self.0 {
            thread.walk_all(|frame| {
                visit(frame.method.class);
                ControlFlow::Continue(())
            });
        }
    }

    fn visit_running_code(&self, visit: &mut dyn FnMut(&CompiledCode)) {
        self.0.iter().for_each(|thread| thread.visit_running_code(visit));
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
pub(super) fn visit_shared_roots(extent: Extent, visit: &mut dyn FnMut(&Root)) {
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
    if has_pending_references() {
        PENDING_EVENT.fetch_add(1, SeqCst);
        futex::wake_all(&PENDING_EVENT);
    }
    result
}

impl Thread {
    #[cold]
    pub(super) fn collect_and_allocate(&self, request: Request) -> Option<usize> {
        with_threads(self, |threads| {
            // Another thread may have collected while this one waited for its turn.
            heap::allocate(&self.tlab, request).or_else(|| {
                stop_others(self, threads, || {
                    collecting(threads, |world| heap::allocate_with_collection(world, &self.tlab, request))
                })
            })
        })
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
        let after_collecting = |world: &dyn World| {
            [("Metadata GC Threshold", false), ("Metadata GC Clear Soft References", true)].into_iter().any(
                |(cause, clear)| {
                    heap::collect_fully(world, cause, clear);
                    metaspace::try_expand(bytes)
                },
            )
        };
        let reserved = metaspace::try_reserve(bytes)
            || stop_the_world(self, |threads| metaspace::try_reserve(bytes) || collecting(threads, after_collecting));
        if reserved { Ok(()) } else { Err(self.out_of_memory("Metaspace")) }
    }
}

pub fn has_pending_references() -> bool {
    !PENDING_REFERENCES.get().is_null()
}

/// The references that collections have cleared since the last call, chained through `discovered`.
pub fn take_pending_references(t: &Thread) -> Handle {
    let first = t.handle(PENDING_REFERENCES.get());
    PENDING_REFERENCES.set(Obj::NULL);
    first
}

pub fn wait_for_pending_references(t: &Thread) {
    while !has_pending_references() {
        // No collection can come between the test and this load, since the thread is running.
        let event = PENDING_EVENT.load(SeqCst);
        t.blocking(|| futex::wait(&PENDING_EVENT, event, None));
    }
}
