//! The rules that replace one operation by a simpler value.
//!
//! Each is an identity of Java's arithmetic, or follows from the facts about a reference. They also
//! put constants on the right and outermost, so that equal expressions look equal.

mod conditions;
mod references;

use super::{Emit, Graph, Op, Type, Value};
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::Kind;

pub(super) fn fold(e: &mut impl Emit, op: Op, ty: Type, inputs: &[Value]) -> Option<Value> {
    match (op, inputs) {
        _ if matches!(ty, Type::Vector(_)) => None,
        (Op::Unary(operation), &[input]) => unary(e, operation, ty, input),
        (Op::Binary(operation), &[left, right]) => binary(e, operation, ty, left, right),
        (Op::Compare(comparison), &[left, right]) => conditions::compare(e, comparison, left, right),
        (Op::Not, &[condition]) => match e.graph().parts(condition) {
            (Op::Const(bits), _) => Some(truth(e, bits == 0)),
            (Op::Not, &[inner]) => Some(inner),
            _ => None,
        },
        (Op::Select, &[condition, yes, no]) => conditions::select(e, ty, condition, yes, no),
        _ => references::reference(e, op, inputs),
    }
}

fn truth(e: &mut impl Emit, holds: bool) -> Value {
    e.int(holds.into())
}

/// The left input and constant right input of `value`, if it is this operation.
fn with_constant(graph: &Graph, value: Value, operation: Binary) -> Option<(Value, i64)> {
    match graph.parts(value) {
        (Op::Binary(found), &[left, right]) if found == operation => Some((left, graph.integer(right)?)),
        _ => None,
    }
}

fn unary(e: &mut impl Emit, operation: Unary, ty: Type, input: Value) -> Option<Value> {
    use Unary::*;
    match (operation, e.graph().parts(input)) {
        (_, (Op::Const(bits), _)) => Some(e.bits(ty, operation.apply(bits))),
        (L2I, (Op::Unary(I2L), &[int])) => Some(int),
        (I2B | I2C | I2S, (Op::Unary(inner), _)) if inner == operation => Some(input),
        (I2B | I2C | I2S, _) if e.graph().is_truth(input) => Some(input),
        (I2B | I2C | I2S, (Op::Load(access), _)) => {
            use Kind::{Boolean, Byte, Char, Short};
            matches!((operation, access.kind), (_, Boolean) | (I2B | I2S, Byte) | (I2C, Char) | (I2S, Short))
                .then_some(input)
        }
        (I2C | I2S, _) => with_constant(e.graph(), input, Binary::IAnd)
            .filter(|(_, mask)| (0..=i16::MAX.into()).contains(mask))
            .and(Some(input)),
        _ => None,
    }
}

fn binary(e: &mut impl Emit, operation: Binary, ty: Type, left: Value, right: Value) -> Option<Value> {
    use Binary::*;
    let graph = e.graph();
    match (graph.bits(left), graph.bits(right)) {
        // It is behind a guard that always fails.
        (_, Some(0)) if operation.is_division() => return Some(right),
        (Some(a), Some(b)) => return Some(e.bits(ty, operation.apply(a, b))),
        (Some(_), None) if operation.is_commutative() => return Some(e.binary(operation, right, left)),
        (_, Some(bits)) if ty.uses_float_register() => return float_with_constant(e, operation, left, bits),
        (_, Some(_)) => return integer_with_constant(e, operation, ty, left, graph.integer(right)?),
        _ => {}
    }
    let add = if ty == Type::Int { IAdd } else { LAdd };
    match operation {
        ISub | LSub | IXor | LXor if left == right => Some(e.integer(ty, 0)),
        IAnd | LAnd | IOr | LOr | IMin | IMax | LMin | LMax if left == right => Some(left),
        IAdd | LAdd | ISub | LSub if let Some((inner, constant)) = with_constant(graph, left, add) => {
            let rest = e.binary(operation, inner, right);
            Some(e.binary_with(add, rest, constant))
        }
        IAdd | LAdd if with_constant(graph, right, add).is_some() => Some(e.binary(add, right, left)),
        ISub | LSub => match graph.parts(left) {
            (Op::Binary(inner), &[a, b]) if inner == add && (a == right || b == right) => {
                Some(if a == right { b } else { a })
            }
            _ => None,
        },
        _ => None,
    }
}

fn integer_with_constant(e: &mut impl Emit, operation: Binary, ty: Type, left: Value, right: i64) -> Option<Value> {
    use Binary::*;
    let [add, shift_left] = if ty == Type::Int { [IAdd, IShl] } else { [LAdd, LShl] };
    let is_associative = operation.is_commutative();
    match (operation, right) {
        (IAdd | LAdd | IOr | LOr | IXor | LXor | IShl | IShr | IUshr | LShl | LShr | LUshr, 0) => Some(left),
        (IMul | LMul | IDiv | LDiv, 1) | (IAnd | LAnd, -1) => Some(left),
        (IMul | LMul | IAnd | LAnd, 0) | (IRem | LRem, 1 | -1) => Some(e.integer(ty, 0)),
        (IMul | IDiv, -1) => Some(e.unary(Unary::INeg, left)),
        (LMul | LDiv, -1) => Some(e.unary(Unary::LNeg, left)),
        (IAnd, 1) if e.graph().is_truth(left) => Some(left),
        (IXor, 1) if e.graph().is_truth(left) => Some(e.not(left)),
        (ISub | LSub, _) => Some(e.binary_with(add, left, right.wrapping_neg())),
        _ if is_associative && let Some((inner, first)) = with_constant(e.graph(), left, operation) => {
            let both = e.integer(ty, operation.apply(first as u64, right as u64) as i64);
            Some(e.binary(operation, inner, both))
        }
        (IMul | LMul, 2..) if right.count_ones() == 1 => Some(e.binary_with(shift_left, left, right.ilog2().into())),
        _ => None,
    }
}

fn float_with_constant(e: &mut impl Emit, operation: Binary, left: Value, right: u64) -> Option<Value> {
    use Binary::*;
    // Dividing by a power of two, whose fraction is all zeros, is multiplying by its exact reciprocal.
    let is_power_of_two = |digits: u32| right.trailing_zeros() >= digits - 1;
    match operation {
        Pow if f64::from_bits(right) == 2.0 => Some(e.binary(DMul, left, left)),
        DDiv if is_power_of_two(f64::MANTISSA_DIGITS) && (1.0 / f64::from_bits(right)).is_normal() => {
            let reciprocal = e.bits(Type::Double, (1.0 / f64::from_bits(right)).to_bits());
            Some(e.binary(DMul, left, reciprocal))
        }
        FDiv if is_power_of_two(f32::MANTISSA_DIGITS) && (1.0 / f32::from_bits(right as u32)).is_normal() => {
            let reciprocal = e.bits(Type::Float, (1.0 / f32::from_bits(right as u32)).to_bits().into());
            Some(e.binary(FMul, left, reciprocal))
        }
        _ => None,
    }
}
