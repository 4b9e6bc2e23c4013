//! The concurrent cycle: marks the old generation and frees what is dead, while the program runs.
//!
//! A background thread does the work (`background`). The cycle has no pause and no barrier of its own: what it needs of a
//! stopped world, it gets from the young collections that come anyway, or that it asks for (`pauses`).
//!
//! # Why the write barrier suffices
//!
//! Call an old object *white* while it is neither marked nor on a list of grey ones. The marking is right if no white object is
//! reachable when it ends. At the end of each young collection during the marking, this holds:
//!
//! > No scanned slot, and no young object, holds a white object, unless as the referent of a tagged reference.
//!
//! A slot is *scanned* once its own word is marked. Take a scanned slot that holds an old object at a pause.
//!
//! - If the program has not written the slot since the marker read it, the marker made that object grey.
//! - If it has, the card is dirty, and the young collection makes the object grey. It does not matter whether the store came
//!   before or after the marker's read, or what the slot held meanwhile. Nor is any fence needed: the marker is stopped too,
//!   with its bits in the bitmap, and whatever it reads after the pause is at least as new as the pause.
//! - If the slot is in a young object or has just been promoted, the collection has copied it, and seen it then.
//!
//! Each young collection also makes the targets of roots grey. So if nothing is grey at the end of one, every path from a
//! root stays among marked and young objects, and the marking is complete. If something is, and it takes long, the world goes
//! on and the marker tries again later. It does end, as only a newborn large object can add to the white ones.
//!
//! A store that merely *removes* a reference, of null for one, hides nothing that this argument needs. And whatever the
//! program fetches from a weak reference, the table of interned strings or a constant of compiled code, it can only put
//! in a root or a slot. So none of those needs a barrier.
//!
//! The same cases give `evacuation` every slot that points into a region that it has chosen before the marking began.

mod background;
mod evacuation;
mod pauses;
pub mod verdicts;

pub use background::{Next, await_request, step};

use super::mark::{Progress, Rules};
use super::world::World;
use crate::heap::diagnostics::report::Course;
use crate::heap::spaces::eden::EDEN;
use crate::heap::{Heap, heap};
use crate::object::Strength;
use crate::object::references::young_start;
use evacuation::Evacuation;
use parking_lot::Condvar;
use std::time::{Duration, Instant};

/// Goes with the heap's lock. Notified when the background thread has work, and when a cycle has freed what it can.
pub(super) static CHANGE: Condvar = Condvar::new();

/// In the order in which they come. Each number says how far the phase has got.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    /// Has the system provide the pages of the marks.
    Preparing(usize),
    /// Looks for sparse regions.
    Choosing(usize),
    /// The start of the marking: takes in the roots that young collections leave out.
    Gathering(usize),
    Marking,
    /// The marking was complete at the last pause, and rests while references of this strength are settled.
    Clearing(Strength),
    /// The next pause resumes the marking.
    Cleared,
    /// The dead objects are gone, but weak roots may still name them, so their memory cannot be used yet.
    Cleaning(usize),
    Sweeping(usize),
    /// Each pause empties one group of regions.
    Compacting,
    /// Gives memory back to the system.
    Trimming,
}

pub struct Cycle {
    phase: Phase,
    /// That of the present or last cycle. Threads' stamps have other uses for the first two.
    number: u32,
    /// The last one that has freed what it can, or has been given up.
    fruitful: u32,
    /// Why another is wanted straight after this one.
    next: Option<&'static str>,
    course: Option<Course>,
    progress: Progress,
    oldest_soft_stamp: i64,
    /// The old generation's bytes at the start, and those that have been promoted during the marking.
    bytes_before: usize,
    promoted: usize,
    evacuation: Evacuation,
    /// The program should have the time until then to itself.
    next_pause: Instant,
    /// Some thread is waiting for it to be fruitful, so it takes no long rests.
    is_awaited: bool,
}

/// Names a cycle to wait for.
#[derive(Clone, Copy)]
pub struct Ticket(u32);

impl Ticket {
    /// Waits until the cycle has freed what it can. The thread must count as stopped meanwhile.
    pub fn wait(self) {
        CHANGE.wait_while(&mut heap(), |heap| {
            let goes_on = heap.cycle.fruitful < self.0;
            if goes_on && !std::mem::replace(&mut heap.cycle.is_awaited, true) {
                heap.cycle.rest_after(Duration::ZERO);
                CHANGE.notify_all();
            }
            goes_on
        });
    }
}

