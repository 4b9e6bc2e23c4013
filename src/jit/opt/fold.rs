//! Applies the folding rules to every node, and settles the guards and branches whose conditions
//! have become constants.
//!
//! Blocks come in an order in which definitions precede uses, so one sweep folds whole expressions.

use super::report_check;
use crate::jit::events::Decision;
use crate::jit::ir::{Appender, Block, Emit, End, Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    for block in graph.order() {
        for node in graph.take_nodes(block) {
            graph.resolve_inputs(node);
            let (op, ty, inputs, site) = (graph[node].op, graph[node].ty, graph[node].inputs.clone(), graph[node].site);
            match (Appender { graph, block, site }).fold(op, ty, &inputs) {
                Some(simpler) => graph.replace(node, simpler),
                None if keep(graph, block, node, "it is known to pass") => {}
                None => break,
            }
        }
        settle_end(graph, block, |_| None);
    }
}

/// Puts a node back in its block, and settles a guard on a constant. False if the block ends there.
pub fn keep(graph: &mut Graph, block: Block, node: Value, reason: &'static str) -> bool {
    match (graph.parts(node), graph[node].state) {
        ((Op::Guard(why), &[condition]), Some(state)) if graph.bits(condition) == Some(0) => {
            graph[block].end = End::Exit { reason: why, state, site: graph[node].site };
            return false;
        }
        ((Op::Guard(_), &[condition]), _) if graph.bits(condition).is_some() => {
            report_check(graph, node, |check| Decision::CheckRemoved { check, reason });
            graph.settle_guard(node);
        }
        _ => {}
    }
    graph.place(block, node);
    true
}

/// Turns a branch or a switch that can go only one way into a jump.
pub fn settle_end(graph: &mut Graph, block: Block, truth: impl Fn(Value) -> Option<bool>) {
    let Some(input) = graph[block].end.input().map(|input| graph.resolve(input)) else { return };
    let ((tested, is_same), constant) = (graph.peel_not(input), graph.integer(input));
    let only_way = match &mut graph[block].end {
        End::Branch { condition, edges, probability } => {
            *condition = tested;
            if !is_same {
                edges.swap(0, 1);
                *probability = 1.0 - *probability;
            }
            constant.map(|it| it != 0).or_else(|| truth(tested)).map(|holds| edges[usize::from(!holds)].clone())
        }
        end => constant.and_then(|key| end.edge_for(key as i32)).cloned(),
    };
    if let Some(edge) = only_way {
        graph[block].end = End::Jump(edge);
    }
}
