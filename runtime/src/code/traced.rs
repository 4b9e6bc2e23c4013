//! What `-Xtrace` needs to show register code as the bytecode that it came from.
//!
//! A traced method has a `Trace` instruction at its entry and before each bytecode. Loads and
//! constants still fold away, so each `Trace` has a [`Step`] that says where the operand stack is.

use super::{Locals, Operand, Register};
use crate::classfile::Kind;

#[derive(Default)]
pub struct Traced {
    /// The first is the method's entry.
    pub steps: Vec<Step>,
    pub locals: Locals,
}

pub struct Step {
    /// Bottom first. `None` is a subroutine's return address.
    pub stack: Box<[Option<(Kind, Operand)>]>,
    /// The registers in `stack`, which must stay live until they are shown.
    pub(super) inputs: Box<[Register]>,
}
