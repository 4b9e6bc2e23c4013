//! Removes the polls that nothing needs.
//!
//! A loop that moves an index steadily through an array must end, or fail its check, within the
//! array's length. A method that calls nothing cannot overflow the stack by more than its own frame,
//! for which there is room in reserve. But if it has a loop without a poll it still polls on entry,
//! since its caller may be in such a loop too, and their lengths would multiply.

use crate::jit::ir::{Block, Comparison, Flow, Graph, Loop, Loops, Op, Value};
use bromo_runtime::code::Binary;

const ENTRY_POLL: Op = Op::Poll { is_entry: true };
const LOOP_POLL: Op = Op::Poll { is_entry: false };

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let loops = Loops::of(graph, &flow);
    let has = |graph: &Graph, block: Block, op: Op| graph[block].nodes.iter().any(|&node| graph[node].op == op);
    // Where a loop has or had several entries, its poll need not be in its header.
    let may_spin = |graph: &Graph, block: Block| {
        loops.has_irreducible || loops.around(block).is_some_and(|looped| !walks_array(graph, &flow, looped))
    };
    for &block in &flow.order {
        if has(graph, block, LOOP_POLL) && !may_spin(graph, block) {
            remove(graph, block, LOOP_POLL);
        }
    }
    let calls = flow.order.iter().flat_map(|&block| &graph[block].nodes).any(|&node| graph[node].op.is_call());
    if !calls && loops.all.iter().all(|looped| has(graph, looped.header, LOOP_POLL)) {
        remove(graph, Graph::ENTRY, ENTRY_POLL);
    }
}

fn remove(graph: &mut Graph, block: Block, poll: Op) {
    graph.blocks[block].nodes.retain(|&node| graph.nodes[node].op != poll);
}

fn walks_array(graph: &Graph, flow: &Flow, looped: &Loop) -> bool {
    let (&[latch], true) = (&looped.latches[..], looped.is_innermost) else { return false };
    let without_offset = |value: Value| match graph.parts(value) {
        (Op::Binary(Binary::IAdd), &[from, by]) if graph.integer(by).is_some() => from,
        _ => value,
    };
    let mut edges_back = graph[latch].end.edges().iter().filter(|edge| edge.target == looped.header);
    let (Some(back), None) = (edges_back.next(), edges_back.next()) else { return false };
    let steps_evenly = |index: Value| {
        let mut params = graph[looped.header].params.iter().zip(&back.args);
        params.any(|(&param, &next)| param == without_offset(index) && next != param && without_offset(next) == param)
    };
    let certain = looped.blocks.iter().filter(|&&block| flow.dominates(block, latch));
    certain.flat_map(|&block| &graph[block].nodes).any(|&node| match graph.parts(node) {
        (Op::Guard(_), &[condition]) => match graph.parts(condition) {
            (Op::Compare(Comparison::Below), &[index, length]) => graph[length].op == Op::Length && steps_evenly(index),
            _ => false,
        },
        _ => false,
    })
}
