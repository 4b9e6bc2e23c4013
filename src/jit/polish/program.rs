//! A function's machine code as a list of instructions, with the jumps between them.

use super::Call;
use super::effects::Effects;
use super::instruction::{Instruction, Operand};
use std::ops::Range;

pub const TABLE_ENTRY: usize = size_of::<i32>();

#[derive(Clone)]
pub struct Line {
    pub instruction: Instruction,
    pub effects: Effects,
    pub call: Option<Call>,
    /// Where it was in Cranelift's code.
    pub origin: Range<u32>,
    /// The part of [`Program::targets`] that it may jump to. Those of a jump table are in the table's order.
    pub targets: Range<u32>,
    pub is_target: bool,
    pub is_removed: bool,
}

pub struct Program {
    pub lines: Vec<Line>,
    /// Indices of lines.
    pub targets: Vec<u32>,
}

impl Line {
    /// After the instruction has changed.
    pub fn refresh(&mut self) {
        self.effects = Effects::of(&self.instruction, self.call).expect("a rewrite makes known instructions");
    }
}

impl Program {
    /// Follows the jumps from the entry, since tables and constants lie among the instructions.
    pub fn read(code: &[u8], block_starts: &[u32], call_before: &dyn Fn(u32) -> Option<Call>) -> Option<Program> {
        let (mut lines, mut targets) = (Vec::with_capacity(code.len() / 4), Vec::new());
        let (mut line_at, mut pending) = (vec![u32::MAX; code.len()], vec![0]);
        while let Some(mut at) = pending.pop() {
            while *line_at.get(at as usize)? == u32::MAX {
                line_at[at as usize] = 0;
                let ((instruction, end), first) = (Instruction::decode(code, at)?, targets.len());
                if let Operand::Target(target) = instruction.operand {
                    targets.push(target);
                } else if instruction.is_table_jump() {
                    // The table follows its jump, and ends where the next block starts.
                    let next = *block_starts.get(block_starts.partition_point(|&start| start < end))?;
                    let entries = code.get(end as usize..next as usize)?.as_chunks::<TABLE_ENTRY>().0;
                    targets.extend(entries.iter().map(|&entry| end.wrapping_add(u32::from_le_bytes(entry))));
                }
                pending.extend(&targets[first..]);
                let call = instruction.is_call().then(|| call_before(end)).flatten();
                let (effects, targets) = (Effects::of(&instruction, call)?, first as u32..targets.len() as u32);
                let origin = at..end;
                lines.push(Line { instruction, effects, call, origin, targets, is_target: false, is_removed: false });
                if !instruction.falls_through() {
                    break;
                }
                at = end;
            }
        }
        // The marks lie in the code's order, so counting them gives each line its place without a sort.
        line_at.iter_mut().filter(|mark| **mark != u32::MAX).zip(0..).for_each(|(mark, index)| *mark = index);
        let mut found = vec![0; lines.len()];
        lines.iter().enumerate().for_each(|(at, line)| found[line_at[line.origin.start as usize] as usize] = at);
        let mut lines = Vec::from_iter(found.into_iter().map(|at| lines[at].clone()));
        for target in &mut targets {
            *target = line_at[*target as usize];
            lines[*target as usize].is_target = true;
        }
        Some(Program { lines, targets })
    }

    pub fn targets_of(&self, line: &Line) -> impl Iterator<Item = usize> + use<'_> {
        self.targets[line.targets.start as usize..line.targets.end as usize].iter().map(|&target| target as usize)
    }
}

/// Repeats a sweep of an analysis until it changes nothing. Sweeps are bounded, so that the cost stays linear.
pub fn settle(mut sweep: impl FnMut() -> bool) -> Option<()> {
    const MOST_SWEEPS: usize = 24;
    (0..MOST_SWEEPS).any(|_| !sweep()).then_some(())
}
