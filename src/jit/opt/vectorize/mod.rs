//! Runs several iterations of a counted loop at once, in the lanes of 128-bit registers.
//!
//! Lanes do the scalar code's operations in its order, so floating-point results are the same. They
//! may run together if no store lies within one vector of another access, which is tested ahead of
//! the loop. Only integer reductions are taken, since those alone may be reordered.

mod plan;

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::{Condition, Unary};
use plan::{Plan, access_of, is_shift, plan};
use rustc_hash::FxHashMap;

const FEWEST_TRIPS: f32 = 12.0;
/// Up to this many nodes, an iteration takes four vectors rather than two.
const SMALL_BODY: usize = 10;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let outcome = Counted::plain(graph, looped).and_then(|(mut counted, _)| {
            let plan = plan(graph, &counted)?;
            if looped.trips(graph) < FEWEST_TRIPS {
                return Err("it has few iterations");
            }
            let is_apart = overlap_test(graph, &counted, &plan);
            let widest = if plan.nodes.len() <= SMALL_BODY { 4 } else { 2 };
            [widest, 1].into_iter().for_each(|vectors| vectorize(graph, &mut counted, &plan, vectors, is_apart));
            Ok(VECTOR_BYTES as u32 / plan.lane_size as u32)
        });
        graph.report(looped.site(graph), || match outcome {
            Ok(lanes) => Decision::LoopVectorised { lanes },
            Err(reason) => Decision::LoopNotVectorised { reason },
        });
    }
}

/// Whether each pair is at the same place, or a whole vector apart.
fn overlap_test(graph: &mut Graph, counted: &Counted, plan: &Plan) -> Value {
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
    let mut all_apart = e.int(1);
    for pair in &plan.pairs {
        let [a, b] = pair.map(|node| access_of(e.graph, node).map_or(0, |access| i64::from(access.offset)));
        let between_bases = e.append(Op::Distance, Type::Long, &pair.map(|node| e.graph[node].inputs[0]));
        let (distance, window) = (e.binary_with(LAdd, between_bases, a - b), e.long(2 * VECTOR_BYTES - 1));
        let shifted = e.binary_with(LAdd, distance, VECTOR_BYTES - 1);
        let (is_near, is_same) =
            (e.test(Comparison::Below, shifted, window), e.compare_with(Condition::Eq, distance, 0));
        let is_far = e.not(is_near);
        let is_apart = e.binary(IOr, is_far, is_same);
        all_apart = e.binary(IAnd, all_apart, is_apart);
    }
    all_apart
}

/// Puts a loop ahead that does so many vectors in each iteration.
fn vectorize(graph: &mut Graph, counted: &mut Counted, plan: &Plan, vectors: i64, is_apart: Value) {
    let lanes = VECTOR_BYTES / plan.lane_size as i64;
    let (params, next, scalars) =
        (graph[counted.header].params.clone(), counted.next.clone(), counted.entry_args(graph));
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
    let splats = splat_fixed_operands(&mut e, plan, &params);
    // A sum starts from zero in every lane; the other reductions can bear seeing their start again.
    let mut start: Values = (plan.reductions.iter().zip(&scalars))
        .map(|(operation, &scalar)| {
            let ty = e.graph[scalar].ty;
            let neutral = if matches!(operation, IAdd | LAdd | IXor | LXor) { e.integer(ty, 0) } else { scalar };
            e.append(Op::Splat, plan.vector_of(ty), &[neutral])
        })
        .collect();
    start.extend(scalars.last().copied());

    let iterate = |e: &mut Appender, start: &[Value]| {
        let (mut carried, counter) = (Values::from_slice(&start[..start.len() - 1]), start[start.len() - 1]);
        for vector in 0..vectors {
            let mut map = splats.clone();
            map.extend(params.iter().copied().zip(carried));
            for &node in &plan.nodes {
                let new = in_lanes(e, plan, node, (counter, vector), &map);
                map.insert(node, new);
            }
            carried = next[..next.len() - 1].iter().map(|value| map[value]).collect();
        }
        carried
    };
    let finish = |e: &mut Appender, values: &[Value]| {
        let reduce = |((&operation, &scalar), &vector): ((&Binary, &Value), &Value)| {
            (0..lanes as u8).fold(scalar, |sum, lane| {
                let part = e.append(Op::Lane(lane), e.graph[scalar].ty, &[vector]);
                e.binary(operation, sum, part)
            })
        };
        plan.reductions.iter().zip(&scalars).zip(values).map(reduce).chain(values.last().copied()).collect()
    };
    counted.prepend(graph, (lanes * vectors, is_apart), start, iterate, finish);
}

/// A vector for each operand that the loop does not change.
fn splat_fixed_operands(e: &mut Appender, plan: &Plan, params: &[Value]) -> FxHashMap<Value, Value> {
    let mut splats: FxHashMap<Value, Value> = FxHashMap::default();
    for &node in &plan.nodes {
        let (op, inputs) = (e.graph[node].op, e.graph[node].inputs.clone());
        let operands = if access_of(e.graph, node).is_some() {
            &inputs[2..]
        } else if is_shift(op) {
            &inputs[..1]
        } else {
            &inputs
        };
        for &fixed in operands.iter().filter(|it| !plan.nodes.contains(it) && !params.contains(it)) {
            splats.entry(fixed).or_insert_with(|| e.append(Op::Splat, plan.vector_of(e.graph[fixed].ty), &[fixed]));
        }
    }
    splats
}

/// Does a node's work for the vector with this number from the counter on. `map` has its operands' vectors.
fn in_lanes(
    e: &mut Appender,
    plan: &Plan,
    node: Value,
    (counter, vector): (Value, i64),
    map: &FxHashMap<Value, Value>,
) -> Value {
    let Node { op, ty, inputs, site, .. } = e.graph[node].clone();
    let moved = |access: Access| Access { offset: access.offset + (vector * VECTOR_BYTES) as i32, ..access };
    e.site = site;
    match (op, &inputs[..]) {
        (Op::Load(access), _) => e.append(Op::Load(moved(access)), plan.vector_of(ty), &[inputs[0], counter]),
        (Op::Store(access), _) => e.append(Op::Store(moved(access)), ty, &[inputs[0], counter, map[&inputs[2]]]),
        (Op::Unary(Unary::I2B | Unary::I2C | Unary::I2S), [value]) => map[value],
        (_, [value, amount]) if is_shift(op) => e.append(op, plan.vector_of(ty), &[map[value], *amount]),
        _ => e.append(op, plan.vector_of(ty), &inputs.iter().map(|input| map[input]).collect::<Values>()),
    }
}
