//! Where things are in an object.
//!
//! ```text
//!            0        4        8        12       16
//! instance   | mark   | class  | fields ...
//! array      | mark   | class  | length | unused | elements ...
//!
//! mark       | 26 bits: identity hash | 4 bits: age | 2 bits: state |
//! ```
//!
//! The class word is the address of the [`Class`](super::Class), which lies below 2 GiB.
//! [`references`] says how fields and elements hold references.

use super::{Kind, references};

pub const MARK: usize = 0;
pub const CLASS: usize = 4;
pub const FIELDS: usize = 8;
pub const LENGTH: usize = 8;
pub const ELEMENTS: usize = 16;

pub const ALIGNMENT: usize = 8;

pub const STATE_MASK: u32 = 0b11;
pub const UNLOCKED: u32 = 0b00;
/// Locked without contention; the owner has the object in its lock list.
pub const LOCKED: u32 = 0b01;
/// Locked, and unlocking must wake a thread.
pub const CONTENDED: u32 = 0b10;
/// Only during a collection: the whole header is the copy's address with these bits set.
pub const FORWARDED: u32 = 0b11;
pub const AGE_SHIFT: u32 = 2;
pub const AGE_MASK: u32 = 0b1111 << AGE_SHIFT;
/// A hash of zero means that none has been given out.
pub const HASH_SHIFT: u32 = 6;

impl Kind {
    /// In bytes, as a field or an element.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Kind::Void => 0,
            _ => 1 << self.shift(),
        }
    }

    /// The base-2 logarithm of [`Kind::size`].
    #[inline]
    pub fn shift(self) -> u32 {
        let narrow = match self {
            Kind::Boolean | Kind::Byte | Kind::Void => 0,
            Kind::Char | Kind::Short => 1,
            Kind::Int | Kind::Float | Kind::Reference => 2,
            Kind::Long | Kind::Double => 3,
        };
        narrow + u32::from((self == Kind::Reference) & references::is_wide())
    }
}

#[inline(always)]
pub fn element_offset(index: usize, kind: Kind) -> usize {
    ELEMENTS + (index << kind.shift())
}

/// The bytes that an array occupies, given the base-2 logarithm of its element size.
pub const fn array_size(length: usize, element_shift: u32) -> usize {
    (ELEMENTS + (length << element_shift) + ALIGNMENT - 1) & !(ALIGNMENT - 1)
}
