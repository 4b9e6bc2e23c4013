//! The invariants of a graph, checked after each pass in the stress modes.

use super::{Block, End, Flow, Graph, Op, Type, Value};
use cranelift_entity::SecondaryMap;

impl Graph {
    /// Says what is wrong, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let flow = Flow::of(self);
        let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
        for &block in &flow.order {
            let data = &self[block];
            let define =
                |homes: &mut SecondaryMap<Value, Option<Block>>, value: Value| match homes[value].replace(block) {
                    Some(_) => Err(format!("{value} is defined twice")),
                    None => Ok(()),
                };
            data.params.iter().try_for_each(|&param| define(&mut homes, param))?;
            let check_uses = |homes: &SecondaryMap<Value, Option<Block>>, mut used: Vec<Value>, state| {
                if let Some(removed) = used.iter().find(|&&value| self[value].op == Op::Removed) {
                    return Err(format!("{block} uses the removed object {removed}"));
                }
                if let Some(state) = state {
                    self.frames(state).for_each(|frame| self.states[frame].for_each_value(|value| used.push(value)));
                }
                let is_available = |&&value: &&Value| match self[value].op {
                    Op::Removed => state.is_some_and(|state| self.states[state].removed.iter().any(|it| it.0 == value)),
                    op => op.is_constant() || homes[value].is_some_and(|home| flow.dominates(home, block)),
                };
                match used.iter().find(|value| !is_available(value) || self[**value].ty == Type::Void) {
                    Some(value) => Err(format!("{block} uses {value} where it has no value")),
                    None => Ok(()),
                }
            };
            for &value in &data.nodes {
                let node = &self[value];
                check_uses(&homes, node.inputs.to_vec(), node.state)?;
                let needs_state = node.op.is_safepoint() && node.op != Op::Lock || matches!(node.op, Op::Guard(_));
                if needs_state && node.state.is_none() {
                    return Err(format!("{value} has no state"));
                }
                define(&mut homes, value)?;
            }
            check_uses(&homes, data.end.values().collect(), data.end.state())?;
            self.check_edges(block, &data.end)?;
        }
        Ok(())
    }

    fn check_edges(&self, block: Block, end: &End) -> Result<(), String> {
        let types = |values: &[Value]| values.iter().map(|&value| self[value].ty).collect::<Vec<_>>();
        match end.edges().iter().find(|edge| types(&edge.args) != types(&self[edge.target].params)) {
            Some(edge) => Err(format!("the arguments from {block} do not fit {}", edge.target)),
            None => Ok(()),
        }
    }
}
