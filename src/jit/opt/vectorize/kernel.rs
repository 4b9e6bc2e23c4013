//! One iteration of a loop as operations on lanes, for vectors of any width.

use crate::jit::ir::*;
use bromo_runtime::object::Kind;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StepId(u32);
entity_impl!(StepId);

#[derive(Default)]
pub(super) struct Kernel {
    /// Loads and stores are in the loop's order.
    pub steps: PrimaryMap<StepId, Step>,
    /// One for each of the loop's parameters but the counter.
    pub reductions: Vec<Reduction>,
    /// Those of a loop that is made of vectors already. Each of its steps fills a wide vector, whatever its lanes.
    pub pairs: Option<Vec<CarriedPair>>,
}

/// Two parameters of a loop, as the halves of one vector.
pub(super) struct CarriedPair {
    pub start: [Value; 2],
    pub next: StepId,
}

#[derive(Clone, PartialEq)]
pub(super) struct Step {
    pub work: Work,
    pub lane: Kind,
    pub inputs: SmallVec<[StepId; 3]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    /// These bits in every lane.
    Constant(u64),
    /// In every lane, a scalar that the loop does not change.
    Broadcast(Value),
    /// Two vectors of 128 bits that the loop does not change.
    Halves([Value; 2]),
    /// No vector, but such a scalar as the count of a shift.
    Count(Value),
    /// The counter's value in each lane's iteration.
    Counter,
    /// What each lane has gathered so far for the reduction, or the carried pair, with this number.
    Gathered(usize),
    Load(Stream),
    Store(Stream),
    Lanes(Lanewise),
}

/// The elements that one access steps through, with the counter as their index.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stream {
    pub base: Value,
    pub access: Access,
}

pub(super) struct Reduction {
    pub lane: Kind,
    /// Joins two lanes' shares.
    pub join: Op,
    /// What each lane starts with.
    pub neutral: u64,
    pub next: StepId,
}

impl Kernel {
    /// How many iterations run at once in vectors of so many bytes.
    pub fn lanes(&self, vector_bytes: usize) -> usize {
        vector_bytes / self.steps.values().map(|step| step.lane.size()).max().unwrap_or(1)
    }

    /// The steps that are not made once, ahead of the loop.
    pub fn size(&self) -> usize {
        self.steps.values().filter(|it| matches!(it.work, Work::Load(_) | Work::Store(_) | Work::Lanes(_))).count()
    }
}
