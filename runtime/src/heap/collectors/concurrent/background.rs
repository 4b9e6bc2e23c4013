//! The part of a cycle that runs beside the program.
//!
//! The background thread counts as running, and takes short steps with a poll after each. So a pause finds the cycle's state
//! whole, and may change it in any way.

use super::{CHANGE, Phase, evacuation, verdicts};
use crate::heap::collectors::grey::Grey;
use crate::heap::collectors::mark::Progress;
use crate::heap::collectors::world::Background;
use crate::heap::collectors::{policy, references};
use crate::heap::spaces::roles::Role;
use crate::heap::{Collection, Heap, MIB, heap};
use crate::object::{Obj, Strength};
use crate::options;
use parking_lot::MutexGuard;
use std::time::{Duration, Instant};

/// What one step does of each kind of work.
const HEAP_PER_STEP: usize = 16 * MIB;
const REFERENCES_PER_STEP: usize = 2048;
const MARKING_PER_STEP: Duration = Duration::from_millis(4);
/// The part of a bitmap that has a huge page.
const HEAP_PER_HUGE_PAGE: usize = 128 * MIB;

/// What the background thread must do before its next step, apart from polling.
pub enum Next {
    Nothing,
    /// Stop the world for [`collect_for_cycle`](crate::heap::collect_for_cycle).
    Pause,
    /// Call this, which touches no object, while counting as stopped.
    Aside(Box<dyn FnOnce()>),
    /// Call [`await_request`].
    Rest,
}

/// Waits until there is something to do. The thread must count as stopped meanwhile.
pub fn await_request() {
    CHANGE.wait_while(&mut heap(), |heap| heap.cycle.phase == Phase::Idle && heap.pages_wanted == 0);
}

/// `tell` hears of a cycle that ends.
pub fn step(background: &dyn Background, tell: &dyn Fn(Collection)) -> Next {
    let mut heap = heap();
    if let Some(pages) = heap.next_pages() {
        return Next::Aside(Box::new(|| pages.provide()));
    }
    match heap.cycle.phase {
        Phase::Idle if options::get().heap.concurrent_a_lot => heap.begin_cycle("ConcurrentGCALot"),
        Phase::Idle => return Next::Rest,
        Phase::Preparing(from) => return heap.prepare(from),
        Phase::Choosing(from) => heap.choose(from),
        Phase::Gathering(part) => heap.gather(background, part),
        Phase::Marking if !heap.cycle.progress.grey.is_empty() => mark(&mut heap, background),
        Phase::Clearing(_) => heap.clear_some_references(),
        Phase::Cleaning(part) => heap.clean(background, part),
        Phase::Sweeping(from) => heap.sweep(from),
        Phase::Marking | Phase::Cleared | Phase::Compacting => {
            let sleep = |time| Next::Aside(Box::new(move || _ = CHANGE.wait_for(&mut crate::heap::heap(), time)));
            return heap.cycle.next_pause.checked_duration_since(Instant::now()).map_or(Next::Pause, sleep);
        }
        Phase::Trimming => heap.trim(tell),
    }
    Next::Nothing
}

/// Other threads need the heap's lock meanwhile, but only a pause looks at the marking.
fn mark(heap: &mut MutexGuard<Heap>, background: &dyn Background) {
    let (rules, mut progress) = (heap.rules(), std::mem::take(&mut heap.cycle.progress));
    let end = Instant::now() + MARKING_PER_STEP;
    let should_stop = || background.should_yield() || Instant::now() > end;
    MutexGuard::unlocked(heap, || progress.trace(rules, policy::background_threads(), &should_stop));
    heap.cycle.evacuation.remember(std::mem::take(&mut progress.remembered));
    heap.cycle.progress = progress;
}

impl Heap {
    fn prepare(&mut self, from: usize) -> Next {
        let (marks, top) = (self.old.marks, self.old.extent().end);
        if from < top {
            self.cycle.phase = Phase::Preparing(from + HEAP_PER_HUGE_PAGE);
            return Next::Aside(Box::new(move || marks.populate(from..top.min(from + HEAP_PER_HUGE_PAGE))));
        }
        let is_worth_it = evacuation::is_worth_it(self.old.bytes, self.old.footprint());
        self.cycle.phase = Phase::Choosing(if is_worth_it { self.old.range.start } else { self.old.range.end });
        Next::Nothing
    }

