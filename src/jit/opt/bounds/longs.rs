//! Loops over memory segments, whose counters and offsets are longs.

use super::Predicator;
use super::counting::LatchTest;
use crate::jit::ir::*;
use crate::jit::opt::affine::Affine;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::{Condition, Unary};
use bromo_runtime::object::compiled::Reason;

/// Two numbers below this do not overflow an int's sum.
const SMALL: i64 = 1 << 30;

/// Gives a loop that checks indices an int for its long counter, on the guess that its start and limit are small.
/// The counter only moves from the one toward the other, so it is small too.
pub(super) fn narrow_counter(graph: &mut Graph, looped: &Loop) -> Option<()> {
    let (block, header, varying) = (looped.preheader?, looped.header, looped.values(graph));
    let test = LatchTest::of(graph, looped, &varying)?;
    let LatchTest { latch, back_edge, back, tested: next, limit, is_tested_left, holds, .. } = test;
    (test.comparison == Comparison::Lt && graph[next].ty == Type::Long).then_some(())?;
    let (Op::Binary(LAdd), &[counter, step]) = graph.parts(next) else { return None };
    let place = graph[header].params.iter().position(|&param| param == counter)?;
    let step =
        graph.integer(step).filter(|step| step.signum() == test.direction() && (-SMALL..SMALL).contains(step))?;
    let checks_index = |node: Value| match graph.parts(node) {
        (Op::Guard(_), &[it]) => graph[it].op == Op::Compare(Comparison::Below) && varying.contains(it),
        _ => false,
    };
    (back.args[place] == next && looped.nodes(graph).any(checks_index)).then_some(())?;

    let (start, site, state) = (looped.entry(graph)?.args[place], looped.site(graph), looped.entry_state(graph)?);
    let mut e = Appender { graph, block, site };
    let [start, limit] = [start, limit].map(|long| {
        let (raised, span) = (e.binary_with(LAdd, long, SMALL), e.long(2 * SMALL));
        let is_small = e.test(Comparison::Below, raised, span);
        e.guard(is_small, Reason::LoopBounds, state);
        e.unary(Unary::L2I, long)
    });
    let int = graph.new_param(header, Type::Int);
    let long = graph.new_node(Op::Unary(Unary::I2L), Type::Long, &[int], site);
    graph[header].nodes.insert(0, long);
    graph[block].end.edges_mut()[0].args.push(start);
    let mut e = Appender { graph, block: latch, site };
    let stepped = e.binary_with(IAdd, int, step);
    let compared = if is_tested_left { [stepped, limit] } else { [limit, stepped] };
    let test = e.append(Op::Compare(Comparison::Lt), Type::Int, &compared);
    let test = if holds == (back_edge == 0) { test } else { e.not(test) };
    if let End::Branch { condition, edges, .. } = &mut graph[latch].end {
        *condition = test;
        edges[back_edge].args.push(stepped);
    }
    graph.replace(counter, long);
    graph.apply_replacements();
    Some(())
}

impl Predicator<'_> {
    /// Makes the checks ahead of the loop that stand for this comparison's outcome, if there are any.
    pub(super) fn check_long(
        &mut self,
        test: (Comparison, bool),
        [left, right]: [Value; 2],
        ends: [Value; 2],
    ) -> Option<()> {
        (!self.varying.contains(right)).then_some(())?;
        match (test, self.e.graph.parts(left)) {
            // The ends differ by far less than half of all longs. So if both are in range, the offset has not wrapped.
            ((Comparison::Below, true), _) => {
                let (offset, is_length) = (self.affine(left)?, self.e.compare_with(Condition::Ge, right, 0));
                self.require(is_length);
                for end in ends {
                    let offset = offset.at(&mut self.e, end);
                    let is_inside = self.e.test(Comparison::Below, offset, right);
                    self.require(is_inside);
                }
            }
            // An address that steps by a multiple of its alignment stays aligned.
            ((Comparison::Eq, true), (Op::Binary(LAnd), &[address, mask])) => {
                let mask = self.e.graph.integer(mask).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0)?;
                let address = self.affine(address).filter(|it| it.scale & mask == 0)?;
                let low_bits = self.e.binary_with(LAnd, address.base, mask);
                let is_aligned = self.e.compare(Condition::Eq, low_bits, right);
                self.require(is_aligned);
            }
            _ => return None,
        }
        Some(())
    }

    fn affine(&mut self, value: Value) -> Option<Affine> {
        let counter = self.counting.counter;
        let is_counter = |graph: &Graph, long: Value| graph.parts(long) == (Op::Unary(Unary::I2L), &[counter][..]);
        Affine::of(&mut self.e, &self.varying, &is_counter, value)
    }
}
