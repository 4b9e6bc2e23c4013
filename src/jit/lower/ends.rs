//! The ends of blocks: returns, jumps, branches and switches.

use super::{Lowerer, machine_type};
use crate::jit::ir::{Edge, End, Type, Value};
use cranelift_codegen::ir::InstBuilder;

impl Lowerer<'_> {
    pub(super) fn leave_block(&mut self) {
        match self.graph[self.block].end {
            End::Return(value) => self.return_with(value),
            End::Exit { reason, state, site } => self.exit(state, reason, site, None),
            End::Jump(ref edge) if self.headers.contains_key(&edge.target) => self.jump_back(edge),
            ref end => self.go_on(end),
        }
    }

    fn return_with(&mut self, value: Option<Value>) {
        let result = match value {
            Some(value) => Some(self.get(value)),
            None => (self.result != Type::Void).then(|| self.zero(machine_type(self.result))),
        };
        self.f.ins().return_(result.as_slice());
    }

    /// Each edge gets a block of its own, in which values can move to where its target wants them.
    fn go_on(&mut self, end: &End) {
        let new_block =
            |edge: &Edge| if self.is_cold.contains(edge.target) { self.new_cold_block() } else { self.new_block() };
        let blocks: Vec<_> = end.edges().iter().map(new_block).collect();
        let mut shares = vec![1.0 / blocks.len() as f32; blocks.len()];
        match *end {
            End::Branch { condition, ref edges, probability } => {
                shares = vec![probability, 1.0 - probability];
                match self.first_falls_through(edges, probability) {
                    true => self.branch_on(condition, false, blocks[1], blocks[0]),
                    false => self.branch_on(condition, true, blocks[0], blocks[1]),
                }
            }
            End::Switch { key, ref cases, ref edges } => {
                shares = self.shares_of(edges);
                self.switch(key, cases, &blocks, &shares);
            }
            _ => self.jump(blocks[0], &[]),
        }
        self.follow_edges(blocks, shares);
    }

    /// The way that stays in the loop comes next in the code, or else the likelier.
    fn first_falls_through(&self, [first, second]: &[Edge; 2], probability: f32) -> bool {
        let stays = |edge: &Edge| self.loops.around(self.block).is_none_or(|it| self.loops.contains(it, edge.target));
        if stays(first) == stays(second) { probability >= 0.5 } else { stays(first) }
    }
}