    fn choose(&mut self, from: usize) {
        let top = self.old.extent().end;
        if from < top {
            self.cycle.evacuation.choose(&self.old, from..top.min(from + HEAP_PER_STEP));
            self.cycle.phase = Phase::Choosing(from + HEAP_PER_STEP);
        } else {
            (self.cycle.progress, self.cycle.oldest_soft_stamp) = (Progress::new(), self.oldest_soft_stamp());
            self.cycle.phase = Phase::Gathering(0);
        }
    }

    fn gather(&mut self, background: &dyn Background, part: usize) {
        let mut grey = Grey::default();
        let exists = background.visit_settled_roots(part, &mut |root| {
            self.old.roles.hold(root.get());
            grey.objects.push(root.get());
        });
        self.cycle.progress.add(grey);
        self.cycle.phase = if exists { Phase::Gathering(part + 1) } else { Phase::Marking };
    }

    /// No bit of an older object changes in this phase, so all the verdicts are those of its start.
    pub(super) fn clear_some_references(&mut self) {
        let Phase::Clearing(strength) = self.cycle.phase else { return };
        let (marks, roles, progress) = (self.old.marks, self.old.roles, &mut self.cycle.progress);
        let some = progress.discovered.take(strength, REFERENCES_PER_STEP);
        let survivor =
            |object: Obj| if !object.is_null() && marks.is_set(object.address()) { object } else { Obj::NULL };
        let is_settled = |it: Obj| !it.is_young() && survivor(it) == it && roles.of(it.address()) == Role::PLAIN;
        let to_finalize = references::settle(some, strength, survivor, |next| !next.is_null() && !is_settled(next));
        progress.add(Grey { objects: to_finalize.iter().map(|slot| slot.get()).collect(), ..Grey::default() });
        match strength {
            _ if progress.discovered.has(strength) => {}
            Strength::Soft => self.cycle.phase = Phase::Clearing(Strength::Weak),
            Strength::Weak => self.cycle.phase = Phase::Clearing(Strength::Final),
            Strength::Final | Strength::Phantom => self.enter(Phase::Cleared, "References"),
        }
    }

    fn clean(&mut self, background: &dyn Background, part: usize) {
        let exists = background.visit_settled_weak_roots(part, &mut |root| match verdicts::is_gone(root.get()) {
            true => root.set(Obj::NULL),
            false => self.old.roles.hold(root.get()),
        });
        self.cycle.phase = Phase::Cleaning(part + 1);
        if !exists {
            verdicts::lift();
            self.cycle.phase = Phase::Sweeping(self.old.range.start);
        }
    }

    /// The bitmap that was in use before the marking is cleared on the way, for the next.
    fn sweep(&mut self, from: usize) {
        let part = from..from + HEAP_PER_STEP;
        if (from - self.old.range.start).is_multiple_of(HEAP_PER_HUGE_PAGE) {
            self.old.marks.discard(from..from + HEAP_PER_HUGE_PAGE);
        }
        self.old.sweep(part.clone());
        self.cycle.phase = Phase::Sweeping(part.end);
        if part.end >= self.old.marked_top() {
            self.cycle.bear_fruit();
            self.enter(if self.cycle.evacuation.has_groups() { Phase::Compacting } else { Phase::Trimming }, "Sweep");
        }
    }

    fn trim(&mut self, tell: &dyn Fn(Collection)) {
        let needed = self.policy.old_limit() + self.policy.young.eden_size();
        if self.cycle.next.is_none() && self.old.trim(needed, HEAP_PER_STEP) {
            return;
        }
        // What is left after a peak may be scattered, and only a cycle that knows so from its start can gather it.
        let has_gained = self.cycle.evacuation.has_emptied_regions() || self.old.bytes < self.cycle.bytes_before / 2;
        self.end_cycle(tell);
        let scattered = (has_gained && self.old.footprint() > needed + needed / 2).then_some("Fragmentation");
        if let Some(cause) = self.cycle.next.or(scattered) {
            self.begin_cycle(cause);
        }
    }
}
