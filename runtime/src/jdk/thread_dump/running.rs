//! What can be learnt of threads without stopping them, since monitoring tools ask all the time.

use super::{DumpedThread, id_of, state, take_by_id};
use crate::jdk::threads;
use crate::thread::{self, Status, Thread};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Where each id's thread was last seen in the list of threads.
static PLACES: Mutex<FxHashMap<i64, usize>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// The live thread with each id, if there is one among them all.
pub fn find_by_id(all: &[&'static Thread], ids: &[i64]) -> Vec<Option<&'static Thread>> {
    let live_id = |other: &Thread| Some(other.object.get()).filter(|&it| threads::is_alive(it)).map(id_of);
    let find = |places: &FxHashMap<i64, usize>, id: i64| {
        all.get(*places.get(&id)?).copied().filter(|other| live_id(other) == Some(id))
    };
    let mut places = PLACES.lock();
    if ids.iter().any(|&id| find(&places, id).is_none()) {
        places.clear();
        places.extend(all.iter().zip(0..).filter_map(|(other, place)| Some((live_id(other)?, place))));
    }
    ids.iter().map(|&id| find(&places, id)).collect()
}

/// As [`take_by_id`], where no frames or monitors are wanted. It stops the world only to find a monitor's owner.
pub fn states_by_id(t: &'static Thread, ids: &[i64]) -> FxHashMap<i64, DumpedThread> {
    let is_whole = |found: &DumpedThread| match found.blocker.is_null() {
        _ if found.is(Status::Blocked) => false,
        // The thread has just come to the end of its wait.
        true => !found.is(Status::Waiting) && !found.is(Status::TimedWaiting),
        false => found.is_parked() || !thread::is_locked(found.blocker.obj()),
    };
    let states: Vec<_> = thread::with_threads(t, |all| {
        find_by_id(all, ids).into_iter().flatten().map(|other| state(t, other, |_| None)).collect()
    });
    match states.iter().all(is_whole) {
        true => states.into_iter().map(|found| (found.id, found)).collect(),
        false => take_by_id(t, ids),
    }
}
