//! The Vector API's arithmetic: lane by lane, and across the lanes.

use super::boxes::{Lanes, PART, Shape};
use super::{Made, NO_FORM};
use crate::jit::build::Builder;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::Kind;

fn operation(name: &str, lane: Kind) -> Made<Lanewise> {
    use Lanewise::*;
    Ok(match (name, is_floating(lane)) {
        ("ABS", _) => Abs,
        ("NEG", _) => Neg,
        ("ADD", _) => Add,
        ("SUB", _) => Sub,
        ("MUL", _) => Mul,
        ("MIN", _) => Min,
        ("MAX", _) => Max,
        ("SQRT", true) => Sqrt,
        ("DIV", true) => Div,
        ("FMA", true) => FusedMultiplyAdd,
        ("AND", false) => And,
        ("OR", false) => Or,
        ("XOR", false) => Xor,
        ("UMIN", false) => UnsignedMin,
        ("UMAX", false) => UnsignedMax,
        ("BIT_COUNT", false) => BitCount,
        _ => return Err(NO_FORM),
    })
}

impl Builder {
    /// A number from the bits in a long, which is how the library passes every kind.
    pub(super) fn uncoerced(&mut self, lane: Kind, bits: Value) -> Value {
        let sized = if lane.size() < Kind::Long.size() { self.unary(Unary::L2I, bits) } else { bits };
        match (lane, self.graph.parts(sized)) {
            (Kind::Float | Kind::Double, (Op::Unary(Unary::FloatToBits | Unary::DoubleToBits), &[number])) => number,
            (Kind::Float, _) => self.unary(Unary::BitsToFloat, sized),
            (Kind::Double, _) => self.unary(Unary::BitsToDouble, sized),
            _ => sized,
        }
    }

    pub(super) fn coerced(&mut self, number: Value) -> Value {
        let bits = match self.graph[number].ty {
            Type::Float => self.unary(Unary::FloatToBits, number),
            Type::Double => self.unary(Unary::DoubleToBits, number),
            _ => number,
        };
        if self.graph[bits].ty == Type::Int { self.unary(Unary::I2L, bits) } else { bits }
    }

    /// For a mask, the bits are all set or all clear.
    pub(super) fn broadcast(&mut self, shape: Shape, bits: Value) -> Lanes {
        let number = self.uncoerced(shape.lane, bits);
        shape.build(|_| self.splat(shape.lane, number))
    }

    pub(super) fn compute_lanes(&mut self, name: &str, operands: &[Lanes]) -> Made {
        let shape = operands[0].shape;
        let operation = operation(name, shape.lane)?;
        Ok(shape.build(|part| {
            let inputs: Values = operands.iter().map(|operand| operand.parts[part]).collect();
            self.compute_part(operation, shape.lane, &inputs)
        }))
    }

    /// Also does what has no instruction of its own.
    fn compute_part(&mut self, operation: Lanewise, lane: Kind, inputs: &[Value]) -> Value {
        use Lanewise::*;
        match (operation, lane, inputs) {
            // The low byte of a product of shorts is the product of their low bytes.
            (Mul, Kind::Byte, &[a, b]) => {
                let (even, byte) = ([a, b].map(|it| self.lanewise(Reinterpret, Kind::Short, &[it])), self.int(8));
                let odd = even.map(|it| self.lanewise(ShiftRightUnsigned, Kind::Short, &[it, byte]));
                let [even, odd] = [even, odd].map(|factors| self.lanewise(Mul, Kind::Short, &factors));
                let (raised, low) =
                    (self.lanewise(ShiftLeft, Kind::Short, &[odd, byte]), self.splat_bits(Kind::Short, 0xff));
                let both = self.lanewise(Blend, Kind::Short, &[low, even, raised]);
                self.lanewise(Reinterpret, lane, &[both])
            }
            (BitCount, Kind::Short | Kind::Int | Kind::Long, &[x]) => {
                let bytes = self.lanewise(Reinterpret, Kind::Byte, &[x]);
                let counts = self.lanewise(BitCount, Kind::Byte, &[bytes]);
                let mut sums = self.lanewise(Reinterpret, lane, &[counts]);
                for step in 0..lane.shift() {
                    let distance = self.int(8 << step);
                    let upper = self.lanewise(ShiftRightUnsigned, lane, &[sums, distance]);
                    sums = self.lanewise(Add, lane, &[sums, upper]);
                }
                let low = self.splat_bits(lane, 0xff);
                self.lanewise(And, lane, &[sums, low])
            }
            _ => self.lanewise(operation, lane, inputs),
        }
    }

