//! What `unroll` and `vectorize` share: putting a faster loop ahead of a counted loop of one block.
//!
//! The faster loop takes several iterations at a time, and stops while at least one is left. So the
//! original always runs last, and code after it sees only the original's values.

use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Condition};

/// Of entering the faster loop, and of going round it again.
const FAST_PROBABILITY: f32 = 0.9;

pub struct Counted {
    pub body: Block,
    pub preheader: Block,
    pub site: SiteId,
    pub counter: Value,
    pub step: i64,
    /// The counter stays before this.
    pub end: Value,
    /// What each parameter gets for the next iteration.
    pub next: Values,
}

impl Counted {
    pub fn of(graph: &Graph, looped: &Loop) -> Result<Counted, &'static str> {
        const UNCOUNTED: &str = "it does not count an int toward a fixed limit, or is too short";
        let body = looped.header;
        let (true, Some(preheader), Some(&counter)) =
            (graph[body].is_counted, looped.preheader, graph[body].params.last())
        else {
            return Err(UNCOUNTED);
        };
        let (End::Branch { condition, edges: [back, _], .. }, 1) = (&graph[body].end, looped.blocks.len()) else {
            return Err("it has branches");
        };
        let (Some(&next), (Op::Compare(Comparison::Lt), &[left, right])) = (back.args.last(), graph.parts(*condition))
        else {
            return Err(UNCOUNTED);
        };
        let step = match graph.parts(next) {
            (Op::Binary(Binary::LAdd), &[from, by]) if from == counter => graph.integer(by),
            _ => None,
        };
        let step = step.ok_or("its step is not a constant")?;
        let (tested, end) = if step > 0 { (left, right) } else { (right, left) };
        let counted =
            Counted { body, preheader, site: looped.site(graph), counter, step, end, next: back.args.clone() };
        (tested == next && back.target == body).then_some(counted).ok_or(UNCOUNTED)
    }

    pub fn entry_args(&self, graph: &Graph) -> Values {
        graph[self.preheader].end.edges()[0].args.clone()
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
        let (entries, iterations, site) = (graph[self.preheader].frequency, graph[self.body].frequency, self.site);
        let [ahead, after, join] = [(); 3].map(|()| graph.new_block(entries));
        let fast = graph.new_block((iterations / span as f32).max(entries));
        graph[self.body].frequency = iterations.min(entries * span as f32);
        let (stride, is_before) = (span * self.step, if self.step > 0 { Condition::Lt } else { Condition::Gt });
        let original = self.entry_args(graph);

        let mut e = Appender { graph, block: self.preheader, site };
        let stop = e.binary_with(Binary::LSub, self.end, stride);
        let has_enough = e.compare(is_before, original[original.len() - 1], stop);
        let no = e.int(0);
        let condition = e.select(is_allowed, has_enough, no);
        let edges = [Edge::to(ahead), Edge { target: join, args: original.clone() }];
        graph[self.preheader].end = End::Branch { condition, edges, probability: FAST_PROBABILITY };

        let params: Values = start.iter().map(|&value| graph.new_param(fast, graph[value].ty)).collect();
        graph[ahead].end = End::Jump(Edge { target: fast, args: start });
        let mut e = Appender { graph, block: fast, site };
        let mut next = iterate(&mut e, &params);
        next.push(e.binary_with(Binary::LAdd, params[params.len() - 1], stride));
        let condition = e.compare(is_before, next[next.len() - 1], stop);
        let edges = [Edge { target: fast, args: next.clone() }, Edge::to(after)];
        graph[fast].end = End::Branch { condition, edges, probability: FAST_PROBABILITY };

        let args = finish(&mut Appender { graph, block: after, site }, &next);
        graph[after].end = End::Jump(Edge { target: join, args });
        let args = original.iter().map(|&value| graph.new_param(join, graph[value].ty)).collect();
        graph[join].end = End::Jump(Edge { target: self.body, args });
        self.preheader = join;
    }
}
