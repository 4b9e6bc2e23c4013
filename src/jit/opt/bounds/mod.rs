//! Checks the indices of a counted loop once, ahead of it, and gives it a 64-bit counter.
//!
//! An index that is linear in the counter lies between its values in the first and last iterations.
//! Those are computed in 64 bits, where nothing overflows. If both are within the array then so is
//! every one between, and each equals the index that Java's wrapping arithmetic gives.

mod counting;
mod linear;
mod longs;
mod widen;

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::{Condition, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use counting::{Counting, counting};
use linear::Linear;
use rustc_hash::FxHashMap;

/// Shorter loops do not repay the checks ahead of them.
const FEWEST_TRIPS: f32 = 3.0;
/// How deeply nested an index's expression may be.
const DEEPEST_INDEX: u32 = 8;

/// The checks against one length whose indices differ only in their displacements.
struct Group {
    length: Value,
    lowest: Linear,
    highest: Linear,
}

struct Predicator<'a> {
    e: Appender<'a>,
    looped: &'a Loop,
    counting: Counting,
    varying: ValueSet,
    state: StateId,
    /// The indices that are known to be in bounds.
    proven: FxHashMap<Value, Linear>,
    groups: Vec<Group>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let site = looped.site(graph);
        let is_done = graph[looped.header].counter.is_some();
        if is_done || looped.trips(graph) < FEWEST_TRIPS || graph.has_trouble(site, Trouble::LOOP_BOUNDS) {
            continue;
        }
        longs::narrow_counter(graph, looped);
        let varying = looped.values(graph);
        if let (Some(counting), Some(block)) = (counting(graph, looped, &varying), looped.preheader)
            && let Some(state) = looped.entry_state(graph)
        {
            let e = Appender { graph, block, site };
            Predicator { e, looped, counting, varying, state, proven: FxHashMap::default(), groups: Vec::new() }
                .run(&flow);
            graph.apply_replacements();
        }
    }
}

