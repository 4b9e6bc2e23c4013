//! The constants that a redefined class's annotations name.
//!
//! The JDK parses an annotation's bytes long after it got them, with whatever pool the class shows then. So reflection
//! always sees the first edition's pool, followed by these, and later editions' annotations are renumbered to fit.

use super::Edition;
use crate::classfile::{Constant, annotations};
use parking_lot::Mutex;

/// It only grows, and all of a class's later editions share it.
#[derive(Default)]
pub(crate) struct Literals(Mutex<Vec<Literal>>);

#[derive(PartialEq)]
enum Literal {
    Utf8(Box<[u8]>),
    Integer(i32),
    Long(i64),
    Float(u32),
    Double(u64),
    /// What no annotation may name.
    Other,
}

impl Literal {
    fn of(constant: Constant) -> Literal {
        match constant {
            Constant::Utf8(text) => Literal::Utf8(text.into()),
            Constant::Integer(value) => Literal::Integer(value),
            Constant::Long(value) => Literal::Long(value),
            Constant::Float(value) => Literal::Float(value.to_bits()),
            Constant::Double(value) => Literal::Double(value.to_bits()),
            _ => Literal::Other,
        }
    }
}

impl Edition {
    fn first_pool_length(&self) -> usize {
        self.class().first_file().map_or(0, |file| file.pool.len())
    }

    /// Renumbers the `contents` of one of this edition's attributes. None if the numbers have run out.
    pub fn annotations_for_reflection(&self, name: &str, contents: &[u8]) -> Option<Vec<u8>> {
        let mut renumbered = contents.to_vec();
        let Some(revision) = &self.revision else { return Some(renumbered) };
        let mut literals = revision.literals.0.lock();
        for place in annotations::places_of_indices(name, contents) {
            let literal = Literal::of(self.file.pool.get(u16::from_be_bytes([contents[place], contents[place + 1]])));
            let known = literals.iter().position(|known| *known == literal);
            let index = u16::try_from(self.first_pool_length() + known.unwrap_or(literals.len())).ok()?;
            literals.extend(known.is_none().then_some(literal));
            renumbered[place..place + 2].copy_from_slice(&index.to_be_bytes());
        }
        Some(renumbered)
    }

    /// The constant that such bytes name by an index beyond the first edition's pool.
    pub fn literal(&self, index: u16) -> Option<Constant<'static>> {
        let literals = self.revision.as_ref()?.literals.0.lock();
        Some(match literals.get(usize::from(index).checked_sub(self.first_pool_length())?)? {
            // SAFETY: the text does not move, and lasts as long as its class, like those of the first edition.
            Literal::Utf8(text) => Constant::Utf8(unsafe { &*std::ptr::from_ref::<[u8]>(text) }),
            &Literal::Integer(value) => Constant::Integer(value),
            &Literal::Long(value) => Constant::Long(value),
            &Literal::Float(bits) => Constant::Float(f32::from_bits(bits)),
            &Literal::Double(bits) => Constant::Double(f64::from_bits(bits)),
            Literal::Other => Constant::Unusable,
        })
    }
}
