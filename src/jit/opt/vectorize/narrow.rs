//! A kernel as a loop of the graph's own vector nodes, which have 128 bits.

use super::kernel::{Kernel, Step, StepId, Stream, Work};
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::Kind;
use cranelift_entity::SecondaryMap;

type Made = SecondaryMap<StepId, Option<Value>>;

/// Puts a loop ahead that does so many vectors of so many lanes in each iteration, if `is_allowed`.
pub(super) fn prepend(
    graph: &mut Graph,
    counted: &mut Counted,
    kernel: &Kernel,
    [vectors, lanes]: [usize; 2],
    is_allowed: Value,
) {
    let scalars = counted.entry_args(graph);
    let mut e = Appender { graph, block: counted.preheader, site: counted.site };
    let fixed = fixed_steps(&mut e, kernel);
    let mut start: Values = kernel.reductions.iter().map(|it| e.splat_bits(it.lane, it.neutral)).collect();
    start.extend(scalars.last().copied());

    let iterate = |e: &mut Appender, start: &[Value]| {
        let (mut gathered, counter) = (Values::from_slice(&start[..start.len() - 1]), start[start.len() - 1]);
        for vector in 0..vectors {
            let mut round = Round { made: fixed.clone(), counter, ahead: vector * lanes, lanes };
            for (id, step) in kernel.steps.iter().filter(|(id, _)| fixed[*id].is_none()) {
                round.made[id] = Some(round.step(e, kernel, step, &gathered));
            }
            gathered = kernel.reductions.iter().filter_map(|it| round.made[it.next]).collect();
        }
        gathered
    };
    let finish = |e: &mut Appender, values: &[Value]| {
        let reduced = kernel.reductions.iter().zip(&scalars).zip(values).map(|((reduction, &scalar), &vector)| {
            let ty = e.graph[scalar].ty;
            (0..lanes as u8).fold(scalar, |so_far, lane| {
                let share = e.append(Op::Lane(lane), ty, &[vector]);
                e.add(reduction.join, ty, &[so_far, share])
            })
        });
        reduced.chain(values.last().copied()).collect()
    };
    counted.prepend(graph, ((lanes * vectors) as i64, is_allowed), start, iterate, finish);
}

/// Makes the steps that give the same in every iteration.
fn fixed_steps(e: &mut Appender, kernel: &Kernel) -> Made {
    let mut made = Made::new();
    for (id, step) in &kernel.steps {
        made[id] = match step.work {
            Work::Constant(bits) => Some(e.splat_bits(step.lane, bits)),
            Work::Broadcast(scalar) => Some(e.splat(step.lane, scalar)),
            Work::Count(count) => Some(count),
            Work::Lanes(operation) => operands(e, kernel, step, &made).map(|it| e.lanewise(operation, step.lane, &it)),
            _ => None,
        };
    }
    made
}

/// `None` unless all have been made.
fn operands(e: &mut Appender, kernel: &Kernel, step: &Step, made: &Made) -> Option<Values> {
    use Lanewise::{ShiftLeft, ShiftRight, ShiftRightUnsigned};
    let mut values: Values = step.inputs.iter().map(|&input| made[input]).collect::<Option<_>>()?;
    if let Work::Lanes(ShiftLeft | ShiftRight | ShiftRightUnsigned) = step.work
        && let Work::Constant(count) = kernel.steps[step.inputs[1]].work
    {
        values[1] = e.bits(Type::Int, count);
    }
    Some(values)
}

/// The work of one vector, which starts so many iterations `ahead` of the counter.
struct Round {
    made: Made,
    counter: Value,
    ahead: usize,
    lanes: usize,
}

impl Round {
    fn step(&self, e: &mut Appender, kernel: &Kernel, step: &Step, gathered: &[Value]) -> Value {
        let (lane, inputs) = (step.lane, operands(e, kernel, step, &self.made).expect("a step follows its inputs"));
        let moved = |access: Access| Access { offset: access.offset + (self.ahead << access.shift) as i32, ..access };
        let bytes = self.lanes * lane.size();
        match step.work {
            Work::Gathered(index) => gathered[index],
            Work::Load(Stream { base, access }) => e.load_lanes(moved(access), &[base, self.counter], lane, bytes),
            Work::Store(Stream { base, access }) => {
                let (access, value) = e.stored_lanes(moved(access), inputs[0], bytes);
                e.append(Op::Store(access), Type::Void, &[base, self.counter, value])
            }
            Work::Lanes(operation) => e.lanewise(operation, lane, &inputs),
            Work::Counter => {
                let first = e.binary_with(Binary::LAdd, self.counter, self.ahead as i64);
                let first = if lane == Kind::Long { first } else { e.unary(Unary::L2I, first) };
                let numbers = e.lanewise(Lanewise::Constant(lane_bytes(lane, |at| at as u64)), lane, &[]);
                let firsts = e.splat(lane, first);
                e.lanewise(Lanewise::Add, lane, &[firsts, numbers])
            }
            Work::Constant(_) | Work::Broadcast(_) | Work::Halves(_) | Work::Count(_) => {
                unreachable!("it is made ahead of the loop")
            }
        }
    }
}
