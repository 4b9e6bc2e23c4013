//! How far the old generation may grow before it is collected.

use super::Cost;
use crate::heap::{MIB, Sizes};
use std::time::{Duration, Instant};

/// Between collections, it may grow by half of the live data or by this much...
const LEAST_GROWTH: usize = 24 * MIB;
/// ...times a factor that rises up to this while they take more than the first share of the time, and falls below the second.
const MAX_GROWTH_FACTOR: usize = 4;
const FULL_SHARES: [f64; 2] = [0.03, 0.01];
const CYCLE_SHARES: [f64; 2] = [0.25, 0.08];

/// A program that has passed its peak may never fill the old generation again. So one of this size is also
/// collected after a while: at first a second for each so many bytes, and longer each time that it was in vain.
const LEAST_WORTH_REVISITING: usize = 32 * MIB;
const REVISITED_PER_SECOND: usize = 16 * MIB;
const PATIENCE_GROWTH: u32 = 4;

pub struct Old {
    sizes: Sizes,
    /// What the last marking found.
    live: usize,
    /// What was promoted during it.
    promoted_meanwhile: usize,
    growth_factor: usize,
    patience: u32,
    /// The bytes before the collection that is under way, if only time has brought it about.
    revisited: Option<usize>,
    cost: Cost,
}

impl Old {
    pub(super) fn new(sizes: &Sizes) -> Old {
        let cost = Cost::new();
        Old { sizes: *sizes, live: 0, promoted_meanwhile: 0, growth_factor: 1, patience: 1, revisited: None, cost }
    }

    pub fn live(&self) -> usize {
        self.live
    }

    pub(super) fn limit(&self, eden: usize) -> usize {
        let live = self.live + self.promoted_meanwhile / 2;
        let wanted = live + (self.live / 2).max(LEAST_GROWTH) * self.growth_factor;
        let soft = self.sizes.soft_max.saturating_sub(eden).max(self.live + self.live / 8 + MIB);
        // Some room must be left for Eden.
        let free = self.sizes.max.saturating_sub(self.live);
        wanted.max(self.sizes.min_old).min(soft).min(self.live + free - eden.min(free / 4))
    }

    /// Early enough for a cycle like the last to end near `limit`, and well before `ceiling`.
    pub(super) fn trigger(&self, limit: usize, ceiling: usize) -> usize {
        let [growth, room] = [limit, ceiling].map(|bytes| bytes.saturating_sub(self.live));
        let for_limit = growth - self.promoted_meanwhile.min(growth / 4);
        let for_ceiling = room.saturating_sub((self.promoted_meanwhile * 3 / 2).max(room / 3));
        self.live + for_limit.min(for_ceiling).max(self.live / 16 + MIB)
    }

    /// Whether it is time to see if an old generation of this size has become garbage. If so, the caller collects it.
    pub fn start_revisit(&mut self, bytes: usize) -> bool {
        let wait = Duration::from_secs((bytes / REVISITED_PER_SECOND) as u64).saturating_mul(self.patience);
        self.revisited = Some(bytes).filter(|_| bytes >= LEAST_WORTH_REVISITING && self.cost.last_end.elapsed() > wait);
        self.revisited.is_some()
    }

    /// A soft reference outlives its last use for longer, the more of the heap is free.
    pub fn soft_reference_millis(&self) -> u64 {
        let free_megabytes = self.sizes.soft_max.saturating_sub(self.live) / MIB;
        self.sizes.soft_reference_millis_per_megabyte.saturating_mul(free_megabytes as u64)
    }

    /// `was_needed` is false for a collection that the program or the metaspace asked for.
    pub fn after_full(&mut self, started: Instant, live: usize, was_needed: bool) {
        self.promoted_meanwhile = 0;
        self.after_marking(started, live, FULL_SHARES, was_needed);
    }

    pub fn after_cycle(&mut self, started: Instant, before: usize, live: usize, promoted_meanwhile: usize) {
        self.promoted_meanwhile = promoted_meanwhile;
        self.after_marking(started, live, CYCLE_SHARES, promoted_meanwhile > 0);
        // The program keeps nearly all that it promotes, so another cycle soon would find little.
        if live > before - before / 8 && live > 2 * LEAST_GROWTH {
            self.growth_factor = self.growth_factor.max(2);
        }
    }

    fn after_marking(&mut self, started: Instant, live: usize, [costly, cheap]: [f64; 2], was_needed: bool) {
        let share = self.cost.share_after(started);
        // While the live data grows, so does the limit; only garbage that keeps coming calls for more.
        let is_steady = live < self.live + (self.live / 4).max(LEAST_GROWTH);
        if was_needed && is_steady && share > costly {
            self.growth_factor = (self.growth_factor * 2).min(MAX_GROWTH_FACTOR);
        } else if share < cheap || live < self.live / 2 {
            self.growth_factor = (self.growth_factor / 2).max(1);
        }
        if let Some(before) = self.revisited.take() {
            self.patience = if live < before / 2 { 1 } else { self.patience.saturating_mul(PATIENCE_GROWTH) };
        }
        self.live = live;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> Old {
        Old::new(&Sizes::new(&Default::default(), 1024 * MIB).unwrap())
    }

    #[test]
    fn a_quiet_old_generation_is_revisited_less_often_each_time_in_vain() {
        let (mut policy, old) = (policy(), 160 * MIB);
        let is_due_after = |policy: &mut Old, seconds, old| {
            policy.cost.last_end = Instant::now() - Duration::from_secs(seconds);
            policy.start_revisit(old)
        };
        assert!(!is_due_after(&mut policy, 11, 16 * MIB));
        assert!(is_due_after(&mut policy, 11, old));
        policy.after_full(Instant::now(), old, false);
        assert!(!is_due_after(&mut policy, 11, old));
        assert!(is_due_after(&mut policy, 41, old));
    }

    #[test]
    fn a_cycle_starts_sooner_the_more_was_promoted_during_the_last() {
        let triggers = [0, 100, 400].map(|promoted| {
            let mut policy = policy();
            policy.after_cycle(Instant::now(), 600 * MIB, 400 * MIB, promoted * MIB);
            policy.trigger(600 * MIB, 1000 * MIB) / MIB
        });
        assert_eq!(triggers, [600, 550, 426]);
    }
}