    pub(super) fn shift_lanes(&mut self, name: &str, vector: &Lanes, count: Value) -> Made {
        use Lanewise::*;
        let (lane, back) = (vector.shape.lane, self.unary(Unary::INeg, count));
        let shifts: &[(Lanewise, Value)] = match name {
            "LSHIFT" => &[(ShiftLeft, count)],
            "RSHIFT" => &[(ShiftRight, count)],
            "URSHIFT" => &[(ShiftRightUnsigned, count)],
            "LROTATE" => &[(ShiftLeft, count), (ShiftRightUnsigned, back)],
            "RROTATE" => &[(ShiftLeft, back), (ShiftRightUnsigned, count)],
            _ => return Err(NO_FORM),
        };
        Ok(vector.shape.build(|part| {
            let shift = |&(operation, count): &(Lanewise, Value)| {
                let count = self.binary_with(Binary::IAnd, count, 8 * lane.size() as i64 - 1);
                self.lanewise(operation, lane, &[vector.parts[part], count])
            };
            let shifted: Values = shifts.iter().map(shift).collect();
            if let [only] = shifted[..] { only } else { self.lanewise(Or, lane, &shifted) }
        }))
    }

    pub(super) fn add_indices(&mut self, vector: Lanes, scale: Value) -> Made {
        let shape = vector.shape;
        let mut indices = self.lanes_from(shape, |index| match shape.lane {
            Kind::Float => (index as f32).to_bits().into(),
            Kind::Double => (index as f64).to_bits(),
            _ => index as u64,
        });
        if self.graph.bits(scale) != Some(1) {
            let scale = match shape.lane {
                Kind::Float => self.unary(Unary::I2F, scale),
                Kind::Double => self.unary(Unary::I2D, scale),
                Kind::Long => self.unary(Unary::I2L, scale),
                _ => scale,
            };
            let scales = shape.build(|_| self.splat(shape.lane, scale));
            indices = self.compute_lanes("MUL", &[indices, scales])?;
        }
        self.compute_lanes("ADD", &[vector, indices])
    }

    pub(super) fn reduce_lanes(&mut self, name: &str, vector: Lanes, [mask_class, mask]: [Value; 2]) -> Made<Value> {
        let (shape, lane) = (vector.shape, vector.shape.lane);
        let operation = operation(name, lane)?;
        let ordered = match (operation, lane) {
            (Lanewise::Add, Kind::Float) => Some((Binary::FAdd, 0)),
            (Lanewise::Add, Kind::Double) => Some((Binary::DAdd, 0)),
            (Lanewise::Mul, Kind::Float) => Some((Binary::FMul, 1f32.to_bits().into())),
            (Lanewise::Mul, Kind::Double) => Some((Binary::DMul, 1f64.to_bits())),
            _ => None,
        };
        let sign = 1 << (8 * lane.size() - 1);
        let neutral = match (operation, ordered) {
            (_, Some((_, start))) => start,
            (Lanewise::Min, _) if !is_floating(lane) => sign - 1,
            (Lanewise::Max, _) if !is_floating(lane) => sign,
            _ => operation.reduction(Type::of(lane)).ok_or(NO_FORM)?.1,
        };
        let neutrals = self.lanes_from(shape, |_| neutral);
        let parts = self.where_set(mask_class, mask, vector, &neutrals)?.parts;
        let ty = Type::of(lane);
        // The API allows any order, but this is the one that its Java code takes, so the result never changes.
        if let Some((binary, start)) = ordered {
            let mut total = self.bits(ty, start);
            for index in 0..shape.length {
                let (part, number) = (parts[index / shape.lanes_in_part()], index % shape.lanes_in_part());
                let next = self.append(Op::Lane(number as u8), ty, &[part]);
                total = self.binary(binary, total, next);
            }
            return Ok(self.coerced(total));
        }
        let mut total =
            parts[1..].iter().fold(parts[0], |total, &part| self.compute_part(operation, lane, &[total, part]));
        for half in (lane.shift()..shape.bytes().min(PART).ilog2()).rev() {
            let upper = self.bytes_from(total, 1 << half);
            total = self.compute_part(operation, lane, &[total, upper]);
        }
        let first = self.append(Op::Lane(0), ty, &[total]);
        Ok(self.coerced(first))
    }
}
