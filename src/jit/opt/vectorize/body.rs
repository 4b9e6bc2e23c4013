//! Whether a loop has the shape for vectors: it computes on arrays, one element after another, and does nothing else.

use super::kernel::Stream;
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::object::Kind;

/// In nodes.
const LARGEST_BODY: usize = 120;
/// Every path through them is followed.
const MOST_BLOCKS: usize = 12;

pub(super) struct Body {
    pub varying: ValueSet,
    /// In the loop's order. Each runs in every iteration.
    pub accesses: Vec<Touch>,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub node: Value,
    pub stream: Stream,
    pub is_store: bool,
    /// Whether it loads the same element each time, which only the loop's stores have kept inside it.
    pub is_fixed: bool,
}

/// Whether the vector loop needs the node for its value at most. A vector's access is pinned in the new loop, and needs
/// no other proof. The original loop runs last, and keeps alive what it did.
pub(super) fn is_inert(graph: &Graph, varying: &ValueSet, node: Value) -> bool {
    match graph.parts(node) {
        (Op::KeepAlive, &[object]) => !varying.contains(object),
        (op, _) => op.is_pure() || op == Op::Anchor,
    }
}

impl Body {
    pub fn of(graph: &Graph, flow: &Flow, looped: &Loop, counted: &Counted) -> Result<Body, &'static str> {
        let stays_inside = |&block: &Block| match &graph[block].end {
            _ if block == counted.latch => true,
            end @ (End::Jump(_) | End::Branch { .. }) => end
                .edges()
                .iter()
                .all(|edge| looped.blocks.contains(&edge.target) && flow.is_forward(block, edge.target)),
            _ => false,
        };
        if graph.integer(counted.step) != Some(1) {
            return Err("its step is not one");
        } else if looped.blocks.len() > MOST_BLOCKS || !looped.blocks.iter().all(stays_inside) {
            return Err("it has branches");
        } else if graph.work(looped.nodes(graph)) > LARGEST_BODY {
            return Err("it is large");
        } else if looped.nodes(graph).any(|node| matches!(graph[node].op, Op::Guard(_))) {
            return Err(if looped.blocks.len() == 1 { "a check remains in it" } else { "it has branches" });
        }
        let mut body = Body { varying: looped.values(graph), accesses: Vec::new() };
        for &block in &looped.blocks {
            for &node in graph[block].nodes.iter().filter(|&&node| !is_inert(graph, &body.varying, node)) {
                body.accesses.push(body.touch(graph, node, counted.counter)?);
                // A lane must not touch what its iteration would have left alone.
                if !flow.dominates(block, counted.latch) {
                    return Err("it has branches");
                }
            }
        }
        if body.accesses.iter().all(|touch| touch.is_fixed) { Err("it touches no array") } else { Ok(body) }
    }

    fn touch(&self, graph: &Graph, node: Value, counter: Value) -> Result<Touch, &'static str> {
        let (op, inputs) = graph.parts(node);
        let (Op::Load(access) | Op::Store(access)) = op else { return Err("it does more than compute on arrays") };
        let (place, is_store) = (op.place(inputs), matches!(op, Op::Store(_)));
        let is_primitive = matches!(access.alias.extent(), Alias::Element(_))
            && access.order == Order::Plain
            && access.kind != Kind::Reference
            && access.kind.shift() == u32::from(access.shift)
            && !inputs.iter().chain([&node]).any(|&value| matches!(graph[value].ty, Type::Vector(_)));
        let is_fixed = !is_store && !place.iter().any(|&it| self.varying.contains(it));
        let steps = place.get(1) == Some(&counter) && !self.varying.contains(place[0]);
        match is_primitive && (is_fixed || steps) {
            true => Ok(Touch { node, stream: Stream { base: place[0], access }, is_store, is_fixed }),
            false => Err("it does not step through primitive arrays one by one"),
        }
    }
}
