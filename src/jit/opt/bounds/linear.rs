//! Indices that are linear in the counter.
//!
//! Their parts are computed in wrapping ints, as the index is, so both agree in their low 32 bits.

use super::Predicator;
use super::counting::{Counting, start_of, step_of};
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::Unary;

/// A larger one joins the base, since it must fit an address's offset once it is scaled.
const LARGEST_DISPLACEMENT: i64 = 1 << 20;

/// `scale * counter + base + displacement`, of ints that the loop does not change.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Linear {
    pub scale: Value,
    pub base: Value,
    pub displacement: i64,
}

impl Predicator<'_> {
    pub(super) fn linear(&mut self, value: Value, depth: u32) -> Option<Linear> {
        let zero = self.e.int(0);
        let linear = match self.e.graph.parts(value) {
            _ if self.e.graph[value].ty != Type::Int => return None,
            (Op::Const(bits), _) => Linear { scale: zero, base: zero, displacement: (bits as i32).into() },
            _ if !self.varying.contains(value) => Linear { scale: zero, base: value, displacement: 0 },
            _ if value == self.counting.counter => Linear { scale: self.e.int(1), base: zero, displacement: 0 },
            (Op::Param, _) => self.follower(value)?,
            (Op::Unary(Unary::L2I), &[long]) if let (Op::Unary(Unary::I2L), &[int]) = self.e.graph.parts(long) => {
                self.linear(int, depth.checked_sub(1)?)?
            }
            (Op::Binary(operation), &[a, b]) if depth > 0 => {
                let is_scaling = matches!(operation, IMul | IShl) && !self.varying.contains(b);
                let (a, b) = if operation == IMul && !is_scaling { (b, a) } else { (a, b) };
                let left = self.linear(a, depth - 1)?;
                match operation {
                    IAdd | ISub => {
                        let right = self.linear(b, depth - 1)?;
                        let sign = if operation == IAdd { 1 } else { -1 };
                        Linear {
                            scale: self.e.binary(operation, left.scale, right.scale),
                            base: self.e.binary(operation, left.base, right.base),
                            displacement: left.displacement + sign * right.displacement,
                        }
                    }
                    IMul | IShl if !self.varying.contains(b) => self.scaled(left, operation, b),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(if linear.displacement.abs() < LARGEST_DISPLACEMENT { linear } else { self.undisplaced(linear) })
    }

    fn undisplaced(&mut self, linear: Linear) -> Linear {
        Linear { base: self.e.binary_with(IAdd, linear.base, linear.displacement), displacement: 0, ..linear }
    }

    fn scaled(&mut self, linear: Linear, operation: Binary, by: Value) -> Linear {
        let Linear { scale, base, .. } = self.undisplaced(linear);
        let [scale, base] = [scale, base]
            .map(|it| if self.e.graph.bits(it) == Some(0) { it } else { self.e.binary(operation, it, by) });
        Linear { scale, base, displacement: 0 }
    }

    /// Another parameter that steps evenly, in terms of a counter that steps by one.
    fn follower(&mut self, param: Value) -> Option<Linear> {
        let Counting { latch, back_edge, direction, start, step, .. } = self.counting;
        let graph = &*self.e.graph;
        let (own_step, _) = step_of(graph, &graph[latch].end.edges()[back_edge], param, &self.varying)?;
        let own_start = start_of(graph, self.looped, param).filter(|_| graph.integer(step) == Some(direction))?;
        let scale = self.e.binary_with(IMul, own_step, direction);
        let passed = self.e.binary(IMul, start, scale);
        Some(Linear { scale, base: self.e.binary(ISub, own_start, passed), displacement: 0 })
    }

    pub(super) fn value_at(&mut self, index: Linear, counter: Value) -> Value {
        let (scale, base) = (self.wide(index.scale), self.wide(index.base));
        let scaled = self.e.binary(LMul, counter, scale);
        let sum = self.e.binary(LAdd, scaled, base);
        self.e.binary_with(LAdd, sum, index.displacement)
    }
}
