//! Register code: the one form of a method that the interpreter runs and the compiler reads.
//!
//! Locals and operand stack slots become numbered registers, one for each value however wide, with
//! the arguments first. Loads and constants fold into the instructions that use them, subroutines
//! are inlined, and a synchronized method locks and unlocks with ordinary instructions. So a frame
//! is (method, pc, registers) in both tiers.
//!
//! ```text
//! iload_1; iload_2; iadd; istore_3; iload_3; bipush 7; if_icmplt L
//!
//! IAdd r3, r1, r2
//! IfLtImm r3, 7, L
//! ```
#![forbid(unsafe_code)]

mod arithmetic;
mod elementary;
mod flow;
mod fusion;
mod instruction;
mod locals;
mod monitors;
mod operation;
mod probes;
mod traced;
mod translate;

pub(crate) use arithmetic::with_arithmetic;
pub use arithmetic::{Binary, Condition, Unary};
pub use flow::{RegisterSet, RegisterSets};
pub use fusion::FORM_COUNT;
pub(crate) use fusion::with_fusions;
pub(crate) use instruction::with_ops;
pub use instruction::{Instruction, Op, SeenClasses};
pub use locals::Locals;
pub use operation::{Operand, Operation};
pub use probes::{Probed, Probes};
pub use traced::{Step, Traced};
pub use translate::{Elided, Source, TooLarge, translate};

use crate::classfile::Kind;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

pub type Register = u16;

/// The index of an instruction.
pub type Pc = u32;

#[repr(C)]
pub struct RegisterCode {
    pub register_count: usize,
    pub instructions: Box<[Instruction]>,
    /// One for each instruction.
    pub notes: Box<[Note]>,
    /// The first register of the operand stack, where a handler finds its exception.
    pub first_stack_register: Register,
    pub switches: Box<[Switch]>,
    /// Whether it may leave other monitors than it enters, and so counts them as it runs.
    pub counts_locks: bool,
    /// Only under `-Xtrace`. The compiler never sees such code.
    pub traced: Option<Box<Traced>>,
    /// Only in a VM that has a debugger.
    pub probed: Option<Box<Probed>>,
    /// The registers of each argument list, and where each list starts.
    arguments: Box<[Register]>,
    argument_starts: Box<[u32]>,
    /// In order of pc, without overlap.
    protected: Box<[Protected]>,
    parameters: Box<[Kind]>,
    live: OnceLock<RegisterSets>,
    references: OnceLock<RegisterSets>,
}

/// What is known of an instruction but not needed to run it.
pub struct Note {
    pub bci: u16,
    /// What the instruction leaves in its first register; `Void` if it writes none.
    pub result: Kind,
    troubles: AtomicU8,
}

bitflags::bitflags! {
    /// What has gone wrong at an instruction, so that the compiler does not guess against it again.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Trouble: u8 {
        /// An exception came from it, or from a method that it called.
        const THREW = 1;
        /// A guess at a class, or at a value, was wrong.
        const WRONG_GUESS = 2;
        /// A check that was moved ahead of this loop failed.
        const HOISTED_CHECK = 4;
        /// The short form of an intrinsic did not cover the arguments.
        const INTRINSIC = 8;
        /// The bounds of this loop did not allow treating it as counted.
        const LOOP_BOUNDS = 16;
        /// Compiled code met null here; at a call, that tells its own exceptions from the callee's.
        const NULL_RECEIVER = 32;
        /// This loop had too many iterations to run without a poll.
        const LONG_LOOP = 64;
    }
}

impl Note {
    pub fn has(&self, trouble: Trouble) -> bool {
        self.troubles().intersects(trouble)
    }

    pub fn troubles(&self) -> Trouble {
        Trouble::from_bits_truncate(self.troubles.load(Relaxed))
    }

    pub fn record(&self, trouble: Trouble) {
        if !self.troubles().contains(trouble) {
            self.troubles.fetch_or(trouble.bits(), Relaxed);
        }
    }
}

pub struct Switch {
    /// Ascending.
    pub keys: Box<[i32]>,
    /// One for each key, then the default.
    pub cases: Box<[Case]>,
}

pub struct Case {
    pub target: Pc,
    pub count: AtomicU32,
}

impl Switch {
    #[inline]
    pub fn case(&self, key: i32) -> &Case {
        // Keys without gaps, as in a tableswitch, need no search.
        let guess = key.wrapping_sub(self.keys.first().copied().unwrap_or(0)) as u32 as usize;
        let index = if self.keys.get(guess) == Some(&key) { Ok(guess) } else { self.keys.binary_search(&key) };
        &self.cases[index.unwrap_or(self.keys.len())]
    }
}

struct Protected {
    range: Range<Pc>,
    handlers: Box<[Handler]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Handler {
    /// The pool index of the class that it catches; zero for any.
    pub class: u16,
    pub target: Pc,
}

impl RegisterCode {
    /// The handlers that cover `pc`, in the order in which they are tried.
    pub fn handlers(&self, pc: Pc) -> &[Handler] {
        let next = self.protected.partition_point(|protected| protected.range.end <= pc);
        self.protected.get(next).filter(|protected| protected.range.start <= pc).map_or(&[], |found| &found.handlers)
    }

    pub fn argument_list(&self, list: u16) -> &[Register] {
        let list = usize::from(list);
        &self.arguments[self.argument_starts[list] as usize..self.argument_starts[list + 1] as usize]
    }

    /// The bytes of its instructions and notes, and how many calls it has.
    pub fn extent(&self) -> (usize, usize) {
        (size_of_val(&*self.instructions) + size_of_val(&*self.notes), self.argument_starts.len() - 1)
    }

    pub fn note(&self, pc: Pc) -> &Note {
        &self.notes[pc as usize]
    }

    pub fn instruction(&self, pc: Pc) -> &Instruction {
        &self.instructions[pc as usize]
    }
}
