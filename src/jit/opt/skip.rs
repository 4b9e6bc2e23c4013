//! Starts a loop that only counts at its last iteration.
//!
//! If a counted loop has no effects, and each parameter only grows by an amount that never changes, then its values in
//! the last iteration follow from their first ones. Java's wrapping sums and products agree with repeated addition.

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::Unary;

pub fn run(graph: &mut Graph) {
    for looped in Loops::of(graph, &Flow::of(graph)).innermost() {
        if let Ok((counted, step)) = Counted::plain(graph, looped)
            && let Some(steps) = steps(graph, looped, &counted)
        {
            let (first, starts) = (counted.first(graph), counted.entry_args(graph));
            let mut e = Appender { graph, block: counted.preheader, site: counted.site };
            let last_possible = e.binary_with(LSub, counted.end, step.signum());
            let distance = e.binary(LSub, last_possible, first);
            let skipped = e.binary_with(LDiv, distance, step);
            let advance = |(&start, &step): (&Value, &Value)| {
                let ([add, multiply], times) = match e.graph[start].ty {
                    Type::Int => ([IAdd, IMul], e.unary(Unary::L2I, skipped)),
                    _ => ([LAdd, LMul], skipped),
                };
                let growth = e.binary(multiply, times, step);
                e.binary(add, start, growth)
            };
            let args = starts.iter().zip(&steps).map(advance).collect();
            graph[counted.preheader].end.edges_mut()[0].args = args;
            graph[counted.header].end = End::Jump(graph[counted.header].end.edges()[1].clone());
            (graph[counted.header].frequency, graph[counted.header].counter) =
                (graph[counted.preheader].frequency, None);
            graph.report(counted.site, || Decision::LoopRemoved);
        }
    }
}

/// What each parameter grows by, if that is all that the loop does.
fn steps(graph: &Graph, looped: &Loop, counted: &Counted) -> Option<Values> {
    let is_idle = |op: Op| op.is_pure() || op.is_free() || matches!(op, Op::Poll { .. });
    looped.nodes(graph).all(|node| is_idle(graph[node].op)).then_some(())?;
    let varying = looped.values(graph);
    let step = |(&param, &next): (&Value, &Value)| match graph.parts(next) {
        (Op::Binary(IAdd | LAdd), &[from, by] | &[by, from]) if from == param && !varying.contains(by) => Some(by),
        _ => None,
    };
    graph[counted.header].params.iter().zip(&counted.next).map(step).collect()
}
