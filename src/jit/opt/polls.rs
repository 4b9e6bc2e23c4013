//! Takes the poll out of each iteration of a loop, so that the thread still stops within a fraction of a millisecond.
//!
//! A loop's *allowance* is how many iterations fit that time, at the worst cost of its body. Where the profile expects
//! far fewer, a guard ahead of the loop tests that there are no more. A longer counted loop is cut into *strips* of its
//! allowance, with a poll between them. Nothing bounds the time of a call, so a loop that makes one keeps its poll.
//!
//! A method that calls nothing cannot overflow the stack by more than its own frame, for which there is room in
//! reserve. It needs no poll on entry either, unless it can run for long without one.

use super::counted::Counted;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::{Condition, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;

const ENTRY_POLL: Op = Op::Poll { is_entry: true };
const LOOP_POLL: Op = Op::Poll { is_entry: false };

/// In processor cycles, like the costs below.
const LONGEST_WAIT: i64 = 1 << 20;
/// The share of a cache miss that other work does not hide.
const SCATTERED_ACCESS: i64 = 64;
const SLOW_INSTRUCTION: i64 = 32;
/// A loop is guessed to be short if its profile shows at most this share of its allowance.
const SHORT_SHARE: f32 = 0.25;
/// A profile counts no further, so beyond this it says only that the loop is long.
const MOST_TRIPS_MEASURED: f32 = 900.0;
/// Of going on to another strip.
const STRIP_PROBABILITY: f32 = 0.2;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let loops = Loops::of(graph, &flow);
    for &block in flow.order.iter().filter(|&&block| !loops.has_irreducible && loops.around(block).is_none()) {
        remove(graph, block, LOOP_POLL);
    }
    for looped in loops.innermost() {
        if loops.poll_around(graph, looped) && bound_time(graph, &flow, looped).is_some() {
            graph[looped.header].is_brief = true;
            looped.blocks.iter().for_each(|&block| remove(graph, block, LOOP_POLL));
        }
    }
    let mut nodes = flow.order.iter().flat_map(|&block| &graph[block].nodes);
    let calls = nodes.any(|&node| graph[node].op.is_call() || matches!(graph[node].op, Op::Routine(_)));
    if !calls && loops.all.iter().all(|looped| looped.poll(graph).is_some()) {
        remove(graph, Graph::ENTRY, ENTRY_POLL);
    }
}

fn remove(graph: &mut Graph, block: Block, poll: Op) {
    graph.blocks[block].nodes.retain(|&node| graph.nodes[node].op != poll);
}

/// Makes sure that the loop soon ends or comes to another poll, if that can be done.
fn bound_time(graph: &mut Graph, flow: &Flow, looped: &Loop) -> Option<()> {
    let (_, block, site) = (looped.poll(graph)?, looped.preheader?, looped.site(graph));
    let (varying, counted) = (looped.values(graph), Counted::of(graph, looped).ok());
    let walk = counted.is_none().then(|| array_walk(graph, flow, looped, &varying)).flatten();
    let counter = counted.as_ref().map(|it| it.counter).or(walk.map(|it| it.index))?;
    let cost = looped.nodes(graph).map(|node| cost(graph, node, counter, &varying)).sum::<Option<i64>>()?;
    let allowance = (LONGEST_WAIT / cost.max(1)).max(1);
    let is_likely_short = looped.trips(graph) < MOST_TRIPS_MEASURED.min(SHORT_SHARE * allowance as f32)
        && !graph.has_trouble(site, Trouble::LONG_LOOP);

    let mut e = Appender { graph, block, site };
    let is_short = match &counted {
        Some(counted) => {
            let first = counted.first(e.graph);
            let limit = strip_end(&mut e, counted, first, allowance);
            let is_long = counted.is_before(&mut e, limit, counted.end);
            e.not(is_long)
        }
        None => e.compare_with(Condition::Lt, walk?.length, allowance),
    };
    match graph.bits(is_short) {
        Some(1) => Some(()),
        None if is_likely_short => {
            let state = looped.entry_state(graph)?;
            Appender { graph, block, site }.guard(is_short, Reason::LongLoop, state);
            Some(())
        }
        _ => cut_into_strips(graph, looped, &counted?, allowance),
    }
}

