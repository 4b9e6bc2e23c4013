//! The Vector API's conversions and shuffles, and all else that moves lanes.

use super::boxes::{Lanes, PART, Shape};
use super::{Made, Miss, NO_FORM};
use crate::jit::build::Builder;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::Kind;

impl Builder {
    /// A part that begins with this one's bytes from `first` on.
    pub(super) fn bytes_from(&mut self, part: Value, first: usize) -> Value {
        let pattern = Lanewise::Pick(std::array::from_fn(|at| ((first + at) % PART) as u8));
        if first == 0 { part } else { self.lanewise(pattern, self.graph[part].ty.kind(), &[part; 2]) }
    }

    pub(super) fn extract_lane(&mut self, vector: &Lanes, index: Value) -> Made<Value> {
        let shape = vector.shape;
        if shape.is_mask {
            let bits = self.bits_of_mask(vector);
            let shifted = self.binary(Binary::LUshr, bits, index);
            return Ok(self.binary_with(Binary::LAnd, shifted, 1));
        }
        let index = self.graph.bits(index).map(|index| index as usize).filter(|&index| index < shape.length);
        let index = index.ok_or(Miss::Uncovered("its lane is not a constant"))?;
        let (part, number) = (vector.parts[index / shape.lanes_in_part()], index % shape.lanes_in_part());
        let lane = self.append(Op::Lane(number as u8), Type::of(shape.lane), &[part]);
        Ok(self.coerced(lane))
    }

    pub(super) fn insert_lane(&mut self, vector: &Lanes, index: Value, bits: Value) -> Lanes {
        let (shape, index) = (vector.shape, self.unary(Unary::I2L, index));
        let mask = self.mask_by_number(shape.with_lane(integer_lane(shape.lane.size())), Comparison::Eq, index);
        let new = self.broadcast(shape, bits);
        self.blend_lanes(&mask, &new, vector)
    }

    /// Lanes that do not fit are dropped, and those that are missing are zero.
    pub(super) fn convert_lanes(&mut self, name: &str, vector: &Lanes, to: Shape) -> Made {
        let (from, mut kept) = (vector.shape, to);
        let converted = if name == "REINTERPRET" {
            kept.length = to.length.min(from.bytes() / to.lane.size());
            kept.build(|part| self.lanewise(Lanewise::Reinterpret, to.lane, &[vector.parts[part]]))
        } else {
            kept.length = to.length.min(from.length);
            let operation = match name {
                "UCAST" if from.lane.size() < to.lane.size() => Lanewise::ZeroExtend,
                _ => Lanewise::Convert,
            };
            if Lanewise::converts(from.lane, to.lane) {
                self.resize_lanes(operation, vector, kept)
            } else if ![from.lane, to.lane].contains(&Kind::Long) {
                let ints = self.resize_lanes(operation, vector, kept.with_lane(Kind::Int));
                self.resize_lanes(operation, &ints, kept)
            } else {
                return Err(NO_FORM);
            }
        };
        let zero = self.splat_bits(to.lane, 0);
        Ok(to.build(|part| match converted.parts.get(part) {
            Some(&short) if kept.bytes() < to.bytes().min(PART) => {
                let ones = std::array::from_fn(|at| if at < kept.bytes() { u8::MAX } else { 0 });
                let mask = self.lanewise(Lanewise::Constant(ones), Kind::Byte, &[]);
                self.lanewise(Lanewise::Blend, to.lane, &[mask, short, zero])
            }
            whole => whole.copied().unwrap_or(zero),
        }))
    }

    /// Converts as many lanes as `to` has, and spreads or gathers them over its parts.
    pub(super) fn resize_lanes(&mut self, operation: Lanewise, vector: &Lanes, to: Shape) -> Lanes {
        let (from_size, each) = (vector.shape.lane.size(), to.lanes_in_part());
        to.build(|part| {
            let (start, end) = (part * each * from_size, (part + 1) * each * from_size);
            let convert = |&source: &Value| {
                let low = self.bytes_from(source, start % PART);
                self.lanewise(operation, to.lane, &[low])
            };
            let mut pieces: Values = vector.parts[start / PART..end.div_ceil(PART)].iter().map(convert).collect();
            while pieces.len() > 1 {
                let size = each * to.lane.size() / pieces.len();
                // This interleaving of pieces is one instruction.
                let pattern = std::array::from_fn(|at| (at / size % 2 * PART + at / size / 2 * size + at % size) as u8);
                pieces = pieces.chunks(2).map(|pair| self.lanewise(Lanewise::Pick(pattern), to.lane, pair)).collect();
            }
            pieces[0]
        })
    }

    /// Each lane takes the one that its number names, modulo their count.
    pub(super) fn rearrange_lanes(&mut self, vector: &Lanes, numbers: &Lanes) -> Made {
        use Lanewise::*;
        let (shape, size) = (vector.shape, vector.shape.lane.size());
        if is_floating(numbers.shape.lane) {
            return Err(NO_FORM);
        }
        let sources: Values =
            vector.parts.iter().map(|&part| self.lanewise(Reinterpret, Kind::Byte, &[part])).collect();
        let (last, scale) = (self.splat_bits(Kind::Byte, shape.length as u64 - 1), self.int(size.ilog2() as i32));
        Ok(shape.build(|part| {
            // Each byte gets the low byte of its lane's number, and from that the number of the byte that it takes.
            let start = part * shape.lanes_in_part() * numbers.shape.lane.size();
            let pattern = std::array::from_fn(|at| ((start + at / size * numbers.shape.lane.size()) % PART) as u8);
            let spread = self.lanewise(Pick(pattern), Kind::Byte, &[numbers.parts[start / PART]; 2]);
            let wrapped = self.lanewise(And, Kind::Byte, &[spread, last]);
            let firsts = if size == 1 { wrapped } else { self.lanewise(ShiftLeft, Kind::Byte, &[wrapped, scale]) };
            let mut taken = None;
            for (number, &source) in sources.iter().enumerate() {
                let offsets = std::array::from_fn(|at| ((at % size) as u8).wrapping_sub((number * PART) as u8));
                let offsets = self.lanewise(Constant(offsets), Kind::Byte, &[]);
                let wanted = self.lanewise(Add, Kind::Byte, &[firsts, offsets]);
                let share = self.lanewise(Swizzle, Kind::Byte, &[source, wanted]);
                taken = Some(taken.map_or(share, |earlier| self.lanewise(Or, Kind::Byte, &[earlier, share])));
            }
            self.lanewise(Reinterpret, shape.lane, taken.as_slice())
        }))
    }
}
