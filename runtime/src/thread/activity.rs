//! What a thread has spent its life on, for the management beans and the profiler.

use super::{Needs, Status, Thread, needs, stop_the_world};
use crate::log;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicU64, AtomicUsize};
use std::time::Duration;

/// Whether waits are timed as well as counted, which costs two readings of the clock each.
pub static IS_TIMED: AtomicBool = AtomicBool::new(false);
/// Whether the profiler is told of allocations and waits.
pub(crate) static IS_WATCHED: AtomicBool = AtomicBool::new(false);
pub(super) static ALLOCATED_BY_ENDED: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub struct Activity {
    /// The kernel's number for the thread; zero until it runs.
    pub os_id: AtomicI32,
    born: Birth,
    pub blocked: Waits,
    pub waited: Waits,
    pub(crate) watch: Watch,
}

/// What the profiler keeps with a thread. Times are in nanoseconds, and a moment that has not come is zero.
#[derive(Default)]
pub(crate) struct Watch {
    /// Its processor time at its last sample.
    pub accounted: AtomicU64,
    /// When it began to sleep, park or `wait`, and when to want a monitor.
    pub waiting_since: AtomicU64,
    pub blocked_since: AtomicU64,
    /// When the lock that it wants was last released to it, and the id of a thread that has held that meanwhile.
    pub offered_at: AtomicU64,
    pub holder: AtomicI64,
    pub time_waiting: AtomicU64,
    pub time_blocked: AtomicU64,
}

#[inline]
pub(super) fn if_watched(tell: impl FnOnce(&Needs)) {
    if IS_WATCHED.load(Relaxed) {
        tell(needs());
    }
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

/// Linux numbers a thread's clocks after the thread. This is what `pthread_getcpuclockid` computes.
pub(crate) fn processor_clock(os_id: i32, with_kernel: bool) -> libc::clockid_t {
    const PER_THREAD: i32 = 4;
    !os_id << 3 | PER_THREAD | (1 + i32::from(with_kernel))
}

pub fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is there to be written.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0)
        .then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The uptime in nanoseconds.
pub(crate) fn now() -> u64 {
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
