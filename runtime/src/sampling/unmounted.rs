//! Timing the virtual threads that leave their carriers to wait for a lock.

use super::locks::{self, Who};
use super::thinning::NANOS_BLOCKED;
use super::{RECORDED, SampledFrame, What};
use crate::object::{Obj, known};
use crate::thread::activity::{IS_WATCHED, now};
use crate::thread::continuation::{awaited_monitor, status_of, walk_parked};
use crate::thread::{Global, Status, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

struct Wait {
    thread: Global,
    lock: Global,
    since: u64,
    holder: Who,
}

static WAITS: Mutex<FxHashMap<Who, Wait>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// Whether that has any, so that most switches need not lock it.
static HAS_WAITS: AtomicBool = AtomicBool::new(false);

/// The mounted virtual thread has parked its frames.
#[inline]
pub fn note_leaving(t: &Thread) {
    if IS_WATCHED.load(Relaxed) && !t.mounted().is_null() {
        begin(t, t.mounted());
    }
}

/// It is about to take its frames back.
#[inline]
pub fn note_return(t: &Thread) {
    if HAS_WAITS.load(Relaxed) && !t.mounted().is_null() {
        end(t, t.mounted());
    }
}

#[cold]
fn begin(t: &Thread, thread: Obj) {
    let monitor = (status_of(thread) == Some(Status::Blocked)).then(|| awaited_monitor(continuation_of(thread)));
    let Some(lock) = monitor.filter(|monitor| !monitor.is_null()).or_else(|| locks::parked_for(thread)) else { return };
    let holder = locks::present_owner(thread, lock).unwrap_or(0);
    let wait = t.scope(|| Wait {
        thread: Global::new(t.handle(thread)),
        lock: Global::new(t.handle(lock)),
        since: now(),
        holder,
    });
    let mut waits = WAITS.lock();
    waits.insert(locks::who(thread), wait);
    HAS_WAITS.store(true, Relaxed);
}

/// The current thread has released the monitor that this one wants.
pub fn note_turn(thread: Obj) {
    if let Some(wait) = WAITS.lock().get_mut(&locks::who(thread)) {
        wait.holder = locks::holder_for(thread, wait.lock.handle().obj(), [wait.since, 0]).unwrap_or(0);
    }
}

#[cold]
fn end(t: &Thread, thread: Obj) {
    let mut waits = WAITS.lock();
    let Some(wait) = waits.remove(&locks::who(thread)) else { return };
    HAS_WAITS.store(!waits.is_empty(), Relaxed);
    drop(waits);
    locks::note_grant(wait.lock.handle().obj(), wait.holder);
    book(t, &wait);
}

/// Books the waits that are under way. The world is stopped.
pub(super) fn cut_short(t: &Thread) {
    HAS_WAITS.store(false, Relaxed);
    std::mem::take(&mut *WAITS.lock()).values().for_each(|wait| book(t, wait));
}

fn book(t: &Thread, wait: &Wait) {
    let Some(time) = NANOS_BLOCKED.sample(now().saturating_sub(wait.since)) else { return };
    let parked = continuation_of(wait.thread.handle().obj());
    let lock = locks::describe(t, wait.lock.handle().obj(), wait.holder, |visit| _ = walk_parked(parked, visit));
    let what = What::Waited { time: Duration::from_nanos(time), lock: Some(lock) };
    RECORDED.lock().add(t, what, |visit| walk_parked(parked, &mut |frame| visit(SampledFrame::parked(frame))));
}

fn continuation_of(thread: Obj) -> Obj {
    thread.get(&known::VIRTUAL_CONTINUATION)
}
