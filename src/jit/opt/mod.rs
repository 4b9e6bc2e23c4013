//! The passes, and the one table that orders them.
//!
//! A pass takes a correct graph to a correct graph, so any of them can be switched off. Dumping and
//! checking are up to the caller of [`optimize`], never to a pass.
#![forbid(unsafe_code)]

mod bounds;
mod clean;
mod counted;
mod divide;
mod escape;
mod fold;
mod hoist;
mod number;
mod polls;
mod ranges;
mod select;
mod unroll;
mod vectorize;

pub use clean::remove_unused;

use super::events::{Check, Decision};
use super::ir::{Flow, Graph, Op, Value};
use bromo_runtime::options;

pub struct Pass {
    /// For `-XX:DisablePass`.
    pub name: &'static str,
    pub run: fn(&mut Graph),
}

macro_rules! passes {
    ($($name:ident)*) => { &[$(Pass { name: stringify!($name), run: $name::run }),*] };
}

/// `escape` needs the loads that `number` forwards, and leaves more to number. `ranges` must follow
/// `hoist`, which would move a load above a check that `ranges` had removed. `vectorize` and `unroll`
/// take the loops that `bounds` has made counted.
pub const PASSES: &[Pass] = passes! {
    clean number clean escape clean select number
    hoist clean bounds ranges divide number clean
    vectorize unroll polls fold clean
};

/// Calls `before` and `after` with the name of each pass that it runs.
pub fn optimize(graph: &mut Graph, passes: &[Pass], before: impl Fn(&'static str), after: impl Fn(&str, &Graph)) {
    let disabled = &options::get().jit.disabled_passes;
    for pass in passes.iter().filter(|pass| !disabled.iter().any(|name| name == pass.name)) {
        before(pass.name);
        (pass.run)(graph);
        graph.apply_replacements();
        after(pass.name, graph);
    }
    if graph.events.is_some() {
        report_what_is_left(graph);
    }
}

fn report_what_is_left(graph: &mut Graph) {
    let nodes: Vec<Value> = Flow::of(graph).order.iter().flat_map(|&block| graph[block].nodes.clone()).collect();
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
