//! The passes that improve a graph. [`passes`](super::passes) orders them, and each opens with why it is correct.
#![forbid(unsafe_code)]

pub mod addresses;
mod affine;
pub mod bounds;
pub mod carry;
pub mod clean;
mod counted;
pub mod divide;
pub mod duplicate;
pub mod escape;
pub mod flatten;
pub mod fold;
pub mod hoist;
pub mod locks;
pub mod number;
pub mod polls;
pub mod ranges;
mod regions;
pub mod select;
pub mod skip;
pub mod unroll;
pub mod unswitch;
pub mod vectorize;
mod walks;

use super::events::{Check, Decision};
use super::ir::{Graph, Op, Value};

/// Settles what a pass has made constant by copying code, so that the pass can look again.
fn simplify(graph: &mut Graph) {
    for pass in [clean::run, number::run, clean::run] {
        pass(graph);
        graph.apply_replacements();
    }
}

pub fn report_what_is_left(graph: &mut Graph) {
    let nodes: Vec<Value> = graph.order().iter().flat_map(|&block| graph[block].nodes.clone()).collect();
    for node in nodes {
        report_check(graph, node, |check| Decision::CheckKept { check });
        if graph[node].op == Op::Lock {
            graph.report(graph[node].site, || Decision::LockKept);
        }
    }
}

/// Reports the fate of a node, if it is one of Java's own checks.
fn report_check(graph: &mut Graph, node: Value, decision: impl FnOnce(Check) -> Decision) {
    if let Op::Guard(reason) = graph[node].op
        && let Some(check) = Check::of(reason)
    {
        graph.report(graph[node].site, || decision(check));
    }
}
