//! A virtual thread that leaves its carrier while it waits for a monitor, as the JDK expects from release 25.
//!
//! The lock itself is the usual one, which does not know its owner. A thread parks the entries of its lock list with
//! its frames, and joins the object's [`sleepers`] as its `VirtualThread`. When its turn comes it goes on a list, from
//! which a thread of the JDK's hands it to its scheduler. It then competes for the lock before any frame thaws.
//!
//! The scheduler may also run it for a timeout, an interrupt, or a turn that it no longer needs. So it first looks at
//! which [`Queue`] it is in.

use super::Entry;
use super::chunk::{Chunk, Form, Record};
use super::freeze::Pause;
use super::state::{BLOCKED, BLOCKING, RUNNING, TIMED_WAIT, TIMED_WAITING, WAIT, WAITING, state_of};
use crate::object::layout::{CONTENDED, LOCKED};
use crate::object::{Handle, JResult, Obj, Root, known};
use crate::thread::sleepers::{self, Sleeper, Sleepers};
use crate::thread::{MonitorEvent, Thread, futex, lock, needs};
use crate::{arch, release};
use parking_lot::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

/// The threads whose turn has come, chained through `next`.
static UNBLOCKED: Mutex<Root> = Mutex::new(Root::new(Obj::NULL));
/// Changes when that list stops being empty.
static UNBLOCKED_EVENT: AtomicU32 = AtomicU32::new(0);

/// Where a virtual thread is among its monitor's sleepers. It changes only while those are locked.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Queue {
    None,
    Entering,
    Waiting,
    /// It has left the queue for its turn, and so must see to it that the next one gets its own.
    Chosen,
}

impl Queue {
    fn holds(self, thread: Obj) -> bool {
        thread.get(&known::VIRTUAL_QUEUE) == self as u8
    }

    fn take(self, thread: Obj) {
        thread.set(&known::VIRTUAL_QUEUE, self as u8);
    }
}

impl Thread {
    /// The entry of the current virtual thread, if that can leave its carrier here.
    fn preemptible_entry(&self) -> Option<&Entry> {
        self.entry().filter(|entry| {
            entry.is_virtual
                && release::current().unmounts_in_monitors
                && !self.mounted().is_null()
                && state_of(self.mounted()).load(SeqCst) == RUNNING
                && self.pinned(|_| true).is_none()
        })
    }

    /// `monitorenter`. A virtual thread that must wait does not return, but goes on from its parked frames.
    ///
    /// # Safety
    /// The youngest frame is at that instruction, and no Rust frame since has anything to drop or to do afterwards.
    pub unsafe fn lock_or_unmount(&self, object: Handle) {
        if self.try_lock_fast(object.obj()) {
            return;
        }
        if let Some(entry) = self.preemptible_entry() {
            if lock::spin_to_acquire(object.obj(), LOCKED) {
                return self.locks.push(object.obj(), false);
            }
            (needs().met_monitor)(self.as_static(), object, MonitorEvent::Contended);
            // SAFETY: the caller's promise, and nothing pins the thread.
            let _ = unsafe { self.park_frames(entry, Pause::Enter(object), || entry.wants_monitor.set(true)) };
            // With no room for its frames, it waits on its carrier.
            self.take_pending();
        }
        self.lock(object);
    }

    /// The same for `Object.wait0`.
    ///
    /// # Safety
    /// The caller is that native method, and nothing between it and here has anything to drop.
    pub unsafe fn wait_or_unmount(&self, object: Handle, millis: i64) -> JResult<()> {
        let must_wait = || millis >= 0 && self.holds_lock(object.obj()) && !self.is_interrupted();
        if let Some(entry) = self.preemptible_entry().filter(|_| must_wait()) {
            (needs().met_monitor)(self.as_static(), object, MonitorEvent::Wait { millis });
            let begin_waiting = || {
                let thread = self.mounted();
                thread.set(&known::VIRTUAL_NOTIFIED, 0u8);
                thread.set(&known::VIRTUAL_TIMEOUT, millis);
                state_of(thread).store(if millis > 0 { TIMED_WAITING } else { WAITING }, SeqCst);
                let ticket = sleepers::with(object.obj(), |all| {
                    Queue::Waiting.take(thread);
                    all.waiting.join(Sleeper::Unmounted(Root::new(thread)))
                });
                awaited(entry.continuation()).expect("it has just parked for this monitor").words.set(0, ticket);
                lock::release(object.obj());
            };
            // SAFETY: the caller's promise, and nothing pins the thread.
            let _ = unsafe { self.park_frames(entry, Pause::Wait(object), begin_waiting) };
            self.take_pending();
        }
        self.wait(object, millis)
    }
}

impl Entry {
    /// Gives the carrier the monitors of a continuation that is to resume. False if it must first wait for one. If it was in
    /// `wait` and has been interrupted, the exception is then pending.
    #[inline]
    pub(crate) fn take_monitors(&self, t: &Thread) -> bool {
        let is_monitor = |form| matches!(form, Form::Held | Form::Awaited);
        match Chunk::of(self.continuation()) {
            Some(chunk) if chunk.youngest().is_some_and(|top| is_monitor(top.form)) => take_monitors(t, chunk),
            _ => true,
        }
    }
}

