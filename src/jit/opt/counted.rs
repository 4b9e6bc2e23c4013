//! The loops that `bounds` has made counted, and putting a faster loop ahead of one.
//!
//! The faster loop takes several iterations at a time, and stops while at least one is left. So the
//! original always runs last, and code after it sees only the original's values.

use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Condition};

/// Of entering the faster loop, and of going round it again.
const FAST_PROBABILITY: f32 = 0.9;

/// A loop whose one way back is the first edge of its latch, taken while the counter's next value is before `end`.
pub struct Counted {
    pub header: Block,
    pub latch: Block,
    pub preheader: Block,
    pub site: SiteId,
    /// The header's last parameter.
    pub counter: Value,
    pub counts_up: bool,
    pub step: Value,
    pub end: Value,
    /// What each parameter gets for the next iteration.
    pub next: Values,
}

impl Counted {
    pub fn of(graph: &Graph, looped: &Loop) -> Result<Counted, &'static str> {
        Counted::recognise(graph, looped).ok_or("it does not count an int toward a fixed limit, or is too short")
    }

    fn recognise(graph: &Graph, looped: &Loop) -> Option<Counted> {
        let (header, preheader) = (looped.header, looped.preheader?);
        let (Counter { param: counter, counts_up }, &[latch]) = (graph[header].counter?, &looped.latches[..]) else {
            return None;
        };
        let End::Branch { condition, edges: [back, _], .. } = &graph[latch].end else { return None };
        let (Op::Compare(Comparison::Lt), &[left, right]) = graph.parts(*condition) else { return None };
        let (tested, end) = if counts_up { (left, right) } else { (right, left) };
        let (Op::Binary(Binary::LAdd), &[from, step]) = graph.parts(tested) else { return None };
        let is_intact = back.target == header
            && looped.entry(graph).is_some()
            && graph[header].params.last() == Some(&counter)
            && (from, back.args.last()) == (counter, Some(&tested))
            && !looped.blocks.iter().any(|&block| {
                graph[block].params.iter().chain(&graph[block].nodes).any(|value| [step, end].contains(value))
            });
        let (site, next) = (looped.site(graph), back.args.clone());
        is_intact.then_some(Counted { header, latch, preheader, site, counter, counts_up, step, end, next })
    }

    /// The same for a loop of one block, with its constant step.
    pub fn plain(graph: &Graph, looped: &Loop) -> Result<(Counted, i64), &'static str> {
        let counted = Counted::of(graph, looped)?;
        let step = graph.integer(counted.step).ok_or("its step is not a constant")?;
        if looped.blocks.len() == 1 { Ok((counted, step)) } else { Err("it has branches") }
    }

    /// Whether the counter would reach `a` before `b`.
    pub fn is_before(&self, e: &mut Appender, a: Value, b: Value) -> Value {
        e.compare(if self.counts_up { Condition::Lt } else { Condition::Gt }, a, b)
    }

    /// The counter's first value.
    pub fn first(&self, graph: &Graph) -> Value {
        self.entry_args(graph)[self.next.len() - 1]
    }

    pub fn entry_args(&self, graph: &Graph) -> Values {
        graph[self.preheader].end.edges()[0].args.clone()
    }

    /// Of these values' types, and with the facts of the header's own parameters.
    fn new_params(&self, graph: &mut Graph, block: Block, values: &[Value]) -> Values {
        let new_param = |(index, &value): (usize, &Value)| {
            let param = graph.new_param(block, graph[value].ty);
            graph[param].facts = graph[graph[self.header].params[index]].facts;
            param
        };
        values.iter().enumerate().map(new_param).collect()
    }

    /// Puts a loop ahead that takes `span` iterations at a time, if `is_allowed`. It starts with the
    /// parameters `start`, whose last is the counter. `iterate` gives their next values but for the
    /// counter's, and `finish` turns them into the original's.
    pub fn prepend(
        &mut self,
        graph: &mut Graph,
        (span, is_allowed): (i64, Value),
        start: Values,
        iterate: impl FnOnce(&mut Appender, &[Value]) -> Values,
        finish: impl FnOnce(&mut Appender, &[Value]) -> Values,
    ) {
        let (entries, iterations, site) = (graph[self.preheader].frequency, graph[self.header].frequency, self.site);
        let [ahead, after, join] = [(); 3].map(|()| graph.new_block(entries));
        let fast = graph.new_block((iterations / span as f32).max(entries));
        graph[fast].is_brief = graph[self.header].is_brief;
        graph[self.header].frequency = iterations.min(entries * span as f32);
        let original = self.entry_args(graph);

        let mut e = Appender { graph, block: self.preheader, site };
        let stride = e.binary_with(Binary::LMul, self.step, span);
        let stop = e.binary(Binary::LSub, self.end, stride);
        let has_enough = self.is_before(&mut e, original[original.len() - 1], stop);
        let no = e.int(0);
        let condition = e.select(is_allowed, has_enough, no);
        let edges = [Edge::to(ahead), Edge { target: join, args: original.clone() }];
        graph[self.preheader].end = End::Branch { condition, edges, probability: FAST_PROBABILITY };

        let params = self.new_params(graph, fast, &start);
        graph[ahead].end = End::Jump(Edge { target: fast, args: start });
        let mut e = Appender { graph, block: fast, site };
        let mut next = iterate(&mut e, &params);
        next.push(e.binary(Binary::LAdd, params[params.len() - 1], stride));
        let condition = self.is_before(&mut e, next[next.len() - 1], stop);
        let edges = [Edge { target: fast, args: next.clone() }, Edge::to(after)];
        graph[fast].end = End::Branch { condition, edges, probability: FAST_PROBABILITY };

        let args = finish(&mut Appender { graph, block: after, site }, &next);
        graph[after].end = End::Jump(Edge { target: join, args });
        let args = self.new_params(graph, join, &original);
        graph[join].end = End::Jump(Edge { target: self.header, args });
        self.preheader = join;
    }
}
