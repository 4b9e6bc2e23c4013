//! Erases what only the passes need: views, proofs, and the places at which an allocation could resume.
//!
//! Each node is where it will stay, so its place now says all that its proof did.

use crate::jit::ir::Graph;

pub fn erase_proofs(graph: &mut Graph) {
    graph.has_proofs = false;
    for block in graph.order() {
        for node in graph.take_nodes(block) {
            graph[node].proof = None;
            graph.replace(node, graph.root(node));
            if !graph[node].op.is_free() {
                graph[block].nodes.push(node);
            }
        }
    }
}
