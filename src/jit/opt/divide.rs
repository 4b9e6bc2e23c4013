//! Divides by a constant with a multiplication and shifts.
//!
//! For a divisor `d` of `l` bits and `n`-bit values, `m = 2^(n-1+l) / d + 1` makes `x * m >> (n-1+l)`
//! the floor of `x / d`, as Granlund and Montgomery show. Adding one for a negative `x` rounds toward zero.

use crate::jit::ir::{Appender, Emit, Graph, Op, Type, Value};
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::Unary;

pub fn run(graph: &mut Graph) {
    for block in graph.order() {
        for node in graph.take_nodes(block) {
            let (ty, site) = (graph[node].ty, graph[node].site);
            if let (Op::Binary(operation), &[dividend, divisor]) = graph.parts(node)
                && operation.is_division()
                && let Some(constant) = graph.integer(divisor).filter(|it| it.unsigned_abs() > 1 && *it != i64::MIN)
            {
                let [subtract, multiply] = if ty == Type::Int { [ISub, IMul] } else { [LSub, LMul] };
                let mut e = Appender { graph, block, site };
                let mut result = quotient(&mut e, ty, dividend, constant.unsigned_abs());
                if matches!(operation, IRem | LRem) {
                    let multiple = e.binary_with(multiply, result, constant.abs());
                    result = e.binary(subtract, dividend, multiple);
                } else if constant < 0 {
                    result = e.binary_with(multiply, result, -1);
                }
                graph.replace(node, result);
            } else {
                graph[block].nodes.push(node);
            }
        }
    }
}

fn quotient(e: &mut Appender, ty: Type, dividend: Value, divisor: u64) -> Value {
    let (bits, [add, subtract, shift, unsigned_shift]) =
        if ty == Type::Int { (32, [IAdd, ISub, IShr, IUshr]) } else { (64, [LAdd, LSub, LShr, LUshr]) };
    let length = i64::from((divisor - 1).ilog2() + 1);
    let sign = e.binary_with(shift, dividend, bits - 1);
    if divisor.is_power_of_two() {
        let bias = e.binary_with(unsigned_shift, sign, bits - length);
        let biased = e.binary(add, dividend, bias);
        return e.binary_with(shift, biased, length);
    }
    let multiplier = ((1u128 << (bits - 1 + length)) / u128::from(divisor) + 1) as i64;
    let floor = if ty == Type::Int {
        let wide = e.unary(Unary::I2L, dividend);
        let product = e.binary_with(LMul, wide, multiplier);
        let shifted = e.binary_with(LShr, product, 31 + length);
        e.unary(Unary::L2I, shifted)
    } else {
        // The multiplier has wrapped to a negative number, which adding the dividend makes up for.
        let high = e.binary_with(MulHigh, dividend, multiplier);
        let sum = e.binary(LAdd, high, dividend);
        e.binary_with(LShr, sum, length - 1)
    };
    e.binary(subtract, floor, sign)
}
