//! `synchronized`, `wait`, `notify` and the identity hash: everything that uses an object's mark.
//!
//! The lock is two bits of the mark. It knows neither its owner nor how often it was entered; the lock lists do.
//! A thread that must sleep joins the object's [`sleepers`] and changes `LOCKED` to `CONTENDED`, so that the owner
//! wakes one of them as it leaves. That one competes like any other, and takes the lock as `CONTENDED` if more are
//! queued. While it is on its way, the others lock and unlock at full speed.

use super::activity::if_watched;
use super::sleepers::{self, Sleeper};
use super::{Status, Thread, continuation, futex, needs};
use crate::object::layout::{CONTENDED, HASH_SHIFT, LOCKED, STATE_MASK, UNLOCKED};
use crate::object::{Handle, JResult, Obj};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

/// A contender tries again after each of these numbers of pauses, a few microseconds in all, before it sleeps.
/// They grow quickly because each try takes the mark out of the owner's cache.
const SPINS: [u32; 4] = [4, 16, 64, 256];

/// Takes the lock, in the given state, if it is free.
#[inline]
pub(super) fn try_acquire(object: Obj, state: u32) -> bool {
    let take = |mark| (mark & STATE_MASK == UNLOCKED).then_some(mark | state);
    object.mark().fetch_update(Acquire, Relaxed, take).is_ok()
}

pub(super) fn spin_to_acquire(object: Obj, state: u32) -> bool {
    SPINS.into_iter().any(|pauses| {
        (0..pauses).for_each(|_| std::hint::spin_loop());
        try_acquire(object, state)
    })
}

/// Obliges the owner to wake a sleeper. False if there is no owner.
pub(super) fn mark_contended(object: Obj) -> bool {
    let change = |mark| (mark & STATE_MASK != UNLOCKED).then_some(mark & !STATE_MASK | CONTENDED);
    object.mark().fetch_update(Relaxed, Relaxed, change).is_ok()
}

#[inline]
pub(super) fn release(object: Obj) {
    if object.mark().fetch_and(!STATE_MASK, Release) & STATE_MASK == CONTENDED {
        wake_next(object);
    }
}

#[cold]
#[inline(never)]
fn wake_next(object: Obj) {
    let (next, unmounted) = sleepers::with(object, |all| {
        let unmounted = all.unmounted.pop_front().map(|root| root.get()).inspect(|&it| continuation::note_turn(it));
        (all.entering.pop_front().map(|thread| (thread, all.entering.is_empty())), unmounted)
    });
    if let Some(thread) = unmounted {
        if_watched(|needs| (needs.waking_unmounted)(thread));
        continuation::unblock(thread);
    }
    if let Some((thread, is_last)) = next {
        if_watched(|needs| (needs.waking)(thread));
        let is_paused = thread.debugged.is_paused();
        // The thread may end as soon as it has its turn. Waking an address that it has left does no harm.
        let event = &raw const thread.event;
        thread.event.fetch_or(if is_last { LOCKED } else { CONTENDED }, SeqCst);
        futex::wake_one(event);
        // It will use its turn once it is resumed, and the others need not wait for that.
        if is_paused {
            wake_next(object);
        }
    }
}

/// What agents may hear of a thread and a monitor.
#[derive(Clone, Copy)]
pub enum MonitorEvent {
    Contended,
    Entered,
    Wait { millis: i64 },
    Waited { has_timed_out: bool },
}

impl Thread {
    /// Enters the monitor unless another thread holds it. Not a safepoint.
    #[inline]
    pub fn try_lock_fast(&self, object: Obj) -> bool {
        let first = try_acquire(object, LOCKED);
        let entered = first || self.locks.contains(object);
        if entered {
            self.locks.push(object, !first);
        }
        entered
    }

    #[inline]
    pub fn lock(&self, object: Handle) {
        if !self.try_lock_fast(object.obj()) {
            self.lock_slowly(object);
        }
    }

    #[cold]
    fn lock_slowly(&self, object: Handle) {
        (needs().met_monitor)(self.as_static(), object, MonitorEvent::Contended);
        self.blocked_on.set(object.obj());
        self.locks.push(self.enter_monitor(false), false);
        (needs().met_monitor)(self.as_static(), object, MonitorEvent::Entered);
    }

    /// For a stopped thread that is being suspended: if it is its turn at a monitor, the next thread gets one too.
    pub(super) fn pass_on_turn(&self) {
        if self.event.load(SeqCst) & STATE_MASK != UNLOCKED && !self.blocked_on.get().is_null() {
            wake_next(self.blocked_on.get());
        }
    }

    /// Takes the lock of the object in `blocked_on`, clears that, and gives the object. A thread that has been
    /// notified is in the queue already.
    #[cold]
    fn enter_monitor(&self, is_queued: bool) -> Obj {
        let (mut state, mut is_blocked) = (if is_queued { self.await_turn() } else { LOCKED }, is_queued);
        while !spin_to_acquire(self.blocked_on.get(), state) {
            let (object, me) = (self.blocked_on.get(), self.as_static());
            let join = |all: &mut sleepers::Sleepers| {
                mark_contended(object)
                    .then(|| if is_blocked { all.entering.push_front(me) } else { all.entering.push_back(me) })
            };
            if sleepers::with(object, join).is_some() {
                if !std::mem::replace(&mut is_blocked, true) {
                    self.set_status(Status::Blocked);
                }
                state = self.await_turn();
            }
        }
        self.set_status(Status::Runnable);
        let object = self.blocked_on.get();
        self.blocked_on.set(Obj::NULL);
        object
    }

