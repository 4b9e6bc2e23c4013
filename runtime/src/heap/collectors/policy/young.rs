//! How large Eden is, how long objects stay young, and how many workers a young collection has.

use super::{Cost, USUAL_PAUSE_GOAL, pause_goal, pause_threads, workers};
use crate::heap::collectors::young::Survivors;
use crate::heap::{KIB, MIB, Sizes};
use crate::options;
use std::time::{Duration, Instant};

/// Eden doubles while young collections take more than this share of the time, and shrinks below the next.
const COSTLY_SHARE: f64 = 0.03;
const CHEAP_SHARE: f64 = 0.003;
/// A few long pauses seldom mean that more will follow. So before it doubles in a small heap, pauses must have taken more than that share by as
/// much as the system takes to clear the new pages: about this many seconds for each megabyte.
const PRICE_OF_GROWTH: f64 = 0.75e-3;
/// While nearly all that survives is here to stay, a larger Eden would save only such a part of the pauses.
const SAVABLE_PART: f64 = 0.25;
/// Eden grows by itself to this size, or to that of the live data if that is more. But under the usual pause goal, two
/// workers could not copy more in time if the program suddenly kept all that it makes.
const EDEN_ALLOWANCE: usize = 32 * MIB;
/// Pauses vary, so they are aimed at this part of the goal.
const AIMED_PART: f64 = 0.6;
/// But beside an old generation smaller than this they may take all of it, so that a small heap does not promote in haste.
const SMALL_OLD: usize = 16 * MIB;
/// A program may dirty the same cards however little it allocates. So where the least Eden misses the goal and pauses take
/// more than the first share of the time, that least doubles. It halves again below the second.
const FUTILE_SHARES: [f64; 2] = [0.7, 0.5];
/// If the next pause is then so many times as long, the small Eden did help. It comes back for this many collections.
const TELLING_GROWTH: f64 = 1.4;
const HELPED_COLLECTIONS: u32 = 64;
/// A worker is worth waking for so much work.
const WORK_PER_WORKER: Duration = Duration::from_micros(500);

/// If this part of the objects in a survivor space survives again, ageing them is wasted work...
const FUTILE_AGEING: f64 = 0.75;
/// ...so this many collections promote at once, before ageing gets another try.
const PROMOTING_COLLECTIONS: u32 = 8;

/// Under `-XX:+ScavengeALot`, Eden is this large for each such span of the last pause, so that any run ends.
const STRESS_EDEN: usize = 64 * KIB;
const STRESS_PAUSE: Duration = Duration::from_micros(500);

pub struct Young {
    sizes: Sizes,
    /// What would suit throughput, and the most that the pause goal allows.
    wanted_eden: usize,
    allowed_eden: usize,
    least_eden: usize,
    /// If the last collection has doubled that least: how long it took.
    before_doubling: Option<Duration>,
    helped_collections: u32,
    /// What a byte of Eden has cost lately. It rises at once, and falls slowly.
    seconds_per_byte: f64,
    workers: usize,
    tenuring_age: u32,
    promoting_collections: u32,
    live: usize,
    /// The seconds beyond [`COSTLY_SHARE`], since Eden last doubled.
    overspent: f64,
    cost: Cost,
}

/// What one young collection had to do.
pub struct Effort<'a> {
    /// When the threads were asked to stop.
    pub started: Instant,
    pub working: Duration,
    /// The part of that which does not depend on Eden's size.
    pub fixed: Duration,
    /// What Eden and the survivor space held.
    pub allocated: usize,
    pub aged: usize,
    /// What the old generation holds now.
    pub old: usize,
    pub survivors: &'a Survivors,
}

impl Young {
    pub(super) fn new(sizes: &Sizes) -> Young {
        Young {
            sizes: *sizes,
            wanted_eden: if options::get().heap.scavenge_a_lot { STRESS_EDEN } else { sizes.min_eden },
            allowed_eden: usize::MAX,
            least_eden: sizes.least_eden,
            before_doubling: None,
            helped_collections: 0,
            seconds_per_byte: 0.0,
            workers: 1,
            tenuring_age: sizes.max_tenuring_threshold,
            promoting_collections: 0,
            live: 0,
            overspent: 0.0,
            cost: Cost::new(),
        }
    }

    pub fn eden_size(&self) -> usize {
        self.wanted_eden.min(self.allowed_eden)
    }

    pub fn wanted_eden(&self) -> usize {
        self.wanted_eden
    }

