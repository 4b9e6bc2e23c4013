//! Replaces a loop of a few known iterations by that many copies of its body.
//!
//! The copies are peeled off the front, tests and all, which is right for any count. Numbering then finds the counter
//! constant in each, settles the tests, and so cuts off what is left of the loop. Constant indices let `escape` remove
//! small arrays, and make constants of what constant tables hold.

use super::{regions, simplify};
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary;
use cranelift_entity::EntitySet;

const MOST_TRIPS: usize = 16;
/// In nodes: of all the copies of one loop, and of all that a graph may gain.
const LARGEST_COPIES: usize = 400;
const MOST_GROWTH: usize = 1500;
/// Before the tests on the counter have been settled.
const LARGEST_UNSETTLED_COPIES: usize = 2500;
/// A loop with others inside it is copied if at most this share is then left.
const SETTLED_SHARE: f32 = 0.7;
/// How deeply nested the expressions for the counter's next value and its test may be.
const DEEPEST_STEP: u32 = 4;
/// A loop waits for the next round while one that is this many times hotter has just gone.
const MUCH_HOTTER: f32 = 30.0;

pub fn run(graph: &mut Graph) {
    let mut room = MOST_GROWTH;
    // Once an inner loop is gone, the one around it may follow, or show the counts of others.
    while flatten_innermost(graph, &mut room) || flatten_outer(graph, &mut room) {
        simplify(graph);
    }
}

fn flatten_innermost(graph: &mut Graph, room: &mut usize) -> bool {
    let (loops, mut hottest) = (Loops::of(graph, &Flow::of(graph)), None);
    for looped in loops.hot_innermost(graph) {
        let frequency = graph[looped.header].frequency;
        if frequency * MUCH_HOTTER >= hottest.unwrap_or(0.0) && flatten(graph, &loops, looped, room).is_some() {
            hottest.get_or_insert(frequency);
        }
    }
    hottest.is_some()
}

/// One at a time, since that changes the loops inside it.
fn flatten_outer(graph: &mut Graph, room: &mut usize) -> bool {
    let (loops, least) = (Loops::of(graph, &Flow::of(graph)), graph.least_hot_frequency());
    let mut outer = loops.all.iter().filter(|looped| !looped.is_innermost);
    outer.any(|looped| graph[looped.header].frequency >= least && flatten(graph, &loops, looped, room).is_some())
}

fn flatten(graph: &mut Graph, loops: &Loops, looped: &Loop, room: &mut usize) -> Option<()> {
    let (preheader, iterations) = looped.preheader.zip(known_iterations(graph, looped))?;
    let (trips, copied) = (iterations.len() as u32, graph.work(looped.nodes(graph)) * iterations.len());
    (copied <= LARGEST_UNSETTLED_COPIES).then_some(())?;
    let growth = 1 + iterations.iter().map(|values| work_left(graph, looped, values)).sum::<usize>();
    // Loops inside it take most of the time, unless their code depends on which iteration they are in.
    let pays = looped.is_innermost || growth as f32 <= SETTLED_SHARE * copied as f32;
    let calls = looped.nodes(graph).any(|node| graph[node].op.is_call());
    (pays && growth <= LARGEST_COPIES.min(*room) && !calls && loops.poll_around(graph, looped)).then_some(())?;
    graph.report(looped.site(graph), || Decision::LoopFlattened { trips });
    regions::close(graph, &Flow::of(graph), &looped.blocks);
    regions::peel(graph, looped, preheader, trips);
    *room -= growth;
    Some(())
}

/// What is known of the header's parameters in one iteration.
type Iteration = Vec<Option<u64>>;

/// The nodes of one copy, once the branches and switches on its counter are settled.
fn work_left(graph: &Graph, looped: &Loop, values: &Iteration) -> usize {
    let of_param = |param: Value| values[graph[looped.header].params.iter().position(|&it| it == param)?];
    let (mut reached, mut work) = (EntitySet::new(), 0);
    reached.insert(looped.header);
    for &block in &looped.blocks {
        if reached.contains(block) {
            let end = &graph[block].end;
            let input = end.input().and_then(|input| evaluate(graph, input, &of_param, DEEPEST_STEP));
            let edges = input.and_then(|bits| end.edge_for(bits as i32)).map_or(end.edges(), std::slice::from_ref);
            reached.extend(edges.iter().map(|edge| edge.target));
            work += graph.work(graph[block].nodes.iter().copied());
        }
    }
    work
}

/// All that the loop can have, if running its counter shows that those are few.
fn known_iterations(graph: &Graph, looped: &Loop) -> Option<Vec<Iteration>> {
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
    let mut iterations: Vec<Iteration> = vec![entry.args.iter().map(|&arg| graph.bits(arg)).collect()];
    while iterations.len() <= MOST_TRIPS {
        let of_param = |param: Value| iterations.last()?[params.iter().position(|&it| it == param)?];
        if (evaluate(graph, *condition, &of_param, DEEPEST_STEP)? != 0) != (back == 0) {
            return Some(iterations);
        }
        iterations.push(next.iter().map(|&arg| evaluate(graph, arg, &of_param, DEEPEST_STEP)).collect());
    }
    None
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
