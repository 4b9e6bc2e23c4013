//! Makes a [`Kernel`] of a loop that the Vector API has filled with pairs of 128-bit vectors.
//!
//! Any two vectors can be the halves of a wide one. If both come from the same operation, on halves that pair up in
//! turn, one wide instruction makes them. Two accesses pair if they are neighbours in memory, and nothing between them
//! in the loop could tell. Every iteration still runs by itself, so arrays may overlap.

use super::body::is_inert;
use super::kernel::{CarriedPair, Kernel, Step, StepId, Stream, Work};
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::object::Kind;
use rustc_hash::FxHashMap;

/// In nodes.
const LARGEST_BODY: usize = 240;

type Pair = [Value; 2];

struct Joiner<'a> {
    graph: &'a Graph,
    counter: Value,
    varying: ValueSet,
    kernel: Kernel,
    done: FxHashMap<Pair, StepId>,
}

pub(super) fn kernel(graph: &Graph, looped: &Loop, counted: &Counted) -> Option<Kernel> {
    let BlockData { params, nodes, .. } = &graph[counted.header];
    let (carried, []) = params[..params.len() - 1].as_chunks::<2>() else { return None };
    (looped.blocks.len() == 1 && counted.counts_up && nodes.len() <= LARGEST_BODY).then_some(())?;
    let (kernel, done) = Default::default();
    let mut joiner = Joiner { graph, counter: counted.counter, varying: looped.values(graph), kernel, done };
    for (index, &pair) in carried.iter().enumerate() {
        joiner.step(pair, Work::Gathered(index), &[])?;
    }
    let accesses = Vec::from_iter(nodes.iter().copied().filter(|&node| !is_inert(graph, &joiner.varying, node)));
    let (accesses, []) = accesses.as_chunks::<2>() else { return None };
    accesses.iter().try_for_each(|&pair| joiner.access(pair))?;

    let (starts, mut pairs) = (counted.entry_args(graph), Vec::new());
    for (&start, &next) in starts.as_chunks::<2>().0.iter().zip(counted.next.as_chunks::<2>().0) {
        // One parameter that takes another's place would need the moves to be ordered.
        let is_computed = |half: Value| !matches!(graph[half].op, Op::Param | Op::Lanes(Lanewise::Reinterpret, _));
        pairs.push(CarriedPair { start, next: joiner.value(next).filter(|_| is_computed(next[0]))? });
    }
    Some(Kernel { pairs: Some(pairs), ..joiner.kernel })
}

impl Joiner<'_> {
    fn lane(&self, [low, high]: Pair) -> Option<Kind> {
        let Type::Vector(lane) = self.graph[low].ty else { return None };
        (self.graph[high].ty == Type::Vector(lane)).then_some(lane)
    }

    fn step(&mut self, pair: Pair, work: Work, inputs: &[StepId]) -> Option<StepId> {
        let step = self.kernel.steps.push(Step { work, lane: self.lane(pair)?, inputs: inputs.into() });
        self.done.insert(pair, step);
        Some(step)
    }

    fn access(&mut self, pair: Pair) -> Option<()> {
        let [(low, low_inputs), (high, high_inputs)] = pair.map(|node| self.graph.parts(node));
        let (access, next) = low.access().zip(high.access())?;
        let &[base, index] = low.place(low_inputs) else { return None };
        let are_neighbours = next == Access { offset: access.offset.checked_add(VECTOR_BYTES as i32)?, ..access }
            && high.place(high_inputs) == [base, index];
        let steps = index == self.counter && !self.varying.contains(base) && access.order == Order::Plain;
        let stream = (are_neighbours && steps).then_some(Stream { base, access })?;
        match (low, high) {
            (Op::Load(_), Op::Load(_)) => _ = self.step(pair, Work::Load(stream), &[])?,
            (Op::Store(_), Op::Store(_)) => {
                let stored = self.value([low_inputs[2], high_inputs[2]])?;
                let lane = self.kernel.steps[stored].lane;
                self.kernel.steps.push(Step { work: Work::Store(stream), lane, inputs: [stored][..].into() });
            }
            _ => return None,
        }
        Some(())
    }

    fn value(&mut self, pair: Pair) -> Option<StepId> {
        use Lanewise::*;
        if let Some(&done) = self.done.get(&pair) {
            return Some(done);
        } else if !pair.iter().any(|&half| self.varying.contains(half)) {
            return self.step(pair, Work::Halves(pair), &[]);
        }
        let [(op, low), (other, high)] = pair.map(|node| self.graph.parts(node));
        let (Op::Lanes(operation, lane), true) = (op, op == other) else { return None };
        let inputs = match operation {
            ShiftLeft | ShiftRight | ShiftRightUnsigned if low[1] == high[1] && !self.varying.contains(low[1]) => {
                vec![self.value([low[0], high[0]])?, self.count(lane, low[1])?]
            }
            UnsignedMin | UnsignedMax if lane == Kind::Long => return None,
            Convert if self.graph[low[0]].ty.kind().size() != lane.size() || lane == Kind::Long => return None,
            Reinterpret | Convert | Neg | Abs | Sqrt | Floor | Ceil | Rint | Add | Sub | Mul | Div | And | Or | Xor
            | Min | Max | UnsignedMin | UnsignedMax | FusedMultiplyAdd | Compare(_) | Blend => {
                low.iter().zip(high).map(|(&low, &high)| self.value([low, high])).collect::<Option<_>>()?
            }
            _ => return None,
        };
        self.step(pair, Work::Lanes(operation), &inputs)
    }

    /// Of a shift. The processor shifts no bytes, and shorts only by a constant.
    fn count(&mut self, lane: Kind, count: Value) -> Option<StepId> {
        let work = match (self.graph.bits(count), lane) {
            (_, Kind::Byte) | (None, Kind::Short) => return None,
            (Some(constant), _) => Work::Constant(constant % (8 * lane.size() as u64)),
            (None, _) => Work::Count(count),
        };
        Some(self.kernel.steps.push(Step { work, lane: Kind::Byte, inputs: Default::default() }))
    }
}
