//! Operations on vectors, in those of Cranelift's instructions that it has for both x86_64 and aarch64.

use super::{Lowerer, machine_type};
use crate::jit::ir::{Comparison, Lanewise, Type, Value, VectorBytes};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use smallvec::SmallVec;

/// Whether the processor's own minimum and maximum treat NaN and zeros as Java does.
const HAS_JAVAS_EXTREMES: bool = cfg!(target_arch = "aarch64");

impl Lowerer<'_> {
    pub(super) fn lane(&mut self, vector: Value, number: u8) -> clif::Value {
        let (is_narrow, vector) = (machine_type(self.graph[vector].ty).lane_bits() < 32, self.get(vector));
        let lane = self.f.ins().extractlane(vector, number);
        if is_narrow { self.f.ins().sextend(types::I32, lane) } else { lane }
    }

    pub(super) fn lanewise(&mut self, operation: Lanewise, ty: clif::Type, inputs: &[Value]) -> clif::Value {
        use Lanewise::*;
        let values: SmallVec<[clif::Value; 3]> = inputs.iter().map(|&input| self.get(input)).collect();
        let is_floating = ty.lane_type().is_float();
        match (operation, &values[..]) {
            (Constant(bytes), _) => self.vector_constant(ty, bytes),
            (Splat, &[scalar]) => {
                let lane = if ty.lane_bits() < 32 { self.f.ins().ireduce(ty.lane_type(), scalar) } else { scalar };
                self.f.ins().splat(ty, lane)
            }
            (FromBits, &[bits]) => {
                let whole = if self.graph[inputs[0]].ty == Type::Long { types::I64X2 } else { types::I32X4 };
                let vector = self.f.ins().scalar_to_vector(whole, bits);
                self.reinterpret(ty, vector)
            }
            (Reinterpret, &[x]) => self.reinterpret(ty, x),
            (Convert, &[x]) => self.convert(ty, x),
            (ZeroExtend, &[x]) => self.extend(ty, x, false),
            (Neg, &[x]) if is_floating => self.f.ins().fneg(x),
            (Neg, &[x]) => self.f.ins().ineg(x),
            (Abs, &[x]) if is_floating => self.f.ins().fabs(x),
            (Abs, &[x]) => self.f.ins().iabs(x),
            (Sqrt, &[x]) => self.f.ins().sqrt(x),
            (Floor, &[x]) => self.f.ins().floor(x),
            (Ceil, &[x]) => self.f.ins().ceil(x),
            (Rint, &[x]) => self.f.ins().nearest(x),
            (BitCount, &[x]) => self.f.ins().popcnt(x),
            (Add, &[a, b]) if is_floating => self.f.ins().fadd(a, b),
            (Add, &[a, b]) => self.f.ins().iadd(a, b),
            (Sub, &[a, b]) if is_floating => self.f.ins().fsub(a, b),
            (Sub, &[a, b]) => self.f.ins().isub(a, b),
            (Mul, &[a, b]) if is_floating => self.f.ins().fmul(a, b),
            (Mul, &[a, b]) => self.f.ins().imul(a, b),
            (WideningMul, &[a, b]) => {
                let [a, b] = [a, b].map(|ints| self.f.ins().swiden_low(ints));
                self.f.ins().imul(a, b)
            }
            (Div, &[a, b]) => self.f.ins().fdiv(a, b),
            (And, &[a, b]) => self.f.ins().band(a, b),
            (Or, &[a, b]) => self.f.ins().bor(a, b),
            (Xor, &[a, b]) => self.f.ins().bxor(a, b),
            (Min | Max, &[a, b]) if is_floating => self.floating_extreme(operation == Min, ty, a, b),
            (Min, &[a, b]) => self.f.ins().smin(a, b),
            (Max, &[a, b]) => self.f.ins().smax(a, b),
            (UnsignedMin, &[a, b]) => self.f.ins().umin(a, b),
            (UnsignedMax, &[a, b]) => self.f.ins().umax(a, b),
            (FusedMultiplyAdd, &[a, b, c]) => self.f.ins().fma(a, b, c),
            (ShiftLeft, &[x, count]) => self.f.ins().ishl(x, count),
            (ShiftRight, &[x, count]) => self.f.ins().sshr(x, count),
            (ShiftRightUnsigned, &[x, count]) => self.f.ins().ushr(x, count),
            (Compare(comparison), &[a, b]) => self.compare_lanes(comparison, a, b),
            (Blend, &[mask, yes, no]) => self.blend(ty, mask, yes, no),
            (Pick(pattern), &[a, b]) => self.pick(ty, [a, b], pattern),
            (Swizzle, &[bytes, numbers]) => self.f.ins().swizzle(bytes, numbers),
            _ => unreachable!("the graph's checker counts the inputs of {operation:?}"),
        }
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.f.func.dfg.value_type(value)
    }

    fn vector_constant(&mut self, ty: clif::Type, bytes: VectorBytes) -> clif::Value {
        let constant = self.f.func.dfg.constants.insert(bytes[..].into());
        self.f.ins().vconst(ty, constant)
    }

    fn reinterpret(&mut self, ty: clif::Type, vector: clif::Value) -> clif::Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(vector) == ty { vector } else { self.f.ins().bitcast(ty, flags, vector) }
    }

    fn blend(&mut self, ty: clif::Type, mask: clif::Value, yes: clif::Value, no: clif::Value) -> clif::Value {
        let mask = self.reinterpret(ty, mask);
        self.f.ins().bitselect(mask, yes, no)
    }

    fn compare_lanes(&mut self, comparison: Comparison, a: clif::Value, b: clif::Value) -> clif::Value {
        let (integer, float) = match comparison {
            Comparison::Eq => (IntCC::Equal, FloatCC::Equal),
            Comparison::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        };
        if self.type_of(a).lane_type().is_float() {
            self.f.ins().fcmp(float, a, b)
        } else {
            self.f.ins().icmp(integer, a, b)
        }
    }

    /// Cranelift's own would change the bits of a NaN. Choosing in both orders settles the sign of a zero, and a sum
    /// passes a NaN on.
    fn floating_extreme(&mut self, is_least: bool, ty: clif::Type, a: clif::Value, b: clif::Value) -> clif::Value {
        if HAS_JAVAS_EXTREMES {
            return if is_least { self.f.ins().fmin(a, b) } else { self.f.ins().fmax(a, b) };
        }
        let [one, other] = [(a, b), (b, a)].map(|(a, b)| {
            let is_less = self.f.ins().fcmp(FloatCC::LessThan, a, b);
            if is_least { self.blend(ty, is_less, a, b) } else { self.blend(ty, is_less, b, a) }
        });
        let ordered = if is_least { self.f.ins().bor(one, other) } else { self.f.ins().band(one, other) };
        let (is_nan, nan) = (self.f.ins().fcmp(FloatCC::Unordered, a, b), self.f.ins().fadd(a, b));
        self.blend(ty, is_nan, nan, ordered)
    }

    fn convert(&mut self, to: clif::Type, x: clif::Value) -> clif::Value {
        match (self.type_of(x), to) {
            (types::F32X4, types::F64X2) => self.f.ins().fvpromote_low(x),
            (types::F64X2, types::F32X4) => self.f.ins().fvdemote(x),
            (types::F32X4, _) => self.f.ins().fcvt_to_sint_sat(to, x),
            // For x86_64, Cranelift knows this conversion only in just this form.
            (types::F64X2, _) => {
                let longs = self.f.ins().fcvt_to_sint_sat(types::I64X2, x);
                let zero = self.vector_constant(types::I64X2, VectorBytes::default());
                self.f.ins().snarrow(longs, zero)
            }
            (_, types::F32X4 | types::F64X2) => {
                let integers = self.extend(to, x, true);
                self.f.ins().fcvt_from_sint(to, integers)
            }
            (from, _) if from.lane_bits() < to.lane_bits() => self.extend(to, x, true),
            (from, _) => {
                let [wide, narrow] = [from, to].map(|ty| ty.lane_bits() as usize / 8);
                let pattern =
                    std::array::from_fn(|at| ((at / narrow * wide + at % narrow) % size_of::<VectorBytes>()) as u8);
                self.pick(to, [x, x], pattern)
            }
        }
    }

    /// Each byte of the pattern is the number of a byte in the two vectors.
    fn pick(&mut self, ty: clif::Type, vectors: [clif::Value; 2], pattern: VectorBytes) -> clif::Value {
        let [a, b] = vectors.map(|vector| self.reinterpret(types::I8X16, vector));
        let pattern = self.f.func.dfg.immediates.push(pattern[..].into());
        let picked = self.f.ins().shuffle(a, if vectors[0] == vectors[1] { a } else { b }, pattern);
        self.reinterpret(ty, picked)
    }

    fn extend(&mut self, to: clif::Type, mut x: clif::Value, is_signed: bool) -> clif::Value {
        while self.type_of(x).lane_bits() < to.lane_bits() {
            x = if is_signed { self.f.ins().swiden_low(x) } else { self.f.ins().uwiden_low(x) };
        }
        x
    }
}
