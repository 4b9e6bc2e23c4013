//! Gives a checked loop its 64-bit counter, and makes the array accesses use it.
//!
//! Without a safepoint in the loop no array moves, so the fixed part of an address is computed ahead too.

use super::Predicator;
use super::counting::Counting;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{LAdd, LShl};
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
        graph[header].is_counted = true;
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

        let nodes: Vec<Value> = self.looped.nodes(graph).collect();
        let may_move = nodes.iter().any(|&node| graph[node].op.is_safepoint());
        nodes.into_iter().for_each(|node| _ = self.widen_access(node, wide, may_move));
    }

    fn widen_access(&mut self, node: Value, wide: Value, may_move: bool) -> Option<()> {
        let (access, array, index) = match self.e.graph.parts(node) {
            (Op::Load(access), &[array, index]) | (Op::Store(access), &[array, index, _]) => (access, array, index),
            _ => return None,
        };
        let own = (index == self.counting.counter).then(|| self.linear(index, 0)).flatten();
        let linear = own.or(self.proven.get(&index).copied()).filter(|it| self.e.graph.integer(it.scale) == Some(1))?;
        let base = match self.e.graph.integer(linear.base) {
            Some(0) => array,
            _ if may_move || self.varying.contains(array) => return None,
            _ => self.address_ahead(array, linear.base, access.shift),
        };
        let access = Access { offset: access.offset + (linear.displacement << access.shift) as i32, ..access };
        let node = &mut self.e.graph[node];
        node.op = if let Op::Load(_) = node.op { Op::Load(access) } else { Op::Store(access) };
        node.inputs[..2].copy_from_slice(&[base, wide]);
        Some(())
    }

    /// The array's address, moved on by `base` elements.
    fn address_ahead(&mut self, array: Value, base: Value, shift: u8) -> Value {
        let elements = self.wide(base);
        let inputs = [array, self.e.binary_with(LShl, elements, shift.into())];
        let graph = &*self.e.graph;
        let mut recent = graph[self.e.block].nodes.iter().rev().take_while(|&&node| !graph[node].op.is_safepoint());
        let equal = recent.find(|&&node| graph.parts(node) == (Op::Address, &inputs[..])).copied();
        equal.unwrap_or_else(|| self.e.append(Op::Address, Type::Long, &inputs))
    }
}
