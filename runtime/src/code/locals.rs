//! Where a method's local variables are, for those who show them to people.

use super::{Pc, Register, RegisterCode, RegisterSets};
use crate::classfile::Kind;
use std::sync::OnceLock;

const STACK_KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

#[derive(Default)]
pub struct Locals {
    /// The register of each local; `Register::MAX` if the method never uses it.
    registers: Vec<Register>,
    /// For each of [`STACK_KINDS`], the registers that hold one on every path.
    holders: [OnceLock<RegisterSets>; 5],
}

impl Locals {
    pub(super) fn new(registers: Vec<Register>) -> Locals {
        Locals { registers, holders: Default::default() }
    }

    /// The kind and the register of a local, if it has a value at `pc`.
    pub fn find(&self, code: &RegisterCode, pc: Pc, index: usize) -> Option<(Kind, Register)> {
        let register = *self.registers.get(index).filter(|&&register| register != Register::MAX)?;
        STACK_KINDS.into_iter().find(|&kind| self.holds(code, pc, register, kind)).map(|kind| (kind, register))
    }

    /// The index, kind and register of each local that has a value at `pc`.
    pub fn all_at(&self, code: &RegisterCode, pc: Pc) -> Vec<(usize, Kind, Register)> {
        let describe = |index| self.find(code, pc, index).map(|(kind, register)| (index, kind, register));
        (0..self.registers.len()).filter_map(describe).collect()
    }

    pub(super) fn holds(&self, code: &RegisterCode, pc: Pc, register: Register, kind: Kind) -> bool {
        let sets = STACK_KINDS.iter().zip(&self.holders).find(|(known, _)| **known == kind);
        sets.is_some_and(|(_, sets)| sets.get_or_init(|| code.holders_of(kind)).contains(pc, register))
    }
}
