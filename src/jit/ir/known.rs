//! What the code that dominates a point has already computed and tested.

use super::{Block, Comparison, DominatorPath, Facts, Graph, Op, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An operation, its inputs and, for a load, a number that changes whenever its memory may.
pub type Expression = (Op, Values, u32);

/// Each entry is tagged with a block, and counts where that block dominates.
#[derive(Default)]
pub struct Known {
    pub path: DominatorPath,
    expressions: FxHashMap<Expression, (Block, Value)>,
    truths: FxHashMap<Value, SmallVec<[(Block, bool); 2]>>,
    facts: FxHashMap<Value, SmallVec<[(Block, Facts); 2]>>,
}

impl Known {
    pub fn find(&self, expression: &Expression) -> Option<Value> {
        self.expressions.get(expression).filter(|(block, _)| self.path.contains(*block)).map(|found| found.1)
    }

    pub fn remember(&mut self, expression: Expression, value: Value) {
        self.expressions.insert(expression, (self.path.current(), value));
    }

    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.path.latest(self.truths.get(&condition)?)
    }

    pub fn facts(&self, graph: &Graph, value: Value) -> Facts {
        self.facts.get(&value).and_then(|list| self.path.latest(list)).unwrap_or(graph[value].facts)
    }

    pub fn learn(&mut self, graph: &Graph, value: Value, more: Facts) {
        let facts = self.facts(graph, value).and(more);
        self.facts.entry(value).or_default().push((self.path.current(), facts));
    }

    /// Notes that from here on `condition` holds, or does not.
    pub fn assume(&mut self, graph: &Graph, condition: Value, holds: bool) {
        let (condition, is_same) = graph.peel_not(condition);
        let holds = holds == is_same;
        if graph[condition].op.is_constant() {
            return;
        }
        self.truths.entry(condition).or_default().push((self.path.current(), holds));
        let (op, &[left, right]) = graph.parts(condition) else { return };
        let object = if let (Op::ClassOf, &[object]) = graph.parts(left) { Some(object) } else { None };
        let learnt = match (op, holds, graph.class(right)) {
            (Op::Compare(Comparison::Eq), false, _) if graph[right].ty == Type::Ref => {
                graph.bits(right).map(|_| (left, Facts::NON_NULL))
            }
            (Op::Compare(Comparison::Eq), true, Some(class)) => object.map(|it| (it, Facts::exactly(class))),
            (Op::IsSubtype, true, Some(class)) => object.map(|it| (it, Facts::instance_or_null(class))),
            (Op::InstanceOf { null }, true, Some(class)) => {
                Some((left, Facts { is_non_null: !null, ..Facts::instance_or_null(class) }))
            }
            _ => None,
        };
        if let Some((value, facts)) = learnt {
            self.learn(graph, value, facts);
        }
    }
}
