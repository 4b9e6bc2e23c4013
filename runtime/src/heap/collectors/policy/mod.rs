//! What the flags and the machine ask of the collectors: short pauses or throughput, and how many threads.
//! `young` and `old` decide how large the generations are. Each starts small, and grows only while collecting it takes too
//! much time.

mod old;
mod young;

pub use young::Effort;

use crate::container::processor_count;
use crate::heap::{MIB, Sizes};
use crate::options::{self, Aim};
use std::time::{Duration, Instant};

const USUAL_PAUSE_GOAL: Duration = Duration::from_millis(10);
/// In a smaller heap a full collection is short, and its tidiness is worth more than concurrency. The second size is for when
/// short pauses have been asked for.
const SMALLEST_CONCURRENT_HEAP: [usize; 2] = [128 * MIB, 32 * MIB];
/// A heap in which less than this part is free has no room to work concurrently.
const LEAST_FREE_PART: usize = 10;

pub struct Policy {
    sizes: Sizes,
    pub young: young::Young,
    pub old: old::Old,
}

/// The share of time that one kind of collection takes, with recent ones counting most.
struct Cost {
    last_end: Instant,
    spent: f64,
    elapsed: f64,
}

impl Cost {
    fn new() -> Cost {
        Cost { last_end: Instant::now(), spent: 0.0, elapsed: 0.0 }
    }

    fn share_after(&mut self, started: Instant) -> f64 {
        let now = Instant::now();
        self.spent = self.spent / 2.0 + (now - started).as_secs_f64();
        self.elapsed = self.elapsed / 2.0 + (now - self.last_end).as_secs_f64();
        self.last_end = now;
        self.spent / self.elapsed
    }
}

/// The most that work in a pause. As on HotSpot, only five in eight processors count beyond the first eight.
pub fn pause_threads() -> usize {
    let heap = &options::get().heap;
    let usual = || Some(processor_count()).map_or(1, |all| all.min(8) + all.saturating_sub(8) * 5 / 8);
    if heap.aim == Aim::Serial { 1 } else { heap.pause_threads.unwrap_or_else(usual) }
}

pub fn background_threads() -> usize {
    options::get().heap.background_threads.unwrap_or_else(|| (pause_threads() + 2) / 4).max(1)
}

/// How many to use for work that could keep `useful` busy.
pub fn workers(useful: usize) -> usize {
    match useful {
        _ if options::get().heap.concurrent_a_lot => pause_threads(),
        0 | 1 => 1,
        _ => useful.min(pause_threads()),
    }
}

pub fn pause_goal() -> Option<Duration> {
    let heap = &options::get().heap;
    // Each verification reads the whole heap, so frequent short pauses would keep a large one from ever filling.
    let has_one = matches!(heap.aim, Aim::Balance | Aim::ShortPauses) && !heap.verify_after_gc;
    heap.pause_goal.or(has_one.then_some(USUAL_PAUSE_GOAL))
}

/// Whether a heap of this size has concurrent cycles.
pub fn is_concurrent(sizes: &Sizes) -> bool {
    let heap = &options::get().heap;
    heap.concurrent_a_lot
        || match heap.aim {
            Aim::Serial | Aim::Throughput => false,
            Aim::Balance => sizes.max >= SMALLEST_CONCURRENT_HEAP[0],
            Aim::ShortPauses => sizes.max >= SMALLEST_CONCURRENT_HEAP[1],
        }
}

impl Policy {
    pub fn new(sizes: &Sizes) -> Policy {
        Policy { sizes: *sizes, young: young::Young::new(sizes), old: old::Old::new(sizes) }
    }

    /// Whether the next collection of the old generation can be concurrent.
    pub fn has_leeway(&self) -> bool {
        is_concurrent(&self.sizes) && self.old.live() < self.sizes.max - self.sizes.max / LEAST_FREE_PART
    }

    /// What must stay free for young collections to go on as they are.
    pub fn reserve(&self) -> usize {
        (3 * self.young.eden_size()).min(self.sizes.max / LEAST_FREE_PART / 2)
    }

    /// A cycle must end before the old generation holds this much.
    pub fn ceiling(&self) -> usize {
        self.sizes.max - 2 * self.reserve()
    }

    /// The old generation should be collected before it holds more than this.
    pub fn old_limit(&self) -> usize {
        self.old.limit(self.young.eden_size())
    }

    /// Once it holds more than this, a cycle starts.
    pub fn trigger(&self) -> usize {
        self.old.trigger(self.old_limit(), self.ceiling().min(self.sizes.soft_max.saturating_sub(self.reserve())))
    }
}
