//! Checks that what a loop carries from one iteration to the next may be gathered in each lane by itself.
//!
//! That holds if the carried value only ever meets one operation, whose order does not matter, and nothing else looks
//! at it on the way. A condition may choose between such ways.

use super::kernel::{Kernel, Reduction, StepId, Work};
use crate::jit::ir::*;
use cranelift_entity::SecondaryMap;

pub(super) const DEPENDENT: &str = "each iteration needs the result of the one before";

/// `next` has each carried value at the end of an iteration.
pub(super) fn reductions(kernel: &Kernel, next: &[StepId]) -> Result<Vec<Reduction>, &'static str> {
    let mut owners: SecondaryMap<StepId, Option<usize>> = SecondaryMap::new();
    let mut operations: Vec<Option<Lanewise>> = vec![None; next.len()];
    for (id, step) in &kernel.steps {
        let inputs: Vec<Option<usize>> = step.inputs.iter().map(|&input| owners[input]).collect();
        let (owner, operation) = match (step.work, &inputs[..]) {
            (Work::Gathered(owner), _) => (owner, None),
            _ if inputs.iter().all(Option::is_none) => continue,
            (Work::Lanes(Lanewise::Blend), &[None, Some(a), Some(b)]) if a == b => (a, None),
            (Work::Lanes(Lanewise::Sub), &[Some(owner), None]) => (owner, Some(Lanewise::Add)),
            (Work::Lanes(operation), &[Some(owner), None] | &[None, Some(owner)]) => (owner, Some(operation)),
            _ => return Err(DEPENDENT),
        };
        if operation.is_some_and(|operation| *operations[owner].get_or_insert(operation) != operation) {
            return Err(DEPENDENT);
        }
        owners[id] = Some(owner);
    }
    let reduction = |(owner, (&next, operation)): (usize, (&StepId, Option<Lanewise>))| {
        let (lane, operation) = (kernel.steps[next].lane, operation.unwrap_or(Lanewise::Min));
        match operation.reduction(Type::of(lane)) {
            _ if owners[next] != Some(owner) => Err(DEPENDENT),
            Some((join, neutral)) => Ok(Reduction { lane, join, neutral, next }),
            None if operation == Lanewise::Add => Err("a floating-point sum must keep its order"),
            None => Err(DEPENDENT),
        }
    };
    next.iter().zip(operations).enumerate().map(reduction).collect()
}
