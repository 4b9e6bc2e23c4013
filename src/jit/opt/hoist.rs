//! Moves what does not change out of each loop: arithmetic, loads and guards.
//!
//! A node may move if its inputs and its proof are outside the loop and, for a load, if the loop does not write its
//! memory. It is then as safe ahead of the loop as it was inside.
//!
//! A guard that moves is a guess. It fails earlier than it would have, or where it would not have
//! run, so it exits to the loop's start, and the loop is marked for the next compilation.

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Trouble};
use bromo_runtime::object::compiled::Reason;

/// A guard moves if it runs in at least this share of the iterations.
const USUAL: f32 = 0.4;

struct Hoister<'a> {
    /// At the end of the preheader.
    e: Appender<'a>,
    writes: Vec<Alias>,
    varying: &'a mut ValueSet,
    /// `None` if no guard may move.
    entry_state: Option<StateId>,
}

pub fn run(graph: &mut Graph) {
    let (flow, mut varying) = (Flow::of(graph), ValueSet::default());
    for looped in &Loops::of(graph, &flow).all {
        let (Some(block), site) = (looped.preheader, looped.site(graph)) else { continue };
        let (writes, may_guess) = (looped.writes(graph), !graph.has_trouble(site, Trouble::HOISTED_CHECK));
        let entry_state = may_guess.then(|| looped.entry_state(graph)).flatten();
        varying.clear();
        Hoister { e: Appender { graph, block, site }, writes, varying: &mut varying, entry_state }.run(looped, &flow);
    }
}

impl Hoister<'_> {
    fn run(&mut self, looped: &Loop, flow: &Flow) {
        let [entries, iterations] = [self.e.block, looped.header].map(|block| self.e.graph[block].frequency);
        for &block in &looped.blocks {
            let BlockData { ref params, frequency, .. } = self.e.graph[block];
            self.varying.extend(params.iter().copied());
            let is_certain = looped.latches.iter().all(|&latch| flow.dominates(block, latch));
            let is_usual = is_certain || frequency >= USUAL * iterations;
            for node in self.e.graph.take_nodes(block) {
                let moves = match self.e.graph[node].op {
                    Op::Guard(_) => is_usual && self.test_ahead(node),
                    _ => (is_usual || frequency > entries) && self.is_invariant(node),
                };
                self.varying.extend((!moves).then_some(node));
                self.e.graph[if moves { self.e.block } else { block }].nodes.push(node);
            }
        }
    }

    fn is_invariant(&self, node: Value) -> bool {
        let node = &self.e.graph[node];
        let is_unwritten = |alias: Alias| !self.writes.iter().any(|&written| alias.is_changed_by(written));
        !node.dependencies().any(|input| self.varying.contains(input))
            && (node.op.is_pure() || matches!(node.op, Op::Load(it) if it.is_ordinary() && is_unwritten(it.alias)))
    }

    /// Makes a guard fit to stand ahead of the loop, if it can.
    fn test_ahead(&mut self, guard: Value) -> bool {
        let Some(state) = self.entry_state else { return false };
        let Some(condition) = self.invariant_condition(self.e.graph[guard].inputs[0]) else { return false };
        report_check(self.e.graph, guard, |check| Decision::CheckHoisted { check });
        let node = &mut self.e.graph[guard];
        (node.op, node.state, node.site) = (Op::Guard(Reason::HoistedCheck), Some(state), self.e.site);
        node.inputs[0] = condition;
        true
    }

    /// One that does not change, and implies this one. A check on `x & mask` passes if the mask itself does.
    fn invariant_condition(&mut self, condition: Value) -> Option<Value> {
        let (graph, is_fixed) = (&*self.e.graph, |value: &Value| !self.varying.contains(*value));
        if is_fixed(&condition) {
            return Some(condition);
        }
        let (Op::Compare(Comparison::Below), &[index, length]) = graph.parts(condition) else { return None };
        let (Op::Binary(Binary::IAnd), inputs) = graph.parts(index) else { return None };
        let mask = inputs.iter().copied().find(is_fixed).filter(|_| is_fixed(&length) && !is_fixed(&index))?;
        Some(self.e.test(Comparison::Below, mask, length))
    }
}
