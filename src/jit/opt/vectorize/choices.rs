//! Conditions in lanes: every lane computes both sides, and a mask chooses.
//!
//! The sides of a branch inside the loop hold only arithmetic, which cannot fail.

use super::kernel::StepId;
use super::translate::{NO_FORM, Outcome, Translator};
use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;
use bromo_runtime::object::Kind;

/// What the paths from some block bring to a parameter.
enum Brought {
    Value(Value),
    Either(Value, Box<[Brought; 2]>),
}

impl Translator<'_> {
    /// The lanes in which the condition holds, in a mask that fits `lane`.
    pub fn mask(&mut self, condition: Value, lane: Kind) -> Outcome {
        let (tested, is_same) = self.graph.peel_not(condition);
        let (mask, is_same) = match self.graph.parts(tested) {
            (Op::Compare(comparison), inputs) if self.varies(tested) => {
                let comparison = match self.are_signed(inputs)? {
                    false if comparison == Comparison::Lt => Comparison::Below,
                    _ => comparison,
                };
                let own = integer_lane(self.lane_of(inputs[0])?.size());
                (self.apply(Lanewise::Compare(comparison), own, inputs)?, is_same)
            }
            _ => {
                let own = self.are_signed(&[tested]).and_then(|_| self.lane_of(tested))?;
                let inputs = [self.value(tested)?, self.constant(own, 0)];
                (self.lanes(Lanewise::Compare(Comparison::Eq), own, &inputs), !is_same)
            }
        };
        let lane = integer_lane(lane.size());
        let mask = self.lanes(Lanewise::Convert, lane, &[mask]);
        if is_same {
            return Ok(mask);
        }
        let ones = self.constant(lane, u64::MAX);
        Ok(self.lanes(Lanewise::Xor, lane, &[mask, ones]))
    }

    pub fn select(&mut self, condition: Value, [mut yes, mut no]: [Value; 2]) -> Outcome {
        let ((condition, is_same), lane) = (self.graph.peel_not(condition), self.lane_of(yes)?);
        if !is_same {
            (yes, no) = (no, yes);
        }
        match self.graph.parts(condition) {
            (Op::Compare(Comparison::Lt), &[a, b]) if !is_floating(lane) && [[a, b], [b, a]].contains(&[yes, no]) => {
                let [least, greatest] = if lane == Kind::Long { [LMin, LMax] } else { [IMin, IMax] };
                self.binary(if a == yes { least } else { greatest }, lane, [a, b])
            }
            _ => {
                let sides = [self.value(yes)?, self.value(no)?];
                self.blend(condition, sides)
            }
        }
    }

    fn blend(&mut self, condition: Value, [yes, no]: [StepId; 2]) -> Outcome {
        if yes == no {
            return Ok(yes);
        }
        let lane = self.kernel.steps[yes].lane;
        let mask = self.mask(condition, lane)?;
        Ok(self.lanes(Lanewise::Blend, lane, &[mask, yes, no]))
    }

    /// A parameter of a block at which paths inside the loop meet.
    pub fn merged(&mut self, param: Value) -> Outcome {
        let position = |&block: &Block| Some((block, self.graph[block].params.iter().position(|&it| it == param)?));
        let (block, index) = self.looped.blocks[1..].iter().find_map(position).ok_or(NO_FORM)?;
        let brought = self.flow.dominator(block).and_then(|above| self.brought(above, block, index));
        self.choose(&brought.ok_or(NO_FORM)?)
    }

    /// `None` if no path from there comes to the block in this iteration.
    fn brought(&self, from: Block, block: Block, index: usize) -> Option<Brought> {
        let along = |edge: &Edge| match edge.target {
            target if target == block => Some(Brought::Value(edge.args[index])),
            target => self.brought(target, block, index),
        };
        match &self.graph[from].end {
            _ if self.looped.latches.contains(&from) => None,
            End::Branch { condition, edges, .. } => match edges.each_ref().map(along) {
                [Some(yes), Some(no)] => Some(Brought::Either(*condition, Box::new([yes, no]))),
                [yes, no] => yes.or(no),
            },
            end => along(end.edges().first()?),
        }
    }

    fn choose(&mut self, brought: &Brought) -> Outcome {
        match brought {
            Brought::Value(value) => self.value(*value),
            Brought::Either(condition, sides) => match &**sides {
                &[Brought::Value(yes), Brought::Value(no)] => self.select(*condition, [yes, no]),
                [yes, no] => {
                    let sides = [self.choose(yes)?, self.choose(no)?];
                    self.blend(*condition, sides)
                }
            },
        }
    }
}
