//! How large the generations are. Each starts small, and grows only while collecting it takes too much time.

use super::young::Survivors;
use crate::heap::{KIB, MIB, Sizes};
use crate::options;
use std::time::{Duration, Instant};

/// Eden doubles while young collections take more than this share of the time, and shrinks below the next.
const COSTLY_YOUNG_SHARE: f64 = 0.03;
const CHEAP_YOUNG_SHARE: f64 = 0.003;
/// Eden grows by itself to this size, or to that of the live data if that is more.
const EDEN_ALLOWANCE: usize = 32 * MIB;

/// Between full collections, the old generation may grow by half of the live data or by this much...
const LEAST_OLD_GROWTH: usize = 24 * MIB;
/// ...times a factor that rises up to this while they take more than their share.
const MAX_OLD_GROWTH_FACTOR: usize = 4;
const COSTLY_FULL_SHARE: f64 = 0.03;
const CHEAP_FULL_SHARE: f64 = 0.01;

/// A program that has passed its peak may never fill the old generation again. So one of this size is also
/// collected after a while: at first a second for each so many bytes, and longer each time that it was in vain.
const LEAST_WORTH_REVISITING: usize = 32 * MIB;
const REVISITED_PER_SECOND: usize = 16 * MIB;
const PATIENCE_GROWTH: u32 = 4;

/// If this part of the objects in a survivor space survives again, ageing them is wasted work...
const FUTILE_AGEING: f64 = 0.75;
/// ...so this many collections promote at once, before ageing gets another try.
const PROMOTING_COLLECTIONS: u32 = 8;

/// Under `-XX:+ScavengeALot`, Eden is this large for each such span of the last pause, so that any run ends.
const STRESS_EDEN: usize = 64 * KIB;
const STRESS_PAUSE: Duration = Duration::from_micros(500);

pub struct Policy {
    sizes: Sizes,
    eden_size: usize,
    tenuring_age: u32,
    promoting_collections: u32,
    /// What the last full collection left.
    live: usize,
    old_growth_factor: usize,
    patience: u32,
    young_cost: Cost,
    full_cost: Cost,
}

/// The share of time that one kind of collection takes, with recent ones counting most.
struct Cost {
    last_end: Instant,
    paused: f64,
    elapsed: f64,
}

impl Cost {
    fn new() -> Cost {
        Cost { last_end: Instant::now(), paused: 0.0, elapsed: 0.0 }
    }

    fn share_after(&mut self, started: Instant) -> f64 {
        let now = Instant::now();
        self.paused = self.paused / 2.0 + (now - started).as_secs_f64();
        self.elapsed = self.elapsed / 2.0 + (now - self.last_end).as_secs_f64();
        self.last_end = now;
        self.paused / self.elapsed
    }
}

impl Policy {
    pub fn new(sizes: &Sizes) -> Policy {
        Policy {
            sizes: *sizes,
            eden_size: if options::get().heap.scavenge_a_lot { STRESS_EDEN } else { sizes.min_eden },
            tenuring_age: sizes.max_tenuring_threshold,
            promoting_collections: 0,
            live: 0,
            old_growth_factor: 1,
            patience: 1,
            young_cost: Cost::new(),
            full_cost: Cost::new(),
        }
    }

    pub fn eden_size(&self) -> usize {
        self.eden_size
    }

    pub fn survivor_size(&self) -> usize {
        self.sizes.survivor_for(self.eden_size)
    }

    /// An object that has survived this many collections is promoted by the next.
    pub fn tenuring_age(&self) -> u32 {
        if self.promoting_collections > 0 { 0 } else { self.tenuring_age }
    }

    /// Larger objects are born old.
    pub fn large_object_size(&self, eden_capacity: usize) -> usize {
        (eden_capacity / 2).min(self.sizes.pretenure_size)
    }

    /// Once the old generation holds more than this, the next collection is a full one.
    pub fn old_limit(&self) -> usize {
        let wanted = self.live + (self.live / 2).max(LEAST_OLD_GROWTH) * self.old_growth_factor;
        // Some room must be left for Eden.
        let free = self.sizes.max.saturating_sub(self.live);
        wanted.max(self.sizes.min_old).min(self.live + free - self.eden_size.min(free / 4))
    }

    /// Whether it is time to see if an old generation of this size has become garbage.
    pub fn is_revisit_due(&self, old: usize) -> bool {
        let wait = Duration::from_secs((old / REVISITED_PER_SECOND) as u64).saturating_mul(self.patience);
        old >= LEAST_WORTH_REVISITING && self.full_cost.last_end.elapsed() > wait
    }

