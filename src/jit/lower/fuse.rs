//! Puts some nodes where the machine wants them.
//!
//! Each guard, branch, selection and negation gets a private copy of its comparison, just ahead of it, since the
//! processor keeps the outcome of a comparison in flags that do not last.

use crate::jit::ir::{Block, End, Flow, Graph, Op, Value, ValueSet, Values};
use crate::jit::opt::clean::remove_unused;
use bromo_runtime::code::Binary;

/// Each step that waits is searched for in every later node.
const MOST_DELAYED: usize = 4;

pub fn fuse_conditions(graph: &mut Graph) {
    let mut local = ValueSet::default();
    for block in graph.order() {
        local.clear();
        delay_steps(graph, block);
        for node in graph.take_nodes(block) {
            let is_negated_comparison =
                matches!(graph.parts(node), (Op::Not, &[inner]) if matches!(graph[inner].op, Op::Compare(_)));
            if is_negated_comparison || matches!(graph[node].op, Op::Guard(_) | Op::Select) {
                graph[node].inputs[0] = copy(graph, block, graph[node].inputs[0], &local);
            }
            local.insert(node);
            graph[block].nodes.push(node);
        }
        if let End::Branch { condition, .. } = graph[block].end {
            let own = copy(graph, block, condition, &local);
            if let End::Branch { condition, .. } = &mut graph[block].end {
                *condition = own;
            }
        }
    }
    remove_unused(graph, &Flow::of(graph));
}

fn copy(graph: &mut Graph, block: Block, condition: Value, local: &ValueSet) -> Value {
    let mut node = graph[condition].clone();
    match node.op {
        Op::Not => node.inputs[0] = copy(graph, block, node.inputs[0], local),
        Op::Compare(_) => {}
        // A type test that has been moved out of a loop stays there.
        Op::IsSubtype | Op::InstanceOf { .. } if local.contains(condition) => {}
        Op::IsInitialized(_) | Op::EndedAbruptly => {
            graph[condition].is_fused = true;
            return condition;
        }
        _ => return condition,
    }
    node.is_fused = true;
    let own = graph.nodes.push(node);
    graph[block].nodes.push(own);
    own
}

/// Moves each `parameter + constant` down to its first use. By then the parameter is usually dead, and
/// the two can share a register.
fn delay_steps(graph: &mut Graph, block: Block) {
    let mut waiting = Values::new();
    for node in graph.take_nodes(block) {
        let mut needed = Values::from_slice(&graph[node].inputs);
        for frame in graph[node].state.filter(|_| !waiting.is_empty()).into_iter().flat_map(|it| graph.frames(it)) {
            graph.states[frame].for_each_value(|value| needed.push(value));
        }
        graph[block].nodes.extend(waiting.iter().filter(|step| needed.contains(step)));
        waiting.retain(|step| !needed.contains(step));
        match graph.parts(node) {
            (Op::Binary(Binary::IAdd | Binary::LAdd), &[from, by])
                if graph[from].op == Op::Param && graph.bits(by).is_some() && waiting.len() < MOST_DELAYED =>
            {
                waiting.push(node);
            }
            _ => graph[block].nodes.push(node),
        }
    }
    graph[block].nodes.extend(waiting);
}
