//! Longs that are a constant multiple of a loop's counter plus a fixed amount, as offsets into buffers and segments are.

use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;

/// No multiple of an int by this overflows, nor does the difference of two.
const LARGEST_SCALE: i64 = 1 << 20;
const DEEPEST: u32 = 6;

/// `scale * counter + base`, in wrapping arithmetic.
#[derive(Clone, Copy)]
pub struct Affine {
    pub scale: i64,
    pub base: Value,
}

impl Affine {
    /// `e` is ahead of the loop, and computes the base. `is_counter` says which longs are the counter.
    pub fn of(
        e: &mut Appender,
        varying: &ValueSet,
        is_counter: &dyn Fn(&Graph, Value) -> bool,
        value: Value,
    ) -> Option<Affine> {
        Finder { e, varying, is_counter }.find(value, DEEPEST)
    }

    pub fn at(self, e: &mut Appender, counter: Value) -> Value {
        let scaled = e.binary_with(LMul, counter, self.scale);
        e.binary(LAdd, scaled, self.base)
    }
}

struct Finder<'a, 'g> {
    e: &'a mut Appender<'g>,
    varying: &'a ValueSet,
    is_counter: &'a dyn Fn(&Graph, Value) -> bool,
}

impl Finder<'_, '_> {
    fn find(&mut self, value: Value, depth: u32) -> Option<Affine> {
        let graph = &*self.e.graph;
        let found = match graph.parts(value) {
            _ if graph[value].ty != Type::Long => return None,
            _ if !self.varying.contains(value) => Affine { scale: 0, base: value },
            _ if (self.is_counter)(graph, value) => Affine { scale: 1, base: self.e.long(0) },
            (Op::Binary(operation @ (LAdd | LSub)), &[a, b]) => {
                let (a, b) = (self.find(a, depth.checked_sub(1)?)?, self.find(b, depth - 1)?);
                let scale = if operation == LAdd { a.scale + b.scale } else { a.scale - b.scale };
                Affine { scale, base: self.e.binary(operation, a.base, b.base) }
            }
            (Op::Binary(operation @ (LMul | LShl)), &[a, b]) => {
                let factor = graph.integer(b).map(|by| if operation == LMul { by } else { 1 << (by & 63) })?;
                let a = self.find(a, depth.checked_sub(1)?)?;
                Affine { scale: a.scale.checked_mul(factor)?, base: self.e.binary_with(LMul, a.base, factor) }
            }
            _ => return None,
        };
        (-LARGEST_SCALE..=LARGEST_SCALE).contains(&found.scale).then_some(found)
    }
}
