//! Checks the indices of a counted loop once, ahead of it, and gives it a 64-bit counter.
//!
//! An index that is linear in the counter lies between its values in the first and last iterations.
//! Those are computed in 64 bits, where nothing overflows. If both are within the array then so is
//! every one between, and each equals the index that Java's wrapping arithmetic gives.
//!
//! The length of an array bounds such a loop's time, so it needs no poll. Without a safepoint no
//! array moves, and its addresses can be computed ahead too.

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::{Condition, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use rustc_hash::FxHashMap;

/// Shorter loops do not repay the checks ahead of them.
const FEWEST_TRIPS: f32 = 3.0;
const LARGEST_DISPLACEMENT: i64 = 1 << 20;

/// A loop that goes round again while `counter + tested_offset` has not passed `limit`.
struct Counting {
    latch: Block,
    back_edge: usize,
    counter: Value,
    start: Value,
    step: Value,
    /// One or minus one.
    direction: i64,
    /// `None` where the counter's next value is what is tested.
    tested_offset: Option<i64>,
    limit: Value,
    is_inclusive: bool,
}

/// `scale * counter + base + displacement`, of ints that the loop does not change.
#[derive(Clone, Copy, PartialEq)]
struct Linear {
    scale: Value,
    base: Value,
    displacement: i64,
}

struct Predicator<'a> {
    e: Appender<'a>,
    looped: &'a Loop,
    counting: Counting,
    varying: ValueSet,
    state: StateId,
    /// The indices that are known to be in bounds.
    proven: FxHashMap<Value, Linear>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).all.iter().filter(|looped| looped.is_innermost) {
        let site = looped.site(graph);
        if looped.trips(graph) < FEWEST_TRIPS || graph.has_trouble(site, Trouble::LOOP_BOUNDS) {
            continue;
        }
        let params = looped.blocks.iter().flat_map(|&block| graph[block].params.iter().copied());
        let varying: ValueSet = params.chain(looped.nodes(graph)).collect();
        if let (Some(counting), Some(block)) = (counting(graph, looped, &varying), looped.preheader)
            && let Some(state) = looped.entry_state(graph)
        {
            let e = Appender { graph, block, site };
            Predicator { e, looped, counting, varying, state, proven: FxHashMap::default() }.run(&flow);
            graph.apply_replacements();
        }
    }
}

/// What the loop adds to a parameter of its header in each iteration, and the sum.
fn step_of(graph: &Graph, back: &Edge, param: Value, varying: &ValueSet) -> Option<(Value, Value)> {
    let next = back.args[graph[back.target].params.iter().position(|&it| it == param)?];
    match graph.parts(next) {
        (Op::Binary(IAdd), &[a, b]) if a == param && !varying.contains(b) => Some((b, next)),
        (Op::Binary(IAdd), &[a, b]) if b == param && !varying.contains(a) => Some((a, next)),
        _ => None,
    }
}

fn start_of(graph: &Graph, looped: &Loop, param: Value) -> Option<Value> {
    Some(looped.entry(graph)?.args[graph[looped.header].params.iter().position(|&it| it == param)?])
}

