//! If-conversion: computes both sides of a short branch, and selects the result.
//!
//! Only pure operations run early, and none whose proof is the branch itself. That wins where the processor would guess wrong, so
//! the profile must show both ways to be common, unless the branch merely picks a constant.

use crate::jit::ir::{Appender, Block, Edge, Emit, End, Flow, Graph, Op, Value};
use bromo_runtime::code::Binary;
use cranelift_entity::SecondaryMap;

const LEAST_PROBABILITY: f32 = 0.15;
/// In nodes, counting each selection as one.
const MOST_WORK: usize = 5;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let mut edges_in = flow.edges_in();
    // Inner branches first, so that the outer one finds a plain block.
    for &block in flow.order.iter().rev() {
        let End::Branch { condition, edges, probability } = graph[block].end.clone() else { continue };
        let [(yes_nodes, yes), (no_nodes, no)] = edges.map(|edge| arm(graph, edge, &edges_in));
        if yes.target != no.target || flow.is_header(yes.target) && flow.is_forward(block, yes.target) {
            continue;
        }
        let choices = || yes.args.iter().zip(&no.args).filter(|(a, b)| a != b);
        let is_unpredictable = (LEAST_PROBABILITY..=1.0 - LEAST_PROBABILITY).contains(&probability);
        let is_truth = |&value: &Value| matches!(graph.integer(value), Some(0 | 1));
        let work = graph.work(yes_nodes.iter().chain(&no_nodes).copied()) + choices().count();
        let is_free = work == 1 && choices().all(|(a, b)| is_truth(a) && is_truth(b));
        // The processor has no conditional move for floating-point numbers.
        if !is_free
            && (!is_unpredictable || work > MOST_WORK || choices().any(|it| graph[*it.0].ty.uses_float_register()))
        {
            continue;
        }
        graph[block].nodes.extend(yes_nodes.into_iter().chain(no_nodes));
        let mut e = Appender { site: graph[condition].site, graph, block };
        let args = yes.args.iter().zip(&no.args).map(|(&a, &b)| e.select(condition, a, b)).collect();
        graph[block].end = End::Jump(Edge { target: yes.target, args });
        edges_in[yes.target] -= 1;
    }
}

/// The cheap nodes that an edge leads to, and the edge after them; or none and the edge itself.
fn arm(graph: &Graph, edge: Edge, edges_in: &SecondaryMap<Block, usize>) -> (Vec<Value>, Edge) {
    let is_cheap = |&node: &Value| {
        let op = graph[node].op;
        matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Not | Op::Select | Op::Refine(_))
            && !matches!(op, Op::Binary(binary) if binary.is_division() || binary == Binary::MulHigh)
            && !graph[node].ty.uses_float_register()
            && graph[node].inputs.iter().all(|&input| !graph[input].ty.uses_float_register())
    };
    let data = &graph[edge.target];
    match &data.end {
        End::Jump(onward)
            if edges_in[edge.target] == 1 && data.params.is_empty() && data.nodes.iter().all(is_cheap) =>
        {
            (data.nodes.clone(), onward.clone())
        }
        _ => (Vec::new(), edge),
    }
}
