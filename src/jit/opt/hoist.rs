//! Moves what does not change out of each loop: arithmetic, loads and guards.
//!
//! A guard that moves is a guess. It fails earlier than it would have, or where it would not have
//! run, so it exits to the loop's start, and the loop is marked for the next compilation.
//!
//! A load or a division is safe only after its checks. If it does not change then neither do they, so
//! it may move unless such a test has stayed behind. That test names one of its inputs, with three
//! exceptions. Folding rewrites the test of a divisor, as `a - b != 0` to `a != b`; so a division that
//! passes any test takes one in place of zero. An array's class vouches for its elements; so nothing that
//! needs a check passes a test for a class like `String[]`. And a UTF-16 character has no check but the
//! library's own reasoning; so its load passes no test at all.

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
    /// `None` if no guard may move.
    entry_state: Option<StateId>,
}

/// What the tests that have stayed in the loop so far are about.
#[derive(Default)]
struct KeptTests {
    values: ValueSet,
    has_any: bool,
    has_array_class: bool,
    /// The indices, from inner loops too, whose checks have come to name only their masks.
    masked: ValueSet,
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
        Hoister { graph, hoisted, preheader, changes, varying: &mut varying, kept: &mut kept, entry_state }.run(&flow);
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
                } else if is_worthwhile && self.may_move(node) {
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
                        && self.is_checked(op, inputs)
                }
                Op::Binary(_) => true,
                _ => op.is_pure() && (!op.needs_check() || self.is_checked(op, inputs)),
            }
    }

    /// Whether none of the tests that have stayed can be one of this operation's checks.
    fn is_checked(&self, op: Op, inputs: &[Value]) -> bool {
        let may_have_hidden_check = self.kept.has_array_class || self.kept.has_any && op == Op::Load(Access::utf16());
        let is_tested = |&input: &Value| self.kept.values.contains(input) || self.kept.masked.contains(input);
        !may_have_hidden_check && !inputs.iter().any(is_tested)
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
        masked.into_iter().for_each(|[index, ..]| _ = self.kept.masked.insert(index));
        let mut e = Appender { graph: self.graph, block: self.preheader, site };
        let condition = masked.map_or(condition, |[_, mask, length]| e.test(Comparison::Below, mask, length));
        e.guard(condition, Reason::HoistedCheck, state);
        true
    }

    /// The index, the mask and the length of a check on `x & mask`, which passes if the mask itself does.
    fn masked_index(&self, condition: Value) -> Option<[Value; 3]> {
        let (Op::Compare(Comparison::Below), &[index, length]) = self.graph.parts(condition) else { return None };
        let (Op::Binary(Binary::IAnd), inputs) = self.graph.parts(index) else { return None };
        let mask = inputs.iter().copied().find(|&input| self.is_invariant(input))?;
        (self.is_invariant(length) && !self.is_invariant(index)).then_some([index, mask, length])
    }
}

fn vouches_for_elements(class: &Class) -> bool {
    class.component.is_some_and(|component| !component.is_primitive() && !known::OBJECT.is(component))
}
