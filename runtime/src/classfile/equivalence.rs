//! Whether two class files give a method the same body, however differently they number their constants.

use super::opcode::{self, *};
use super::{ClassFile, CodeAttribute, Constant, Handler, listing};
use std::mem::discriminant;

/// Dynamic constants can name each other in a circle. Any that lie deeper than this count as different.
const DEEPEST_CONSTANT: usize = 8;

#[derive(Clone, Copy)]
pub struct TwoFiles<'a>(pub &'a ClassFile<'a>, pub &'a ClassFile<'a>);

impl TwoFiles<'_> {
    pub fn have_same_body(self, one: CodeAttribute, other: CodeAttribute) -> bool {
        let same_handler = |(a, b): (Handler, Handler)| {
            Handler { catch_type: b.catch_type, ..a } == b && self.same_constant(a.catch_type, b.catch_type, 0)
        };
        (one.max_locals, one.bytecode.len()) == (other.max_locals, other.bytecode.len())
            && one.handlers().len() == other.handlers().len()
            && one.handlers().zip(other.handlers()).all(same_handler)
            && listing::indices(one.bytecode).all(|bci| {
                let place = bci..bci + opcode::length(one.bytecode, bci).unwrap_or(1);
                self.same_instruction(&one.bytecode[place.clone()], &other.bytecode[place])
            })
    }

    fn same_instruction(self, one: &[u8], other: &[u8]) -> bool {
        let names_constant =
            |op| matches!(op, LDC_W | LDC2_W | GETSTATIC..=NEW | ANEWARRAY | CHECKCAST | INSTANCEOF | MULTIANEWARRAY);
        match (one, other) {
            (&[LDC, a], &[LDC, b]) => self.same_constant(a.into(), b.into(), 0),
            (&[op, a1, a2, ..], &[other_op, b1, b2, ..]) if op == other_op && names_constant(op) => {
                one[3..] == other[3..]
                    && self.same_constant(u16::from_be_bytes([a1, a2]), u16::from_be_bytes([b1, b2]), 0)
            }
            _ => one == other,
        }
    }

    fn same_constant(self, one: u16, other: u16, depth: usize) -> bool {
        use Constant::*;
        let (TwoFiles(first, second), same) = (self, |a, b| self.same_constant(a, b, depth + 1));
        match (first.pool.get(one), second.pool.get(other)) {
            (a, b) if discriminant(&a) != discriminant(&b) || depth > DEEPEST_CONSTANT => false,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
            (Double(a), Double(b)) => a.to_bits() == b.to_bits(),
            (Class(a) | String(a) | MethodType(a), Class(b) | String(b) | MethodType(b)) => same(a, b),
            (Field { .. } | Method { .. } | InterfaceMethod { .. }, _) => {
                let [a, b] = [first.pool.member(one), second.pool.member(other)];
                (a.class, a.name, a.descriptor) == (b.class, b.name, b.descriptor)
            }
            (MethodHandle { kind, member: a }, MethodHandle { kind: other_kind, member: b }) => {
                kind == other_kind && same(a, b)
            }
            (
                Dynamic { bootstrap: a, .. } | InvokeDynamic { bootstrap: a, .. },
                Dynamic { bootstrap: b, .. } | InvokeDynamic { bootstrap: b, .. },
            ) => {
                first.pool.signature(one) == second.pool.signature(other)
                    && first.bootstrap_method(a).zip(second.bootstrap_method(b)).is_some_and(|(a, b)| {
                        a.arguments.len() == b.arguments.len()
                            && same(a.method, b.method)
                            && a.arguments.zip(b.arguments).all(|(a, b)| same(a, b))
                    })
            }
            (a, b) => a == b,
        }
    }
}
