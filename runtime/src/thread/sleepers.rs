//! The threads that sleep on an object's monitor, in a table keyed by its address.
//!
//! An object has an entry only while some thread is queued, so an idle monitor costs nothing and a lock that was
//! once contended is as quick as any other.

use super::Thread;
use crate::heap::Extent;
use crate::object::{Obj, Root};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(super) enum Sleeper {
    /// An OS thread, which has the object in `blocked_on`.
    Carrier(&'static Thread),
    /// A `VirtualThread` that has left its carrier.
    Unmounted(Root),
}

#[derive(Default)]
pub(super) struct Sleepers {
    monitor: Root,
    /// The OS threads that want the lock.
    pub entering: VecDeque<&'static Thread>,
    /// The virtual threads that want it. They have a queue of their own, and an owner wakes one from each, because a
    /// virtual thread whose turn has come may need a carrier that is itself asleep in the other.
    pub unmounted: VecDeque<Root>,
    /// Those in `wait`, which have not been notified.
    pub waiting: WaitSet,
}

/// A queue that a thread can leave from anywhere, however long it is.
#[derive(Default)]
pub(super) struct WaitSet {
    /// In the order of their tickets. Fewer than half are vacant.
    places: VecDeque<(u64, Option<Sleeper>)>,
    vacant: usize,
}

impl WaitSet {
    /// Gives the ticket with which to leave.
    pub fn join(&mut self, sleeper: Sleeper) -> u64 {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let ticket = TICKETS.fetch_add(1, Relaxed);
        self.places.push_back((ticket, Some(sleeper)));
        ticket
    }

    /// False if the thread has been notified, and is no longer here.
    pub fn leave(&mut self, ticket: u64) -> bool {
        let Ok(index) = self.places.binary_search_by_key(&ticket, |place| place.0) else { return false };
        self.places[index].1 = None;
        self.vacant += 1;
        self.close_up();
        true
    }

    /// The one that has waited longest.
    pub fn pop(&mut self) -> Option<Sleeper> {
        loop {
            if let Some(sleeper) = self.places.pop_front()?.1 {
                self.close_up();
                return Some(sleeper);
            }
            self.vacant -= 1;
        }
    }

    fn close_up(&mut self) {
        if 2 * self.vacant >= self.places.len() {
            self.places.retain(|place| place.1.is_some());
            self.vacant = 0;
        }
    }
}

struct Shard {
    recent: FxHashMap<Obj, Sleepers>,
    /// These refer to old objects only, so a young collection passes them by. There may be millions.
    settled: FxHashMap<Obj, Sleepers>,
}

/// Never locked across a safepoint.
static SHARDS: [Mutex<Shard>; 64] = [const {
    Mutex::new(Shard { recent: FxHashMap::with_hasher(FxBuildHasher), settled: FxHashMap::with_hasher(FxBuildHasher) })
}; 64];

fn shard(object: Obj) -> &'static Mutex<Shard> {
    // The map itself goes by the lowest and the highest bits.
    &SHARDS[(FxBuildHasher.hash_one(object) >> 32) as usize % SHARDS.len()]
}

impl Sleepers {
    fn is_empty(&self) -> bool {
        self.entering.is_empty() && self.unmounted.is_empty() && self.waiting.places.is_empty()
    }

    fn roots(&self) -> impl Iterator<Item = &Root> {
        let sleepers = self.waiting.places.iter().filter_map(|place| place.1.as_ref());
        let waiting = sleepers.filter_map(|it| if let Sleeper::Unmounted(root) = it { Some(root) } else { None });
        [&self.monitor].into_iter().chain(&self.unmounted).chain(waiting)
    }
}

/// Runs `body` while no other thread can look at the object's sleepers.
pub(super) fn with<R>(object: Obj, body: impl FnOnce(&mut Sleepers) -> R) -> R {
    let mut shard = shard(object).lock();
    let found = shard.recent.remove(&object).or_else(|| shard.settled.remove(&object));
    let mut sleepers = found.unwrap_or_else(|| Sleepers { monitor: Root::new(object), ..Default::default() });
    let result = body(&mut sleepers);
    if !sleepers.is_empty() {
        shard.recent.insert(object, sleepers);
    }
    result
}

/// Shows the monitors and the virtual threads that such a collection may move.
pub(super) fn visit(extent: Extent, visit: &mut dyn FnMut(&Root)) {
    for shard in &SHARDS {
        let Shard { recent, settled } = &mut *shard.lock();
        if extent == Extent::Full {
            recent.extend(std::mem::take(settled));
        }
        recent.values().flat_map(Sleepers::roots).for_each(&mut *visit);
    }
}

/// Shows one shard's part of the others. False if there is no such shard.
pub(super) fn visit_settled(shard: usize, visit: &mut dyn FnMut(&Root)) -> bool {
    SHARDS.get(shard).inspect(|shard| shard.lock().settled.values().flat_map(Sleepers::roots).for_each(visit)).is_some()
}

/// After a collection, files each entry under its object's new address.
pub(super) fn follow_objects() {
    let recent = SHARDS.each_ref().map(|shard| std::mem::take(&mut shard.lock().recent));
    for sleepers in recent.into_iter().flat_map(FxHashMap::into_values) {
        let (monitor, is_recent) = (sleepers.monitor.get(), sleepers.roots().any(|root| root.get().is_young()));
        let shard = &mut *shard(monitor).lock();
        if is_recent { &mut shard.recent } else { &mut shard.settled }.insert(monitor, sleepers);
    }
}
