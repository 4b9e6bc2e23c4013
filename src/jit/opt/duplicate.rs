//! Gives a path its own copy of a merge, where that settles the branch at the merge's end.
//!
//! A method that returns null or a flag on some paths, and a caller that tests for it, leave a merge and then a test
//! whose outcome each path knew. The copy does the same work as the original, and numbering drops its test.

use super::{regions, simplify};
use crate::jit::events::Decision;
use crate::jit::ir::*;

/// In nodes.
const LARGEST_MERGE: usize = 8;
const MOST_MERGES: usize = 6;
/// What is left of a merge never looks colder than this share of it.
const LEAST_SHARE: f32 = 0.01;

pub fn run(graph: &mut Graph) {
    let (flow, hot) = (Flow::of(graph), graph.least_hot_frequency());
    let is_small = |block: &Block| {
        let BlockData { params, nodes, frequency, .. } = &graph[*block];
        !params.is_empty() && *frequency >= hot && graph.work(nodes.iter().copied()) <= LARGEST_MERGE
    };
    let mut merges: Vec<Block> = flow.order[1..].iter().copied().filter(is_small).collect();
    merges.retain(|&block| !settled_edges(graph, &flow, block).is_empty());
    merges.sort_by(|&a, &b| graph[b].frequency.total_cmp(&graph[a].frequency));
    merges.truncate(MOST_MERGES);
    for &block in &merges {
        let flow = Flow::of(graph);
        let edges = settled_edges(graph, &flow, block);
        let Some(condition) = graph[block].end.input().filter(|_| !edges.is_empty()) else { continue };
        graph.report(graph[condition].site, || Decision::MergeDuplicated);
        regions::close(graph, &flow, &[block]);
        for (source, edge) in edges {
            let (whole, own) = (graph[block].frequency, graph.edge_frequency(source, edge));
            let copy = regions::copy(graph, &[block], own.min(whole) / whole.max(f32::MIN_POSITIVE))[&block];
            graph[source].end.edges_mut()[edge].target = copy;
            graph[block].frequency = (whole - own).max(whole * LEAST_SHARE);
        }
    }
    if !merges.is_empty() {
        simplify(graph);
    }
}

/// The edges into a merge on which its branch can go only one way. No loop gains an entry or a way back.
fn settled_edges(graph: &Graph, flow: &Flow, block: Block) -> Vec<(Block, usize)> {
    let End::Branch { condition, edges, .. } = &graph[block].end else { return Vec::new() };
    if flow.is_header(block) || edges.iter().any(|edge| flow.is_header(edge.target)) {
        return Vec::new();
    }
    let test = graph.peel_not(*condition).0;
    let is_settled = |&(source, edge): &(Block, usize)| {
        let args = &graph[source].end.edges()[edge].args;
        let given = |value: Value| Some(args[graph[block].params.iter().position(|&it| it == graph.root(value))?]);
        let is_constant = |value: Value| graph[value].op.is_constant();
        match graph.parts(test) {
            (Op::Compare(_), &[left, right]) if is_constant(right) => given(left)
                .is_some_and(|arg| is_constant(arg) || graph[arg].facts.is_non_null && graph.bits(right).is_some()),
            (Op::Compare(_), &[left, right]) if is_constant(left) => given(right).is_some_and(is_constant),
            (Op::InstanceOf { .. }, &[object, class]) => {
                given(object).zip(graph.class(class)).is_some_and(|(arg, class)| {
                    is_constant(arg) || graph[arg].facts.is_non_null && graph[arg].facts.is_instance_of(class).is_some()
                })
            }
            _ => given(test).is_some_and(is_constant),
        }
    };
    flow.predecessors[block].iter().copied().filter(is_settled).collect()
}
