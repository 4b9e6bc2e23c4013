//! Removes the polls that nothing needs.
//!
//! A method that calls nothing cannot overflow the stack by more than its own frame, for which there
//! is room in reserve, and it is soon back in a caller that polls. A loop that moves an index steadily
//! through an array must end, or fail its check, within the array's length.

use crate::jit::ir::{Comparison, Flow, Graph, Loop, Loops, Op, Value};
use bromo_runtime::code::Binary;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let loops = Loops::of(graph, &flow);
    let calls = flow.order.iter().flat_map(|&block| &graph[block].nodes).any(|&node| graph[node].op.is_call());
    for &block in &flow.order {
        let natural = loops.around(block).filter(|looped| looped.header == block);
        let may_spin = flow.is_header(block) && !natural.is_some_and(|looped| walks_array(graph, &flow, looped));
        graph.blocks[block].nodes.retain(|&node| match graph.nodes[node].op {
            Op::Poll { is_entry } => {
                if is_entry {
                    calls
                } else {
                    may_spin
                }
            }
            _ => true,
        });
    }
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