    pub fn survivor_size(&self) -> usize {
        self.sizes.survivor_for(self.eden_size())
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Since the end of the last young collection.
    pub fn interval(&self) -> Duration {
        self.cost.last_end.elapsed()
    }

    /// An object that has survived this many collections is promoted by the next.
    pub fn tenuring_age(&self) -> u32 {
        if self.promoting_collections > 0 { 0 } else { self.tenuring_age }
    }

    /// Larger objects are born old.
    pub fn large_object_size(&self, eden_capacity: usize) -> usize {
        (eden_capacity / 2).min(self.sizes.pretenure_size)
    }

    /// Large objects that die young make for costly full collections, so Eden grows to take them if it may.
    pub fn make_room(&mut self, size: usize) {
        let wanted = (size * 4).next_multiple_of(MIB);
        if size <= self.sizes.pretenure_size && wanted <= self.largest_eden() {
            self.wanted_eden = self.wanted_eden.max(wanted);
        }
    }

    fn largest_eden(&self) -> usize {
        let in_time = |goal: Duration| {
            (EDEN_ALLOWANCE as f64 * goal.div_duration_f64(USUAL_PAUSE_GOAL) * pause_threads() as f64 / 2.0) as usize
        };
        let for_live =
            if self.live > EDEN_ALLOWANCE { self.live.min(pause_goal().map_or(usize::MAX, in_time)) } else { 0 };
        EDEN_ALLOWANCE.max(for_live).clamp(self.sizes.min_eden, self.sizes.max_eden)
    }

    /// Counts time that the last pause has taken after its collection.
    pub fn charge(&mut self, time: Duration) {
        self.cost.spent += time.as_secs_f64();
        self.overspent += time.as_secs_f64();
    }

    /// Before a collection that the heap has not asked for. The old generation may have had a peak that no marking has seen.
    pub fn note_peak(&mut self, old: usize) {
        if old > EDEN_ALLOWANCE {
            self.live = self.live.max(old);
        }
    }

    pub fn after_marking(&mut self, live: usize) {
        if live < self.live / 2 {
            self.wanted_eden = self.wanted_eden.min(live.next_multiple_of(MIB).max(self.sizes.min_eden));
        }
        self.live = live;
    }

    pub fn after_collection(&mut self, effort: &Effort) {
        let savable =
            effort.started.elapsed().as_secs_f64() * if self.promoting_collections > 0 { SAVABLE_PART } else { 1.0 };
        self.overspent = (self.overspent + savable - COSTLY_SHARE * self.interval().as_secs_f64()).max(0.0);
        let share = self.cost.share_after(effort.started);
        self.workers = workers((effort.working * self.workers as u32).div_duration_f32(WORK_PER_WORKER) as usize);
        let Sizes { min_eden, max_eden, .. } = self.sizes;
        if options::get().heap.scavenge_a_lot {
            let spans = effort.started.elapsed().div_duration_f64(STRESS_PAUSE) as usize;
            self.wanted_eden = (STRESS_EDEN * (1 + spans)).min(max_eden);
        } else if effort.allocated >= self.eden_size() / 2 {
            let is_paid = self.overspent >= PRICE_OF_GROWTH * (self.eden_size() / MIB) as f64;
            if share > COSTLY_SHARE && (is_paid || effort.old >= EDEN_ALLOWANCE) {
                self.overspent = 0.0;
                self.wanted_eden = (self.eden_size() * 2).min(self.largest_eden()).max(min_eden);
            } else if share < CHEAP_SHARE {
                self.wanted_eden = (self.wanted_eden / 4 * 3).next_multiple_of(MIB).clamp(min_eden, max_eden);
            }
            pause_goal().into_iter().for_each(|goal| self.aim_at(goal, effort, share));
        }
        self.choose_ages(effort);
    }

    fn aim_at(&mut self, goal: Duration, effort: &Effort, share: f64) {
        let part = if effort.old < SMALL_OLD { 1.0 } else { AIMED_PART };
        let (aim, fixed) = (goal.as_secs_f64() * part, effort.fixed.as_secs_f64());
        let cost = (effort.working.as_secs_f64() - fixed).max(0.0) / effort.allocated as f64;
        self.seconds_per_byte = cost.max(0.75 * self.seconds_per_byte + 0.25 * cost);
        // If the fixed part takes up the goal, a tiny Eden would only make such pauses frequent.
        let allowed = (aim - fixed).max(fixed).max(aim / 2.0) / self.seconds_per_byte;
        let has_helped = self.before_doubling.take().is_some_and(|it| effort.working > it.mul_f64(TELLING_GROWTH));
        self.helped_collections =
            if has_helped { HELPED_COLLECTIONS } else { self.helped_collections.saturating_sub(1) };
        let is_missed = self.allowed_eden == self.least_eden && effort.working.as_secs_f64() > aim;
        if is_missed && share > FUTILE_SHARES[0] && self.helped_collections == 0 {
            (self.least_eden, self.before_doubling) =
                ((self.least_eden * 2).min(self.largest_eden()), Some(effort.working));
        } else if has_helped || share < FUTILE_SHARES[1] || allowed as usize > self.least_eden {
            self.least_eden = (self.least_eden / 2).max(self.sizes.least_eden);
        }
        self.allowed_eden = (allowed as usize & !(KIB - 1)).max(self.least_eden);
    }

    fn choose_ages(&mut self, Effort { aged, survivors, .. }: &Effort) {
        // Keep as many ages young as fill half a survivor space.
        let mut total = 0;
        let kept = survivors.iter().take_while(|&bytes| {
            total += bytes;
            total <= self.survivor_size() / 2
        });
        self.tenuring_age = (kept.count() as u32 + 1).min(self.sizes.max_tenuring_threshold);

        let survived_again: usize = survivors[1..].iter().sum();
        let futile = *aged > self.survivor_size() / 16 && survived_again as f64 > *aged as f64 * FUTILE_AGEING;
        self.promoting_collections = match futile && self.sizes.adapts_tenuring {
            true if self.promoting_collections == 0 => PROMOTING_COLLECTIONS,
            _ => self.promoting_collections.saturating_sub(1),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> Young {
        Young::new(&Sizes::new(&Default::default(), 1024 * MIB).unwrap())
    }

    #[test]
    fn eden_doubles_only_once_pauses_have_cost_as_much() {
        let eden_after = |milliseconds| {
            let (mut policy, survivors, zero) = (policy(), &Survivors::default(), Duration::ZERO);
            (policy.wanted_eden, policy.cost.spent) = (16 * MIB, 1.0);
            policy.charge(Duration::from_millis(milliseconds));
            let started = Instant::now() + Duration::from_secs(60);
            let effort =
                Effort { started, working: zero, fixed: zero, allocated: 16 * MIB, aged: 0, old: 0, survivors };
            policy.after_collection(&effort);
            policy.wanted_eden / MIB
        };
        assert_eq!([5, 500].map(eden_after), [16, 32]);
    }

    #[test]
    fn eden_shrinks_after_a_peak_that_no_marking_has_seen() {
        let eden_after = |old| {
            let mut policy = policy();
            policy.wanted_eden = 32 * MIB;
            policy.note_peak(old * MIB);
            policy.after_marking(MIB);
            policy.wanted_eden / MIB
        };
        assert_eq!([10, 200].map(eden_after), [32, 4]);
    }

    #[test]
    fn eden_grows_to_take_large_objects_but_not_huge_ones() {
        let mut policy = policy();
        policy.make_room(100 * MIB);
        assert_eq!(policy.eden_size(), 4 * MIB);
        policy.make_room(3 * MIB);
        assert!(policy.large_object_size(policy.eden_size()) >= 3 * MIB);
    }

    #[test]
    fn eden_shrinks_to_meet_the_goal_unless_that_would_not_help() {
        let sizes = [0, 11].map(|fixed| {
            let (mut policy, [working, fixed]) = (policy(), [12, fixed].map(Duration::from_millis));
            let survivors = &Survivors::default();
            let effort = Effort {
                started: Instant::now(),
                working,
                fixed,
                allocated: 4 * MIB,
                aged: 0,
                old: SMALL_OLD,
                survivors,
            };
            policy.aim_at(USUAL_PAUSE_GOAL, &effort, 0.1);
            policy.eden_size().next_multiple_of(MIB)
        });
        assert_eq!(sizes, [2 * MIB, 4 * MIB]);
    }

    /// Eden's sizes for a program that takes two milliseconds to allocate a megabyte. `pause` gives milliseconds for megabytes.
    fn edens_with(pause: impl Fn(f64) -> f64) -> Vec<usize> {
        let (mut policy, survivors) = (policy(), &Survivors::default());
        let collect = |_| {
            let (allocated, started) = (policy.eden_size(), Instant::now());
            let megabytes = allocated as f64 / MIB as f64;
            let working = Duration::from_secs_f64(pause(megabytes) / 1e3);
            let effort =
                Effort { started, working, fixed: Duration::ZERO, allocated, aged: 0, old: SMALL_OLD, survivors };
            policy.aim_at(USUAL_PAUSE_GOAL, &effort, pause(megabytes) / (pause(megabytes) + 2.0 * megabytes));
            policy.eden_size()
        };
        (0..200).map(collect).skip(50).collect()
    }

    #[test]
    fn a_goal_that_no_eden_meets_leaves_the_program_time_to_run() {
        assert!(edens_with(|_| 15.0).into_iter().all(|size| size == 4 * MIB));
    }

    #[test]
    fn eden_stays_small_if_that_comes_nearest_to_the_goal() {
        assert_eq!(edens_with(|megabytes| 40.0 * megabytes).into_iter().max(), Some(512 * KIB));
    }
}
