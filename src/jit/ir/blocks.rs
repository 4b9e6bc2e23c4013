//! A block's contents, and the ways in which it ends.

use super::{Block, SiteId, StateId, Value, Values};
use bromo_runtime::object::compiled::Reason;

#[derive(Clone)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub nodes: Vec<Value>,
    pub end: End,
    /// How often it runs for each entry to the graph.
    pub frequency: f32,
    /// If it heads a counted loop.
    pub counter: Option<Counter>,
    /// Whether it heads a loop that is known to end so soon that it needs no poll.
    pub is_brief: bool,
}

/// A `Long` parameter that steps through ints toward a fixed end, which it is short of when the loop is entered.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub counts_up: bool,
}

#[derive(Clone)]
pub enum End {
    Jump(Edge),
    /// The first edge is taken if the condition holds, and has that `probability`.
    Branch {
        condition: Value,
        edges: [Edge; 2],
        probability: f32,
    },
    /// Each case is a key and the index of its edge. The last edge is the default.
    Switch {
        key: Value,
        cases: Vec<(i32, usize)>,
        edges: Vec<Edge>,
    },
    /// Without a value, either the method has none or an exception is pending.
    Return(Option<Value>),
    Exit {
        reason: Reason,
        state: StateId,
        site: SiteId,
    },
}

#[derive(Clone)]
pub struct Edge {
    pub target: Block,
    pub args: Values,
}

impl Edge {
    pub fn to(target: Block) -> Edge {
        Edge { target, args: Values::new() }
    }
}

impl End {
    pub fn edges(&self) -> &[Edge] {
        match self {
            End::Jump(edge) => std::slice::from_ref(edge),
            End::Branch { edges, .. } => edges,
            End::Switch { edges, .. } => edges,
            End::Return(_) | End::Exit { .. } => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            End::Jump(edge) => std::slice::from_mut(edge),
            End::Branch { edges, .. } => edges,
            End::Switch { edges, .. } => edges,
            End::Return(_) | End::Exit { .. } => &mut [],
        }
    }

    /// The way that a branch or a switch goes for this input.
    pub fn edge_for(&self, input: i32) -> Option<&Edge> {
        match self {
            End::Branch { edges, .. } => Some(&edges[usize::from(input == 0)]),
            End::Switch { cases, edges, .. } => {
                edges.get(cases.iter().find(|case| case.0 == input).map_or(edges.len() - 1, |case| case.1))
            }
            _ => None,
        }
    }

    /// The value that it tests or returns.
    pub fn input(&self) -> Option<Value> {
        match *self {
            End::Branch { condition: value, .. } | End::Switch { key: value, .. } => Some(value),
            End::Return(value) => value,
            End::Jump(_) | End::Exit { .. } => None,
        }
    }

    pub fn state(&self) -> Option<StateId> {
        if let End::Exit { state, .. } = *self { Some(state) } else { None }
    }

    /// Its input and the arguments of its edges.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.input().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn update_values(&mut self, update: &mut impl FnMut(&mut Value)) {
        if let End::Branch { condition: value, .. } | End::Switch { key: value, .. } | End::Return(Some(value)) = self {
            update(value);
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(update);
    }
}
