//! `synchronized`, `wait`, `notify` and the identity hash: everything that uses an object's mark.

use super::monitor::{self, Monitor};
use super::{Status, Thread, stop_the_world};
use crate::object::layout::{HASH_SHIFT, INFLATED, LOCKED, STATE_MASK, UNLOCKED};
use crate::object::{Handle, JResult, Obj};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

/// A contender retries after 2, 4, ... 2^this pauses, a few microseconds in all, before it sleeps.
const SPIN_ROUNDS: u32 = 6;

#[inline]
fn try_acquire(object: Obj) -> bool {
    let mark = object.mark().load(Acquire);
    match mark & STATE_MASK {
        UNLOCKED => object.mark().compare_exchange(mark, mark | LOCKED, Acquire, Relaxed).is_ok(),
        INFLATED => Monitor::of(mark).try_acquire(),
        _ => false,
    }
}

#[inline]
fn release(object: Obj) {
    loop {
        let mark = object.mark().load(Acquire);
        if mark & STATE_MASK == INFLATED {
            return Monitor::of(mark).release();
        } else if object.mark().compare_exchange(mark, mark & !STATE_MASK, Release, Relaxed).is_ok() {
            return;
        }
    }
}

impl Thread {
    /// Enters the monitor unless another thread holds it. Not a safepoint.
    #[inline]
    pub fn try_lock_fast(&self, object: Obj) -> bool {
        let first = try_acquire(object);
        let entered = first || self.locks.contains(object);
        if entered {
            self.locks.push(object, !first);
        }
        entered
    }

    #[inline]
    pub fn lock(&self, object: Handle) {
        if !self.try_lock_fast(object.obj()) {
            self.lock_contended(object.obj());
        }
    }

    #[cold]
    fn lock_contended(&self, object: Obj) {
        for round in 1..=SPIN_ROUNDS {
            (0..1 << round).for_each(|_| std::hint::spin_loop());
            if try_acquire(object) {
                return self.locks.push(object, false);
            }
        }
        let monitor = Monitor::inflate(object);
        self.using(monitor, object, || self.sleep_until_acquired(monitor));
        self.locks.push(self.blocked_on.get(), false);
        self.blocked_on.set(Obj::NULL);
    }

    /// Keeps `monitor` inflated, and its object in `blocked_on`, across the safepoints in `body`.
    fn using(&self, monitor: &Monitor, object: Obj, body: impl FnOnce()) {
        monitor.users.fetch_add(1, Relaxed);
        self.blocked_on.set(object);
        body();
        monitor.users.fetch_sub(1, Relaxed);
    }

    fn sleep_until_acquired(&self, monitor: &Monitor) {
        if !monitor.try_acquire_contended() {
            self.set_status(Status::Blocked);
            self.blocking(|| monitor.acquire());
        }
        self.set_status(Status::Runnable);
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

    pub(super) fn unlock_all(&self) {
        for object in self.locks.objects().into_iter().rev() {
            self.unlock(object);
        }
    }

    pub fn holds_lock(&self, object: Obj) -> bool {
        self.locks.contains(object)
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
        if monitor::are_too_many() {
            stop_the_world(self, |_| monitor::deflate_idle());
        }
        self.notified.store(false, Relaxed);
        if !self.is_interrupted() {
            let monitor = Monitor::inflate(object.obj());
            self.using(monitor, object.obj(), || {
                self.wait_on(monitor, (millis > 0).then(|| Duration::from_millis(millis)))
            });
            self.blocked_on.set(Obj::NULL);
        }
        // A notification wins over an interrupt, which stays pending, so that neither is lost.
        if !self.notified.load(Relaxed) && self.take_interrupt() {
            return Err(self.throw_bare("java/lang/InterruptedException"));
        }
        Ok(())
    }

    fn wait_on(&self, monitor: &Monitor, timeout: Option<Duration>) {
        monitor.waiters.lock().push_back(self.as_static());
        self.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
        monitor.release();
        self.sleep_until(timeout, || self.notified.load(SeqCst) || self.is_interrupted());
        self.sleep_until_acquired(monitor);
        if !self.notified.load(Relaxed) {
            monitor.waiters.lock().retain(|waiter| waiter.address() != self.address());
        }
    }

    /// `Object.notify` or `notifyAll`.
    pub fn notify(&self, object: Handle, all: bool) -> JResult<()> {
        self.check_owner(object)?;
        let mark = object.obj().mark().load(Acquire);
        if mark & STATE_MASK == INFLATED {
            let monitor = Monitor::of(mark);
            let mut waiters = monitor.waiters.lock();
            let count = if all { waiters.len() } else { waiters.len().min(1) };
            for waiter in waiters.drain(..count) {
                waiter.set_status(Status::Blocked);
                waiter.notified.store(true, SeqCst);
                waiter.event.fetch_add(1, SeqCst);
                monitor.adopt_sleeper(&waiter.event);
            }
        }
        Ok(())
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

/// `System.identityHashCode`, of an object that is not null. Not a safepoint.
pub fn identity_hash(t: &Thread, object: Obj) -> i32 {
    loop {
        let mark = object.mark().load(Acquire);
        let (word, before, shift) = match mark & STATE_MASK {
            INFLATED => (&Monitor::of(mark).hash, Monitor::of(mark).hash.load(Relaxed), 0),
            _ => (object.mark(), mark, HASH_SHIFT),
        };
        if before >> shift != 0 {
            return (before >> shift) as i32;
        }
        let _ = word.compare_exchange(before, before | t.next_hash() << shift, Relaxed, Relaxed);
    }
}