impl Predicator<'_> {
    fn wide(&mut self, int: Value) -> Value {
        self.e.unary(Unary::I2L, int)
    }

    fn require(&mut self, condition: Value) {
        self.e.guard(condition, Reason::LoopBounds, self.state);
    }

    /// `a < b` in a loop that counts up, and `a > b` in one that counts down.
    fn before(&mut self, a: Value, b: Value) -> Value {
        self.e.compare(if self.counting.direction > 0 { Condition::Lt } else { Condition::Gt }, a, b)
    }

    fn run(&mut self, flow: &Flow) {
        let (first, last, end) = self.range();
        let (looped, latch) = (self.looped, self.counting.latch);
        for &block in looped.blocks.iter().filter(|&&block| flow.dominates(block, latch)) {
            self.e.graph[block].nodes.clone().into_iter().for_each(|node| self.take_over(node, [first, last]));
        }
        let groups = std::mem::take(&mut self.groups);
        groups.iter().for_each(|group| self.check_ends(group, first, last));
        self.widen(first, end);
    }

    /// The counter's first value, a bound on its last, and the bound that its next must stay before.
    fn range(&mut self) -> (Value, Value, Value) {
        let Counting { start, step, direction, tested_offset, limit, is_inclusive, .. } = self.counting;
        let constant_step = self.e.graph.integer(step);
        let (first, step, limit, zero) = (self.wide(start), self.wide(step), self.wide(limit), self.e.long(0));
        let mut end = self.e.binary_with(LAdd, limit, if is_inclusive { direction } else { 0 });
        if let Some(offset) = tested_offset {
            let shifted = self.e.binary(LAdd, end, step);
            end = self.e.binary_with(LSub, shifted, offset);
        }
        for (a, b) in [(zero, step), (first, end)] {
            let is_in_order = self.before(a, b);
            self.require(is_in_order);
        }
        let mut last = self.e.binary_with(LSub, end, direction);
        if constant_step.is_some_and(|step| step.abs() > 1) {
            let distance = self.e.binary(LSub, last, first);
            let excess = self.e.binary(LRem, distance, step);
            last = self.e.binary(LSub, last, excess);
        }
        // Neither the counter's next value nor the tested one may wrap.
        let mut reached = Vec::new();
        if constant_step != Some(direction) || is_inclusive || tested_offset.is_some() {
            reached.push(self.e.binary(LAdd, last, step));
        }
        for offset in tested_offset.into_iter().filter(|&offset| offset != 0) {
            reached.push(self.e.binary_with(LAdd, if offset.signum() == direction { last } else { first }, offset));
        }
        for value in reached {
            let int = self.e.unary(Unary::L2I, value);
            let back = self.wide(int);
            let fits = self.e.compare(Condition::Eq, value, back);
            self.require(fits);
        }
        (first, last, end)
    }

    /// If the node is a guard for which checks ahead of the loop can stand, they do.
    fn take_over(&mut self, node: Value, ends: [Value; 2]) {
        let (Op::Guard(_), &[condition]) = self.e.graph.parts(node) else { return };
        let (condition, holds) = self.e.graph.peel_not(condition);
        match (self.e.graph.parts(condition), holds) {
            ((Op::Compare(comparison), &[left, right]), _) if self.e.graph[left].ty == Type::Long => {
                let Some(()) = self.check_long((comparison, holds), [left, right], ends) else { return };
            }
            ((Op::Compare(Comparison::Below), &[index, length]), true) if !self.varying.contains(length) => {
                let Some(linear) = self.linear(index, DEEPEST_INDEX) else { return };
                self.add_to_group(length, linear);
                self.proven.insert(index, linear);
            }
            // The counter itself is monotonic, so any order with a fixed value holds if it does at both ends.
            ((Op::Compare(Comparison::Lt), &[a, b]), _)
                if [(a, b), (b, a)]
                    .iter()
                    .any(|&(it, fixed)| it == self.counting.counter && !self.varying.contains(fixed)) =>
            {
                for end in ends {
                    let [a, b] = [a, b].map(|it| if it == self.counting.counter { end } else { self.wide(it) });
                    let is_in_order = self.e.compare(if holds { Condition::Lt } else { Condition::Ge }, a, b);
                    self.require(is_in_order);
                }
            }
            _ => return,
        }
        report_check(self.e.graph, node, |check| Decision::CheckHoisted { check });
        self.e.graph.settle_guard(node);
    }

    fn add_to_group(&mut self, length: Value, index: Linear) {
        if self.e.graph[length].op != Op::Length {
            let is_length = self.e.compare_with(Condition::Ge, length, 0);
            self.require(is_length);
        }
        let is_alike = |group: &&mut Group| {
            (group.length, group.lowest.scale, group.lowest.base) == (length, index.scale, index.base)
        };
        match self.groups.iter_mut().find(is_alike) {
            None => self.groups.push(Group { length, lowest: index, highest: index }),
            Some(Group { lowest, highest, .. }) => {
                lowest.displacement = lowest.displacement.min(index.displacement);
                highest.displacement = highest.displacement.max(index.displacement);
            }
        }
    }

    /// Checks the least and the greatest index that a group can come to.
    fn check_ends(&mut self, &Group { length, lowest, highest }: &Group, first: Value, last: Value) {
        let (length, scale) = (self.wide(length), self.e.graph.integer(lowest.scale));
        let ends: &[_] = match scale.map(|scale| scale * self.counting.direction > 0) {
            Some(true) => &[(lowest, first), (highest, last)],
            Some(false) => &[(lowest, last), (highest, first)],
            None => &[(lowest, first), (lowest, last), (highest, first), (highest, last)],
        };
        for &(index, counter) in ends {
            let index = self.value_at(index, counter);
            let is_inside = self.e.test(Comparison::Below, index, length);
            self.require(is_inside);
        }
    }
}