    pub fn after_revisit(&mut self, before: usize) {
        self.patience = if self.live < before / 2 { 1 } else { self.patience.saturating_mul(PATIENCE_GROWTH) };
    }

    /// Large objects that die young make for costly full collections, so Eden grows to take them if it may.
    pub fn make_room_in_eden(&mut self, size: usize) {
        let wanted = (size * 4).next_multiple_of(MIB);
        if size <= self.sizes.pretenure_size && wanted <= self.largest_eden() {
            self.eden_size = self.eden_size.max(wanted);
        }
    }

    fn largest_eden(&self) -> usize {
        EDEN_ALLOWANCE.max(self.live).clamp(self.sizes.min_eden, self.sizes.max_eden)
    }

    /// A soft reference outlives its last use for longer, the more of the heap is free.
    pub fn soft_reference_millis(&self) -> u64 {
        let free_megabytes = self.sizes.max.saturating_sub(self.live) / MIB;
        self.sizes.soft_reference_millis_per_megabyte.saturating_mul(free_megabytes as u64)
    }

    /// `aged` is what the survivor space held before the collection.
    pub fn after_young(&mut self, started: Instant, aged: usize, survivors: &Survivors) {
        let share = self.young_cost.share_after(started);
        let Sizes { min_eden, max_eden, .. } = self.sizes;
        if options::get().heap.scavenge_a_lot {
            self.eden_size =
                (STRESS_EDEN * (1 + started.elapsed().div_duration_f64(STRESS_PAUSE) as usize)).min(max_eden);
        } else if share > COSTLY_YOUNG_SHARE {
            self.eden_size = (self.eden_size * 2).min(self.largest_eden());
        } else if share < CHEAP_YOUNG_SHARE {
            self.eden_size = (self.eden_size / 4 * 3).next_multiple_of(MIB).clamp(min_eden, max_eden);
        }

        // Keep as many ages young as fill half a survivor space.
        let mut total = 0;
        let kept = survivors.iter().take_while(|&bytes| {
            total += bytes;
            total <= self.survivor_size() / 2
        });
        self.tenuring_age = (kept.count() as u32 + 1).min(self.sizes.max_tenuring_threshold);

        let survived_again: usize = survivors[1..].iter().sum();
        let futile = aged > self.survivor_size() / 16 && survived_again as f64 > aged as f64 * FUTILE_AGEING;
        self.promoting_collections = match futile && self.sizes.adapts_tenuring {
            true if self.promoting_collections == 0 => PROMOTING_COLLECTIONS,
            _ => self.promoting_collections.saturating_sub(1),
        };
    }

    /// `was_needed` is false for a collection that the program or the metaspace asked for.
    pub fn after_full(&mut self, started: Instant, live: usize, was_needed: bool) {
        let share = self.full_cost.share_after(started);
        // While the live data grows, so does the limit; only garbage that keeps coming calls for more.
        let is_steady = live < self.live + (self.live / 4).max(LEAST_OLD_GROWTH);
        if was_needed && is_steady && share > COSTLY_FULL_SHARE {
            self.old_growth_factor = (self.old_growth_factor * 2).min(MAX_OLD_GROWTH_FACTOR);
        } else if share < CHEAP_FULL_SHARE || live < self.live / 2 {
            self.old_growth_factor = (self.old_growth_factor / 2).max(1);
        }
        if live < self.live / 2 {
            self.eden_size = self.eden_size.min(live.next_multiple_of(MIB).max(self.sizes.min_eden));
        }
        self.live = live;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> Policy {
        Policy::new(&Sizes::new(&Default::default(), 1024 * MIB).unwrap())
    }

    #[test]
    fn a_quiet_old_generation_is_revisited_less_often_each_time_in_vain() {
        let (mut policy, old) = (policy(), 160 * MIB);
        let is_due_after = |policy: &mut Policy, seconds, old| {
            policy.full_cost.last_end = Instant::now() - Duration::from_secs(seconds);
            policy.is_revisit_due(old)
        };
        assert!(is_due_after(&mut policy, 11, old));
        assert!(!is_due_after(&mut policy, 11, 16 * MIB));
        policy.after_full(Instant::now(), old, false);
        policy.after_revisit(old);
        assert!(!is_due_after(&mut policy, 11, old));
        assert!(is_due_after(&mut policy, 41, old));
    }

    #[test]
    fn eden_grows_to_take_large_objects_but_not_huge_ones() {
        let mut policy = policy();
        policy.make_room_in_eden(100 * MIB);
        assert_eq!(policy.eden_size(), 4 * MIB);
        policy.make_room_in_eden(3 * MIB);
        assert!(policy.large_object_size(policy.eden_size()) >= 3 * MIB);
    }
}
