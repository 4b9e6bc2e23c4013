//! The rules that replace one operation by a simpler value.
//!
//! Each is an identity of Java's arithmetic, or follows from the facts about a reference. They also
//! put constants on the right and outermost, so that equal expressions look equal.

use super::{Comparison, Emit, Graph, Op, Type, Value};
use bromo_runtime::code::{Binary, Condition, Unary};

pub(super) fn fold(e: &mut impl Emit, op: Op, ty: Type, inputs: &[Value]) -> Option<Value> {
    match (op, inputs) {
        _ if matches!(ty, Type::Vector(_)) => None,
        (Op::Unary(operation), &[input]) => unary(e, operation, ty, input),
        (Op::Binary(operation), &[left, right]) => binary(e, operation, ty, left, right),
        (Op::Compare(comparison), &[left, right]) => compare(e, comparison, left, right),
        (Op::Not, &[condition]) => match e.graph().parts(condition) {
            (Op::Const(bits), _) => Some(truth(e, bits == 0)),
            (Op::Not, &[inner]) => Some(inner),
            _ => None,
        },
        (Op::Select, &[condition, yes, no]) => select(e, ty, condition, yes, no),
        _ => reference(e, op, inputs),
    }
}

fn truth(e: &mut impl Emit, holds: bool) -> Value {
    e.int(holds.into())
}

/// Whether the value is always zero or one.
fn is_condition(graph: &Graph, value: Value) -> bool {
    matches!(graph[value].op, Op::Compare(_) | Op::Not | Op::IsSubtype | Op::InstanceOf { .. })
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
        (I2B | I2C | I2S, _) if is_condition(e.graph(), input) => Some(input),
        (I2B | I2C | I2S, (Op::Load(access), _)) => {
            use bromo_runtime::object::Kind::{Boolean, Byte, Char, Short};
            matches!((operation, access.kind), (_, Boolean) | (I2B | I2S, Byte) | (I2C, Char) | (I2S, Short))
                .then_some(input)
        }
        (I2C | I2S, _) => with_constant(e.graph(), input, Binary::IAnd)
            .filter(|(_, mask)| (0..0x8000).contains(mask))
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
        (IAnd, 1) if is_condition(e.graph(), left) => Some(left),
        (IXor, 1) if is_condition(e.graph(), left) => Some(e.not(left)),
        (IAnd, 1) if matches!(e.graph()[left].op, Op::Load(it) if it.kind == bromo_runtime::object::Kind::Boolean) => {
            Some(left)
        }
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
    // Dividing by a power of two is multiplying by its exact reciprocal.
    match operation {
        DDiv if right << 12 == 0 && (1.0 / f64::from_bits(right)).is_normal() => {
            let reciprocal = e.bits(Type::Double, (1.0 / f64::from_bits(right)).to_bits());
            Some(e.binary(DMul, left, reciprocal))
        }
        FDiv if (right as u32) << 9 == 0 && (1.0 / f32::from_bits(right as u32)).is_normal() => {
            let reciprocal = e.bits(Type::Float, (1.0 / f32::from_bits(right as u32)).to_bits().into());
            Some(e.binary(FMul, left, reciprocal))
        }
        _ => None,
    }
}

