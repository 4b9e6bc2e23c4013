//! Moves what does not change out of each loop: arithmetic, loads and guards.
//!
//! A guard that moves is a guess. It fails earlier than it would have, or where it would not have
//! run, so it exits to the loop's start, and the loop is marked for the next compilation.
//!
//! A load or a division is safe only after its checks, and folding may have left those in any form. So
//! one that passes a test that stays in the loop brings its own safety: a division takes one in place of
//! a zero divisor, and an element's load is preceded by a guard on its index.
//!
//! What remains is that the object is there, and of the right class. Tests of that name the object, or
//! else the array that it came from, whose class vouches for its elements. Neither kind is passed.

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Condition, Trouble};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, known};

/// A guard moves if it runs in at least this share of the iterations.
const USUAL: f32 = 0.4;
/// How far to search an expression for a parameter. Finding none only keeps more in the loop.
const SEARCH_DEPTH: u32 = 6;

struct Hoister<'a> {
    graph: &'a mut Graph,
    hoisted: &'a Loop,
    preheader: Block,
    changes: Vec<Alias>,
    varying: &'a mut ValueSet,
    kept: &'a mut KeptTests,
    /// The arrays and indices whose bounds checks have moved out.
    in_bounds: Vec<[Value; 2]>,
    /// `None` if no guard may move.
    entry_state: Option<StateId>,
}

/// What the tests that have stayed in the loop so far are about.
#[derive(Default)]
struct KeptTests {
    values: ValueSet,
    has_any: bool,
    has_array_class: bool,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let (mut varying, mut kept) = Default::default();
    for hoisted in &Loops::of(graph, &flow).all {
        let Some(preheader) = hoisted.preheader else { continue };
        let mut changes: Vec<Alias> = Vec::new();
        for alias in hoisted.nodes(graph).filter_map(|node| graph[node].op.changes()) {
            changes.extend((!changes.contains(&alias)).then_some(alias));
        }
        let may_guess = !graph.has_trouble(hoisted.site(graph), Trouble::HOISTED_CHECK);
        let entry_state = hoisted.entry_state(graph).filter(|_| may_guess);
        let (varying, kept, in_bounds) = (&mut varying, &mut kept, Vec::new());
        Hoister { graph, hoisted, preheader, changes, varying, kept, in_bounds, entry_state }.run(&flow);
    }
}

impl Hoister<'_> {
    fn run(&mut self, flow: &Flow) {
        self.varying.clear();
        self.kept.values.clear();
        (self.kept.has_any, self.kept.has_array_class) = (false, false);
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
                    self.keep_test(self.graph[node].inputs[0]);
                } else if is_worthwhile && self.may_move(node) && self.guard_index(node, site) {
                    self.avoid_zero_divisor(node);
                    self.graph[self.preheader].nodes.push(node);
                    continue;
                }
                self.varying.insert(node);
                self.graph[block].nodes.push(node);
            }
            if let Some(input) = self.graph[block].end.input() {
                self.keep_test(input);
            }
        }
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.varying.contains(value)
    }

    fn may_move(&self, node: Value) -> bool {
        let (op, inputs) = self.graph.parts(node);
        inputs.iter().all(|&input| self.is_invariant(input))
            && match op {
                Op::Load(access) => {
                    access.is_ordinary()
                        && !self.changes.iter().any(|&changed| access.alias.is_changed_by(changed))
                        && self.is_checked(inputs)
                }
                Op::Binary(_) => true,
                _ => op.is_pure() && (!op.needs_check() || self.is_checked(inputs)),
            }
    }

    /// Whether none of the tests that have stayed is about these values.
    fn is_checked(&self, inputs: &[Value]) -> bool {
        !self.kept.has_array_class && !inputs.iter().any(|&input| self.kept.values.contains(input))
    }

    /// Makes sure that an element's load is within bounds ahead of the loop, or says that it cannot.
    fn guard_index(&mut self, node: Value, site: SiteId) -> bool {
        let (Op::Load(access), &[array, index]) = self.graph.parts(node) else { return true };
        let is_utf16 = access == Access::utf16();
        if !self.kept.has_any || !is_utf16 && self.in_bounds.contains(&[array, index]) {
            return true;
        }
        // Only the library's own reasoning keeps a character's index in range, so a guard would often fail.
        let Some(state) = self.entry_state.filter(|_| !is_utf16) else { return false };
        let mut e = Appender { graph: self.graph, block: self.preheader, site };
        let length = e.length(array);
        let is_within = e.test(Comparison::Below, index, length);
        e.guard(is_within, Reason::HoistedCheck, state);
        true
    }

    /// Where the divisor is zero, nothing that uses the result is reached.
    fn avoid_zero_divisor(&mut self, node: Value) {
        if let (Op::Binary(operation), &[_, divisor]) = self.graph.parts(node)
            && operation.is_division()
            && self.kept.has_any
        {
            let Node { ty, site, .. } = self.graph[node];
            let mut e = Appender { graph: self.graph, block: self.preheader, site };
            let (is_zero, one) = (e.compare_with(Condition::Eq, divisor, 0), e.integer(ty, 1));
            self.graph[node].inputs[1] = e.select(is_zero, one, divisor);
        }
    }

    fn keep_test(&mut self, condition: Value) {
        self.kept.has_any = true;
        self.note_tested(condition);
        let (test, _) = self.graph.peel_not(condition);
        if !self.changes_each_time(test, SEARCH_DEPTH + 1) {
            let mut classes = self.graph[test].inputs.iter().filter_map(|&input| self.graph.class(input));
            self.kept.has_array_class |= classes.any(vouches_for_elements);
        }
    }

    /// Notes what a test is about, unless it compares with something that really changes.
    fn note_tested(&mut self, value: Value) {
        use Op::*;
        let Node { op, ref inputs, .. } = self.graph[value];
        let really_changes =
            matches!(op, Compare(_)) && inputs.iter().any(|&input| self.changes_each_time(input, SEARCH_DEPTH));
        if !really_changes
            && self.kept.values.insert(value)
            && matches!(op, Compare(_) | Not | Select | IsSubtype | InstanceOf { .. } | ClassOf | Length | Mirror)
        {
            inputs.clone().into_iter().for_each(|input| self.note_tested(input));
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
        if let (Op::Compare(Comparison::Below), &[index, length]) = self.graph.parts(condition)
            && let (Op::Length, &[array]) = self.graph.parts(length)
        {
            self.in_bounds.push([array, index]);
        }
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

fn vouches_for_elements(class: &Class) -> bool {
    class.component.is_some_and(|component| !component.is_primitive() && !known::OBJECT.is(component))
}
