//! What a debugger needs of register code.
//!
//! In a VM that has a debugger, every method has a `Probe` instruction at its entry, before each bytecode and after each
//! call. A probe does nothing unless it is [armed](RegisterCode::arm), or is of a kind that its thread watches. So a
//! frame never has to change its code in order to be stepped through, and the compiler passes over the probes of a
//! method that has no armed one.
//!
//! Most bytecodes fold away, so probes come in runs. Each says how many are left in its run, and what kinds those are,
//! and the interpreter skips them all in one step.
//!
//! ```text
//! | Probe | a: a return's value | b: the rest of the run |  | low: the kinds in that | high: its own kinds |
//! ```

use super::{Instruction, Locals, Op, Pc, Register, RegisterCode};
use crate::classfile::Kind;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

bitflags::bitflags! {
    /// The kinds of probes.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Probes: u32 {
        /// Before a bytecode.
        const STEP = 1;
        /// Before the first of those, once a synchronized method has its lock.
        const ENTRY = 2;
        /// Before a bytecode that returns.
        const EXIT = 4;
        /// Just after a call.
        const RETURNED = 8;
        /// At a breakpoint, or before an access to a field that may be watched.
        const ARMED = 16;
    }
}

const LONGEST_RUN: u16 = 256;

pub struct Probed {
    pub locals: Locals,
    /// What a debugger can ask for by name, and so must stay alive even if the program has no further use for it.
    pub(super) variables: Vec<Variable>,
    pub(super) is_armed: AtomicBool,
}

pub(super) struct Variable {
    pub scope: Range<usize>,
    pub register: Register,
    pub kind: Kind,
}

impl Instruction {
    /// What kinds of probe it is; none if it is another instruction.
    pub fn probes(&self) -> Probes {
        if self.op() == Op::Probe { Probes::from_bits_retain(self.high()) } else { Probes::empty() }
    }
}

/// Fills in each probe's account of the rest of its run.
pub(super) fn join_runs(instructions: &mut [Instruction]) {
    let mut rest = 0;
    for it in instructions.iter_mut().rev() {
        rest = if it.op() == Op::Probe { rest % LONGEST_RUN + 1 } else { 0 };
        it.b = if rest > 0 { rest } else { it.b };
    }
    sum_up_runs(instructions, |_| false);
}

fn sum_up_runs(instructions: &[Instruction], mut is_armed: impl FnMut(Pc) -> bool) {
    let mut ahead = Probes::empty();
    for (pc, it) in instructions.iter().enumerate().rev().filter(|(_, it)| it.op() == Op::Probe) {
        let mut own = it.probes();
        own.set(Probes::ARMED, own.contains(Probes::STEP) && is_armed(pc as Pc));
        ahead = if it.b == 1 { own } else { ahead | own };
        it.data.store(u64::from(own.bits()) << 32 | u64::from(ahead.bits()), Relaxed);
    }
}

impl RegisterCode {
    /// Arms the probes before bytecodes that `picks` picks, and no others. Nothing else is running the code.
    pub fn arm(&self, picks: impl Fn(Pc) -> bool) {
        let (Some(probed), mut any) = (&self.probed, false) else { return };
        sum_up_runs(&self.instructions, |pc| picks(pc).then(|| any = true).is_some());
        probed.is_armed.store(any, Relaxed);
    }

    /// Whether it must stay in the interpreter.
    pub fn is_armed(&self) -> bool {
        self.probed.as_ref().is_some_and(|probed| probed.is_armed.load(Relaxed))
    }

    /// The first instruction from `pc` on that is no probe.
    pub fn past_probes(&self, pc: Pc) -> Pc {
        (pc..).find(|&pc| self.instruction(pc).op() != Op::Probe).unwrap_or(pc)
    }

    /// How many instructions of a stretch are no probes.
    pub fn length_without_probes(&self, pcs: Range<Pc>) -> usize {
        match self.probed {
            Some(_) => pcs.filter(|&pc| self.instruction(pc).op() != Op::Probe).count(),
            None => pcs.len(),
        }
    }

    /// The registers of the variables that are in scope at a probe. A class file's word for that is not verified.
    pub(super) fn for_each_variable(&self, pc: Pc, mut visit: impl FnMut(Register)) {
        // Compiled code is seen only at other instructions, so those of a run that lie next to one are enough.
        let counts = |it: &Instruction| it.op() == Op::Probe && (it.b == 1 || it.probes().contains(Probes::RETURNED));
        let Some(probed) = self.probed.as_ref().filter(|_| counts(self.instruction(pc))) else { return };
        let in_scope = probed.variables.iter().filter(|it| it.scope.contains(&self.note(pc).bci.into()));
        in_scope.filter(|it| probed.locals.holds(self, pc, it.register, it.kind)).for_each(|it| visit(it.register));
    }
}
