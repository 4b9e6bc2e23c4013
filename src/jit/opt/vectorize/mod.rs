//! Runs several iterations of a counted loop at once, in the lanes of vectors.
//!
//! Lanes do the scalar code's operations in its order, so floating-point results are the same. [`overlap`] says when they
//! may run together, and [`reductions`] what they may carry from one iteration to the next.
//!
//! The loop's [`body`] becomes one [`kernel`], and that up to two loops ahead of the original: a [`wide`] one where the
//! processor has 256-bit vectors, and a [`narrow`] one of 128 bits. Each takes what the one before has left. A long
//! loop may first [`align`] its stores. A loop of the Vector API gets a wide loop too, from its [`pairs`] of narrow vectors.

mod align;
mod body;
mod choices;
mod kernel;
mod narrow;
mod obstacle;
mod overlap;
mod pairs;
mod reductions;
mod spans;
mod translate;
mod wide;

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use body::Body;
use bromo_runtime::object::Kind;
use bromo_runtime::options;
use kernel::{Kernel, Work};
use overlap::Overlaps;

const FEWEST_TRIPS: f32 = 12.0;
const FEWEST_PAIRED_TRIPS: f32 = 6.0;
/// Of a loop of the Vector API, in elements.
const LONGEST_STEP: i64 = 1 << 10;
const STAYS_NARROW: &str = "it has the Vector API's own vectors, which run 128 bits at a time here";
/// Below this many steps, an iteration takes four vectors rather than two.
const SMALL_KERNEL: usize = 12;
/// From this many on, it takes one.
const LARGE_KERNEL: usize = 40;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let outcome = vectorize(graph, &flow, looped);
        let obstacle = (outcome.is_err() && graph.events.is_some()).then(|| obstacle::find(graph, looped)).flatten();
        graph.report(looped.site(graph), || match (outcome, obstacle) {
            (Ok(lanes), _) => Decision::LoopVectorised { lanes: lanes as u32 },
            (Err(_), Some((reason, at))) => Decision::LoopNotVectorised { reason, obstacle: Some(at) },
            (Err(reason), None) => Decision::LoopNotVectorised { reason, obstacle: None },
        });
    }
}

/// Gives the most lanes that run at once.
fn vectorize(graph: &mut Graph, flow: &Flow, looped: &Loop) -> Result<usize, &'static str> {
    let mut counted = Counted::of(graph, looped)?;
    if looped.nodes(graph).any(|node| matches!(graph[node].ty, Type::Vector(_))) {
        return join_halves(graph, looped, &mut counted);
    }
    let body = Body::of(graph, flow, looped, &counted)?;
    let mut kernel = translate::translate(graph, flow, looped, &counted, &body)?;
    let overlaps = Overlaps::of(graph, &body)?;
    let [narrow_lanes, wide_lanes] = [VECTOR_BYTES as usize, wide::BYTES].map(|bytes| kernel.lanes(bytes));
    if narrow_lanes > overlaps.most_lanes {
        return Err(reductions::DEPENDENT);
    } else if looped.trips(graph) < FEWEST_TRIPS {
        return Err("it has few iterations");
    }
    load_fixed_elements(graph, &counted, &body, &mut kernel);
    let vectors = vectors_at_a_time(&kernel);
    let may_be_wide = options::get().jit.vector_bytes() >= wide::BYTES && wide_lanes <= overlaps.most_lanes;
    let wide = may_be_wide.then(|| wide::Loop::of(&kernel, counted.counter, [vectors, wide_lanes])).flatten();
    // No processor multiplies two longs at once in less time than one after the other.
    let narrow_pays = !kernel.steps.values().any(|it| (it.work, it.lane) == (Work::Lanes(Lanewise::Mul), Kind::Long));
    if wide.is_none() && !narrow_pays {
        return Err("its multiplications are faster one by one");
    }

    let lanes = if wide.is_some() { wide_lanes } else { narrow_lanes };
    let are_apart =
        overlaps.test(&mut Appender { graph, block: counted.preheader, site: counted.site }, &counted, lanes);
    match wide {
        Some(wide) => {
            align::prepend(graph, &mut counted, &kernel, are_apart);
            wide.prepend(graph, &mut counted, &kernel, are_apart);
        }
        None if vectors > 1 => narrow::prepend(graph, &mut counted, &kernel, [vectors, narrow_lanes], are_apart),
        None => {}
    }
    if narrow_pays {
        narrow::prepend(graph, &mut counted, &kernel, [1, narrow_lanes], are_apart);
    }
    Ok(lanes)
}

fn vectors_at_a_time(kernel: &Kernel) -> usize {
    match kernel.size() {
        ..SMALL_KERNEL => 4,
        SMALL_KERNEL..LARGE_KERNEL => 2,
        _ => 1,
    }
}

/// For a loop of the Vector API.
fn join_halves(graph: &mut Graph, looped: &Loop, counted: &mut Counted) -> Result<usize, &'static str> {
    let step = graph.integer(counted.step).filter(|step| (1..=LONGEST_STEP).contains(step) && step.count_ones() == 1);
    let is_wide = options::get().jit.vector_bytes() >= wide::BYTES && looped.trips(graph) >= FEWEST_PAIRED_TRIPS;
    let (step, kernel) = step.filter(|_| is_wide).zip(pairs::kernel(graph, looped, counted)).ok_or(STAYS_NARROW)?;
    let wide =
        wide::Loop::of(&kernel, counted.counter, [vectors_at_a_time(&kernel), step as usize]).ok_or(STAYS_NARROW)?;
    let always = graph.constant(Op::Const(1), Type::Int);
    wide.prepend(graph, counted, &kernel, always);
    Ok(step as usize)
}

/// Loads ahead of the loop the elements that it would load in every iteration. The vectors use them only if no store
/// can change them.
fn load_fixed_elements(graph: &mut Graph, counted: &Counted, body: &Body, kernel: &mut Kernel) {
    for step in kernel.steps.values_mut() {
        if let Work::Broadcast(load) = &mut step.work
            && body.varying.contains(*load)
        {
            let Node { op, ty, inputs, site, .. } = graph[*load].clone();
            *load = Appender { graph, block: counted.preheader, site }.append(op, ty, &inputs);
        }
    }
}
