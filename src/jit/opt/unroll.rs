//! Unrolls small counted loops, so that several iterations share one test and one poll.
//!
//! Each copy keeps its guards, with states that name that copy's values.

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary;
use rustc_hash::FxHashMap;

/// In nodes, of all the copies together.
const LARGEST_BODY: usize = 56;
const FEWEST_TRIPS: f32 = 20.0;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let outcome = Counted::of(graph, looped).and_then(|counted| {
            let nodes = &graph[counted.body].nodes;
            if nodes.iter().any(|&node| graph[node].op.is_safepoint() && !matches!(graph[node].op, Op::Poll { .. })) {
                return Err("it calls or allocates");
            } else if looped.trips(graph) < FEWEST_TRIPS {
                return Err("it has few iterations");
            }
            let times = [4, 2].into_iter().find(|times| times * nodes.len() <= LARGEST_BODY).ok_or("it is large")?;
            unroll(graph, counted, times as i64);
            Ok(times as u32)
        });
        graph.report(looped.site(graph), || match outcome {
            Ok(times) => Decision::LoopUnrolled { times },
            Err(reason) => Decision::LoopNotUnrolled { reason },
        });
    }
}

fn unroll(graph: &mut Graph, mut counted: Counted, times: i64) {
    let (BlockData { params, nodes, .. }, next) = (graph[counted.body].clone(), counted.next.clone());
    let (counter, step) = (counted.counter, counted.step);
    let iterate = |e: &mut Appender, start: &[Value]| {
        let (mut carried, base) = (Values::from_slice(start), start[start.len() - 1]);
        for copy in 0..times {
            let mut map: FxHashMap<Value, Value> = params.iter().copied().zip(carried).collect();
            map.insert(counter, e.binary_with(Binary::LAdd, base, copy * step));
            for &original in &nodes {
                let mut node = e.graph[original].clone();
                if copy > 0 && matches!(node.op, Op::Poll { .. }) {
                    continue;
                }
                let mapped = |value: Value| map.get(&value).copied().unwrap_or(value);
                let is_by_counter = node.inputs.get(1) == Some(&counter);
                node.inputs.iter_mut().for_each(|input| *input = mapped(*input));
                node.state = node.state.map(|state| e.graph.map_state(state, &mapped));
                if let Some(access) = indexed_access(&mut node).filter(|_| is_by_counter)
                    && let Some(offset) =
                        i32::try_from((copy * step) << access.shift).ok().and_then(|it| it.checked_add(access.offset))
                {
                    (access.offset, node.inputs[1]) = (offset, base);
                }
                let new = e.graph.nodes.push(node);
                e.graph[e.block].nodes.push(new);
                map.insert(original, new);
            }
            carried = next.iter().map(|value| *map.get(value).unwrap_or(value)).collect();
        }
        carried.pop();
        carried
    };
    let (always, start) = (graph.constant(Op::Const(1), Type::Int), counted.entry_args(graph));
    counted.prepend(graph, (times, always), start, iterate, |_, values| Values::from_slice(values));
}

fn indexed_access(node: &mut Node) -> Option<&mut Access> {
    match (&mut node.op, node.inputs.len()) {
        (Op::Load(access), 2) | (Op::Store(access), 3) => Some(access),
        _ => None,
    }
}
