//! Replaces a loop of a few known iterations by that many copies of its body.
//!
//! The copies are peeled off the front, tests and all, which is right for any count. Numbering then finds the counter
//! constant in each, settles the tests, and so cuts off what is left of the loop. Constant indices let `escape` remove
//! small arrays, and make constants of what constant tables hold.

use super::{regions, simplify};
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary;

const MOST_TRIPS: u32 = 16;
/// In nodes: of all the copies of one loop, and of all that a graph may gain.
const LARGEST_COPIES: usize = 400;
const MOST_GROWTH: usize = 1500;
/// How deeply nested the expressions for the counter's next value and its test may be.
const DEEPEST_STEP: u32 = 4;
/// A loop waits for the next round while one that is this many times hotter has just gone.
const MUCH_HOTTER: f32 = 30.0;

pub fn run(graph: &mut Graph) {
    let mut room = MOST_GROWTH;
    // Once an inner loop is gone, the one around it may follow, or show the counts of others.
    while flatten_innermost(graph, &mut room) {
        simplify(graph);
    }
}

fn flatten_innermost(graph: &mut Graph, room: &mut usize) -> bool {
    let (loops, mut hottest) = (Loops::of(graph, &Flow::of(graph)), None);
    for looped in loops.hot_innermost(graph) {
        let Some((preheader, trips)) = looped.preheader.zip(known_trips(graph, looped)) else { continue };
        let growth = graph.work(looped.nodes(graph)) * trips as usize + 1;
        if growth <= LARGEST_COPIES.min(*room)
            && graph[looped.header].frequency * MUCH_HOTTER >= hottest.unwrap_or(0.0)
            && loops.poll_around(graph, looped)
            && !looped.nodes(graph).any(|node| graph[node].op.is_call())
        {
            graph.report(looped.site(graph), || Decision::LoopFlattened { trips });
            regions::close(graph, &Flow::of(graph), &looped.blocks);
            regions::peel(graph, looped, preheader, trips);
            *room -= growth;
            hottest.get_or_insert(graph[looped.header].frequency);
        }
    }
    hottest.is_some()
}

/// The most iterations that the loop can have, if running its counter shows that those are few.
fn known_trips(graph: &Graph, looped: &Loop) -> Option<u32> {
    let (&[latch], entry) = (&looped.latches[..], looped.entry(graph)?) else { return None };
    let next = &graph[latch].end.edges().iter().find(|edge| edge.target == looped.header)?.args;
    // Until escape analysis has run, the jump back may have a block of its own.
    let (tester, onward) = match graph[latch].end {
        End::Jump(_) => (*looped.blocks.iter().rfind(|&&block| block != latch)?, latch),
        _ => (latch, looped.header),
    };
    let End::Branch { condition, edges, .. } = &graph[tester].end else { return None };
    let back = edges.iter().position(|edge| edge.target == onward)?;
    let params = &graph[looped.header].params;
    let mut values: Vec<Option<u64>> = entry.args.iter().map(|&arg| graph.bits(arg)).collect();
    (1..=MOST_TRIPS).find_map(|trips| {
        let of_param = |param: Value| values[params.iter().position(|&it| it == param)?];
        let goes_on = evaluate(graph, *condition, &of_param, DEEPEST_STEP).map(|bits| (bits != 0) == (back == 0));
        values = next.iter().map(|&arg| evaluate(graph, arg, &of_param, DEEPEST_STEP)).collect();
        (goes_on != Some(true)).then_some(goes_on.map(|_| trips))
    })?
}

fn evaluate(graph: &Graph, value: Value, of_param: &impl Fn(Value) -> Option<u64>, depth: u32) -> Option<u64> {
    let input = |value: Value| evaluate(graph, value, of_param, depth.checked_sub(1)?);
    match graph.parts(value) {
        _ if graph[value].ty != Type::Int => None,
        (Op::Const(bits), _) => Some(bits),
        (Op::Param, _) => of_param(value),
        (Op::Not, &[inner]) => Some((input(inner)? == 0).into()),
        (Op::Binary(operation), &[a, b]) if !Binary::is_division(operation) => {
            Some(operation.apply(input(a)?, input(b)?))
        }
        (Op::Compare(Comparison::Eq), &[a, b]) => Some((input(a)? == input(b)?).into()),
        (Op::Compare(Comparison::Lt), &[a, b]) => Some(((input(a)? as i32) < input(b)? as i32).into()),
        _ => None,
    }
}
