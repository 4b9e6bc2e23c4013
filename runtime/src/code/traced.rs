//! What `-Xtrace` needs to show register code as the bytecode that it came from.
//!
//! A traced method has a `Trace` instruction at its entry and before each bytecode. Loads and
//! constants still fold away, so each `Trace` has a [`Step`] that says where the operand stack is.

use super::{Operand, Pc, Register, RegisterCode, RegisterSets};
use crate::classfile::Kind;
use std::sync::OnceLock;

const STACK_KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

#[derive(Default)]
pub struct Traced {
    /// The first is the method's entry.
    pub steps: Vec<Step>,
    /// The register of each local; `Register::MAX` if the method never uses it.
    pub(super) locals: Vec<Register>,
    /// For each of [`STACK_KINDS`], the registers that hold one on every path.
    holders: OnceLock<[RegisterSets; 5]>,
}

pub struct Step {
    /// Bottom first. `None` is a subroutine's return address.
    pub stack: Box<[Option<(Kind, Operand)>]>,
    /// The registers in `stack`, which must stay live until they are shown.
    pub(super) inputs: Box<[Register]>,
}

impl Traced {
    /// The index, kind and register of each local that has a value at `pc`.
    pub fn locals_at(&self, code: &RegisterCode, pc: Pc) -> Vec<(usize, Kind, Register)> {
        let holders = self.holders.get_or_init(|| STACK_KINDS.map(|kind| code.holders_of(kind)));
        let here = holders.each_ref().map(|sets| sets.at(pc));
        let used = self.locals.iter().enumerate().filter(|&(_, &register)| register != Register::MAX);
        let kind_in = |register| Some(STACK_KINDS[here.iter().position(|set| set.contains(register))?]);
        used.filter_map(|(index, &register)| Some((index, kind_in(register)?, register))).collect()
    }
}
