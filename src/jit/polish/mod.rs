//! Tightens Cranelift's machine code for x86_64.
//!
//! Cranelift copies the thread's register and the stack pointer before each use, clears the upper half of an index each
//! time, gives every jump four bytes and aligns no loop. A poll is then four instructions where two do. So its output is
//! read back ([`program`]), improved ([`copies`], [`merge`]) and laid out again ([`layout`]).
//!
//! Each step keeps what the machine code does, and assumes nothing of Java: of a call it knows only its convention.
//! Code with an instruction that [`effects`] does not know stays as Cranelift made it.
#![forbid(unsafe_code)]

mod copies;
mod effects;
mod instruction;
mod layout;
mod merge;
mod program;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

use program::Program;
use std::ops::Range;

/// For `-XX:DisablePass`.
pub const NAME: &str = "polish";

#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// How many are integers.
    pub arguments: usize,
    pub kept: Kept,
}

/// Which registers a callee leaves as they are.
#[derive(Clone, Copy, Debug)]
pub enum Kept {
    Nothing,
    AsInC,
    All,
}

pub struct Polished {
    /// They start at a cache line.
    pub bytes: Vec<u8>,
    /// Where each instruction that is left used to end, and where it is now, in order.
    moves: Vec<(u32, Range<u32>)>,
    /// Each immediate of four bytes, and each constant of eight that fits four, after the offset at which they end.
    pub immediates: Vec<(u32, u32)>,
    /// The large displacements, and the low halves of the other numbers.
    pub other_numbers: Vec<u32>,
}

/// `call_before` describes the call that returns to an offset.
pub fn polish(code: &[u8], block_starts: &[u32], call_before: &dyn Fn(u32) -> Option<Call>) -> Option<Polished> {
    let mut program = Program::read(code, block_starts, call_before)?;
    copies::propagate(&mut program)?;
    merge::remove_and_merge(&mut program)?;
    layout::assemble(&mut program, code)
}

impl Polished {
    /// Where the instruction that ended at this offset ends now, if it is left.
    pub fn end_of(&self, old_end: u32) -> Option<u32> {
        self.moves.binary_search_by_key(&old_end, |it| it.0).ok().map(|index| self.moves[index].1.end)
    }

    /// Where the instructions that started at this offset start now.
    pub fn start_of(&self, old_start: u32) -> u32 {
        let first = self.moves.get(self.moves.partition_point(|it| it.0 <= old_start));
        first.map_or(self.bytes.len() as u32, |it| it.1.start)
    }
}
