//! Copies of nodes, for the passes that repeat or move part of a loop.

use super::{Block, End, Graph, Node, StateId, Value, Values};
use rustc_hash::FxHashMap;

/// Makes one copy of some code. Each node's copy takes the copies of its inputs, as far as there are any.
#[derive(Clone, Default)]
pub struct Copier {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Copier {
    /// In the copy, each of `originals` has the value beside it in `copies`.
    pub fn with(originals: &[Value], copies: &[Value]) -> Copier {
        Copier { values: originals.iter().copied().zip(copies.iter().copied()).collect(), ..Copier::default() }
    }

    pub fn set(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    pub fn get(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    pub fn all(&self, originals: &[Value]) -> Values {
        originals.iter().map(|&original| self.get(original)).collect()
    }

    /// Nodes that share a state go on sharing its copy.
    pub fn state(&mut self, graph: &mut Graph, id: StateId) -> StateId {
        if let Some(copy) = self.states.get(&id).copied().or(self.values.is_empty().then_some(id)) {
            return copy;
        }
        let mut state = graph.states[id].clone();
        state.caller = state.caller.map(|caller| self.state(graph, caller));
        let mut differs = state.caller != graph.states[id].caller;
        state.update_values(&mut |value| differs |= std::mem::replace(value, self.get(*value)) != *value);
        let copy = if differs { graph.states.push(state) } else { id };
        self.states.insert(id, copy);
        copy
    }

    /// A node as its copy would be.
    pub fn renamed(&mut self, graph: &mut Graph, original: Value) -> Node {
        let node = graph[original].clone();
        let state = node.state.map(|state| self.state(graph, state));
        Node { inputs: self.all(&node.inputs), proof: node.proof.map(|proof| self.get(proof)), state, ..node }
    }

    /// Copies a node to the end of a block.
    pub fn node(&mut self, graph: &mut Graph, original: Value, block: Block) -> Value {
        let node = self.renamed(graph, original);
        let copy = graph.nodes.push(node);
        graph[block].nodes.push(copy);
        self.set(original, copy);
        copy
    }

    /// A block's end as its copy would be, with the same targets.
    pub fn end(&mut self, graph: &mut Graph, block: Block) -> End {
        let mut end = graph[block].end.clone();
        end.update_values(&mut |value| *value = self.get(*value));
        if let End::Exit { state, .. } = &mut end {
            *state = self.state(graph, *state);
        }
        end
    }
}
