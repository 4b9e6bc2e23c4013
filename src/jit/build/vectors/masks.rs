//! The Vector API's comparisons and masks.

use super::boxes::{Lanes, Shape};
use super::{Made, NO_FORM};
use crate::jit::build::Builder;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Condition, Unary};
use bromo_runtime::object::Kind;

impl Builder {
    /// `shape` is the mask's.
    pub(super) fn compare_lanes(&mut self, name: &str, shape: Shape, [a, b]: &[Lanes; 2]) -> Made {
        use Comparison::*;
        let (comparison, is_swapped, is_negated) = match (name, is_floating(a.shape.lane)) {
            ("eq", _) => (Eq, false, false),
            ("ne", _) => (Eq, false, true),
            ("lt", _) => (Lt, false, false),
            ("gt", _) => (Lt, true, false),
            ("le", true) => (Le, false, false),
            ("ge", true) => (Le, true, false),
            ("le", false) => (Lt, true, true),
            ("ge", false) => (Lt, false, true),
            ("ult", false) => (Below, false, false),
            ("ugt", false) => (Below, true, false),
            ("ule", false) => (Below, true, true),
            ("uge", false) => (Below, false, true),
            _ => return Err(NO_FORM),
        };
        Ok(shape.build(|part| {
            let inputs = if is_swapped { [b, a] } else { [a, b] }.map(|operand| operand.parts[part]);
            let holds = self.lanewise(Lanewise::Compare(comparison), shape.lane, &inputs);
            let ones = is_negated.then(|| self.splat_bits(shape.lane, u64::MAX));
            ones.map_or(holds, |ones| self.lanewise(Lanewise::Xor, shape.lane, &[holds, ones]))
        }))
    }

    pub(super) fn blend_lanes(&mut self, mask: &Lanes, set: &Lanes, clear: &Lanes) -> Lanes {
        set.shape
            .build(|part| self.lanewise(Lanewise::Blend, set.shape.lane, &[mask, set, clear].map(|it| it.parts[part])))
    }

    /// A mask that is null has all lanes set.
    pub(super) fn where_set(&mut self, mask_class: Value, mask: Value, set: Lanes, clear: &Lanes) -> Made {
        if self.graph.bits(mask).is_some() {
            return Ok(set);
        }
        let mask = self.open(mask_class, mask)?;
        Ok(self.blend_lanes(&mask, &set, clear))
    }

    pub(super) fn zero_where_clear(&mut self, mask_class: Value, mask: Value, set: Lanes) -> Made {
        let zero = self.lanes_from(set.shape, |_| 0);
        self.where_set(mask_class, mask, set, &zero)
    }

    /// A long with a bit for each lane.
    pub(super) fn bits_of_mask(&mut self, mask: &Lanes) -> Value {
        let (mut all, each) = (self.long(0), mask.shape.lanes_in_part());
        for (number, &part) in mask.parts.iter().enumerate() {
            let bits = self.append(Op::MaskBits, Type::Int, &[part]);
            let bits = self.unary(Unary::I2L, bits);
            let placed = self.binary_with(Binary::LShl, bits, (number * each) as i64);
            all = self.binary(Binary::LOr, all, placed);
        }
        let is_short = mask.shape.bytes() < VECTOR_BYTES as usize;
        if is_short { self.binary_with(Binary::LAnd, all, (1 << each) - 1) } else { all }
    }

    pub(super) fn is_full(&mut self, mask: &Lanes) -> Value {
        let bits = self.bits_of_mask(mask);
        self.compare_with(Condition::Eq, bits, (u64::MAX >> (64 - mask.shape.length)) as i64)
    }

    /// Two of the questions are named for the flags that x86_64's test of a mask sets.
    pub(super) fn ask_mask(&mut self, name: &str, mask: &Lanes) -> Made<Value> {
        let bits = self.bits_of_mask(mask);
        Ok(match name {
            "ne" => self.compare_with(Condition::Ne, bits, 0),
            "overflow" => self.is_full(mask),
            "MASK_TOLONG" => bits,
            "MASK_TRUECOUNT" => self.unary(Unary::LBitCount, bits),
            "MASK_FIRSTTRUE" => {
                let first = self.unary(Unary::LTrailingZeros, bits);
                self.binary_with(Binary::IMin, first, mask.shape.length as i64)
            }
            "MASK_LASTTRUE" => {
                let (top, above) = (self.int(63), self.unary(Unary::LLeadingZeros, bits));
                self.binary(Binary::ISub, top, above)
            }
            _ => return Err(NO_FORM),
        })
    }

    /// Each lane takes the byte that has its bit, and tests that.
    pub(super) fn mask_of_bits(&mut self, shape: Shape, bits: Value) -> Lanes {
        let bytes = self.lanewise(Lanewise::FromBits, Kind::Byte, &[bits]);
        let own_bits = self.lanes_from(shape, |index| 1 << (index % 8));
        shape.build(|part| {
            let pattern = std::array::from_fn(|at| ((part * shape.lanes_in_part() + at / shape.lane.size()) / 8) as u8);
            let spread = self.lanewise(Lanewise::Pick(pattern), shape.lane, &[bytes; 2]);
            let own = self.lanewise(Lanewise::And, shape.lane, &[spread, own_bits.parts[part]]);
            self.lanewise(Lanewise::Compare(Comparison::Eq), shape.lane, &[own, own_bits.parts[part]])
        })
    }

    /// The lanes whose numbers, counted from `offset`, are below `limit`. The library has seen that those are some.
    pub(super) fn mask_up_to(&mut self, shape: Shape, offset: Value, limit: Value) -> Lanes {
        let count = self.binary(Binary::LSub, limit, offset);
        self.mask_by_number(shape, Comparison::Lt, count)
    }

    /// Compares each lane's number with a long.
    pub(super) fn mask_by_number(&mut self, shape: Shape, comparison: Comparison, other: Value) -> Lanes {
        let (numbers, others) = (self.lanes_from(shape, |index| index as u64), self.broadcast(shape, other));
        shape.build(|part| {
            self.lanewise(Lanewise::Compare(comparison), shape.lane, &[numbers.parts[part], others.parts[part]])
        })
    }
}
