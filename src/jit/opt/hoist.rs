//! Moves what does not change out of each loop: arithmetic, loads and guards.
//!
//! A guard that moves is a guess. It fails earlier than it would have, or where it would not have
//! run, so it exits to the loop's start, and the loop is marked for the next compilation.
//!
//! A load is safe only after its checks. The checks of an unchanging load are themselves on
//! unchanging values, so it may move unless such a test on one of its inputs has stayed behind.

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Trouble};
use bromo_runtime::object::compiled::Reason;

/// A guard moves if it runs in at least this share of the iterations.
const USUAL: f32 = 0.4;

struct Hoister<'a> {
    graph: &'a mut Graph,
    hoisted: &'a Loop,
    preheader: Block,
    changes: Vec<Alias>,
    varying: &'a mut ValueSet,
    /// The values on which a test has stayed in the loop.
    tested: &'a mut ValueSet,
    entry_state: Option<StateId>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let (mut varying, mut tested) = Default::default();
    for hoisted in &Loops::of(graph, &flow).all {
        let Some(preheader) = hoisted.preheader else { continue };
        let mut changes: Vec<Alias> = Vec::new();
        for alias in hoisted.nodes(graph).filter_map(|node| graph[node].op.changes()) {
            changes.extend((!changes.contains(&alias)).then_some(alias));
        }
        let may_guess = !graph.has_trouble(hoisted.site(graph), Trouble::HOISTED_CHECK);
        let entry_state = hoisted.entry_state(graph).filter(|_| may_guess);
        Hoister { graph, hoisted, preheader, changes, varying: &mut varying, tested: &mut tested, entry_state }
            .run(&flow);
    }
}

impl Hoister<'_> {
    fn run(&mut self, flow: &Flow) {
        self.varying.clear();
        self.tested.clear();
        let (site, each_iteration) = (self.hoisted.site(self.graph), self.graph[self.hoisted.header].frequency);
        for &block in &self.hoisted.blocks {
            self.graph[block].params.iter().for_each(|&param| _ = self.varying.insert(param));
            let is_certain = self.hoisted.latches.iter().all(|&latch| flow.dominates(block, latch));
            let is_usual = is_certain || self.graph[block].frequency >= USUAL * each_iteration;
            let is_worthwhile = is_usual || self.graph[block].frequency > self.graph[self.preheader].frequency;
            for node in std::mem::take(&mut self.graph[block].nodes) {
                if let Op::Guard(_) = self.graph[node].op {
                    if is_usual && self.hoist_guard(node, site) {
                        continue;
                    }
                    self.note_test(self.graph[node].inputs[0]);
                } else if is_worthwhile && self.may_move(node) {
                    self.graph[self.preheader].nodes.push(node);
                    continue;
                }
                self.varying.insert(node);
                self.graph[block].nodes.push(node);
            }
            if let Some(input) = self.graph[block].end.input() {
                self.note_test(input);
            }
        }
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.varying.contains(value)
    }

    fn may_move(&self, node: Value) -> bool {
        let (op, inputs) = self.graph.parts(node);
        let is_checked = || inputs.iter().all(|&input| !self.tested.contains(input));
        inputs.iter().all(|&input| self.is_invariant(input))
            && match op {
                Op::Load(Access { alias, order, .. }) => {
                    order == Order::Plain
                        && alias != Alias::Any
                        && !self.changes.iter().any(|&changed| alias.is_changed_by(changed))
                        && is_checked()
                }
                _ => op.is_pure() && (!op.needs_check() || is_checked()),
            }
    }

    /// Notes what a test that stays is about, unless it compares with something that really changes.
    fn note_test(&mut self, value: Value) {
        use Op::*;
        let Node { op, ref inputs, .. } = self.graph[value];
        let really_changes = matches!(op, Compare(_)) && inputs.iter().any(|&input| self.changes_each_time(input, 6));
        if !really_changes
            && self.tested.insert(value)
            && matches!(op, Compare(_) | Not | Select | IsSubtype | InstanceOf { .. } | ClassOf | Length | Mirror)
        {
            inputs.clone().into_iter().for_each(|input| self.note_test(input));
        }
    }

    /// Whether it depends on a parameter, and is not just a value that has stayed behind.
    fn changes_each_time(&self, value: Value, depth: u32) -> bool {
        let (op, inputs) = self.graph.parts(value);
        !self.is_invariant(value)
            && (op == Op::Param || depth > 0 && inputs.iter().any(|&input| self.changes_each_time(input, depth - 1)))
    }

    fn hoist_guard(&mut self, guard: Value, site: SiteId) -> bool {
        let (condition, Some(state)) = (self.graph[guard].inputs[0], self.entry_state) else { return false };
        let masked = self.masked_index(condition);
        if !self.is_invariant(condition) && masked.is_none() {
            return false;
        }
        report_check(self.graph, guard, |check| Decision::CheckHoisted { check });
        let mut e = Appender { graph: self.graph, block: self.preheader, site };
        let condition = masked.map_or(condition, |[mask, length]| e.test(Comparison::Below, mask, length));
        e.guard(condition, Reason::HoistedCheck, state);
        true
    }

    /// The mask and the length of a check on `x & mask`, which passes if the mask itself does.
    fn masked_index(&self, condition: Value) -> Option<[Value; 2]> {
        let (Op::Compare(Comparison::Below), &[index, length]) = self.graph.parts(condition) else { return None };
        let (Op::Binary(Binary::IAnd), inputs) = self.graph.parts(index) else { return None };
        let mask = inputs.iter().copied().find(|&input| self.is_invariant(input))?;
        (self.is_invariant(length) && !self.is_invariant(index)).then_some([mask, length])
    }
}
