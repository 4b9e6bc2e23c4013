//! How many allocations and waits are sampled.
//!
//! The mean distance between two samples is a fixed part of the amount so far. So a short run has enough of them for
//! shares that are right to a point or so, and each doubling of a long one adds only as many again.

use crate::thread::activity::now;
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const PARTS: u64 = 1024;

pub(super) struct Thinning {
    total: AtomicU64,
    /// The least and the most distance.
    bounds: [u64; 2],
}

pub(super) static BYTES: Thinning = Thinning { total: AtomicU64::new(0), bounds: [4 << 10, 4 << 20] };
pub(super) static NANOS_BLOCKED: Thinning = Thinning { total: AtomicU64::new(0), bounds: [20_000, 10_000_000] };
pub(super) static NANOS_WAITING: Thinning = Thinning { total: AtomicU64::new(0), bounds: [200_000, 10_000_000] };

thread_local! {
    static SEED: Cell<u64> = const { Cell::new(0) };
}

impl Thinning {
    pub fn distance(&self) -> u64 {
        (self.total.load(Relaxed) / PARTS).clamp(self.bounds[0], self.bounds[1])
    }

    /// Counts what a sample stands for.
    pub fn add(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    /// What this amount stands for, if it is sampled.
    pub fn sample(&self, amount: u64) -> Option<u64> {
        let distance = self.distance();
        (amount as f64 > random() * distance as f64).then_some(amount.max(distance)).inspect(|&it| self.add(it))
    }
}

pub(super) fn restart() {
    [&BYTES, &NANOS_BLOCKED, &NANOS_WAITING].into_iter().for_each(|it| it.total.store(0, Relaxed));
}

/// Above zero and below one.
pub(super) fn random() -> f64 {
    let mut random = fastrand::Rng::with_seed(Some(SEED.get()).filter(|&seed| seed != 0).unwrap_or_else(now));
    let number = random.f64();
    SEED.set(random.get_seed());
    number.max(f64::EPSILON)
}
