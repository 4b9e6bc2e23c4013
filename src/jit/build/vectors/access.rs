//! Loads and stores of vectors. The library has checked their bounds.

use super::boxes::{Lanes, Shape};
use super::{Made, Miss};
use crate::jit::build::{Builder, Outcome};
use crate::jit::ir::*;
use bromo_runtime::code::Unary;
use bromo_runtime::object::Kind;

/// A base and an offset as `Unsafe` takes them, and then the array or segment and the index that they came from.
type Location = [Value; 4];

/// Of a mask having all its lanes set. Most serve a loop's last iteration.
const FULL_PROBABILITY: f32 = 0.95;
const PARTIAL: Miss = Miss::Uncovered("it may touch only some of its lanes");

impl Builder {
    fn locate(&mut self, shape: Shape, [base, offset, container, index]: Location) -> (Access, [Value; 2]) {
        let facts = self.facts(base);
        let is_array = facts.is_non_null && self.graph.root(base) == self.graph.root(container);
        match facts.class.filter(|class| is_array && class.is_array() && class.element != Kind::Reference) {
            Some(class) => {
                // With a long, no check of a single element is taken for its proof.
                let index = if self.graph[index].ty == Type::Int { self.unary(Unary::I2L, index) } else { index };
                (Access::element(class.element), [base, index])
            }
            None => (
                Access { kind: shape.lane, offset: 0, shift: 0, alias: self.memory_at(base), order: Order::Plain },
                [base, offset],
            ),
        }
    }

    pub(super) fn load_vector(&mut self, shape: Shape, location: Location) -> Lanes {
        let (access, place) = self.locate(shape, location);
        self.load_parts(shape, access, &place)
    }

    pub(super) fn store_vector(&mut self, vector: &Lanes, location: Location) {
        let (access, place) = self.locate(vector.shape, location);
        self.store_parts(vector, access, &place);
    }

    /// `is_inside` says whether the lanes that are not set could be read too.
    pub(super) fn load_masked(&mut self, shape: Shape, location: Location, mask: &Lanes, is_inside: Value) -> Made {
        if self.graph.bits(is_inside) != Some(1) {
            return Err(PARTIAL);
        }
        let (whole, zero) = (self.load_vector(shape, location), self.lanes_from(shape, |_| 0));
        Ok(self.blend_lanes(mask, &whole, &zero))
    }

    /// Stores the vector on a path of its own if all lanes are set. The rest is left to the library.
    pub(super) fn store_masked(
        &mut self,
        vector: &Lanes,
        location: Location,
        mask: &Lanes,
        outcomes: &mut Vec<Outcome>,
    ) -> Miss {
        let is_full = self.is_full(mask);
        let [full, partial] = self.split(is_full, FULL_PROBABILITY);
        self.aside(full, |builder| {
            builder.store_vector(vector, location);
            outcomes.push(Outcome { path: builder.here, result: None });
            Ok(())
        });
        let Some(partial) = partial else { return Miss::Dead };
        self.continue_on(partial);
        PARTIAL
    }
}
