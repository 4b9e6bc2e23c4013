//! What a thread has spent its life on, for the management beans.

use super::{Status, Thread, stop_the_world};
use crate::log;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::time::Duration;

/// Whether waits are timed as well as counted, which costs two readings of the clock each.
pub static IS_TIMED: AtomicBool = AtomicBool::new(false);
pub(super) static ALLOCATED_BY_ENDED: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub struct Activity {
    /// The kernel's number for the thread; zero until it runs.
    pub os_id: AtomicI32,
    born: Birth,
    pub blocked: Waits,
    pub waited: Waits,
}

/// The uptime at which a thread was made.
struct Birth(Duration);

impl Default for Birth {
    fn default() -> Birth {
        Birth(log::uptime())
    }
}

/// The waits of one kind.
#[derive(Default)]
pub struct Waits {
    count: AtomicU64,
    nanos: AtomicU64,
    /// The uptime at which a timed wait that is under way began, or zero.
    since: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Tally {
    pub count: u64,
    pub time: Option<Duration>,
}

fn now() -> u64 {
    log::uptime().as_nanos() as u64
}

impl Waits {
    fn begin(&self) {
        self.count.store(self.count.load(Relaxed) + 1, Relaxed);
        if IS_TIMED.load(Relaxed) {
            self.since.store(now(), Relaxed);
        }
    }

    fn under_way(&self) -> Option<u64> {
        Some(self.since.load(Relaxed)).filter(|&since| since != 0).map(|since| now().saturating_sub(since))
    }

    fn end(&self) {
        if let Some(nanos) = self.under_way() {
            self.nanos.fetch_add(nanos, Relaxed);
            self.since.store(0, Relaxed);
        }
    }

    pub fn tally(&self) -> Tally {
        let time = Duration::from_nanos(self.nanos.load(Relaxed) + self.under_way().unwrap_or(0));
        Tally { count: self.count.load(Relaxed), time: IS_TIMED.load(Relaxed).then_some(time) }
    }
}

impl Activity {
    pub(super) fn note(&self, status: Status) {
        self.blocked.end();
        self.waited.end();
        match status {
            Status::New | Status::Runnable | Status::Terminated => {}
            Status::Blocked => self.blocked.begin(),
            _ => self.waited.begin(),
        }
    }

    pub fn age(&self) -> Duration {
        log::uptime().saturating_sub(self.born.0)
    }

    pub fn reset_times(&self) {
        self.blocked.nanos.store(0, Relaxed);
        self.waited.nanos.store(0, Relaxed);
    }
}

/// The bytes that all threads, ended ones too, have allocated. A safepoint.
pub fn allocated_by_all(t: &Thread) -> usize {
    stop_the_world(t, |all| {
        ALLOCATED_BY_ENDED.load(Relaxed) + all.iter().map(|other| other.tlab.allocated()).sum::<usize>()
    })
}
