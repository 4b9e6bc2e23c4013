//! Keeps a lock from one synchronized section to the next.
//!
//! Where a thread unlocks an object and locks it again, no other thread need have come between. So both can go,
//! provided that nothing between them may leave for the interpreter, whose frame would not expect to hold the lock,
//! and that nothing between them can wait for another thread.

use crate::jit::events::Decision;
use crate::jit::ir::{Alias, Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    for block in graph.order() {
        let mut unlock: Option<Value> = None;
        for node in graph.take_nodes(block) {
            let object = |node: Value| graph.root(graph[node].inputs[0]);
            match (graph[node].op, unlock) {
                (Op::Lock, Some(earlier)) if object(earlier) == object(node) && is_nested(graph, earlier) => {
                    let nodes = &mut graph.blocks[block].nodes;
                    let since = nodes.iter().rposition(|&it| it == earlier).unwrap_or(0);
                    let between: Vec<Value> = nodes.split_off(since).split_off(1);
                    nodes.extend(between.into_iter().filter(|&it| graph.nodes[it].op != Op::Resume));
                    graph.report(graph[node].site, || Decision::LocksMerged);
                    unlock = None;
                    continue;
                }
                (Op::Unlock, _) => unlock = Some(node),
                (Op::Resume, _) => {}
                (op, _) if graph[node].state.is_some() || op.writes() == Some(Alias::Any) => unlock = None,
                _ => {}
            }
            graph[block].nodes.push(node);
        }
    }
}

/// Otherwise the unlocking may fail.
fn is_nested(graph: &Graph, unlock: Value) -> bool {
    graph.code_at(graph[unlock].site).is_none_or(|(code, _)| !code.counts_locks)
}
