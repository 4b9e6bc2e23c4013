//! A kernel as a loop of AVX2's 256-bit instructions.
//!
//! Cranelift has no such registers. So the loop is a [`Leaf`], assembled here, which the method calls with the counter's
//! range. [`select`] chooses its instructions, [`program`] their registers, and [`assemble`] lays them out.

mod assemble;
mod program;
mod select;
mod vex;

use super::kernel::Kernel;
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::Binary::{IAnd, LAdd, LAnd, LSub};
use bromo_runtime::code::Condition;

pub(super) const BYTES: usize = 32;
/// Fewer do not repay the call.
const FEWEST_VECTORS: usize = 3;
/// Of making the call, where the profile expects enough iterations.
const LIKELY: f32 = 0.9;

pub(super) struct Loop {
    leaf: Leaf,
    /// The counter stands for its first value.
    arguments: Vec<Value>,
    /// How far the counter moves for one vector: a power of two.
    stride: usize,
}

impl Loop {
    /// One that does so many vectors in an iteration, if the registers suffice.
    pub fn of(kernel: &Kernel, counter: Value, [vectors, stride]: [usize; 2]) -> Option<Loop> {
        let attempt = |keeps_fixed| assemble::assemble(&select::select(kernel, counter, keeps_fixed), stride, vectors);
        attempt(true).or_else(|| attempt(false)).map(|(leaf, arguments)| Loop { leaf, arguments, stride })
    }

    /// Calls it ahead of the loop, if `is_allowed`, for all the whole vectors before the last iteration.
    pub fn prepend(self, graph: &mut Graph, counted: &mut Counted, kernel: &Kernel, is_allowed: Value) {
        let (lanes, site, original) = (self.stride, counted.site, counted.entry_args(graph));
        let (entries, iterations) = (graph[counted.preheader].frequency, graph[counted.header].frequency);
        let fewest = FEWEST_VECTORS * lanes;
        let (steps, left) = if kernel.pairs.is_some() { (lanes as f32, 1.0) } else { (1.0, lanes as f32) };
        let probability = if iterations * steps > entries * fewest as f32 { LIKELY } else { 1.0 - LIKELY };
        let [calls, join] = [entries * probability, entries].map(|frequency| graph.new_block(frequency));
        graph[counted.header].frequency = iterations.min(entries * left);

        let first = counted.first(graph);
        let mut e = Appender { graph, block: counted.preheader, site };
        let count = e.binary(LSub, counted.end, first);
        let has_enough = e.compare_with(Condition::Gt, count, fewest as i64);
        let condition = e.binary(IAnd, is_allowed, has_enough);
        let edges = [Edge::to(calls), Edge { target: join, args: original.clone() }];
        graph[counted.preheader].end = End::Branch { condition, edges, probability };

        let mut e = Appender { graph, block: calls, site };
        let before_last = e.binary_with(LSub, count, 1);
        let taken = e.binary_with(LAnd, before_last, -(lanes as i64));
        let stop = e.binary(LAdd, first, taken);
        e.graph.leaves.push(self.leaf);
        let call = Op::Leaf(e.graph.leaves.len() as u32 - 1);
        let further = self.arguments.iter().map(|&argument| if argument == counted.counter { first } else { argument });
        let results = e.append(call, Type::Address, &Vec::from_iter([first, stop].into_iter().chain(further)));
        let reduced = kernel.reductions.iter().zip(&original).enumerate().map(|(index, (reduction, &scalar))| {
            let (kind, ty) = (reduction.lane, Type::of(reduction.lane));
            (0..lanes).fold(scalar, |so_far, lane| {
                let offset = (index * BYTES + lane * kind.size()) as i32;
                let access = Access { kind, offset, shift: 0, alias: Alias::Any, order: Order::Plain };
                let share = e.append(Op::Load(access), ty, &[results]);
                e.add(reduction.join, ty, &[so_far, share])
            })
        });
        let mut args: Values = reduced.collect();
        for (index, &start) in kernel.pairs.iter().flatten().flat_map(|pair| &pair.start).enumerate() {
            let (ty, offset) = (e.graph[start].ty, (index * BYTES / 2) as i32);
            let access = Access { kind: ty.kind(), offset, shift: 0, alias: Alias::Any, order: Order::Plain };
            args.push(e.append(Op::Load(access), ty, &[results]));
        }
        args.push(stop);
        graph[calls].end = End::Jump(Edge { target: join, args });

        let args = original.iter().map(|&value| graph.new_param(join, graph[value].ty)).collect();
        graph[join].end = End::Jump(Edge { target: counted.header, args });
        counted.preheader = join;
    }
}