impl Cycle {
    pub(in crate::heap) fn new() -> Cycle {
        let (next, course, progress, evacuation) = Default::default();
        Cycle {
            phase: Phase::Idle,
            number: 1,
            fruitful: 1,
            next,
            course,
            progress,
            oldest_soft_stamp: 0,
            bytes_before: 0,
            promoted: 0,
            evacuation,
            next_pause: Instant::now(),
            is_awaited: false,
        }
    }

    /// Whether the bitmap of marks should be clear.
    pub fn has_no_marks(&self) -> bool {
        matches!(
            self.phase,
            Phase::Idle | Phase::Preparing(_) | Phase::Choosing(_) | Phase::Compacting | Phase::Trimming
        )
    }

    /// Whether one is under way that has yet to free anything.
    pub fn is_searching(&self) -> bool {
        self.fruitful < self.number
    }

    /// What is grey, and what has been found, while a cycle is marking.
    pub fn marking(&self) -> Option<&Progress> {
        matches!(self.phase, Phase::Gathering(_) | Phase::Marking | Phase::Clearing(_) | Phase::Cleared)
            .then_some(&self.progress)
    }

    /// No pause should be asked for before this.
    pub fn next_pause(&self) -> Instant {
        self.next_pause
    }

    /// Says that a pause has ended, which took this long.
    pub fn rest_after(&mut self, pause: Duration) {
        let rest = if self.is_awaited { Duration::ZERO } else { 2 * pause };
        self.next_pause = Instant::now() + rest.max(Duration::from_millis(1));
    }

    fn bear_fruit(&mut self) {
        (self.fruitful, self.is_awaited) = (self.number, false);
        EDEN.set_pace(None);
        CHANGE.notify_all();
    }
}

impl Heap {
    /// Sees to it that a cycle is searching. With `is_fresh`, the ticket is for one that has not begun before now. None if there
    /// is no thread to serve it.
    pub(super) fn request_cycle(&mut self, world: &dyn World, cause: &'static str, is_fresh: bool) -> Option<Ticket> {
        if !world.start_background() {
            return None;
        } else if !self.cycle.is_searching() {
            self.end_cycle(&|collection| world.collected(collection));
            self.begin_cycle(cause);
        } else if is_fresh {
            self.cycle.next = Some(cause);
            return Some(Ticket(self.cycle.number + 1));
        }
        Some(Ticket(self.cycle.number))
    }

    fn begin_cycle(&mut self, cause: &'static str) {
        self.cycle.course = Some(Course::begin(self, cause));
        let cycle = &mut self.cycle;
        (cycle.number, cycle.next) = (cycle.number + 1, None);
        (cycle.bytes_before, cycle.promoted, cycle.progress) = (self.old.bytes, 0, Progress::default());
        cycle.phase = Phase::Preparing(self.old.range.start);
        CHANGE.notify_all();
    }

    /// For one that has been fruitful, however far it has got since.
    fn end_cycle(&mut self, tell: &dyn Fn(crate::heap::Collection)) {
        std::mem::take(&mut self.cycle.evacuation).end(&mut self.old);
        self.cycle.phase = Phase::Idle;
        if let Some(course) = self.cycle.course.take() {
            tell(course.end(self));
        }
    }

    /// For a full collection, which does all that any cycle has been asked for.
    pub(super) fn abandon_cycle(&mut self) {
        // Weak references to one object are cleared all at once or not at all.
        while matches!(self.cycle.phase, Phase::Clearing(Strength::Soft | Strength::Weak)) {
            self.clear_some_references();
        }
        verdicts::lift();
        if self.cycle.phase != Phase::Idle {
            std::mem::take(&mut self.cycle.progress).discovered.forget();
            std::mem::take(&mut self.cycle.evacuation).end(&mut self.old);
            self.old.marks.clear();
            self.cycle.course.take().into_iter().for_each(Course::abandon);
            self.cycle.phase = Phase::Idle;
        }
        self.cycle.number += u32::from(self.cycle.next.take().is_some());
        self.cycle.bear_fruit();
    }

    fn rules(&self) -> Rules {
        Rules {
            marks: self.old.marks,
            limit: young_start(),
            roles: self.cycle.evacuation.has_groups().then_some(self.old.roles),
            oldest_soft_stamp: self.cycle.oldest_soft_stamp,
        }
    }

    /// Logs the end of one part of the cycle, and goes on to a phase.
    fn enter(&mut self, phase: Phase, done: &str) {
        self.cycle.course.iter_mut().for_each(|course| course.end_part(done));
        self.cycle.phase = phase;
    }
}
