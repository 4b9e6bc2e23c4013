//! Works out the range of each integer, and settles the comparisons that follow from it.
//!
//! A value's range comes from its operation, and narrows wherever a guard or a branch that compares
//! it dominates. A sum that might overflow has the whole range of its type.

use super::counted::Counted;
use super::fold::{keep, settle_end};
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::Unary;
use bromo_runtime::object::Kind;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The runtime refuses longer ones, so an index plus two does not overflow.
const LONGEST_ARRAY: i64 = i32::MAX as i64 - 2;

/// Both ends are included.
#[derive(Clone, Copy, PartialEq)]
struct Range(i64, i64);

impl Range {
    fn of_kind(kind: Kind) -> Range {
        match kind {
            Kind::Boolean => Range(0, 0xff),
            Kind::Byte => Range(-0x80, 0x7f),
            Kind::Char => Range(0, 0xffff),
            Kind::Short => Range(-0x8000, 0x7fff),
            Kind::Int => Range(i32::MIN.into(), i32::MAX.into()),
            _ => Range(i64::MIN, i64::MAX),
        }
    }

    fn within(self, other: Range) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    fn union(self, other: Range) -> Range {
        Range(self.0.min(other.0), self.1.max(other.1))
    }
}

struct Analysis<'a> {
    graph: &'a mut Graph,
    loops: Loops,
    path: DominatorPath,
    ranges: SecondaryMap<Value, SmallVec<[(Block, Range); 1]>>,
    /// Where the first value is known to be less than the second.
    less: FxHashMap<(Value, Value), Block>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let loops = Loops::of(graph, &flow);
    let mut analysis =
        Analysis { graph, loops, path: Default::default(), ranges: SecondaryMap::new(), less: Default::default() };
    for &block in &flow.order {
        analysis.enter(block, &flow);
        for node in analysis.graph.take_nodes(block) {
            if !analysis.visit(block, node) {
                break;
            }
        }
        settle_end(analysis.graph, block, |_| None);
    }
}

impl Analysis<'_> {
    fn range(&self, value: Value) -> Range {
        let known = self.path.latest(&self.ranges[value]);
        let constant = self.graph.integer(value).map(|constant| Range(constant, constant));
        constant.or(known).unwrap_or(Range::of_kind(self.graph[value].ty.kind()))
    }

    fn narrow(&mut self, value: Value, Range(low, high): Range) {
        let before = self.range(value);
        let after = Range(low.max(before.0), high.min(before.1));
        if after != before && after.0 <= after.1 {
            self.ranges[value].push((self.path.current(), after));
        }
    }

    fn enter(&mut self, block: Block, flow: &Flow) {
        self.path.add(block, flow.dominator(block));
        self.path.enter(block);
        if let Some((condition, holds)) = flow.entry_condition(self.graph, block) {
            self.assume(condition, holds);
        } else if let Some(counted) = self.loops.headed_by(block).and_then(|it| Counted::of(self.graph, it).ok()) {
            self.narrow_counter(&counted);
        }
    }

    /// A counted loop's counter stays between its first value and its end.
    fn narrow_counter(&mut self, counted: &Counted) {
        let [first, end] = [counted.first(self.graph), counted.end].map(|it| self.range(self.graph.resolve(it)));
        let range = match counted.counts_up {
            true => Range(first.0, end.1.saturating_sub(1)),
            false => Range(end.0.saturating_add(1), first.1),
        };
        self.narrow(counted.counter, range);
        self.narrow(counted.counter, Range::of_kind(Kind::Int));
    }

    fn assume(&mut self, condition: Value, holds: bool) {
        let (condition, is_same) = self.graph.peel_not(condition);
        let (Op::Compare(comparison), &[a, b]) = self.graph.parts(condition) else { return };
        if !matches!(self.graph[a].ty, Type::Int | Type::Long) {
            return;
        }
        let (left, right) = (self.range(a), self.range(b));
        match (comparison, holds == is_same) {
            (Comparison::Below, true) if right.0 < 0 => {}
            (Comparison::Lt | Comparison::Below, true) => {
                let lowest = if comparison == Comparison::Below { left.0.max(0) } else { left.0 };
                self.narrow(a, Range(lowest, right.1.saturating_sub(1)));
                self.narrow(b, Range(lowest.saturating_add(1), right.1));
                self.less.insert((a, b), self.path.current());
            }
            (Comparison::Lt, false) => {
                self.narrow(a, Range(right.0, left.1));
                self.narrow(b, Range(right.0, left.1));
            }
            (Comparison::Eq, true) => self.narrow(a, right),
            (Comparison::Eq, false) if right == Range(left.0, left.0) => {
                self.narrow(a, Range(left.0.saturating_add(1), left.1))
            }
            _ => {}
        }
    }

    /// False if the block ends at this node.
    fn visit(&mut self, block: Block, node: Value) -> bool {
        self.graph.resolve_inputs(node);
        let Node { op, ty, inputs, site, .. } = self.graph[node].clone();
        let simpler = match (op, &inputs[..]) {
            (Op::Compare(comparison), &[a, b]) if matches!(self.graph[a].ty, Type::Int | Type::Long) => {
                self.decide(comparison, a, b).map(|holds| self.graph.constant(Op::Const(holds.into()), Type::Int))
            }
            (Op::Not, _) => Appender { graph: self.graph, block, site }.fold(op, ty, &inputs),
            (Op::Binary(operation), &[a, b]) if operation.is_division() && self.range(a).0 >= 0 => {
                let divisor = self.graph.integer(b).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
                divisor.map(|divisor| {
                    without_sign(&mut Appender { graph: self.graph, block, site }, operation, a, divisor)
                })
            }
            _ => None,
        };
        if let Some(range) = self.range_of(op, ty, &inputs) {
            self.narrow(simpler.unwrap_or(node), range);
        }
        if let Some(simpler) = simpler {
            self.graph.replace(node, simpler);
            return true;
        }
        if let Op::Guard(_) = op {
            self.assume(inputs[0], true);
        }
        keep(self.graph, block, node, "the value's range is known")
    }

    fn decide(&self, comparison: Comparison, a: Value, b: Value) -> Option<bool> {
        let (left, right) = (self.range(a), self.range(b));
        match comparison {
            Comparison::Eq => (left.1 < right.0 || right.1 < left.0).then_some(false),
            Comparison::Lt if left.0 >= right.1 => Some(false),
            Comparison::Below if left.0 < 0 => None,
            _ => (left.1 < right.0 || self.is_less(a, b)).then_some(true),
        }
    }

    fn is_less(&self, a: Value, b: Value) -> bool {
        let is_one_less = |&mask: &Value| match self.graph.parts(mask) {
            (Op::Binary(IAdd), &[from, by]) => from == b && self.graph.integer(by) == Some(-1) && self.range(b).0 > 0,
            _ => false,
        };
        self.less.get(&(a, b)).is_some_and(|&block| self.path.contains(block))
            || is_one_less(&a)
            || match self.graph.parts(a) {
                (Op::Binary(IAnd), inputs) => inputs.iter().any(is_one_less),
                (Op::Binary(IRem), &[_, divisor]) => divisor == b && self.range(b).0 >= 0,
                _ => false,
            }
    }

    fn range_of(&self, op: Op, ty: Type, inputs: &[Value]) -> Option<Range> {
        let whole = Some(Range::of_kind(ty.kind())).filter(|_| matches!(ty, Type::Int | Type::Long))?;
        let range = match (op, inputs) {
            (Op::Length, _) => Range(0, LONGEST_ARRAY),
            (Op::Load(access), _) => Range::of_kind(access.kind),
            (Op::Compare(_) | Op::Not, _) => Range(0, 1),
            (Op::Select, &[_, a, b]) => self.range(a).union(self.range(b)),
            (Op::Unary(Unary::I2L | Unary::L2I), &[from]) => self.range(from),
            (Op::Unary(Unary::I2B), _) => Range::of_kind(Kind::Byte),
            (Op::Unary(Unary::I2C), _) => Range::of_kind(Kind::Char),
            (Op::Unary(Unary::I2S), _) => Range::of_kind(Kind::Short),
            (Op::Binary(operation), &[a, b]) if self.graph[a].ty == ty => {
                binary_range(operation, self.range(a), self.range(b), whole)?
            }
            _ => return None,
        };
        range.within(whole).then_some(range)
    }
}