    /// Sleeps until an owner takes this thread out of the queue. Gives the state in which to take the lock.
    fn await_turn(&self) -> u32 {
        loop {
            let event = self.event.load(SeqCst);
            if event & STATE_MASK != UNLOCKED {
                return self.event.fetch_and(!STATE_MASK, SeqCst) & STATE_MASK;
            }
            self.blocking(|| futex::wait(&self.event, event, None));
        }
    }

    /// Leaves the monitor; false if this thread does not hold it. Not a safepoint.
    #[inline]
    pub fn unlock(&self, object: Obj) -> bool {
        let removed = self.locks.remove(object);
        if removed == Some(true) {
            release(object);
        }
        removed.is_some()
    }

    /// Leaves the monitors that the thread has entered since its lock list had `count` entries.
    pub fn unlock_since(&self, count: usize) {
        while let Some(object) = self.locks.youngest_since(count) {
            self.unlock(object);
        }
    }

    pub fn holds_lock(&self, object: Obj) -> bool {
        is_locked(object) && self.locks.contains(object)
    }

    fn check_owner(&self, object: Handle) -> JResult<()> {
        if !self.holds_lock(object.obj()) {
            return Err(self.throw("java/lang/IllegalMonitorStateException", "current thread is not owner"));
        }
        Ok(())
    }

    /// `Object.wait`: zero milliseconds mean no limit.
    pub fn wait(&self, object: Handle, millis: i64) -> JResult<()> {
        let Ok(millis) = u64::try_from(millis) else {
            return Err(self.throw("java/lang/IllegalArgumentException", "timeout value is negative"));
        };
        self.check_owner(object)?;
        let timeout = (millis > 0).then(|| Duration::from_millis(millis));
        (needs().met_monitor)(self.as_static(), object, MonitorEvent::Wait { millis: millis as i64 });
        let was_notified = !self.is_interrupted() && self.wait_on(object.obj(), timeout);
        let has_timed_out = !was_notified && !self.is_interrupted();
        (needs().met_monitor)(self.as_static(), object, MonitorEvent::Waited { has_timed_out });
        // A notification wins over an interrupt, which stays pending, so that neither is lost.
        if !was_notified && self.take_interrupt() {
            return Err(self.throw_bare("java/lang/InterruptedException"));
        }
        Ok(())
    }

    /// Says whether the thread was notified.
    fn wait_on(&self, object: Obj, timeout: Option<Duration>) -> bool {
        self.blocked_on.set(object);
        let ticket = sleepers::with(object, |all| all.waiting.join(Sleeper::Carrier(self.as_static())));
        self.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
        release(object);
        let has_turn = || self.event.load(SeqCst) & STATE_MASK != UNLOCKED;
        self.sleep_until(timeout, || has_turn() || self.is_interrupted());
        let was_notified = has_turn() || !sleepers::with(self.blocked_on.get(), |all| all.waiting.leave(ticket));
        self.enter_monitor(was_notified);
        was_notified
    }

    /// `Object.notify` or `notifyAll`.
    pub fn notify(&self, object: Handle, all: bool) -> JResult<()> {
        if self.try_notify(object.obj(), all) { Ok(()) } else { self.check_owner(object) }
    }

    /// False if this thread does not hold the lock. The others sleep on until that is released, since they need it.
    /// Not a safepoint.
    pub fn try_notify(&self, object: Obj, all: bool) -> bool {
        let notify = |sleepers::Sleepers { entering, unmounted, waiting, .. }: &mut _| {
            for waiter in std::iter::from_fn(|| waiting.pop()).take(if all { usize::MAX } else { 1 }) {
                match waiter {
                    Sleeper::Carrier(thread) => {
                        thread.set_status(Status::Blocked);
                        entering.push_back(thread);
                    }
                    Sleeper::Unmounted(thread) => {
                        continuation::note_notified(thread.get());
                        unmounted.push_back(thread);
                    }
                }
                mark_contended(object);
            }
        };
        self.holds_lock(object).then(|| sleepers::with(object, notify)).is_some()
    }

    /// A xorshift generator's next value, cut to fit the mark; never zero.
    fn next_hash(&self) -> u32 {
        let mut seed = self.hash_seed.get();
        seed ^= seed << 13;
        seed ^= seed >> 17;
        seed ^= seed << 5;
        self.hash_seed.set(seed);
        (seed >> HASH_SHIFT).max(1)
    }
}

/// By any thread.
#[inline]
pub fn is_locked(object: Obj) -> bool {
    object.mark().load(Relaxed) & STATE_MASK != UNLOCKED
}

/// `System.identityHashCode`, of an object that is not null. Not a safepoint.
pub fn identity_hash(t: &Thread, object: Obj) -> i32 {
    let give = |mark| (mark >> HASH_SHIFT == 0).then(|| mark | t.next_hash() << HASH_SHIFT);
    let _ = object.mark().fetch_update(Relaxed, Relaxed, give);
    (object.mark().load(Relaxed) >> HASH_SHIFT) as i32
}
