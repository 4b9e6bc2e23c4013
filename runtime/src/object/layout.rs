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
//! The class word is the address of the [`Class`](super::Class), which lies below 2 GiB. Fields and
//! elements hold references as `address >> 3` in 32 bits; frames, roots and handles hold addresses.

pub const MARK: usize = 0;
pub const CLASS: usize = 4;
pub const FIELDS: usize = 8;
pub const LENGTH: usize = 8;
pub const ELEMENTS: usize = 16;

pub const REFERENCE_SHIFT: u32 = 3;
pub const ALIGNMENT: usize = 1 << REFERENCE_SHIFT;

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

/// Storing a reference sets the card table's byte at `slot address >> CARD_SHIFT` to `DIRTY_CARD`.
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;

/// The bytes that an array occupies, given the base-2 logarithm of its element size.
pub const fn array_size(length: usize, element_shift: u32) -> usize {
    (ELEMENTS + (length << element_shift) + ALIGNMENT - 1) & !(ALIGNMENT - 1)
}