fn compare(e: &mut impl Emit, comparison: Comparison, left: Value, right: Value) -> Option<Value> {
    use Comparison::*;
    let graph = e.graph();
    let ty = graph[left].ty;
    if ty.uses_float_register() {
        let wide =
            |bits: u64| if ty == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let (a, b) = (wide(graph.bits(left)?), wide(graph.bits(right)?));
        return Some(truth(e, [a == b, a < b, a <= b][comparison as usize]));
    }
    if left == right {
        return Some(truth(e, comparison == Eq));
    }
    match (comparison, graph[left].op.is_constant(), graph[right].op.is_constant()) {
        // Equal constants are one value.
        (Eq, true, true) => return Some(truth(e, false)),
        (Eq, true, false) => return Some(e.test(Eq, right, left)),
        (Eq, false, _) if ty == Type::Ref => return same_object(e, left, right),
        _ => {}
    }
    match (comparison, graph.integer(left), graph.integer(right)) {
        (Lt, Some(a), Some(b)) => Some(truth(e, a < b)),
        (Below, Some(a), Some(b)) => Some(truth(e, (a as u64) < b as u64)),
        (Lt, _, Some(..=0)) if graph[left].op == Op::Length => Some(truth(e, false)),
        (Eq, _, Some(constant)) => against_constant(e, Condition::Eq, left, constant),
        (Lt, _, Some(constant)) => against_constant(e, Condition::Lt, left, constant),
        (Lt, Some(constant), _) => against_constant(e, Condition::Gt, right, constant),
        (Eq, ..) if let Some(class) = graph.class(right) => {
            let (Op::ClassOf, &[object]) = graph.parts(left) else { return None };
            let is_impossible = e.facts(object).class.is_some_and(|bound| !class.is_subtype_of(bound));
            is_impossible.then(|| truth(e, false))
        }
        (Eq | Lt, ..) => match (graph.parts(left), graph.parts(right)) {
            ((Op::Unary(Unary::I2L), &[a]), (Op::Unary(Unary::I2L), &[b])) => Some(e.test(comparison, a, b)),
            _ => None,
        },
        _ => None,
    }
}

/// `condition` is `Eq`, `Lt` or `Gt`.
fn against_constant(e: &mut impl Emit, condition: Condition, value: Value, constant: i64) -> Option<Value> {
    use Binary::*;
    let graph = e.graph();
    let by_case = |e: &mut _, test: Value, yes: i64, no: i64| {
        let [yes, no] = [yes, no].map(|outcome| truth(e, condition.holds(outcome, constant)));
        Emit::select(e, test, yes, no)
    };
    match graph.parts(value) {
        _ if is_condition(graph, value) => Some(by_case(e, value, 1, 0)),
        (Op::Select, &[test, yes, no]) => {
            let (yes, no) = (graph.integer(yes)?, graph.integer(no)?);
            Some(by_case(e, test, yes, no))
        }
        (Op::Unary(Unary::I2L), &[int]) if i32::try_from(constant).is_ok() => {
            Some(e.compare_with(condition, int, constant))
        }
        (Op::Binary(LCmp), &[a, b]) if constant == 0 => Some(e.compare(condition, a, b)),
        (Op::Binary(ISub | LSub | IXor | LXor), &[a, b]) if constant == 0 && condition == Condition::Eq => {
            Some(e.compare(condition, a, b))
        }
        (Op::Binary(remainder @ (IRem | LRem)), &[a, b]) if constant == 0 && condition == Condition::Eq => {
            let divisor = graph.integer(b).filter(|divisor| divisor.count_ones() == 1 && *divisor > 0)?;
            let low_bits = e.binary_with(if remainder == IRem { IAnd } else { LAnd }, a, divisor - 1);
            Some(e.compare_with(condition, low_bits, 0))
        }
        (Op::Binary(three_way @ (FCmpL | FCmpG | DCmpL | DCmpG)), &[a, b]) if constant == 0 => {
            let nan = if matches!(three_way, FCmpL | DCmpL) { Condition::Lt } else { Condition::Gt };
            let (low, high) = if condition == Condition::Gt { (b, a) } else { (a, b) };
            Some(match condition {
                Condition::Eq => e.test(Comparison::Eq, a, b),
                _ if condition != nan => e.test(Comparison::Lt, low, high),
                _ => {
                    let opposite = e.test(Comparison::Le, high, low);
                    e.not(opposite)
                }
            })
        }
        _ => None,
    }
}

