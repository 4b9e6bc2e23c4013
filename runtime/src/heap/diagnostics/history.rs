//! What the management beans remember of the heap: each pool's peak, and the last collections.

use crate::heap::{Collector, Statistics, Usage, sizes, statistics};
use crate::options;
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::time::Duration;

/// A follower that is stuck, as in a listener that never returns, loses the oldest collections beyond these.
const MOST_UNFOLLOWED: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pool {
    Eden,
    Survivor,
    Old,
    Metaspace,
    /// The part of the metaspace that class words point to.
    Classes,
    Code,
}

/// One collection.
#[derive(Clone, Copy)]
pub struct Record {
    pub collector: Collector,
    pub cause: &'static str,
    /// Both since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: Statistics,
    pub after: Statistics,
}

struct History {
    peaks: [Usage; Pool::ALL.len()],
    last: [Option<Record>; Collector::ALL.len()],
    /// None until there is a follower.
    unfollowed: Option<VecDeque<Record>>,
    is_follower_roused: bool,
}

static HISTORY: Mutex<History> = Mutex::new(History {
    peaks: [Usage { used: 0, capacity: 0 }; Pool::ALL.len()],
    last: [None; Collector::ALL.len()],
    unfollowed: None,
    is_follower_roused: false,
});
static FOLLOWER: Condvar = Condvar::new();

impl History {
    fn raise_peaks(&mut self, now: &Statistics) {
        for (peak, usage) in self.peaks.iter_mut().zip(Pool::ALL.map(|pool| pool.usage(now))) {
            *peak = Usage { used: peak.used.max(usage.used), capacity: peak.capacity.max(usage.capacity) };
        }
    }

    fn rouse_follower(&mut self) {
        self.is_follower_roused = true;
        FOLLOWER.notify_one();
    }
}

impl Pool {
    pub const ALL: [Pool; 6] = [Pool::Eden, Pool::Survivor, Pool::Old, Pool::Metaspace, Pool::Classes, Pool::Code];

    pub fn is_in_heap(self) -> bool {
        matches!(self, Pool::Eden | Pool::Survivor | Pool::Old)
    }

    pub fn usage(self, all: &Statistics) -> Usage {
        [all.eden, all.survivor, all.old, all.metaspace, all.classes, all.code][self as usize]
    }

    pub fn initial_size(self) -> usize {
        match self {
            Pool::Eden => sizes().min_eden,
            Pool::Old => sizes().min_old,
            Pool::Survivor | Pool::Metaspace | Pool::Classes | Pool::Code => 0,
        }
    }

    /// None if it has no limit.
    pub fn max_size(self) -> Option<usize> {
        match self {
            Pool::Eden => Some(sizes().max_eden),
            Pool::Survivor => Some(sizes().max_survivor),
            Pool::Old => Some(sizes().max),
            Pool::Metaspace | Pool::Classes => Some(sizes().max_metaspace_size).filter(|&most| most != usize::MAX),
            Pool::Code => Some(options::get().jit.code_cache_bytes()),
        }
    }

    /// Only a collection lowers a pool's use by much, so the peak is now or was just before one.
    pub fn peak(self) -> Usage {
        let now = statistics();
        let mut history = HISTORY.lock();
        history.raise_peaks(&now);
        history.peaks[self as usize]
    }

    pub fn reset_peak(self) {
        let now = self.usage(&statistics());
        HISTORY.lock().peaks[self as usize] = now;
    }
}

pub(in crate::heap) fn record(collection: Record) {
    let mut history = HISTORY.lock();
    history.raise_peaks(&collection.before);
    history.raise_peaks(&collection.after);
    history.last[collection.collector as usize] = Some(collection);
    if let Some(unfollowed) = &mut history.unfollowed {
        if unfollowed.len() == MOST_UNFOLLOWED {
            unfollowed.pop_front();
        }
        unfollowed.push_back(collection);
        history.rouse_follower();
    }
}

pub fn last_collection(collector: Collector) -> Option<Record> {
    HISTORY.lock().last[collector as usize]
}

/// Ends the follower's wait. From the first call on, collections are kept for it.
pub fn rouse_follower() {
    let mut history = HISTORY.lock();
    history.unfollowed.get_or_insert_default();
    history.rouse_follower();
}

/// For one thread, the follower: waits for a collection or for so long, and gives those since its last call.
pub fn follow_collections(patience: Option<Duration>) -> VecDeque<Record> {
    let (mut history, is_idle) = (HISTORY.lock(), |history: &mut History| !history.is_follower_roused);
    match patience {
        Some(patience) => _ = FOLLOWER.wait_while_for(&mut history, is_idle, patience),
        None => FOLLOWER.wait_while(&mut history, is_idle),
    }
    history.is_follower_roused = false;
    history.unfollowed.as_mut().map(std::mem::take).unwrap_or_default()
}

pub fn has_unfollowed_collections() -> bool {
    HISTORY.lock().unfollowed.as_ref().is_some_and(|unfollowed| !unfollowed.is_empty())
}
