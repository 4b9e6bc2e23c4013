//! Whether a compilation would cost more than its length warrants.
//!
//! Most of the compiler is linear in a method's length. But each value that lives across a safepoint, a guard or the
//! start of a block costs something there: a place in a state, a store and a load, a range for the register allocator.
//! So a few values at each such point are free, which keeps the cost linear, and the *excess* has a fixed limit. It is
//! measured twice, since inlining and passes lengthen lives: before building, and before lowering.

use crate::jit::build::{self, Terms};
use crate::jit::ir::{Flow, Graph, Liveness, Type, Value, ValueSet};
use bromo_runtime::code::{Operation, Pc};
use bromo_runtime::object::Code;

pub const TOO_MANY_VALUES: &str = "it has too many values alive at once";

const FREE_VALUES: usize = 32;
/// In the units below, each of which takes about 100 bytes and a microsecond.
const MOST_EXCESS: usize = 400_000;
/// A call or a block only lists the value.
const LISTING: usize = 1;
/// An exit has code to store it.
const EXIT: usize = 3;
/// A slow path also loads it again, and passes it back to the fast path.
const SLOW_PATH: usize = 16;

/// Whether the frame states alone would be too many for the builder and the passes.
pub fn has_too_many_registers(code: &Code, loop_entry: Option<Pc>, terms: &Terms) -> bool {
    use Operation::*;
    let may_have_state = |&pc: &Pc| !matches!(code.operation(pc), Move(_) | Const(_) | Unary(..) | Binary(..));
    let excess = |pc| code.live_before(pc).iter().count().saturating_sub(FREE_VALUES);
    code.register_count.saturating_sub(FREE_VALUES) * code.instructions.len() > MOST_EXCESS
        && build::planned_instructions(code, loop_entry, terms).filter(may_have_state).map(excess).sum::<usize>()
            > 2 * MOST_EXCESS
}

/// Whether lowering and Cranelift would have too much to do.
pub fn has_too_many_values(graph: &Graph) -> bool {
    // With so few, not even a graph of nothing but allocations could be over.
    const FEWEST_NODES: usize = 256;
    if graph.nodes.len() < FEWEST_NODES {
        return false;
    }
    let needs_place = |value: Value| !graph[value].op.is_constant() && graph[value].ty != Type::Void;
    let flow = Flow::of(graph);
    let (liveness, mut live, mut excess) = (Liveness::of(graph, &flow, needs_place), ValueSet::default(), 0);
    for &block in &flow.order {
        let (data, mut last_state) = (&graph[block], None);
        live.clear();
        let live_out = data.end.edges().iter().flat_map(|edge| &liveness.live_in[edge.target]).copied();
        live_out.chain(data.end.values()).filter(|&it| needs_place(it)).for_each(|value| _ = live.insert(value));
        for node in [None].into_iter().chain(data.nodes.iter().rev().copied().map(Some)) {
            node.into_iter().for_each(|node| live.remove(node));
            let state = node.map_or(data.end.state(), |node| graph[node].state);
            let is_new_state = state.is_some() && std::mem::replace(&mut last_state, state) != state;
            for frame in state.filter(|_| is_new_state).into_iter().flat_map(|state| graph.frames(state)) {
                graph.states[frame].for_each_value(|value| _ = needs_place(value) && live.insert(value));
            }
            let cost = match node.map(|node| graph[node].op) {
                Some(op) if op.is_call() => LISTING,
                Some(op) if op.is_safepoint() => SLOW_PATH,
                _ if is_new_state => EXIT,
                None => LISTING,
                Some(_) => 0,
            };
            excess += cost * live.members().len().saturating_sub(FREE_VALUES);
            if excess > MOST_EXCESS {
                return true;
            }
            let inputs = node.into_iter().flat_map(|node| &graph[node].inputs).copied();
            inputs.filter(|&it| needs_place(it)).for_each(|value| _ = live.insert(value));
        }
    }
    false
}