fn take_monitors(t: &Thread, mut chunk: Chunk) -> bool {
    if chunk.youngest().is_some_and(|top| top.form == Form::Awaited && !compete(t.mounted(), top)) {
        return false;
    }
    let mut take = |form| {
        let record = chunk.youngest().filter(|top| top.form == form).and_then(|_| chunk.pop())?;
        let monitor = record.references.get(0);
        record.references.set(0, Obj::NULL);
        Some((monitor, record.detail != 0))
    };
    let awaited = take(Form::Awaited);
    while let Some((monitor, is_recursive)) = take(Form::Held) {
        t.locks.push(monitor, is_recursive);
    }
    chunk.commit();
    let Some((monitor, was_waiting)) = awaited else { return true };
    let tell = |event| t.scope(|| (needs().met_monitor)(t.as_static(), t.handle(monitor), event));
    if was_waiting {
        let is_set = |field| arch::volatile_load(|| t.mounted().get::<u8>(field)) != 0;
        let (was_notified, is_interrupted) = (is_set(&known::VIRTUAL_NOTIFIED), is_set(&known::THREAD_INTERRUPTED));
        tell(MonitorEvent::Waited { has_timed_out: !was_notified && !is_interrupted });
        // A notification wins over an interrupt. `Object.wait` clears the status.
        if is_interrupted && !was_notified {
            t.throw_bare("java/lang/InterruptedException");
        }
    } else {
        t.locks.push(monitor, false);
        tell(MonitorEvent::Entered);
    }
    true
}

/// Takes the lock for `thread`, or leaves that queued for it and tells the JDK so.
fn compete(thread: Obj, awaited: Record) -> bool {
    let monitor = awaited.references.get(0);
    let has_lock = sleepers::with(monitor, |all: &mut Sleepers| {
        if Queue::Entering.holds(thread) {
            return false;
        } else if Queue::Waiting.holds(thread) {
            all.waiting.leave(awaited.words.get(0));
        }
        let is_chosen = Queue::Chosen.holds(thread);
        loop {
            if lock::try_acquire(monitor, if is_chosen && !all.unmounted.is_empty() { CONTENDED } else { LOCKED }) {
                Queue::None.take(thread);
                return true;
            } else if lock::mark_contended(monitor) {
                Queue::Entering.take(thread);
                all.unmounted.insert(if is_chosen { 0 } else { all.unmounted.len() }, Root::new(thread));
                return false;
            }
        }
    });
    if !has_lock {
        state_of(thread).store(BLOCKING, SeqCst);
    }
    has_lock
}

/// `thread` has just moved from those that wait for a notification to those that want the lock.
pub(in crate::thread) fn note_notified(thread: Obj) {
    Queue::Entering.take(thread);
    arch::volatile_store(|| thread.set(&known::VIRTUAL_NOTIFIED, 1u8));
    // In any other state, the JDK will look at the flag.
    let _ = state_of(thread).fetch_update(SeqCst, SeqCst, |it| matches!(it, WAIT | TIMED_WAIT).then_some(BLOCKED));
}

/// `thread` has just left the queue of those that want the lock.
pub(in crate::thread) fn note_turn(thread: Obj) {
    Queue::Chosen.take(thread);
}

/// Has the JDK schedule a thread whose turn has come. Not a safepoint.
pub(in crate::thread) fn unblock(thread: Obj) {
    let first = UNBLOCKED.lock();
    // The JDK clears the flag before it unblocks the thread, so one that is still listed from before misses nothing.
    if arch::volatile_load(|| thread.get(&known::VIRTUAL_IS_LISTED)) != 0 {
        return;
    }
    let next = first.get();
    thread.set(&known::VIRTUAL_IS_LISTED, 1u8);
    thread.set(&known::VIRTUAL_NEXT, next);
    first.set(thread);
    drop(first);
    if next.is_null() {
        UNBLOCKED_EVENT.fetch_add(1, SeqCst);
        futex::wake_one(&UNBLOCKED_EVENT);
    }
}

/// `VirtualThread.takeVirtualThreadListToUnblock`, which waits until there is a list.
pub fn take_unblocked(t: &Thread) -> Handle {
    loop {
        let (event, first) = (UNBLOCKED_EVENT.load(SeqCst), std::mem::take(&mut *UNBLOCKED.lock()).get());
        if !first.is_null() {
            return t.handle(first);
        }
        t.blocking(|| futex::wait(&UNBLOCKED_EVENT, event, None));
    }
}

pub(in crate::thread) fn visit_unblocked(visit: &mut dyn FnMut(&Root)) {
    visit(&UNBLOCKED.lock());
}

/// The monitor that a parked continuation wants to enter, or is in `wait` on; or null.
pub fn awaited_monitor(continuation: Obj) -> Obj {
    awaited(continuation).map_or(Obj::NULL, |record| record.references.get(0))
}

fn awaited(continuation: Obj) -> Option<Record> {
    Chunk::of(continuation)?.youngest().filter(|top| top.form == Form::Awaited)
}

/// The entries of a parked continuation's lock list, oldest first. A monitor that it is in `wait` on is among them.
pub fn held_monitors(continuation: Obj) -> Vec<Obj> {
    let records = Chunk::records(continuation).skip_while(|record| record.form == Form::Awaited);
    records.take_while(|record| record.form == Form::Held).map(|record| record.references.get(0)).collect()
}
