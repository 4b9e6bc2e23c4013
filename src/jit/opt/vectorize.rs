//! Runs several iterations of a counted loop at once, in the lanes of 128-bit registers.
//!
//! Lanes do the scalar code's operations in its order, so floating-point results are the same. They
//! may run together if no store lies within one vector of another access, which is tested ahead of
//! the loop. Only integer reductions are taken, since those alone may be reordered.

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::{Condition, Unary};
use bromo_runtime::object::Kind;
use rustc_hash::FxHashMap;

const VECTOR_BYTES: i64 = 16;
const FEWEST_TRIPS: f32 = 12.0;
const MOST_OVERLAP_TESTS: usize = 8;

struct Plan {
    lane_size: usize,
    /// The nodes that work on elements, as opposed to the counter.
    nodes: Vec<Value>,
    /// The operation that accumulates into each parameter but the counter.
    reductions: Vec<Binary>,
    /// The pairs of a store and another access that may overlap.
    pairs: Vec<[Value; 2]>,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).all.iter().filter(|looped| looped.is_innermost) {
        let outcome = Counted::of(graph, looped).and_then(|mut counted| {
            let plan = plan(graph, &counted)?;
            if looped.trips(graph) < FEWEST_TRIPS {
                return Err("it has few iterations");
            }
            let is_apart = overlap_test(graph, &counted, &plan);
            let widest = if plan.nodes.len() <= 10 { 4 } else { 2 };
            [widest, 1].into_iter().for_each(|vectors| vectorize(graph, &mut counted, &plan, vectors, is_apart));
            Ok(VECTOR_BYTES as u32 / plan.lane_size as u32)
        });
        graph.report(looped.site(graph), || match outcome {
            Ok(lanes) => Decision::LoopVectorised { lanes },
            Err(reason) => Decision::LoopNotVectorised { reason },
        });
    }
}

fn access_of(graph: &Graph, node: Value) -> Option<Access> {
    if let Op::Load(access) | Op::Store(access) = graph[node].op { Some(access) } else { None }
}

fn plan(graph: &Graph, counted: &Counted) -> Result<Plan, &'static str> {
    let BlockData { params, nodes: all, .. } = &graph[counted.body];
    let varies = |value: &Value| params.contains(value) || all.contains(value);
    if counted.step != 1 {
        return Err("its step is not one");
    } else if all.len() > 100 {
        return Err("it is large");
    } else if all.iter().any(|&node| matches!(graph[node].op, Op::Guard(_))) {
        return Err("a check remains in it");
    } else if all.iter().any(|&node| !graph[node].op.is_pure() && access_of(graph, node).is_none()) {
        return Err("it does more than compute on arrays");
    }
    let lane_size = all.iter().find_map(|&node| access_of(graph, node)).ok_or("it touches no array")?.kind.size();
    let (mut on_counter, mut nodes) = (vec![counted.counter], Vec::new());
    for &node in all {
        let (op, inputs) = graph.parts(node);
        let operands = match access_of(graph, node) {
            None if inputs.iter().all(|input| on_counter.contains(input) || !varies(input)) => {
                on_counter.push(node);
                continue;
            }
            None if has_lanes(op, graph[node].ty, lane_size) && !(is_shift(op) && varies(&inputs[1])) => inputs,
            None => return Err("an operation has no vector form"),
            Some(access) if access.kind.size() != lane_size => return Err("its elements differ in size"),
            Some(Access { kind, shift, order: Order::Plain, alias: Alias::Element(_), .. })
                if kind != Kind::Reference
                    && kind.shift() == u32::from(shift)
                    && inputs.get(1) == Some(&counted.counter)
                    && !varies(&inputs[0]) =>
            {
                &inputs[2..]
            }
            Some(_) => return Err("it does not step through primitive arrays one by one"),
        };
        if operands.iter().any(|operand| on_counter.contains(operand)) {
            return Err("it computes with its counter");
        }
        nodes.push(node);
    }

    let uses = |value: Value| {
        let inputs = nodes.iter().flat_map(|&node| &graph[node].inputs).chain(&counted.next);
        inputs.filter(|&&input| input == value).count()
    };
    let reduction = |(&param, &next): (&Value, &Value)| match graph.parts(next) {
        (Op::Binary(operation), inputs)
            if operation.is_commutative()
                && !matches!(operation, IMul | LMul)
                && lane_size >= 4
                && inputs.contains(&param)
                && uses(param) == 1
                && uses(next) == 1 =>
        {
            Ok(operation)
        }
        (Op::Binary(FAdd | DAdd), _) => Err("a floating-point sum must keep its order"),
        _ => Err("each iteration needs the result of the one before"),
    };
    let reductions = params[..params.len() - 1].iter().zip(&counted.next).map(reduction).collect::<Result<_, _>>()?;
    Ok(Plan { lane_size, reductions, pairs: overlapping_pairs(graph, &nodes)?, nodes })
}

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Binary(IShl | IShr | IUshr | LShl | LShr | LUshr))
}

