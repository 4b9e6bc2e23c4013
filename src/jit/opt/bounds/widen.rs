//! Gives a checked loop its 64-bit counter, and makes the array accesses use it.

use super::Predicator;
use super::counting::Counting;
use super::linear::Linear;
use crate::jit::ir::*;
use crate::jit::opt::affine::Affine;
use bromo_runtime::code::Binary::LAdd;
use bromo_runtime::code::Unary;

impl Predicator<'_> {
    /// Replaces the counter by a `Long`, which addresses use as it is.
    pub(super) fn widen(&mut self, first: Value, end: Value) {
        let Counting { latch, back_edge, counter, step, direction, .. } = self.counting;
        let (header, site, step) = (self.looped.header, self.e.site, self.wide(step));
        let graph = &mut *self.e.graph;
        let wide = graph.new_param(header, Type::Long);
        let narrow = graph.new_node(Op::Unary(Unary::L2I), Type::Int, &[wide], site);
        graph[header].nodes.insert(0, narrow);
        graph[header].counter = Some(Counter { param: wide, counts_up: direction > 0 });
        graph.replace(counter, narrow);

        let mut at_latch = Appender { graph, block: latch, site };
        let wide_next = at_latch.append(Op::Binary(LAdd), Type::Long, &[wide, step]);
        let goes_on = at_latch.append(
            Op::Compare(Comparison::Lt),
            Type::Int,
            &if direction > 0 { [wide_next, end] } else { [end, wide_next] },
        );
        if let End::Branch { condition, edges, probability } = &mut graph[latch].end {
            *condition = goes_on;
            edges[back_edge].args.push(wide_next);
            if back_edge != 0 {
                edges.swap(0, 1);
                *probability = 1.0 - *probability;
            }
        }
        graph[self.e.block].end.edges_mut()[0].args.push(first);

        for &block in &self.looped.blocks {
            for node in self.e.graph.take_nodes(block) {
                self.widen_access(block, node, wide);
                self.widen_conversion(block, node, wide);
                self.e.graph[block].nodes.push(node);
            }
        }
    }

    /// The form of the counter or of a checked index: the ints that are known not to wrap.
    fn without_overflow(&mut self, int: Value) -> Option<Linear> {
        let own = (int == self.counting.counter).then(|| self.linear(int, 0)).flatten();
        own.or(self.proven.get(&int).copied())
    }

    /// The counter as a long, or a checked index as one, needs no conversion.
    fn widen_conversion(&mut self, block: Block, node: Value, wide: Value) -> Option<()> {
        let (Op::Unary(Unary::I2L), &[int]) = self.e.graph.parts(node) else { return None };
        let linear = self.without_overflow(int)?;
        let (scale, base) = (self.e.graph.integer(linear.scale)?, self.wide(linear.base));
        let base = self.e.binary_with(LAdd, base, linear.displacement);
        let long = Affine { scale, base }.at(&mut Appender { graph: self.e.graph, block, site: self.e.site }, wide);
        self.e.graph.replace(node, long);
        Some(())
    }

    /// Computes the index of an access, which is about to join `block`, from the wide counter.
    fn widen_access(&mut self, block: Block, node: Value, wide: Value) -> Option<()> {
        let (access, index) = match self.e.graph.parts(node) {
            (Op::Load(access), &[_, index]) | (Op::Store(access), &[_, index, _]) => (access, index),
            _ => return None,
        };
        // The Vector API's indices are longs.
        let index = if let (Op::Unary(Unary::I2L), &[int]) = self.e.graph.parts(index) { int } else { index };
        let linear = self.without_overflow(index).filter(|it| self.e.graph.integer(it.scale) == Some(1))?;
        let (base, site) = (self.wide(linear.base), self.e.graph[node].site);
        let index = Appender { graph: self.e.graph, block, site }.binary(LAdd, wide, base);
        let access = Access { offset: access.offset + (linear.displacement << access.shift) as i32, ..access };
        let node = &mut self.e.graph[node];
        node.op = if let Op::Load(_) = node.op { Op::Load(access) } else { Op::Store(access) };
        node.inputs[1] = index;
        Some(())
    }
}
