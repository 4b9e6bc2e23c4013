//! Timing the waits of platform threads, and of the virtual threads that are pinned to them.
//!
//! Every wait is timed. A long one is recorded with its stack, and a short one by chance, for as long as makes up for
//! those that are not.

use super::thinning::{NANOS_BLOCKED, NANOS_WAITING};
use super::{What, locks, record};
use crate::object::Obj;
use crate::thread::activity::now;
use crate::thread::{Status, Thread};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Another thread than itself makes a thread `Blocked` when it notifies it, and `Runnable` when it starts it.
pub(super) fn note_status(thread: &Thread, status: Status) {
    let watch = &thread.activity.watch;
    match status {
        Status::New | Status::Terminated => {}
        Status::Runnable => end(thread, thread),
        Status::Blocked => watch.blocked_since.store(now(), Relaxed),
        _ => watch.waiting_since.store(now(), Relaxed),
    }
}

/// Times from now the wait that a stopped thread may be in.
pub(super) fn resume(thread: &Thread) {
    if let Some(status) = thread.status() {
        note_status(thread, status);
    }
}

/// Books the waits that are under way. The world is stopped.
pub(super) fn cut_short(t: &Thread, all: &[&Thread]) {
    let java_threads = || all.iter().filter(|other| !other.object.get().is_null());
    let mut owners = FxHashMap::default();
    for other in java_threads() {
        let held = other.locks.objects().into_iter().filter(|&monitor| monitor != other.blocked_on.get());
        owners.extend(held.map(|monitor| (monitor, locks::blame(other.current.get()))));
    }
    for other in java_threads() {
        if let Some(&owner) = owners.get(&other.blocked_on.get()) {
            other.activity.watch.holder.store(owner, Relaxed);
        }
        end(t, other);
    }
}

pub fn note_waking(sleeper: &Thread) {
    let watch = &sleeper.activity.watch;
    let since = watch.blocked_since.load(Relaxed).max(watch.waiting_since.load(Relaxed));
    if since != 0
        && Thread::try_current().is_some_and(Thread::is_running)
        && let Some(lock) = wanted_lock(sleeper)
        && let Some(holder) =
            locks::holder_for(sleeper.current.get(), lock, [since, watch.offered_at.swap(now(), Relaxed)])
    {
        watch.holder.store(holder, Relaxed);
    }
}

/// `thread` is the current one, `t`, or is stopped.
fn end(t: &Thread, thread: &Thread) {
    let watch = &thread.activity.watch;
    let lock = wanted_lock(thread);
    let [waiting, blocked] = [&watch.waiting_since, &watch.blocked_since].map(|since| since.swap(0, Relaxed));
    if waiting == 0 && blocked == 0 {
        return;
    }
    let now = now();
    // Whoever has been notified then waits for the monitor, and to park for a lock is to be blocked from the start.
    let blocked = match lock {
        _ if blocked != 0 => blocked,
        Some(_) => waiting,
        None => now,
    };
    if waiting != 0 {
        let time = blocked.saturating_sub(waiting);
        watch.time_waiting.fetch_add(time, Relaxed);
        if let Some(time) = NANOS_WAITING.sample(time) {
            record(thread, What::Waited { time: Duration::from_nanos(time), lock: None });
        }
    }
    let holder = watch.holder.swap(0, Relaxed);
    let Some(lock) = lock else { return };
    locks::note_grant(lock, holder);
    let time = now.saturating_sub(blocked);
    watch.time_blocked.fetch_add(time, Relaxed);
    if let Some(time) = NANOS_BLOCKED.sample(time) {
        // Nobody has ended a wait that has timed out, or is still under way.
        let holder = Some(holder).filter(|&it| it != 0).or_else(|| locks::present_owner(thread.current.get(), lock));
        let lock = locks::describe(t, lock, holder.unwrap_or(0), |visit| thread.walk(visit));
        record(thread, What::Waited { time: Duration::from_nanos(time), lock: Some(lock) });
    }
}

/// The monitor that a thread is blocked on, or the lock that it is parked for.
fn wanted_lock(thread: &Thread) -> Option<Obj> {
    let monitor = Some(thread.blocked_on.get()).filter(|monitor| !monitor.is_null());
    let wants_monitor = thread.activity.watch.blocked_since.load(Relaxed) != 0;
    // A thread of the VM's own has nobody to show its waits to.
    if wants_monitor {
        monitor.filter(|_| !thread.current.get().is_null())
    } else {
        locks::parked_for(thread.current.get())
    }
}