fn binary_range(operation: Binary, a: Range, b: Range, whole: Range) -> Option<Range> {
    let bits = whole.1.count_ones() + 1;
    let shift = (b.0 == b.1).then_some(b.0 as u32 & (bits - 1));
    Some(match operation {
        IAdd | LAdd => Range(a.0.checked_add(b.0)?, a.1.checked_add(b.1)?),
        ISub | LSub => Range(a.0.checked_sub(b.1)?, a.1.checked_sub(b.0)?),
        IMul | LMul if a.0 >= 0 && b.0 >= 0 => Range(a.0.checked_mul(b.0)?, a.1.checked_mul(b.1)?),
        IAnd | LAnd => Range(0, [a, b].iter().filter(|it| it.0 >= 0).map(|it| it.1).min()?),
        IOr | LOr | IXor | LXor if a.0 >= 0 && b.0 >= 0 => {
            Range(0, i64::MAX >> (a.1 | b.1 | 1).leading_zeros().saturating_sub(1))
        }
        IShl | LShl if a.0 >= 0 && shift? < 62 => Range(a.0.checked_mul(1 << shift?)?, a.1.checked_mul(1 << shift?)?),
        IShr | LShr => Range(a.0 >> shift?, a.1 >> shift?),
        IUshr | LUshr if a.0 >= 0 => Range(0, a.1 >> shift.unwrap_or(0)),
        IUshr | LUshr => Range(0, whole.1 >> shift?.checked_sub(1)?),
        IDiv | LDiv if b.0 > 0 => Range(a.0.min(0), (a.1 / b.0).max(0)),
        IRem | LRem if b.0 >= 0 => Range(if a.0 >= 0 { 0 } else { 1 - b.1 }, b.1 - 1),
        IMin | LMin => Range(a.0.min(b.0), a.1.min(b.1)),
        IMax | LMax => Range(a.0.max(b.0), a.1.max(b.1)),
        _ => return None,
    })
}

/// Divides a value that is not negative by a power of two.
fn without_sign(e: &mut Appender, operation: Binary, dividend: Value, divisor: i64) -> Value {
    match operation {
        IDiv => e.binary_with(IShr, dividend, divisor.ilog2().into()),
        LDiv => e.binary_with(LShr, dividend, divisor.ilog2().into()),
        IRem => e.binary_with(IAnd, dividend, divisor - 1),
        _ => e.binary_with(LAnd, dividend, divisor - 1),
    }
}
