//! The rules for comparisons and selections.

use super::references::same_object;
use super::truth;
use crate::jit::ir::{Comparison, Emit, Op, Type, Value};
use bromo_runtime::code::{Binary, Condition, Unary};

pub(super) fn compare(e: &mut impl Emit, comparison: Comparison, left: Value, right: Value) -> Option<Value> {
    use Comparison::*;
    let graph = e.graph();
    let ty = graph[left].ty;
    if ty.uses_float_register() {
        let wide =
            |bits: u64| if ty == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let (a, b) = (wide(graph.bits(left)?), wide(graph.bits(right)?));
        return Some(truth(e, [a == b, a < b, a <= b][comparison as usize]));
    }
    if graph.root(left) == graph.root(right) {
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
        _ if graph.is_truth(value) => Some(by_case(e, value, 1, 0)),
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

pub(super) fn select(e: &mut impl Emit, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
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
