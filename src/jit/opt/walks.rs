//! A part of `number`: finds the parameters of a loop that are never null.
//!
//! A walk along a list tests each node at the end of one iteration, and need not again at the start of the next. If every
//! edge into the loop can pass a view that is not null, they all do, and the parameter then says so itself.

use crate::jit::ir::*;
use rustc_hash::FxHashMap;

/// For each header: the edges that go there, with the best views of their arguments.
#[derive(Default)]
pub struct Walks(FxHashMap<Block, Vec<Way>>);

struct Way {
    source: Block,
    edge: usize,
    views: Values,
}

/// Gives a block of its own, where a view can be, to each way back that is taken if one of its arguments is not null.
pub fn with_tested_edges_split(graph: &mut Graph) -> Flow {
    let (flow, mut has_changed) = (Flow::of(graph), false);
    for &block in &flow.order {
        let End::Branch { condition, ref edges, .. } = graph[block].end else { continue };
        let (condition, is_same) = graph.peel_not(condition);
        let (Op::Compare(Comparison::Eq), &[tested, null]) = graph.parts(condition) else { continue };
        let (number, edge) = (usize::from(is_same), &edges[usize::from(is_same)]);
        let is_news =
            |(&arg, &param): (&Value, &Value)| graph.root(arg) == graph.root(tested) && !graph[param].facts.is_non_null;
        if (graph[null].op, graph[null].ty) == (Op::Const(0), Type::Ref)
            && !flow.is_forward(block, edge.target)
            && edge.args.iter().zip(&graph[edge.target].params).any(is_news)
        {
            let own = graph.new_block(graph.edge_frequency(block, number));
            graph[own].end = End::Jump(std::mem::replace(&mut graph[block].end.edges_mut()[number], Edge::to(own)));
            has_changed = true;
        }
    }
    if has_changed { Flow::of(graph) } else { flow }
}

impl Walks {
    /// `e` is at the end of the block.
    pub fn note_edges(&mut self, e: &impl Emit, flow: &Flow, source: Block) {
        for (edge, Edge { target, args }) in e.graph()[source].end.edges().iter().enumerate() {
            if flow.is_header(*target) {
                let views = args.iter().map(|&arg| e.view(e.graph().resolve(arg))).collect();
                self.0.entry(*target).or_default().push(Way { source, edge, views });
            }
        }
    }

    pub fn mark_non_null_params(self, graph: &mut Graph) {
        for (header, ways) in self.0 {
            for (index, param) in graph[header].params.clone().into_iter().enumerate() {
                // One that the loop never changes is for `clean` to remove.
                let is_new_object =
                    |way: &Way| graph[way.views[index]].facts.is_non_null && graph.root(way.views[index]) != param;
                if !graph[param].facts.is_non_null && ways.iter().all(is_new_object) {
                    graph[param].facts.is_non_null = true;
                    ways.iter()
                        .for_each(|way| graph[way.source].end.edges_mut()[way.edge].args[index] = way.views[index]);
                }
            }
        }
    }
}
