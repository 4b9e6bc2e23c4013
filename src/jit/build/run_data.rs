//! Which numbers may be a run's data. Code that has one built in is never saved.
//!
//! A number is *public* if it says no more than a profile does, or if the class files say it already. Any other that a
//! final field or an array's length holds may come from an argument, a property or a file.

use super::Builder;
use bromo_runtime::classfile::{Constant, opcode};
use bromo_runtime::code::{Operand, Operation};
use bromo_runtime::object::{Class, Code, Field, Kind};
use std::ops::RangeInclusive;

/// Flags, shifts, and the sizes of headers and elements.
const SMALL: RangeInclusive<i64> = -1..=16;
/// What generators number their own states, slots and cases with.
const SMALL_IN_GENERATED_CODE: RangeInclusive<i64> = -1..=255;
/// The JDK keeps the offsets of its fields in longs.
const OFFSETS: RangeInclusive<i64> = 0..=255;
/// From this frequency a constant is worth compiling the method in every run.
const IN_A_LOOP: f32 = 4.0;

fn is_within(range: RangeInclusive<i64>, kind: Kind, bits: u64) -> bool {
    let number = match kind {
        Kind::Long => bits as i64 as f64,
        Kind::Float => f32::from_bits(bits as u32).into(),
        Kind::Double => f64::from_bits(bits),
        _ => (bits as i32).into(),
    };
    number.fract() == 0.0 && range.contains(&(number as i64))
}

pub(super) fn is_small(kind: Kind, bits: u64) -> bool {
    is_within(SMALL, kind, bits)
}

/// Whether all that the field can hold, and all in its array, describes classes and not what they work on.
pub(super) fn is_structural(field: &Field) -> bool {
    // A bound handle's arguments are the program's, and so are the layout of a segment and the tuning properties.
    let is_handles = field.class.package() == "java/lang/invoke"
        && !field.name.starts_with("arg")
        && !["Segment", "Memory", "Statics"].iter().any(|word| field.class.name.contains(word));
    field.class.is_boot() && (is_handles || (field.class.name, field.name) == ("java/lang/Enum", "ordinal"))
}

/// For a static field's value, or the length of its array.
pub(super) fn is_public_in(class: &'static Class, kind: Kind, bits: u64) -> bool {
    let is_own_offset = || class.fields().iter().any(|field| u64::from(field.offset) == bits);
    kind == Kind::Long && (class.is_boot() && is_within(OFFSETS, kind, bits) || is_own_offset())
        || !class.is_generated() && has_literal(class, kind, bits)
}

fn has_literal(class: &'static Class, kind: Kind, bits: u64) -> bool {
    let Some(pool) = class.first_file().map(|file| &file.pool) else { return false };
    let int = Some(bits as i32).filter(|_| kind.on_stack() == Kind::Int);
    let is_in_pool = |index: usize| match pool.get(index as u16) {
        Constant::Integer(literal) => Some(literal) == int,
        Constant::Long(literal) => kind == Kind::Long && literal as u64 == bits,
        Constant::Float(literal) => kind == Kind::Float && u64::from(literal.to_bits()) == bits,
        Constant::Double(literal) => kind == Kind::Double && literal.to_bits() == bits,
        _ => false,
    };
    let pushes = |bytes: &[u8]| match *bytes {
        [opcode::BIPUSH, literal, _] => Some((literal as i8).into()) == int,
        [opcode::SIPUSH, high, low] => Some(i16::from_be_bytes([high, low]).into()) == int,
        _ => false,
    };
    let initializers = class.methods().iter().filter(|method| matches!(method.name, "<clinit>" | "$values"));
    initializers.filter_map(|method| method.bytecode()).any(|code| code.bytecode.windows(3).any(pushes))
        || (1..pool.len()).any(is_in_pool)
}

/// A compiler of scripts, say, puts what it was given into the instructions that it makes.
fn has_generated_numbers(code: &Code) -> bool {
    let is_large = |kind, bits| !is_within(SMALL_IN_GENERATED_CODE, kind, bits);
    code.method.class.is_generated()
        && (0..code.instructions.len() as _).any(|pc| match code.operation(pc) {
            Operation::Const(bits) => is_large(code.note(pc).result, bits),
            Operation::Binary(binary, _, Operand::Constant(bits)) => is_large(binary.right_operand(), bits),
            Operation::If { kind, right: Operand::Constant(bits), .. } => is_large(kind, bits),
            Operation::Switch(_, switch) => switch.keys.iter().any(|&key| is_large(Kind::Int, key as u64)),
            _ => false,
        })
}

impl Builder {
    /// Whether to build in a number that the code could load instead.
    pub(super) fn may_build_in(&mut self, is_public: bool) -> bool {
        let is_worth_it = !self.terms.is_discreet || self.here.frequency >= IN_A_LOOP;
        self.dependencies.has_run_data |= is_worth_it && !is_public;
        is_worth_it || is_public
    }

    /// The same for an array's length, whose load is hoisted out of loops.
    pub(super) fn may_build_in_length(&mut self, is_public: bool) -> bool {
        is_public || !self.terms.is_discreet && self.may_build_in(false)
    }

    pub(super) fn note_numbers_in(&mut self, code: &Code) {
        self.dependencies.has_run_data |= has_generated_numbers(code);
    }
}
