//! The contents of `java.lang.String`s, which hold Latin-1 where they can and UTF-16 otherwise.

use super::{Handle, Obj, known};
use std::borrow::Cow;

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

/// A string's `coder` and the bytes of its `value`.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Contents<'a> {
    pub coder: u8,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Contents<'a> {
    /// Good until the next safepoint.
    pub(crate) fn of(string: Obj) -> Contents<'a> {
        let value = string.get(&known::STRING_VALUE);
        let bytes: &[u8] = if value.is_null() {
            &[]
        } else {
            // SAFETY: these are the array's elements, which never change once they are a string's.
            unsafe { value.elements().as_slice() }
        };
        Contents { coder: string.get(&known::STRING_CODER), bytes: bytes.into() }
    }

    pub(crate) fn from_units(units: impl Iterator<Item = u16> + Clone) -> Contents<'a> {
        if units.clone().all(|unit| unit <= 0xFF) {
            Contents { coder: LATIN1, bytes: units.map(|unit| unit as u8).collect() }
        } else {
            Contents { coder: UTF16, bytes: units.flat_map(u16::to_ne_bytes).collect() }
        }
    }

    pub(crate) fn from_text(text: &'a str) -> Contents<'a> {
        if text.is_ascii() {
            Contents { coder: LATIN1, bytes: text.as_bytes().into() }
        } else {
            Contents::from_units(text.encode_utf16())
        }
    }

    pub(crate) fn from_modified(bytes: &'a [u8]) -> Contents<'a> {
        if bytes.is_ascii() {
            Contents { coder: LATIN1, bytes: bytes.into() }
        } else {
            Contents::from_units(modified_units(bytes))
        }
    }

    fn units(&self) -> Vec<u16> {
        match self.coder {
            LATIN1 => self.bytes.iter().map(|&byte| byte.into()).collect(),
            _ => self.bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        }
    }
}

/// Decodes modified UTF-8, lone surrogates included. A byte that starts no sequence stands for itself.
fn modified_units(mut rest: &[u8]) -> impl Iterator<Item = u16> + Clone {
    std::iter::from_fn(move || {
        let low = |byte: u8| u16::from(byte & 0x3F);
        let (unit, length) = match *rest {
            [] => return None,
            [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, ..] => (low(a) << 6 | low(b), 2),
            [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => (low(a & 0xF) << 12 | low(b) << 6 | low(c), 3),
            [a, ..] => (a.into(), 1),
        };
        rest = &rest[length..];
        Some(unit)
    })
}

/// The text of a string that is not null, with U+FFFD for each lone surrogate.
pub fn string_text(string: impl Into<Obj>) -> String {
    let contents = Contents::of(string.into());
    match std::str::from_utf8(&contents.bytes) {
        Ok(text) if contents.coder == LATIN1 && text.is_ascii() => text.to_owned(),
        _ => String::from_utf16_lossy(&contents.units()),
    }
}

/// The text of a string's first `length` units, at a cost that does not depend on the rest.
pub fn string_start(string: Obj, length: usize) -> String {
    let Contents { coder, bytes } = Contents::of(string);
    let end = bytes.len().min(length << coder);
    String::from_utf16_lossy(&Contents { coder, bytes: bytes[..end].into() }.units())
}

pub fn string_utf16(string: Handle) -> Vec<u16> {
    Contents::of(string.obj()).units()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modified_utf8_keeps_nul_and_lone_surrogates() {
        let bytes = [b'a', 0xC0, 0x80, 0xC3, 0xA9, 0xED, 0xA0, 0x80, 0xE2];
        assert_eq!(Contents::from_modified(&bytes).units(), [0x61, 0, 0xE9, 0xD800, 0xE2]);
    }

    #[test]
    fn equal_text_has_equal_contents() {
        assert!(Contents::from_text("café") == Contents::from_modified("café".as_bytes()));
        assert_eq!(Contents::from_text("café").coder, LATIN1);
    }
}
