//! A switch: a jump table if it has many cases, and otherwise comparisons, the likeliest first.
//!
//! Even a jump through a table that is predicted takes longer than three comparisons.

use super::{LEAST_FREQUENCY, Lowerer};
use crate::jit::ir::{Edge, Value};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder};

const FEWEST_TABLE_CASES: usize = 12;
/// Keys that lie up to this far apart share a jump table.
const LARGEST_GAP: u32 = 8;
/// A key that has this share of the runs is tested for by itself.
const USUAL: f32 = 0.4;

/// The keys from `first` up to the next stretch's first, which all go one way.
#[derive(Clone, Copy)]
struct Stretch {
    first: i32,
    is_one_key: bool,
    target: clif::Block,
    share: f32,
}

impl Lowerer<'_> {
    /// Of the current block's runs, as far as their targets tell.
    pub(super) fn shares_of(&self, edges: &[Edge]) -> Vec<f32> {
        let frequency =
            |edge: &Edge| self.graph[edge.target].frequency.min(self.graph[self.block].frequency).max(LEAST_FREQUENCY);
        let total: f32 = edges.iter().map(frequency).sum();
        edges.iter().map(|edge| frequency(edge) / total).collect()
    }

    /// `cases` are in the order of their keys. The last of `blocks` is the default.
    pub(super) fn switch(&mut self, key: Value, cases: &[(i32, usize)], blocks: &[clif::Block], shares: &[f32]) {
        let key = self.get(key);
        if cases.len() >= FEWEST_TABLE_CASES {
            return self.jump_through_table(key, cases, blocks);
        }
        let mut ways = vec![(i32::MIN, blocks.len() - 1)];
        for &(case, edge) in cases {
            ways.pop_if(|last| last.0 == case);
            ways.push((case, edge));
            ways.extend(case.checked_add(1).map(|next| (next, blocks.len() - 1)));
        }
        let stretch = |(index, &(first, edge)): (usize, &(i32, usize))| Stretch {
            first,
            is_one_key: ways.get(index + 1).is_some_and(|next| next.0 - 1 == first),
            target: blocks[edge],
            share: shares[edge] / ways.iter().filter(|way| way.1 == edge).count() as f32,
        };
        self.search(key, ways.iter().enumerate().map(stretch).collect());
    }

    /// Ends the current block. The key is in one of the stretches.
    fn search(&mut self, key: clif::Value, mut stretches: Vec<Stretch>) {
        stretches.dedup_by(|next, kept| {
            if next.target == kept.target {
                (kept.share, kept.is_one_key) = (kept.share + next.share, false);
            }
            next.target == kept.target
        });
        if let [only] = stretches[..] {
            return self.jump(only.target, &[]);
        }
        let total: f32 = stretches.iter().map(|it| it.share).sum();
        let is_between_equals =
            |index: usize| index == 1 && stretches.len() == 3 && stretches[0].target == stretches[2].target;
        let is_singled_out =
            |&at: &usize| stretches[at].is_one_key && (stretches[at].share >= USUAL * total || is_between_equals(at));
        let (condition, at, [yes, no]) = match (0..stretches.len()).find(is_singled_out) {
            Some(index) => {
                let usual = stretches.remove(index);
                (IntCC::Equal, usual.first, [vec![usual], stretches])
            }
            None => {
                let imbalance =
                    |at: &usize| (2.0 * stretches[..*at].iter().map(|it| it.share).sum::<f32>() - total).abs();
                let middle = (1..stretches.len()).min_by(|a, b| imbalance(a).total_cmp(&imbalance(b))).unwrap_or(1);
                let above = stretches.split_off(middle);
                (IntCC::SignedLessThan, above[0].first, [stretches, above])
            }
        };
        // The likelier way comes next in the code.
        let (condition, sides) = match yes.iter().map(|it| it.share).sum::<f32>() * 2.0 > total {
            true => (condition.complement(), [no, yes]),
            false => (condition, [yes, no]),
        };
        let [away, next] =
            sides.each_ref().map(|side| if let [only] = side[..] { only.target } else { self.new_block() });
        let is_away = self.f.ins().icmp_imm_s(condition, key, i64::from(at));
        self.f.ins().brif(is_away, away, &[], next, &[]);
        for (block, side) in [away, next].into_iter().zip(sides).filter(|(_, side)| side.len() > 1) {
            self.f.switch_to_block(block);
            self.search(key, side);
        }
    }

    fn jump_through_table(&mut self, key: clif::Value, cases: &[(i32, usize)], blocks: &[clif::Block]) {
        let (mut switch, default) = (cranelift_frontend::Switch::new(), blocks[blocks.len() - 1]);
        for (index, &(case, edge)) in cases.iter().enumerate() {
            switch.set_entry((case as u32).into(), blocks[edge]);
            // Filling a small gap keeps the cases on both sides in one jump table.
            let next = cases.get(index + 1).map(|next| next.0).filter(|&next| next.abs_diff(case) <= LARGEST_GAP);
            next.into_iter()
                .flat_map(|next| case + 1..next)
                .for_each(|gap| switch.set_entry((gap as u32).into(), default));
        }
        switch.emit(&mut self.f, key, default);
    }
}
