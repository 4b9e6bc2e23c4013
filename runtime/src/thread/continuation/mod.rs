//! Continuations, on which the JDK builds virtual threads.
//!
//! A continuation runs on the stacks of whichever thread has called `Continuation.run`, its *carrier*, above an
//! [`Entry`]. To yield, it *parks* its Java frames: it copies them to the heap, and jumps back to the entry.
//!
//! ```text
//! running                                   parked                   resumed, perhaps on another carrier
//!
//! park       interpreted                    park                     park      <- the only one on a stack
//!   (Rust)                                  take                     Entry ------> take
//! take       compiled                       serve                    Continuation.run  serve
//!   (Rust)                                  enter                    ...           enter
//! serve      interpreted
//! enter      interpreted
//! Entry
//! Continuation.run
//! ...
//! ```
//!
//! The Rust frames between Java frames are simply dropped. They are those of the crossings between the tiers, which have
//! nothing left to do but to hand a result to the next Java frame. Any other Rust or C code that has called Java
//! has left an anchor that says so, and *pins* the continuation: it cannot yield, and blocks its carrier instead.
//!
//! To resume, a loop at the entry takes back the youngest frame alone and runs it. When that returns or throws, the loop
//! takes the next, and hands it the outcome. So the crossings are never rebuilt, no frame is linked to another, and
//! frames that stay parked cost nothing, however many there are: the next yield adds only what is on the stacks.
//!
//! Parked frames are in two ordinary arrays, one of words and one of references ([`chunk`]). A collector needs to know
//! nothing of them. Stores into them pass the usual barriers, and they die with their thread.

mod census;
mod chunk;
mod freeze;
pub(super) mod keepers;
mod lend;
mod monitors;
mod state;
mod thaw;

pub(super) use census::{ParkedCensus, unmounted_continuation};
pub use chunk::walk_parked;
pub use freeze::Pinned;
pub(crate) use lend::lend_parked;
pub use monitors::{awaited_monitor, held_monitors, take_unblocked};
pub(super) use monitors::{note_notified, note_turn, unblock, visit_unblocked};
pub use state::status_of;
pub(crate) use thaw::Thawed;

use super::Thread;
use super::stack::{Anchor, JavaFrame, Privilege, Run};
use crate::arch::Exit;
use crate::object::{Frame, Handle, Obj, known};
use std::cell::Cell;
use std::ops::ControlFlow;

/// Where a continuation's frames begin on its carrier, and what the carrier held there.
pub struct Entry {
    continuation: Handle,
    /// Whether it is a virtual thread's.
    pub is_virtual: bool,
    /// How many of the JDK's critical sections it is in.
    pins: Cell<u32>,
    exit: Exit,
    anchor: Cell<*const Anchor>,
    top: Frame,
    handles: usize,
    locks: usize,
    /// The carrier's lock list, if it is a virtual thread's: that is another thread, and does not hold those monitors.
    carrier_locks: Vec<(Handle, bool)>,
    /// Whether it has parked only to see about a monitor, and may be able to go on at once.
    wants_monitor: Cell<bool>,
}

/// How a continuation has left its carrier's stacks.
pub(crate) enum Left<R> {
    Returned(R),
    Yielded,
    ForMonitor,
}

impl Entry {
    pub fn continuation(&self) -> Obj {
        self.continuation.obj()
    }

    pub fn scope(&self) -> Obj {
        self.continuation().get(&known::CONTINUATION_SCOPE)
    }

    /// Visits the methods that are still parked, and so lie between the entry and the frames on the stacks.
    pub fn walk_parked(&self, visit: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
        walk_parked(self.continuation(), visit)
    }

    /// Runs `body`, from which the continuation may yield.
    #[inline(always)]
    pub(crate) fn run<R>(&self, t: &Thread, body: impl FnMut() -> R) -> Left<R> {
        if let Some(result) = self.exit.around(body) {
            return Left::Returned(result);
        }
        t.forget_invalid_frames_below(std::ptr::from_ref(self) as usize);
        if self.wants_monitor.take() { Left::ForMonitor } else { Left::Yielded }
    }
}

impl Thread {
    /// Gives `body` an entry for `continuation`. Only `Continuation.enterSpecial` calls this, and the entry takes the place
    /// of its frame.
    #[inline(always)]
    pub(crate) fn entering<R>(&self, continuation: Handle, is_virtual: bool, body: impl FnOnce(&Entry) -> R) -> R {
        assert!(matches!(self.stack.youngest_anchor(), Some((Run::Native(_), _))));
        let mut carrier_locks = Vec::new();
        if is_virtual && self.locks.count() > 0 {
            carrier_locks.extend(self.locks.entries_since(0).map(|(object, again)| (self.handle(object), again)));
            self.locks.truncate(0);
        }
        let entry = Entry {
            continuation,
            is_virtual,
            pins: Cell::new(0),
            exit: Exit::default(),
            anchor: Cell::new(std::ptr::null()),
            top: self.stack.top.get(),
            handles: self.handles.count(),
            locks: self.locks.count(),
            carrier_locks,
            wants_monitor: Cell::new(false),
        };
        let outer = self.stack.entry.replace(&raw const entry);
        let result = self.anchored(Run::Continuation(&raw const entry), || {
            entry.anchor.set(self.stack.anchor.get());
            body(&entry)
        });
        self.stack.entry.set(outer);
        if is_virtual {
            // Only JNI can have left any.
            self.unlock_since(0);
        }
        entry.carrier_locks.iter().for_each(|&(object, is_recursive)| self.locks.push(object.obj(), is_recursive));
        result
    }

    /// That of the innermost continuation that the thread is running.
    #[inline]
    fn entry(&self) -> Option<&Entry> {
        // SAFETY: `entering` keeps the entry alive while it is there, and is among the callers.
        unsafe { self.stack.entry.get().as_ref() }
    }

    /// The virtual thread that this thread is carrying, or null.
    pub fn mounted(&self) -> Obj {
        Some(self.current.get()).filter(|&current| current != self.object.get()).unwrap_or(Obj::NULL)
    }

    /// While it [is in a virtual thread](Thread::is_in_virtual_thread): the entries of the carrier's own lock list.
    pub fn carrier_monitors(&self) -> Vec<Obj> {
        let locks = self.stack.runs().filter_map(Run::entry).flat_map(|entry| &entry.carrier_locks);
        locks.map(|(object, _)| object.obj()).collect()
    }

    /// That of the youngest privileged action in progress, whether its frame is parked or not.
    pub fn youngest_privilege(&self) -> Option<Privilege> {
        let found = self.stack.runs().find_map(|run| match run.entry() {
            Some(entry) => {
                let parked = chunk::parked_privilege(entry.continuation()).map(|it| it.map(|part| self.handle(part)));
                (parked.is_some() || entry.is_virtual).then_some(parked)
            }
            None => run.privilege().map(Some),
        });
        found.flatten()
    }

    /// `Continuation.pin` with 1, and `unpin` with -1. False if the count would leave its range.
    #[inline]
    pub fn count_pin(&self, change: i32) -> bool {
        let count = |entry: &Entry| entry.pins.get().checked_add_signed(change).map(|pins| entry.pins.set(pins));
        self.entry().is_none_or(|entry| count(entry).is_some())
    }
}
