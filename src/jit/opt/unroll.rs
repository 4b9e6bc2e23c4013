//! Unrolls small counted loops, so that several iterations share one test and one poll.
//!
//! Each copy keeps its guards, with states that name that copy's values.

use super::counted::Counted;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::Binary;

/// In nodes, of all the copies together.
const LARGEST_BODY: usize = 56;
const FEWEST_TRIPS: f32 = 20.0;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let outcome = Counted::plain(graph, looped).and_then(|(counted, step)| {
            let nodes = &graph[counted.header].nodes;
            if nodes.iter().any(|&node| graph[node].op.is_safepoint() && !matches!(graph[node].op, Op::Poll { .. })) {
                return Err("it calls or allocates");
            } else if looped.trips(graph) < FEWEST_TRIPS {
                return Err("it has few iterations");
            }
            let work = graph.work(nodes.iter().copied());
            let times = [4, 2].into_iter().find(|times| times * work <= LARGEST_BODY).ok_or("it is large")?;
            unroll(graph, counted, step, times as i64);
            Ok(times as u32)
        });
        graph.report(looped.site(graph), || match outcome {
            Ok(times) => Decision::LoopUnrolled { times },
            Err(reason) => Decision::LoopNotUnrolled { reason },
        });
    }
}

fn unroll(graph: &mut Graph, mut counted: Counted, step: i64, times: i64) {
    let (BlockData { params, nodes, .. }, next) = (graph[counted.header].clone(), counted.next.clone());
    let counter = counted.counter;
    let iterate = |e: &mut Appender, start: &[Value]| {
        let (mut carried, base) = (Values::from_slice(start), start[start.len() - 1]);
        for copy in 0..times {
            let mut copier = Copier::with(&params, &carried);
            copier.set(counter, e.binary_with(Binary::LAdd, base, copy * step));
            for &original in &nodes {
                if copy > 0 && matches!(e.graph[original].op, Op::Poll { .. }) {
                    continue;
                }
                let is_by_counter = e.graph[original].inputs.get(1) == Some(&counter);
                let new = copier.node(e.graph, original, e.block);
                let node = &mut e.graph[new];
                if let Some(access) = indexed_access(node).filter(|_| is_by_counter)
                    && let Some(offset) =
                        i32::try_from((copy * step) << access.shift).ok().and_then(|it| it.checked_add(access.offset))
                {
                    (access.offset, node.inputs[1]) = (offset, base);
                }
            }
            carried = copier.all(&next);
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
