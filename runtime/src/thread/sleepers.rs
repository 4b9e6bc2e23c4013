//! The threads that sleep on an object's monitor, in a table keyed by its address.
//!
//! An object has an entry only while some thread is queued, so an idle monitor costs nothing and a lock that was
//! once contended is as quick as any other.

use super::Thread;
use crate::object::Obj;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// Each of these threads has the object in `blocked_on`.
#[derive(Default)]
pub(super) struct Sleepers {
    /// Those that want the lock.
    pub entering: VecDeque<&'static Thread>,
    /// Those in `wait`, which have not been notified.
    pub waiting: VecDeque<&'static Thread>,
}

type Shard = Mutex<FxHashMap<Obj, Sleepers>>;

/// Never locked across a safepoint.
static SHARDS: [Shard; 64] = [const { Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; 64];

fn shard(object: Obj) -> &'static Shard {
    // The map itself goes by the lowest and the highest bits.
    &SHARDS[(FxBuildHasher.hash_one(object) >> 32) as usize % SHARDS.len()]
}

impl Sleepers {
    fn any(&self) -> Option<&'static Thread> {
        self.entering.front().or(self.waiting.front()).copied()
    }
}

/// Runs `body` while no other thread can look at the object's sleepers.
pub(super) fn with<R>(object: Obj, body: impl FnOnce(&mut Sleepers) -> R) -> R {
    let mut shard = shard(object).lock();
    let mut sleepers = shard.remove(&object).unwrap_or_default();
    let result = body(&mut sleepers);
    if sleepers.any().is_some() {
        shard.insert(object, sleepers);
    }
    result
}

/// After a collection, files each entry under its object's new address.
pub(super) fn follow_objects() {
    let now = |sleepers: &Sleepers| sleepers.any().map_or(Obj::NULL, |thread| thread.blocked_on.get());
    let mut moved = Vec::new();
    for shard in &SHARDS {
        moved.extend(shard.lock().extract_if(|&object, sleepers| object != now(sleepers)).map(|entry| entry.1));
    }
    for sleepers in moved {
        shard(now(&sleepers)).lock().insert(now(&sleepers), sleepers);
    }
}
