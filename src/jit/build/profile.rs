//! What the interpreter had learnt of a method's instructions when a compilation first looked at them.

use super::Builder;
use super::tape::{Answer, Halt};
use bromo_runtime::code::{Operation, Pc, Trouble};
use bromo_runtime::object::Code;
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::Relaxed;

const UNLINKED: u16 = 1;
const SAW_NULL: u16 = 2;
const SAW_MANY_CLASSES: u16 = 4;
const TROUBLE_SHIFT: u32 = 3;
/// A count is saved with only so many leading bits, since the exact one may be a number that the program was given.
const COUNT_BITS: u32 = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    /// For each instruction, the flags above and its troubles.
    marks: Vec<u16>,
    /// In order, a count for each way out of each branch and switch that has run.
    counts: Vec<(Pc, u32)>,
}

pub(super) fn rounded(count: u32) -> u32 {
    let dropped = (u32::BITS - count.leading_zeros()).saturating_sub(COUNT_BITS);
    count >> dropped << dropped
}

fn sees_classes(operation: Operation) -> bool {
    use bromo_runtime::object::Kind::Reference;
    matches!(operation, Operation::CheckCast(_) | Operation::InstanceOf(_) | Operation::Store { kind: Reference, .. })
}

impl Profile {
    pub fn of(code: &Code) -> Profile {
        let (mut marks, mut counts) = (Vec::with_capacity(code.instructions.len()), Vec::new());
        for (pc, instruction) in (0..).zip(&code.instructions) {
            let (first, seen) = (counts.len(), instruction.seen_classes());
            let mut mark = u16::from(code.note(pc).troubles().bits()) << TROUBLE_SHIFT;
            match code.operation(pc) {
                Operation::If { .. } => counts.extend(instruction.branch_counts().map(|count| (pc, rounded(count)))),
                Operation::Switch(_, switch) => {
                    counts.extend(switch.cases.iter().map(|case| (pc, rounded(case.count.load(Relaxed)))));
                }
                other if sees_classes(other) => {
                    mark |= (u16::from(seen.null()) * SAW_NULL) | (u16::from(seen.many()) * SAW_MANY_CLASSES);
                }
                _ => {}
            }
            if counts[first..].iter().all(|way| way.1 == 0) {
                counts.truncate(first);
            }
            marks.push(mark | (u16::from(!instruction.is_linked()) * UNLINKED));
        }
        Profile { marks, counts }
    }

    /// Adds another run's profile to the code's own, for later compilations. False if it is of other code.
    fn add_to(&self, code: &Code) -> bool {
        if self.marks.len() != code.instructions.len() {
            return false;
        }
        for (pc, instruction) in (0..).zip(&code.instructions).filter(|&(pc, _)| self.has(pc, !UNLINKED)) {
            code.note(pc).record(self.troubles(pc));
            if sees_classes(code.operation(pc)) {
                self.saw_null(pc).then(|| instruction.see_class(0));
                self.has(pc, SAW_MANY_CLASSES).then(|| instruction.see_many_classes());
            }
        }
        for ways in self.counts.chunk_by(|a, b| a.0 == b.0).filter(|ways| (ways[0].0 as usize) < self.marks.len()) {
            match (code.operation(ways[0].0), ways) {
                (Operation::If { .. }, &[(pc, taken), (_, not_taken)]) => {
                    code.instruction(pc).raise_branch_counts([taken, not_taken]);
                }
                (Operation::Switch(_, switch), _) => {
                    switch.cases.iter().zip(ways).for_each(|(case, way)| _ = case.count.fetch_max(way.1, Relaxed));
                }
                _ => {}
            }
        }
        true
    }

    fn has(&self, pc: Pc, flags: u16) -> bool {
        self.marks[pc as usize] & flags != 0
    }

    pub fn is_linked(&self, pc: Pc) -> bool {
        !self.has(pc, UNLINKED)
    }

    pub fn saw_null(&self, pc: Pc) -> bool {
        self.has(pc, SAW_NULL)
    }

    pub fn troubles(&self, pc: Pc) -> Trouble {
        Trouble::from_bits_truncate((self.marks[pc as usize] >> TROUBLE_SHIFT) as u8)
    }

    /// Without end: how often a branch was taken and then how often not, or how often each case of a switch was.
    pub fn counts(&self, pc: Pc) -> impl Iterator<Item = u32> {
        let from_there = &self.counts[self.counts.partition_point(|way| way.0 < pc)..];
        from_there.iter().take_while(move |way| way.0 == pc).map(|way| way.1).chain(std::iter::repeat(0))
    }
}

impl Builder {
    /// None if the tape has that of other code.
    pub(super) fn taped_profile(&mut self, code: &Code, live: impl FnOnce(&mut Builder) -> Profile) -> Option<Profile> {
        self.note_numbers_in(code);
        let own = code.method.fingerprint();
        match self.ask(|builder| Answer::Profile(Box::new((own, live(builder))))) {
            Answer::Profile(taped) if taped.0 == own && (!self.tape.is_playing() || taped.1.add_to(code)) => {
                Some(taped.1)
            }
            _ => {
                self.tape.halt(Halt::Changed);
                None
            }
        }
    }
}

#[test]
fn rounding_keeps_small_counts_and_the_size_of_large_ones() {
    assert_eq!([0, 1, 15, 17, 24, 1234, u32::MAX].map(rounded), [0, 1, 15, 16, 24, 1152, 0xf000_0000]);
}
