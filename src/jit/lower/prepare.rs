//! Gives each guard, branch and selection a private copy of its comparison, just ahead of it, since the
//! processor keeps the outcome of a comparison in flags that do not last.

use crate::jit::ir::{Block, End, Flow, Graph, Op, Value, ValueSet};
use cranelift_entity::EntitySet;

/// Gives the conditions whose user is to compute them.
pub fn fuse_conditions(graph: &mut Graph) -> EntitySet<Value> {
    let (mut fused, mut local) = (EntitySet::new(), ValueSet::default());
    for block in Flow::of(graph).order {
        local.clear();
        for node in std::mem::take(&mut graph[block].nodes) {
            if matches!(graph[node].op, Op::Guard(_) | Op::Select) {
                graph[node].inputs[0] = copy(graph, block, graph[node].inputs[0], &local, &mut fused);
            }
            local.insert(node);
            graph[block].nodes.push(node);
        }
        if let End::Branch { condition, .. } = graph[block].end {
            let own = copy(graph, block, condition, &local, &mut fused);
            if let End::Branch { condition, .. } = &mut graph[block].end {
                *condition = own;
            }
        }
    }
    crate::jit::opt::remove_unused(graph, &Flow::of(graph));
    fused
}

fn copy(graph: &mut Graph, block: Block, condition: Value, local: &ValueSet, fused: &mut EntitySet<Value>) -> Value {
    let mut node = graph[condition].clone();
    match node.op {
        Op::Not => node.inputs[0] = copy(graph, block, node.inputs[0], local, fused),
        Op::Compare(_) => {}
        // A type test that has been moved out of a loop stays there.
        Op::IsSubtype | Op::InstanceOf { .. } if local.contains(condition) => {}
        Op::IsInitialized(_) | Op::Interrupted => {
            fused.insert(condition);
            return condition;
        }
        _ => return condition,
    }
    let own = graph.nodes.push(node);
    graph[block].nodes.push(own);
    fused.insert(own);
    own
}
