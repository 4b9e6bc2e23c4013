//! The part of a cycle that young collections do.

use super::{Phase, verdicts};
use crate::heap::Heap;
use crate::heap::collectors::grey::is_dead;
use crate::heap::collectors::mark::{self, Sweep};
use crate::heap::collectors::policy;
use crate::heap::collectors::world::{Extent, World};
use crate::heap::collectors::young::{Findings, Orders};
use crate::heap::spaces::eden::EDEN;
use crate::heap::spaces::metaspace;
use crate::object::{Obj, Strength, compiled};
use rangemap::RangeSet;
use std::time::{Duration, Instant};

/// However long the young collection has taken, the marking gets this long to end.
const LEAST_REMARK: Duration = Duration::from_micros(500);
/// For a guess at a marking's length before it has run for long enough to tell.
const MARKED_PER_SECOND: f64 = 200e6;

impl Heap {
    /// Whether the cycle can go no further without a pause.
    pub(in crate::heap::collectors) fn is_pause_wanted(&self) -> bool {
        match self.cycle.phase {
            Phase::Marking => self.cycle.progress.grey.is_empty(),
            phase => matches!(phase, Phase::Cleared | Phase::Compacting),
        }
    }

    /// For the young collection that starts now.
    pub(in crate::heap::collectors) fn orders(&mut self, world: &dyn World) -> Orders {
        let mut orders = Orders {
            marking: self.cycle.marking().map(|_| self.cycle.number),
            is_closing: self.is_pause_wanted() && self.cycle.marking().is_some(),
            has_groups: self.cycle.evacuation.has_groups() && !matches!(self.cycle.phase, Phase::Choosing(_)),
            ..Orders::default()
        };
        if self.cycle.phase == Phase::Cleared {
            verdicts::lift();
            self.cycle.phase = Phase::Marking;
        } else if self.cycle.phase == Phase::Compacting {
            world.pinned_arrays().into_iter().for_each(|array| self.old.roles.hold(array));
            let room = self.room().saturating_sub(self.promised());
            orders.remembered = self.cycle.evacuation.condemn_next(&self.old, room);
        }
        orders
    }

    /// `freed` has the large arrays that the collection has freed.
    pub(in crate::heap::collectors) fn report_to_cycle(
        &mut self,
        orders: &Orders,
        findings: &mut Findings,
        freed: &RangeSet<usize>,
    ) {
        let (cycle, marks) = (&mut self.cycle, self.old.marks);
        if orders.has_groups {
            cycle.evacuation.remember(std::mem::take(&mut findings.remembered));
        }
        if orders.marking.is_some() {
            cycle.promoted += findings.promoted;
            cycle.progress.grey.append(&mut findings.grey);
            for array in freed.iter() {
                cycle.progress.bytes = cycle.progress.bytes.saturating_sub(marks.bytes_in(array.clone()));
                marks.clear_range(array.clone());
            }
            if !freed.is_empty() {
                cycle.progress.grey.iter_mut().for_each(|grey| grey.forget(freed));
            }
        } else if cycle.phase == Phase::Compacting {
            cycle.evacuation.vacate(&mut self.old);
            if !cycle.evacuation.has_groups() {
                cycle.evacuation.release(&mut self.old);
                self.enter(Phase::Trimming, "Compact");
            }
        }
    }

    /// For the end of a young collection that has seen all the roots: ends the marking, if that takes little time. Says
    /// how long it took.
    pub(in crate::heap::collectors) fn remark(&mut self, world: &dyn World, pause_start: Instant) -> Duration {
        let (rules, started) = (self.rules(), Instant::now());
        let end = (pause_start + policy::pause_goal().unwrap_or_default().mul_f32(0.8)).max(started + LEAST_REMARK);
        let progress = &mut self.cycle.progress;
        progress.trace(rules, 1, &|| Instant::now() > end);
        self.cycle.evacuation.remember(std::mem::take(&mut progress.remembered));
        if progress.grey.is_empty() {
            self.conclude(world);
        }
        started.elapsed()
    }

    /// The marking is complete. References are settled in rounds as in a full collection, but beside the program.
    fn conclude(&mut self, world: &dyn World) {
        let (marks, discovered) = (self.old.marks, &self.cycle.progress.discovered);
        if [Strength::Soft, Strength::Weak, Strength::Final].into_iter().any(|strength| discovered.has(strength)) {
            verdicts::doom_unmarked_referents(marks);
            return self.enter(Phase::Clearing(Strength::Soft), "Mark");
        }
        world.visit_weak_roots(Extent::Young, &mut |root| {
            if marks.omits(root.get()) {
                root.set(Obj::NULL);
            }
        });
        if discovered.has(Strength::Phantom) {
            return self.enter(Phase::Clearing(Strength::Phantom), "Mark");
        }
        mark::forget_the_dead(world, |object| marks.omits(object), Sweep::IfAnyIsDead);
        if self.cycle.evacuation.has_groups() {
            compiled::for_each(|code| code.constants.iter().for_each(|root| self.old.roles.hold(root.get())));
        }
        // SAFETY: no live object, frame, cache or compiled code names a dead unit any more, and no dead object is ever read.
        unsafe { world.unload(&is_dead) };
        metaspace::resize();

        let (live, promoted) = (self.cycle.progress.bytes, self.cycle.promoted);
        self.old.keep_marked(live + promoted);
        verdicts::forget_unused(self.old.used);
        let started = self.cycle.course.as_ref().map_or_else(Instant::now, |course| course.started);
        self.policy.old.after_cycle(started, self.cycle.bytes_before, live, promoted);
        self.policy.young.after_marking(live);
        self.enter(Phase::Cleaning(0), "Mark");
    }

    /// Slows the threads' allocation as far as it takes for the cycle to end before the heap is full. The last collection
    /// has promoted `promoted` of `allocated` bytes, which took the threads `interval`.
    pub(in crate::heap::collectors) fn set_pace(&self, promoted: usize, allocated: usize, interval: Duration) {
        let Some(course) = self.cycle.course.as_ref().filter(|_| self.cycle.is_searching()) else { return };
        let (marked, elapsed) = (self.cycle.progress.bytes as f64, course.started.elapsed().as_secs_f64());
        let expected = (self.cycle.bytes_before as f64).min(1.25 * marked.max(self.policy.old.live() as f64));
        let speed = (marked + MARKED_PER_SECOND * 0.02) / (elapsed + 0.02);
        let remaining = (expected - marked).max(expected / 8.0) / speed;
        let headroom = self.policy.ceiling().saturating_sub(self.old.bytes).max(self.policy.young.eden_size());
        let seconds_per_byte = remaining * (promoted as f64 / allocated.max(1) as f64) / headroom as f64;
        // A pace that is nowhere near the threads' own would only cost them a look at the clock.
        EDEN.set_pace(Some(seconds_per_byte).filter(|pace| pace * allocated as f64 > interval.as_secs_f64() / 2.0));
    }
}
