//! The operations on vectors, which the loop vectoriser and the Vector API share.
//!
//! A vector's lanes are bytes, shorts, ints, longs, floats or doubles. A *mask* has integer lanes, each all ones or all
//! zeros. Where lanes of several sizes meet, the narrower ones fill only the low end of their vector.

use crate::jit::ir::table::Operand;
use crate::jit::ir::{Access, Comparison, Emit, Op, Type, VECTOR_BYTES, Value};
use bromo_runtime::object::{Class, Kind};

pub type VectorBytes = [u8; VECTOR_BYTES as usize];

/// Each does to every lane what Java does to a number of that size.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lanewise {
    Constant(VectorBytes),
    /// `scalar`: that in every lane.
    Splat,
    /// `int or long`: a vector that begins with its bits.
    FromBits,
    /// The same bits as other lanes.
    Reinterpret,
    /// Java's cast: between integers, between floating-point numbers, between an int and those, or of a long to a double.
    Convert,
    ZeroExtend,

    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// Only of bytes.
    BitCount,

    Add,
    Sub,
    /// Not of bytes.
    Mul,
    /// Of ints, to longs.
    WideningMul,
    /// Not of integers.
    Div,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    FusedMultiplyAdd,
    /// `vector, int`: all lanes by that count, modulo their size.
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,

    /// Gives a mask.
    Compare(Comparison),
    /// `mask, if set, if clear`
    Blend,
    /// Of two vectors, the bytes with these numbers.
    Pick(VectorBytes),
    /// `bytes, numbers`: the bytes with those numbers, and zeros for the numbers past the end.
    Swizzle,
}

impl Lanewise {
    pub(in crate::jit::ir) fn operands(self) -> &'static [Operand] {
        use {Lanewise::*, Operand::*};
        match self {
            Constant(_) => &[],
            Splat | FromBits => &[Any],
            Reinterpret | Convert | ZeroExtend => &[Vector],
            Neg | Abs | Sqrt | Floor | Ceil | Rint | BitCount => &[LikeResult],
            Add | Sub | Mul | Div | And | Or | Xor | Min | Max | UnsignedMin | UnsignedMax => &[LikeResult; 2],
            FusedMultiplyAdd => &[LikeResult; 3],
            ShiftLeft | ShiftRight | ShiftRightUnsigned => &[LikeResult, Is(Type::Int)],
            Swizzle => &[LikeResult; 2],
            Pick(_) => &[Vector; 2],
            WideningMul | Compare(_) => &[Vector, LikePrevious],
            Blend => &[Vector, LikeResult, LikeResult],
        }
    }

    /// Whether [`Lanewise::Convert`] covers this cast.
    pub fn converts(from: Kind, to: Kind) -> bool {
        is_floating(from) == is_floating(to)
            || [from, to].contains(&Kind::Int)
            || (from, to) == (Kind::Long, Kind::Double)
    }

    /// The scalar operation that folds the lanes of a reduction together, and the bits that it leaves a number alone with.
    pub fn reduction(self, ty: Type) -> Option<(Op, u64)> {
        use bromo_runtime::code::Binary::*;
        let (int, long, neutral) = match (self, ty) {
            (Lanewise::Min, Type::Float) => return Some((Op::FloatMin, f32::INFINITY.to_bits().into())),
            (Lanewise::Max, Type::Float) => return Some((Op::FloatMax, f32::NEG_INFINITY.to_bits().into())),
            (Lanewise::Min, Type::Double) => return Some((Op::FloatMin, f64::INFINITY.to_bits())),
            (Lanewise::Max, Type::Double) => return Some((Op::FloatMax, f64::NEG_INFINITY.to_bits())),
            (_, Type::Float | Type::Double) => return None,
            (Lanewise::Add, _) => (IAdd, LAdd, [0, 0]),
            (Lanewise::Or, _) => (IOr, LOr, [0, 0]),
            (Lanewise::Xor, _) => (IXor, LXor, [0, 0]),
            (Lanewise::Mul, _) => (IMul, LMul, [1, 1]),
            (Lanewise::And, _) => (IAnd, LAnd, [u32::MAX.into(), u64::MAX]),
            (Lanewise::Min, _) => (IMin, LMin, [i32::MAX as u64, i64::MAX as u64]),
            (Lanewise::Max, _) => (IMax, LMax, [1 << 31, 1 << 63]),
            _ => return None,
        };
        Some(if ty == Type::Int { (Op::Binary(int), neutral[0]) } else { (Op::Binary(long), neutral[1]) })
    }
}

/// Whether its instances are the Vector API's vectors, masks or shuffles. Their one field, the *payload*, is an array of
/// their lanes.
pub fn is_vector_class(class: &'static Class) -> bool {
    class.is_boot() && class.ancestry().any(|above| above.name == "jdk/internal/vm/vector/VectorSupport$VectorPayload")
}

pub fn is_floating(lane: Kind) -> bool {
    matches!(lane, Kind::Float | Kind::Double)
}

/// The lane that is an integer of so many bytes.
pub fn integer_lane(size: usize) -> Kind {
    [Kind::Byte, Kind::Short, Kind::Int, Kind::Long][size.ilog2() as usize]
}

/// The bytes of a vector whose lanes have the low bits that `of_lane` gives for their numbers.
pub fn lane_bytes<const N: usize>(lane: Kind, of_lane: impl Fn(usize) -> u64) -> [u8; N] {
    std::array::from_fn(|at| of_lane(at / lane.size()).to_le_bytes()[at % lane.size()])
}

/// Adding vector nodes.
pub trait EmitLanes: Emit {
    fn lanewise(&mut self, operation: Lanewise, lane: Kind, inputs: &[Value]) -> Value {
        match (operation, inputs) {
            (Lanewise::Reinterpret | Lanewise::Convert | Lanewise::ZeroExtend, &[same])
                if self.graph()[same].ty == Type::Vector(lane) =>
            {
                same
            }
            _ => self.append(Op::Lanes(operation, lane), Type::Vector(lane), inputs),
        }
    }

    fn splat(&mut self, lane: Kind, scalar: Value) -> Value {
        match self.graph().bits(scalar) {
            Some(bits) => self.splat_bits(lane, bits),
            None => self.lanewise(Lanewise::Splat, lane, &[scalar]),
        }
    }

    fn splat_bits(&mut self, lane: Kind, bits: u64) -> Value {
        self.lanewise(Lanewise::Constant(lane_bytes(lane, |_| bits)), lane, &[])
    }

    /// Loads a vector, or if `bytes` are fewer its low end.
    fn load_lanes(&mut self, access: Access, place: &[Value], lane: Kind, bytes: usize) -> Value {
        if bytes == VECTOR_BYTES as usize {
            return self.append(Op::Load(Access { kind: lane, ..access }), Type::Vector(lane), place);
        }
        let kind = integer_lane(bytes);
        let bits = self.append(Op::Load(Access { kind, ..access }), Type::of(kind), place);
        self.lanewise(Lanewise::FromBits, lane, &[bits])
    }

    /// The access and the value that store so many bytes from a vector's low end.
    fn stored_lanes(&mut self, access: Access, vector: Value, bytes: usize) -> (Access, Value) {
        if bytes == VECTOR_BYTES as usize {
            return (Access { kind: self.graph()[vector].ty.kind(), ..access }, vector);
        }
        let kind = integer_lane(bytes);
        let whole = self.lanewise(Lanewise::Reinterpret, kind, &[vector]);
        (Access { kind, ..access }, self.append(Op::Lane(0), Type::of(kind), &[whole]))
    }
}

impl<E: Emit> EmitLanes for E {}
