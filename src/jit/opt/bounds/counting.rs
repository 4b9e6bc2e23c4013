//! Recognises a counted loop: one whose only way back compares an evenly stepping int with a fixed limit.

use crate::jit::ir::*;
use bromo_runtime::code::Binary::IAdd;

/// A loop that goes round again while `counter + tested_offset` has not passed `limit`.
pub(super) struct Counting {
    pub latch: Block,
    pub back_edge: usize,
    pub counter: Value,
    pub start: Value,
    pub step: Value,
    /// One or minus one.
    pub direction: i64,
    /// `None` where the counter's next value is what is tested.
    pub tested_offset: Option<i64>,
    pub limit: Value,
    pub is_inclusive: bool,
}

/// The end of a loop whose only way back, and a way out, hang on comparing a value with a fixed limit.
pub(super) struct LatchTest<'g> {
    pub latch: Block,
    pub back_edge: usize,
    pub back: &'g Edge,
    pub comparison: Comparison,
    pub tested: Value,
    pub limit: Value,
    pub is_tested_left: bool,
    /// The comparison's outcome with which the loop goes on.
    pub holds: bool,
}

impl<'g> LatchTest<'g> {
    pub fn of(graph: &'g Graph, looped: &Loop, varying: &ValueSet) -> Option<Self> {
        let &[latch] = &looped.latches[..] else { return None };
        let End::Branch { condition, edges, .. } = &graph[latch].end else { return None };
        let back_edge = edges.iter().position(|edge| edge.target == looped.header)?;
        let (condition, is_same) = graph.peel_not(*condition);
        let (Op::Compare(comparison), &[left, right]) = graph.parts(condition) else { return None };
        let is_tested_left = varying.contains(left);
        let (tested, limit) = if is_tested_left { (left, right) } else { (right, left) };
        let (back, holds) = (&edges[back_edge], is_same == (back_edge == 0));
        (!varying.contains(limit) && !looped.blocks.contains(&edges[1 - back_edge].target)).then_some(LatchTest {
            latch,
            back_edge,
            back,
            comparison,
            tested,
            limit,
            is_tested_left,
            holds,
        })
    }

    /// Which way the tested value must move to end the loop, if the comparison is `Lt`.
    pub fn direction(&self) -> i64 {
        if self.holds == self.is_tested_left { 1 } else { -1 }
    }
}

pub(super) fn counting(graph: &Graph, looped: &Loop, varying: &ValueSet) -> Option<Counting> {
    let test = LatchTest::of(graph, looped, varying).filter(|it| graph[it.tested].ty == Type::Int)?;
    let LatchTest { latch, back_edge, back, tested, limit, holds, .. } = test;
    graph[looped.header].params.iter().find_map(|&counter| {
        let (step, next) = step_of(graph, back, counter, varying)?;
        let tested_offset = match graph.parts(tested) {
            _ if tested == next => None,
            _ if tested == counter => Some(0),
            (Op::Binary(IAdd), &[from, offset]) if from == counter => Some(graph.integer(offset)?),
            _ => return None,
        };
        let constant_step = graph.integer(step);
        let (direction, is_inclusive) = match test.comparison {
            Comparison::Lt => (test.direction(), !holds),
            Comparison::Eq if !holds => (constant_step.filter(|step| step.abs() == 1)?, false),
            _ => return None,
        };
        let start = start_of(graph, looped, counter)?;
        constant_step.is_none_or(|step| step.signum() == direction).then_some(Counting {
            latch,
            back_edge,
            counter,
            start,
            step,
            direction,
            tested_offset,
            limit,
            is_inclusive,
        })
    })
}

/// What the loop adds to a parameter of its header in each iteration, and the sum.
pub(super) fn step_of(graph: &Graph, back: &Edge, param: Value, varying: &ValueSet) -> Option<(Value, Value)> {
    let next = back.args[graph[back.target].params.iter().position(|&it| it == param)?];
    match graph.parts(next) {
        (Op::Binary(IAdd), &[a, b]) if a == param && !varying.contains(b) => Some((b, next)),
        (Op::Binary(IAdd), &[a, b]) if b == param && !varying.contains(a) => Some((a, next)),
        _ => None,
    }
}

pub(super) fn start_of(graph: &Graph, looped: &Loop, param: Value) -> Option<Value> {
    Some(looped.entry(graph)?.args[graph[looped.header].params.iter().position(|&it| it == param)?])
}
