//! The full collection: marks the whole heap and compacts it, all in one pause.

use super::grey::{Grey, is_dead};
use super::mark::{self, Progress, Rules, Sweep};
use super::references::{self, Discovered, PENDING_REFERENCES, Tracer};
use super::world::{Extent, World};
use super::{compact, policy};
use crate::heap::diagnostics::report::Collector;
use crate::heap::shape::Slot;
use crate::heap::spaces::islands::Islands;
use crate::heap::spaces::metaspace;
use crate::heap::{Heap, MIB};
use crate::object::Obj;

/// A worker is worth waking for so many bytes of heap.
const HEAP_PER_WORKER: usize = 8 * MIB;
/// Most of Eden is dead, so only this part of it counts.
const EDEN_PART: usize = 4;

/// What a full collection found.
pub struct Outcome {
    /// In bytes.
    pub live: usize,
    /// Whether clearing soft references might free more.
    pub kept_soft_references: bool,
}

#[derive(Clone, Copy)]
pub struct Reason {
    pub cause: &'static str,
    pub clears_soft_references: bool,
    /// If the heap is full, the bytes that are about to be allocated.
    pub wanted: Option<usize>,
}

struct Marking {
    rules: Rules,
    threads: usize,
    progress: Progress,
}

impl Heap {
    pub(super) fn collect_fully(&mut self, world: &dyn World, reason: Reason) -> Outcome {
        self.abandon_cycle();
        let (pause, old_before) = (self.begin(world, Collector::Full, reason.cause), self.old.bytes);
        let oldest_soft_stamp = if reason.clears_soft_references { i64::MAX } else { self.oldest_soft_stamp() };
        let rules = Rules { marks: self.old.marks, limit: usize::MAX, roles: None, oldest_soft_stamp };
        let threads =
            policy::workers((self.old.bytes + self.from.used() + self.eden.used() / EDEN_PART) / HEAP_PER_WORKER);
        let pinned = Islands::of(world.pinned_arrays());
        let kept_soft_references = Marking { rules, threads, progress: Progress::new() }.run(world, &pinned);
        let live = compact::compact(self, world, &pinned, threads);
        // SAFETY: no object, frame, cache or compiled code names a dead unit any more.
        unsafe { world.unload(&is_dead) };
        metaspace::resize();

        let wanted = reason.wanted.unwrap_or(0);
        let has_freed_much = self.old.bytes + 2 * wanted < old_before;
        let wanted = if self.fits_old(wanted, 0) { wanted } else { 0 };
        self.policy.old.after_full(pause.started, self.old.bytes + wanted, reason.wanted.is_some());
        if reason.wanted.is_none() {
            self.policy.young.note_peak(old_before);
        }
        self.policy.young.after_marking(self.policy.old.live());
        if has_freed_much {
            self.policy.young.make_room(wanted);
        }
        self.old.trim(self.policy.old_limit() + self.policy.young.eden_size(), usize::MAX);
        self.finish(world, pause, wanted);
        Outcome { live, kept_soft_references }
    }
}

impl Marking {
    /// Marks, settles references and weak roots, and discards the code that names anything dead. Returns whether
    /// some soft reference was spared.
    fn run(mut self, world: &dyn World, pinned: &Islands) -> bool {
        let mut roots = Grey { objects: pinned.arrays().collect(), ..Grey::default() };
        roots.objects.push(PENDING_REFERENCES.get());
        world.visit_roots(&mut |root| roots.objects.push(root.get()));
        for thread in world.threads() {
            mark::visit_running(thread, &mut roots, |roots, constant| roots.objects.push(constant));
        }
        self.trace(roots);
        references::process(&mut self);
        world.visit_weak_roots(Extent::Full, &mut |root| root.set(self.survivor(root.get())));
        // A full code cache counts on this to free the code that has been given up for other reasons.
        mark::forget_the_dead(world, |object| self.survivor(object) != object, Sweep::Always);
        self.progress.kept_soft_references
    }

    fn trace(&mut self, grey: Grey) {
        self.progress.add(grey);
        self.progress.trace(self.rules, self.threads, &|| false);
    }
}

impl Tracer for Marking {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.progress.discovered
    }

    fn survivor(&self, object: Obj) -> Obj {
        if !object.is_null() && self.rules.marks.is_set(object.address()) { object } else { Obj::NULL }
    }

    fn keep_alive(&mut self, slots: &[Slot]) {
        self.trace(Grey { objects: slots.iter().map(|slot| slot.get()).collect(), ..Grey::default() });
    }
}