fn same_object(e: &mut impl Emit, left: Value, right: Value) -> Option<Value> {
    let (graph, a, b) = (e.graph(), e.facts(left), e.facts(right));
    let is_new = |value: Value| matches!(graph[value].op, Op::New(_) | Op::NewArray(_));
    let excludes = |a: super::Facts, b: super::Facts| {
        a.is_non_null && a.exact_class().zip(b.class).is_some_and(|(exact, bound)| !exact.is_subtype_of(bound))
    };
    if graph.bits(right) == Some(0) && a.is_non_null
        || is_new(left) && (is_new(right) || graph[right].op.is_constant())
        || excludes(a, b)
        || excludes(b, a)
    {
        return Some(truth(e, false));
    }
    let (Op::Mirror, &[class]) = graph.parts(left) else { return None };
    let other = match graph.parts(right) {
        (Op::Mirror, &[other]) => other,
        _ => graph.object(right)?.mirrored.map(|other| e.class(other))?,
    };
    Some(e.test(Comparison::Eq, class, other))
}

fn select(e: &mut impl Emit, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
    let graph = e.graph();
    match (graph.parts(condition), graph.integer(yes), graph.integer(no)) {
        _ if yes == no => Some(yes),
        ((Op::Const(bits), _), ..) => Some(if bits != 0 { yes } else { no }),
        ((Op::Not, &[inner]), ..) => Some(e.select(inner, no, yes)),
        (_, Some(1), Some(0)) if ty == Type::Int => Some(condition),
        (_, Some(0), Some(1)) if ty == Type::Int => Some(e.not(condition)),
        ((Op::Compare(Comparison::Lt), &[a, b]), ..) if [a, b] == [yes, no] || [b, a] == [yes, no] => {
            let [least, greatest] = match ty {
                Type::Int => [Binary::IMin, Binary::IMax],
                Type::Long => [Binary::LMin, Binary::LMax],
                _ => return None,
            };
            Some(e.binary(if a == yes { least } else { greatest }, a, b))
        }
        _ => None,
    }
}

fn reference(e: &mut impl Emit, op: Op, inputs: &[Value]) -> Option<Value> {
    let graph = e.graph();
    match (op, inputs) {
        (Op::ClassOf, &[object]) => match graph.parts(object) {
            (Op::NewArray(_), &[class, _]) => Some(class),
            _ => e.facts(object).exact_class().map(|class| e.class(class)),
        },
        (Op::Length, &[array]) => match graph.parts(array) {
            (Op::NewArray(_), &[_, length]) => Some(length),
            _ => graph.object(array)?.length.map(|length| e.int(length as i32)),
        },
        (Op::Mirrored, &[mirror]) => match graph.parts(mirror) {
            (Op::Mirror, &[class]) => Some(class),
            _ => graph.object(mirror)?.mirrored.map(|class| e.class(class)),
        },
        (Op::Component, &[array]) => graph.class(array)?.component.map(|class| e.class(class)),
        (Op::Dispatch(method), &[class]) => {
            let target = graph.class(class)?.select(method)?;
            Some(e.graph_mut().constant(Op::Method(target), Type::Long))
        }
        (Op::IsSubtype, &[class, superclass]) if class == superclass => Some(truth(e, true)),
        (Op::IsSubtype, &[class, superclass]) => {
            let wanted = graph.class(superclass)?;
            let answer = match graph.parts(class) {
                (Op::Class(class), _) => Some(class.is_subtype_of(wanted)),
                (Op::ClassOf, &[object]) => e.facts(object).is_instance_of(wanted),
                _ => None,
            };
            match answer {
                Some(answer) => Some(truth(e, answer)),
                None => wanted.is_final().then(|| e.test(Comparison::Eq, class, superclass)),
            }
        }
        (Op::InstanceOf { null }, &[object, class]) => {
            let facts = e.facts(object);
            let answer = graph.class(class).and_then(|class| facts.is_instance_of(class));
            if graph.bits(object) == Some(0) || answer == Some(null) {
                Some(truth(e, null))
            } else if answer.is_some() {
                Some(e.compare_with(if null { Condition::Eq } else { Condition::Ne }, object, 0))
            } else if facts.is_non_null {
                let own = e.class_of(object);
                Some(e.add(Op::IsSubtype, Type::Int, &[own, class]))
            } else {
                None
            }
        }
        (Op::Load(access), &[object]) => match graph.parts(object) {
            (Op::Box(field), &[number, _]) if access.alias == super::Alias::Final(field) => Some(number),
            _ => None,
        },
        _ => None,
    }
}