fn has_lanes(op: Op, ty: Type, lane_size: usize) -> bool {
    use Unary::*;
    match op {
        // In narrow lanes, only what gives the same low bits as an int would.
        _ if lane_size < 4 => match op {
            Op::Unary(I2C | I2S) => true,
            Op::Unary(I2B) => lane_size == 1,
            _ => matches!(op, Op::Binary(IAdd | ISub | IAnd | IOr | IXor)),
        },
        _ if ty.kind().size() != lane_size => false,
        Op::Unary(unary) => matches!(unary, INeg | LNeg | FNeg | DNeg | FAbs | DAbs | Sqrt),
        Op::Binary(IAdd | ISub | IMul | IAnd | IOr | IXor | IMin | IMax | LAdd | LSub | LAnd | LOr | LXor) => true,
        Op::Binary(FAdd | FSub | FMul | FDiv | DAdd | DSub | DMul | DDiv) => true,
        _ => is_shift(op),
    }
}

fn overlapping_pairs(graph: &Graph, nodes: &[Value]) -> Result<Vec<[Value; 2]>, &'static str> {
    let mut pairs: Vec<[Value; 2]> = Vec::new();
    let place = |node: Value| access_of(graph, node).map(|access| (access.alias, graph[node].inputs[0], access.offset));
    for &store in nodes.iter().filter(|&&node| matches!(graph[node].op, Op::Store(_))) {
        for &other in nodes {
            match place(store).zip(place(other)) {
                Some((a, b)) if a.0 != b.0 || a == b => {}
                Some((a, b)) if a.1 == b.1 && i64::from(a.2.abs_diff(b.2)) < VECTOR_BYTES => {
                    return Err("each iteration needs the result of the one before");
                }
                Some((a, b)) if a.1 != b.1 => pairs.push([store, other]),
                _ => {}
            }
        }
    }
    if pairs.len() > MOST_OVERLAP_TESTS { Err("too many of its arrays may overlap") } else { Ok(pairs) }
}

/// Whether each pair is at the same place, or a whole vector apart.
fn overlap_test(graph: &mut Graph, counted: &Counted, plan: &Plan) -> Value {
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
    let mut all_apart = e.int(1);
    for pair in &plan.pairs {
        let [a, b] = pair.map(|node| {
            let offset = e.long(access_of(e.graph, node).map_or(0, |access| access.offset.into()));
            e.append(Op::Address, Type::Long, &[e.graph[node].inputs[0], offset])
        });
        let (distance, window) = (e.binary(LSub, a, b), e.long(2 * VECTOR_BYTES - 1));
        let shifted = e.binary_with(LAdd, distance, VECTOR_BYTES - 1);
        let (is_near, is_same) = (e.test(Comparison::Below, shifted, window), e.compare(Condition::Eq, a, b));
        let is_far = e.not(is_near);
        let is_apart = e.binary(IOr, is_far, is_same);
        all_apart = e.binary(IAnd, all_apart, is_apart);
    }
    all_apart
}

/// Puts a loop ahead that does so many vectors in each iteration.
fn vectorize(graph: &mut Graph, counted: &mut Counted, plan: &Plan, vectors: i64, is_apart: Value) {
    let lanes = VECTOR_BYTES / plan.lane_size as i64;
    let vector_of =
        |ty: Type| Type::Vector([Kind::Byte, Kind::Short].get(plan.lane_size - 1).copied().unwrap_or(ty.kind()));
    let (params, next, scalars) = (graph[counted.body].params.clone(), counted.next.clone(), counted.entry_args(graph));
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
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
            splats.insert(fixed, e.append(Op::Splat, vector_of(e.graph[fixed].ty), &[fixed]));
        }
    }
    // A sum starts from zero in every lane; the other reductions can bear seeing their start again.
    let mut start: Values = (plan.reductions.iter().zip(&scalars))
        .map(|(operation, &scalar)| {
            let ty = e.graph[scalar].ty;
            let neutral = if matches!(operation, IAdd | LAdd | IXor | LXor) { e.integer(ty, 0) } else { scalar };
            e.append(Op::Splat, vector_of(ty), &[neutral])
        })
        .collect();
    start.extend(scalars.last().copied());

    let iterate = |e: &mut Appender, start: &[Value]| {
        let (mut carried, counter) = (Values::from_slice(&start[..start.len() - 1]), start[start.len() - 1]);
        for vector in 0..vectors {
            let mut map = splats.clone();
            map.extend(params.iter().copied().zip(carried));
            for &node in &plan.nodes {
                let Node { op, ty, inputs, site, .. } = e.graph[node].clone();
                let moved =
                    |access: Access| Access { offset: access.offset + (vector * VECTOR_BYTES) as i32, ..access };
                e.site = site;
                let new = match (op, &inputs[..]) {
                    (Op::Load(access), _) => e.append(Op::Load(moved(access)), vector_of(ty), &[inputs[0], counter]),
                    (Op::Store(access), _) => {
                        e.append(Op::Store(moved(access)), ty, &[inputs[0], counter, map[&inputs[2]]])
                    }
                    (Op::Unary(Unary::I2B | Unary::I2C | Unary::I2S), [value]) => map[value],
                    (_, [value, amount]) if is_shift(op) => e.append(op, vector_of(ty), &[map[value], *amount]),
                    _ => e.append(op, vector_of(ty), &inputs.iter().map(|input| map[input]).collect::<Values>()),
                };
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