/// What a node costs at worst, if that has a bound.
fn cost(graph: &Graph, node: Value, counter: Value, varying: &ValueSet) -> Option<i64> {
    let (op, inputs) = graph.parts(node);
    let is_steady = |&value: &Value| !varying.contains(value) || without_offset(graph, value, varying) == counter;
    Some(match op {
        _ if op.is_free() || op == LOOP_POLL => 0,
        _ if op.is_call() => return None,
        // Their slow paths poll.
        _ if op.is_safepoint() => SLOW_INSTRUCTION,
        Op::Routine(_) | Op::NativeMath(_) | Op::Binary(FRem | DRem | Pow) => return None,
        Op::Unary(Unary::Sin | Unary::Cos | Unary::Tan | Unary::Exp | Unary::Log | Unary::Log10) => return None,
        Op::Unary(Unary::Sqrt) | Op::Binary(IDiv | IRem | LDiv | LRem | FDiv | DDiv) => SLOW_INSTRUCTION,
        _ if op.access().is_some() && !op.place(inputs).iter().all(is_steady) => SCATTERED_ACCESS,
        Op::ClassOf | Op::InstanceOf { .. } | Op::Length | Op::IdentityHash => SCATTERED_ACCESS,
        _ if op.writes() == Some(Alias::Any) => SLOW_INSTRUCTION,
        _ => 1,
    })
}

/// Of a sum with something that the loop does not change, the other part.
fn without_offset(graph: &Graph, value: Value, varying: &ValueSet) -> Value {
    match graph.parts(value) {
        (Op::Binary(IAdd | LAdd), &[from, by]) if !varying.contains(by) => from,
        _ => value,
    }
}

/// A loop that moves an index steadily through one array must end, or fail its check, within that array's length.
#[derive(Clone, Copy)]
struct Walk {
    index: Value,
    length: Value,
}

fn array_walk(graph: &Graph, flow: &Flow, looped: &Loop, varying: &ValueSet) -> Option<Walk> {
    let &[latch] = &looped.latches[..] else { return None };
    let back = graph[latch].end.edges().iter().find(|edge| edge.target == looped.header)?;
    let steps_evenly = |index: Value| {
        graph[looped.header].params.iter().zip(&back.args).any(|(&param, &next)| match graph.parts(next) {
            (Op::Binary(IAdd), &[from, by]) => {
                [param, from] == [index; 2] && graph.integer(by).is_some_and(|by| by != 0)
            }
            _ => false,
        })
    };
    let certain = looped.blocks.iter().filter(|&&block| flow.dominates(block, latch));
    certain.flat_map(|&block| &graph[block].nodes).find_map(|&node| {
        let (Op::Guard(_), &[condition]) = graph.parts(node) else { return None };
        let (Op::Compare(Comparison::Below), &[index, length]) = graph.parts(condition) else { return None };
        let index = without_offset(graph, index, varying);
        let is_walk = graph[length].op == Op::Length && !varying.contains(length) && steps_evenly(index);
        is_walk.then_some(Walk { index, length })
    })
}

/// Where the counter is after so many iterations from `start`.
fn strip_end(e: &mut Appender, counted: &Counted, start: Value, iterations: i64) -> Value {
    let stride = e.binary_with(LMul, counted.step, iterations);
    e.binary(LAdd, start, stride)
}

/// Puts a loop around a counted one, which polls and then lets it run for so many iterations.
fn cut_into_strips(graph: &mut Graph, looped: &Loop, counted: &Counted, iterations: i64) -> Option<()> {
    let (site, frequency) = (counted.site, graph[counted.preheader].frequency / (1.0 - STRIP_PROBABILITY));
    let End::Branch { condition: goes_on, edges: [back, out], probability } = graph[counted.latch].end.clone() else {
        return None;
    };
    let [strip, between] = [(); 2].map(|()| graph.new_block(frequency));
    let params: Values = graph[counted.header].params.clone().into_iter().map(|it| graph.new_param_like(it)).collect();
    graph[strip].params = params.to_vec();
    let state = looped.state_at_start(graph, &params, strip)?;

    let mut e = Appender { graph, block: strip, site };
    let poll = e.append(LOOP_POLL, Type::Void, &[]);
    let nearer = if counted.counts_up { LMin } else { LMax };
    let whole_strip = strip_end(&mut e, counted, params[params.len() - 1], iterations);
    let stop = e.binary(nearer, whole_strip, counted.end);
    let next = counted.next[params.len() - 1];
    let condition = counted.is_before(&mut Appender { graph, block: counted.latch, site }, next, stop);

    graph[poll].state = Some(state);
    graph[counted.preheader].end.edges_mut()[0].target = strip;
    graph[strip].end = End::Jump(Edge { target: counted.header, args: params });
    let again = Edge { target: strip, args: back.args.clone() };
    graph[counted.latch].end = End::Branch { condition, edges: [back, Edge::to(between)], probability };
    graph[between].end = End::Branch { condition: goes_on, edges: [again, out], probability: STRIP_PROBABILITY };
    Some(())
}
