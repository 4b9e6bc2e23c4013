//! How many classes have been loaded from class files and unloaded again, and what that cost.

use crate::object::Class;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

pub struct Totals {
    pub loaded: usize,
    pub loaded_bytes: usize,
    /// Without the boot loader's, of which a snapshot has many more than a run needs.
    pub loaded_by_others: usize,
    pub unloaded: usize,
    pub unloaded_bytes: usize,
    /// What this process has spent on deriving and verifying classes.
    pub time: Duration,
}

/// A number of classes, and their bytes of metadata.
pub(super) struct Tally([AtomicUsize; 2]);

crate::saved! {
    pub(super) static LOADED: Tally = Tally([const { AtomicUsize::new(0) }; 2]);
    pub(super) static UNLOADED: Tally = Tally([const { AtomicUsize::new(0) }; 2]);
    pub(super) static LOADED_BY_OTHERS: AtomicUsize = AtomicUsize::new(0);
}
static LOADING_NANOS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_TIMING: Cell<bool> = const { Cell::new(false) };
}

impl Tally {
    pub fn add(&self, class: &Class) {
        self.0[0].fetch_add(1, Relaxed);
        self.0[1].fetch_add(class.footprint, Relaxed);
    }

    fn read(&self) -> [usize; 2] {
        self.0.each_ref().map(|figure| figure.load(Relaxed))
    }
}

pub fn totals() -> Totals {
    let ([loaded, loaded_bytes], [unloaded, unloaded_bytes]) = (LOADED.read(), UNLOADED.read());
    let time = Duration::from_nanos(LOADING_NANOS.load(Relaxed));
    let loaded_by_others = LOADED_BY_OTHERS.load(Relaxed);
    Totals { loaded, loaded_bytes, loaded_by_others, unloaded: unloaded.min(loaded), unloaded_bytes, time }
}

/// Times the rest of its scope. Loading one class leads to others, whose time is then counted already.
pub(super) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch((!IS_TIMING.replace(true)).then(Instant::now))
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        if let Some(started) = self.0 {
            LOADING_NANOS.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
            IS_TIMING.set(false);
        }
    }
}
