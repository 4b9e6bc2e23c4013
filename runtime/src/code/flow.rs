//! Which registers are live, and which hold references, at each instruction.

use super::{Pc, Register, RegisterCode};
use crate::classfile::Kind;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RegisterSet(SmallVec<[u64; 2]>);

impl RegisterSet {
    pub fn empty(code: &RegisterCode) -> RegisterSet {
        RegisterSet(smallvec![0; code.register_count.div_ceil(64)])
    }

    pub fn contains(&self, register: Register) -> bool {
        self.0[usize::from(register / 64)] >> (register % 64) & 1 != 0
    }

    pub fn set(&mut self, register: Register, member: bool) {
        let word = &mut self.0[usize::from(register / 64)];
        *word = *word & !(1 << (register % 64)) | u64::from(member) << (register % 64);
    }

    pub fn iter(&self) -> impl Iterator<Item = Register> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let remaining = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            remaining.take_while(|&word| word != 0).map(move |word| index as u16 * 64 + word.trailing_zeros() as u16)
        })
    }

    fn add_all(&mut self, words: &[u64]) {
        self.0.iter_mut().zip(words).for_each(|(word, more)| *word |= more);
    }
}

/// One set for each instruction.
pub struct RegisterSets {
    words: Box<[u64]>,
    width: usize,
}

impl RegisterSets {
    fn filled(code: &RegisterCode, word: u64) -> RegisterSets {
        let width = code.register_count.div_ceil(64);
        RegisterSets { words: vec![word; width * code.instructions.len()].into(), width }
    }

    fn row(&self, pc: Pc) -> &[u64] {
        &self.words[pc as usize * self.width..][..self.width]
    }

    fn at(&self, pc: Pc) -> RegisterSet {
        RegisterSet(self.row(pc).into())
    }

    pub(super) fn contains(&self, pc: Pc, register: Register) -> bool {
        self.row(pc)[usize::from(register / 64)] >> (register % 64) & 1 != 0
    }

    /// Combines `set` into the row for `pc`, and says whether that changed it.
    fn combine(&mut self, pc: Pc, set: &RegisterSet, combine: impl Fn(u64, u64) -> u64) -> bool {
        let row = &mut self.words[pc as usize * self.width..][..self.width];
        row.iter_mut().zip(&set.0).fold(false, |changed, (word, &other)| {
            let old = std::mem::replace(word, combine(*word, other));
            changed | (old != *word)
        })
    }
}

impl RegisterCode {
    /// The registers that the instruction at `pc`, or a later one, may read.
    pub fn live_before(&self, pc: Pc) -> RegisterSet {
        self.live.get_or_init(|| self.liveness()).at(pc)
    }

    /// The registers that may be read once the instruction at `pc`, a call for example, has its inputs.
    pub fn live_across(&self, pc: Pc) -> RegisterSet {
        self.live_across_in(self.live.get_or_init(|| self.liveness()), pc, drop)
    }

    /// The registers that hold a reference on every path to `pc`. Verified code reads no other as one.
    pub fn references_before(&self, pc: Pc) -> RegisterSet {
        self.references.get_or_init(|| self.holders_of(Kind::Reference)).at(pc)
    }

    /// `note` sees each instruction that may come next.
    fn live_across_in(&self, sets: &RegisterSets, pc: Pc, mut note: impl FnMut(Pc)) -> RegisterSet {
        let mut live = RegisterSet::empty(self);
        let mut row = |next| {
            note(next);
            sets.row(next)
        };
        self.for_each_successor(pc, |next| live.add_all(row(next)));
        if let Some(result) = self.result_register(pc) {
            live.set(result, false);
        }
        let stack_was_live = live.contains(self.first_stack_register);
        self.handlers(pc).iter().for_each(|handler| live.add_all(row(handler.target)));
        live.set(self.first_stack_register, stack_was_live);
        live
    }

    fn liveness(&self) -> RegisterSets {
        let mut sets = RegisterSets::filled(self, 0);
        // A change calls for another round only where a later instruction leads back.
        let (mut changed, mut is_led_back_to) = (true, vec![false; self.instructions.len()]);
        while std::mem::take(&mut changed) {
            for pc in (0..self.instructions.len() as Pc).rev() {
                let mut live = self.live_across_in(&sets, pc, |next| is_led_back_to[next as usize] |= next <= pc);
                self.operation(pc).for_each_input(|input| live.set(input, true));
                self.for_each_variable(pc, |variable| live.set(variable, true));
                changed |= sets.combine(pc, &live, |old, new| old | new) && is_led_back_to[pc as usize];
            }
        }
        sets
    }

    /// The registers that hold a value of one kind on every path to each instruction.
    pub(super) fn holders_of(&self, wanted: Kind) -> RegisterSets {
        let mut sets = RegisterSets::filled(self, u64::MAX);
        let mut entry = RegisterSet::empty(self);
        (0..).zip(&self.parameters).for_each(|(register, &kind)| entry.set(register, kind.on_stack() == wanted));
        let mut changed = true;
        sets.combine(0, &entry, |_, new| new);
        while std::mem::take(&mut changed) {
            for pc in 0..self.instructions.len() as Pc {
                let mut after = sets.at(pc);
                let mut flow =
                    |to: Pc, set: &RegisterSet| changed |= sets.combine(to, set, |old, new| old & new) && to <= pc;
                for handler in self.handlers(pc) {
                    let mut caught = after.clone();
                    caught.set(self.first_stack_register, wanted == Kind::Reference);
                    flow(handler.target, &caught);
                }
                if let Some(result) = self.result_register(pc) {
                    after.set(result, self.note(pc).result == wanted);
                }
                self.for_each_successor(pc, |next| flow(next, &after));
            }
        }
        sets
    }
}