fn counting(graph: &Graph, looped: &Loop, varying: &ValueSet) -> Option<Counting> {
    let &[latch] = &looped.latches[..] else { return None };
    let End::Branch { condition, edges, .. } = &graph[latch].end else { return None };
    let back_edge = edges.iter().position(|edge| edge.target == looped.header)?;
    let (condition, is_same) = graph.peel_not(*condition);
    let (Op::Compare(comparison), &[left, right]) = graph.parts(condition) else { return None };
    let (tested, limit) = if varying.contains(left) { (left, right) } else { (right, left) };
    if varying.contains(limit) || graph[tested].ty != Type::Int || looped.blocks.contains(&edges[1 - back_edge].target)
    {
        return None;
    }
    graph[looped.header].params.iter().find_map(|&counter| {
        let (step, next) = step_of(graph, &edges[back_edge], counter, varying)?;
        let tested_offset = match graph.parts(tested) {
            _ if tested == next => None,
            _ if tested == counter => Some(0),
            (Op::Binary(IAdd), &[from, offset]) if from == counter => Some(graph.integer(offset)?),
            _ => return None,
        };
        let (holds, constant_step) = (is_same == (back_edge == 0), graph.integer(step));
        let (direction, is_inclusive) = match comparison {
            Comparison::Lt => (if holds == (tested == left) { 1 } else { -1 }, !holds),
            Comparison::Eq if !holds => (constant_step.filter(|step| step.abs() == 1)?, false),
            _ => return None,
        };
        let start = start_of(graph, looped, counter)?;
        constant_step.is_none_or(|step| step.signum() == direction).then_some(Counting {
            latch,
            back_edge,
            counter,
            start,
            step,
            direction,
            tested_offset,
            limit,
            is_inclusive,
        })
    })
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
        let mut groups: Vec<(Value, Linear, i64)> = Vec::new();
        for &block in
            self.looped.blocks.iter().filter(|&&block| flow.dominates(block, self.counting.latch)).collect::<Vec<_>>()
        {
            let mut nodes = std::mem::take(&mut self.e.graph[block].nodes);
            nodes.retain(|&node| !self.take_over(node, [first, last], &mut groups));
            self.e.graph[block].nodes = nodes;
        }
        let is_bounded = groups.iter().any(|group| self.e.graph.integer(group.1.scale).is_some_and(|scale| scale != 0));
        for (length, lowest, highest_displacement) in groups {
            let highest = Linear { displacement: highest_displacement, ..lowest };
            let (length, scale) = (self.wide(length), self.e.graph.integer(lowest.scale));
            let ends = match scale.map(|scale| scale * self.counting.direction > 0) {
                Some(true) => vec![(lowest, first), (highest, last)],
                Some(false) => vec![(lowest, last), (highest, first)],
                None => vec![(lowest, first), (lowest, last), (highest, first), (highest, last)],
            };
            for (index, counter) in ends {
                let index = self.value_at(index, counter);
                let is_inside = self.e.test(Comparison::Below, index, length);
                self.require(is_inside);
            }
        }
        let graph = &mut *self.e.graph;
        let is_short = graph.integer(first).zip(graph.integer(last)).is_some_and(|(a, b)| a.abs_diff(b) < 1 << 16);
        if let Some(poll) = self.looped.poll(graph).filter(|_| is_bounded || is_short) {
            graph[self.looped.header].nodes.retain(|&node| node != poll);
        }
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

    /// Says whether a check ahead of the loop now stands for this node. A group is a length, the lowest
    /// index that is checked against it, and the highest displacement.
    fn take_over(&mut self, node: Value, ends: [Value; 2], groups: &mut Vec<(Value, Linear, i64)>) -> bool {
        let (Op::Guard(_), &[condition]) = self.e.graph.parts(node) else { return false };
        let (condition, holds) = self.e.graph.peel_not(condition);
        match (self.e.graph.parts(condition), holds) {
            ((Op::Compare(Comparison::Below), &[index, length]), true) if !self.varying.contains(length) => {
                let Some(linear) = self.linear(index, 8).filter(|_| self.e.graph[index].ty == Type::Int) else {
                    return false;
                };
                if self.e.graph[length].op != Op::Length {
                    let is_length = self.e.compare_with(Condition::Ge, length, 0);
                    self.require(is_length);
                }
                self.proven.insert(index, linear);
                match groups.iter_mut().find(|it| (it.0, it.1.scale, it.1.base) == (length, linear.scale, linear.base))
                {
                    None => groups.push((length, linear, linear.displacement)),
                    Some((_, lowest, highest)) => {
                        lowest.displacement = lowest.displacement.min(linear.displacement);
                        *highest = linear.displacement.max(*highest);
                    }
                }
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
            _ => return false,
        }
        report_check(self.e.graph, node, |check| Decision::CheckHoisted { check });
        true
    }

    fn linear(&mut self, value: Value, depth: u32) -> Option<Linear> {
        let zero = self.e.int(0);
        let linear = match self.e.graph.parts(value) {
            _ if self.e.graph[value].ty != Type::Int => return None,
            (Op::Const(bits), _) => Linear { scale: zero, base: zero, displacement: (bits as i32).into() },
            _ if !self.varying.contains(value) => Linear { scale: zero, base: value, displacement: 0 },
            _ if value == self.counting.counter => Linear { scale: self.e.int(1), base: zero, displacement: 0 },
            (Op::Param, _) => self.follower(value)?,
            (Op::Binary(operation), &[a, b]) if depth > 0 => {
                let is_scaling = matches!(operation, IMul | IShl) && !self.varying.contains(b);
                let (a, b) = if operation == IMul && !is_scaling { (b, a) } else { (a, b) };
                let left = self.linear(a, depth - 1)?;
                match operation {
                    IAdd | ISub => {
                        let right = self.linear(b, depth - 1)?;
                        let sign = if operation == IAdd { 1 } else { -1 };
                        Linear {
                            scale: self.e.binary(operation, left.scale, right.scale),
                            base: self.e.binary(operation, left.base, right.base),
                            displacement: left.displacement + sign * right.displacement,
                        }
                    }
                    IMul | IShl if !self.varying.contains(b) => self.scaled(left, operation, b),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(if linear.displacement.abs() < LARGEST_DISPLACEMENT { linear } else { self.undisplaced(linear) })
    }

    fn undisplaced(&mut self, linear: Linear) -> Linear {
        Linear { base: self.e.binary_with(IAdd, linear.base, linear.displacement), displacement: 0, ..linear }
    }

    fn scaled(&mut self, linear: Linear, operation: Binary, by: Value) -> Linear {
        let Linear { scale, base, .. } = self.undisplaced(linear);
        let [scale, base] = [scale, base]
            .map(|it| if self.e.graph.bits(it) == Some(0) { it } else { self.e.binary(operation, it, by) });
        Linear { scale, base, displacement: 0 }
    }

    /// Another parameter that steps evenly, in terms of a counter that steps by one.
    fn follower(&mut self, param: Value) -> Option<Linear> {
        let Counting { latch, back_edge, direction, start, step, .. } = self.counting;
        let graph = &*self.e.graph;
        let (own_step, _) = step_of(graph, &graph[latch].end.edges()[back_edge], param, &self.varying)?;
        let own_start = start_of(graph, self.looped, param).filter(|_| graph.integer(step) == Some(direction))?;
        let scale = self.e.binary_with(IMul, own_step, direction);
        let passed = self.e.binary(IMul, start, scale);
        Some(Linear { scale, base: self.e.binary(ISub, own_start, passed), displacement: 0 })
    }

    fn value_at(&mut self, index: Linear, counter: Value) -> Value {
        let (scale, base) = (self.wide(index.scale), self.wide(index.base));
        let scaled = self.e.binary(LMul, counter, scale);
        let sum = self.e.binary(LAdd, scaled, base);
        self.e.binary_with(LAdd, sum, index.displacement)
    }

    /// Replaces the counter by a `Long`, which addresses use as it is.
    fn widen(&mut self, first: Value, end: Value) {
        let Counting { latch, back_edge, counter, step, direction, .. } = self.counting;
        let (header, site, step) = (self.looped.header, self.e.site, self.wide(step));
        let graph = &mut *self.e.graph;
        let wide = graph.new_param(header, Type::Long);
        let narrow = graph.new_node(Op::Unary(Unary::L2I), Type::Int, &[wide], site);
        graph[header].nodes.insert(0, narrow);
        graph[header].is_counted = true;
        graph.replace(counter, narrow);

        let mut at_latch = Appender { graph, block: latch, site };
        let wide_next = at_latch.append(Op::Binary(LAdd), Type::Long, &[wide, step]);
        let goes_on = at_latch.append(
            Op::Compare(Comparison::Lt),
            Type::Int,
            &if direction > 0 { [wide_next, end] } else { [end, wide_next] },
        );
        if let End::Branch { condition, edges, probability } = &mut graph[latch].end {
            *condition = goes_on;
            edges[back_edge].args.push(wide_next);
            if back_edge != 0 {
                edges.swap(0, 1);
                *probability = 1.0 - *probability;
            }
        }
        graph[self.e.block].end.edges_mut()[0].args.push(first);

        let nodes: Vec<Value> = self.looped.nodes(graph).collect();
        let may_move = nodes.iter().any(|&node| graph[node].op.is_safepoint());
        nodes.into_iter().for_each(|node| _ = self.widen_access(node, wide, may_move));
    }

    fn widen_access(&mut self, node: Value, wide: Value, may_move: bool) -> Option<()> {
        let (access, array, index) = match self.e.graph.parts(node) {
            (Op::Load(access), &[array, index]) | (Op::Store(access), &[array, index, _]) => (access, array, index),
            _ => return None,
        };
        let own = (index == self.counting.counter).then(|| self.linear(index, 0)).flatten();
        let linear = own.or(self.proven.get(&index).copied()).filter(|it| self.e.graph.integer(it.scale) == Some(1))?;
        let base = match self.e.graph.integer(linear.base) {
            Some(0) => array,
            _ if may_move || self.varying.contains(array) => return None,
            _ => {
                let elements = self.wide(linear.base);
                let bytes = self.e.binary_with(LShl, elements, access.shift.into());
                let graph = &*self.e.graph;
                let is_equal = |&&it: &&Value| graph.parts(it) == (Op::Address, &[array, bytes][..]);
                let earlier = graph[self.e.block]
                    .nodes
                    .iter()
                    .rev()
                    .take_while(|&&it| !graph[it].op.is_safepoint())
                    .find(is_equal);
                earlier.copied().unwrap_or_else(|| self.e.append(Op::Address, Type::Long, &[array, bytes]))
            }
        };
        let access = Access { offset: access.offset + (linear.displacement << access.shift) as i32, ..access };
        let node = &mut self.e.graph[node];
        node.op = if let Op::Load(_) = node.op { Op::Load(access) } else { Op::Store(access) };
        node.inputs[..2].copy_from_slice(&[base, wide]);
        Some(())
    }
}
