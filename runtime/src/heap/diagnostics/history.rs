//! What the management beans remember of the heap: each pool's peak, and the last collection of each kind.

use crate::heap::{Extent, Statistics, Usage, statistics};
use parking_lot::Mutex;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pool {
    Eden,
    Survivor,
    Old,
    Metaspace,
}

/// One collection.
#[derive(Clone, Copy)]
pub struct Record {
    /// Both since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: Statistics,
    pub after: Statistics,
}

struct History {
    peaks: [Usage; Pool::ALL.len()],
    young: Option<Record>,
    full: Option<Record>,
}

static HISTORY: Mutex<History> =
    Mutex::new(History { peaks: [Usage { used: 0, capacity: 0 }; Pool::ALL.len()], young: None, full: None });

impl History {
    fn raise_peaks(&mut self, now: &Statistics) {
        for (peak, usage) in self.peaks.iter_mut().zip(Pool::ALL.map(|pool| pool.usage(now))) {
            *peak = Usage { used: peak.used.max(usage.used), capacity: peak.capacity.max(usage.capacity) };
        }
    }
}

impl Pool {
    pub const ALL: [Pool; 4] = [Pool::Eden, Pool::Survivor, Pool::Old, Pool::Metaspace];

    pub fn usage(self, statistics: &Statistics) -> Usage {
        [statistics.eden, statistics.survivor, statistics.old, statistics.metaspace][self as usize]
    }

    /// Only a collection lowers a pool's use, so the peak is now or was just before one.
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

pub(in crate::heap) fn record(extent: Extent, collection: Record) {
    let mut history = HISTORY.lock();
    history.raise_peaks(&collection.before);
    history.raise_peaks(&collection.after);
    *(if extent == Extent::Young { &mut history.young } else { &mut history.full }) = Some(collection);
}

pub fn last_collection(extent: Extent) -> Option<Record> {
    let history = HISTORY.lock();
    if extent == Extent::Young { history.young } else { history.full }
}
