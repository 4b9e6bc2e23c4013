//! The grammar of texts, names and descriptors (JVMS 4.2, 4.3 and 4.4.7).

use super::{Checked, require};
use crate::classfile::descriptor::MAX_DIMENSIONS;
use crate::classfile::version::{JAVA_1_4, JAVA_5, JAVA_7, JAVA_21};
use crate::classfile::{FormatError, ParseOptions};

pub(super) fn is_modified_utf8(mut raw: &[u8], major: u16) -> bool {
    let overlong_allowed = major < JAVA_1_4;
    loop {
        raw = match raw {
            [] => return true,
            [0x01..=0x7f, rest @ ..] | [0xc0, 0x80, rest @ ..] | [0xc2..=0xdf, 0x80..=0xbf, rest @ ..] => rest,
            [0xe0, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xe1..=0xef, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] => rest,
            [0xc0 | 0xc1, 0x80..=0xbf, rest @ ..] | [0xe0, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] if overlong_allowed => {
                rest
            }
            _ => return false,
        }
    }
}

/// The rules for names in one file. Even when they are not strict, they keep out whatever the rest of
/// the VM would misread: an empty name, a malformed array class, or a method that poses as an initialiser.
pub(super) struct Spelling {
    major: u16,
    strict: bool,
    /// Older releases of HotSpot let the name of a class from before Java 5 end in a slash.
    refuses_last_slash: bool,
}

impl Spelling {
    pub(super) fn new(major: u16, options: ParseOptions) -> Spelling {
        Spelling { major, strict: options.strict_names, refuses_last_slash: options.max_major >= JAVA_21 }
    }

    pub(super) fn class(&self, name: &str) -> Checked {
        let legal = match name.as_bytes() {
            [] => false,
            [b'[', ..] => self.after_type(name) == Some(""),
            _ => !self.strict || self.is_class_name(name) && !(self.refuses_last_slash && name.ends_with('/')),
        };
        require!(legal, "Illegal class name \"{name}\"");
        Ok(())
    }

    pub(super) fn field_name(&self, name: &str) -> Checked {
        require!(!self.strict || self.is_member_name(name), "Illegal field name \"{name}\"");
        Ok(())
    }

    pub(super) fn field(&self, name: &str, signature: &str) -> Checked {
        self.field_name(name)?;
        require!(self.after_type(signature) == Some(""), "Field \"{name}\" has illegal signature \"{signature}\"");
        Ok(())
    }

    pub(super) fn method(&self, name: &str, signature: &str) -> Checked {
        let is_initializer = matches!(name, "<init>" | "<clinit>");
        let is_ordinary = if self.strict {
            self.is_member_name(name) && !has_any(name, *b"<>")
        } else {
            !name.is_empty() && !name.starts_with('<')
        };
        require!(is_initializer || is_ordinary, "Illegal method name \"{name}\"");
        let legal = match self.result(signature) {
            _ if name == "<clinit>" && self.major >= JAVA_7 => signature == "()V",
            Some(result) => !is_initializer || result == "V",
            None => false,
        };
        require!(legal, "Method \"{name}\" has illegal signature \"{signature}\"");
        Ok(())
    }

    pub(super) fn method_type(&self, signature: &str) -> Checked {
        require!(self.result(signature).is_some(), "Method type has illegal signature \"{signature}\"");
        Ok(())
    }

    /// The result of a method descriptor, if the whole is well formed.
    fn result<'t>(&self, signature: &'t str) -> Option<&'t str> {
        let mut rest = signature.strip_prefix('(')?;
        while !rest.starts_with(')') {
            rest = self.after_type(rest)?;
        }
        Some(&rest[1..]).filter(|&result| result == "V" || self.after_type(result) == Some(""))
    }

    /// What follows the field descriptor that `text` starts with.
    fn after_type<'t>(&self, text: &'t str) -> Option<&'t str> {
        let dimensions = text.bytes().position(|byte| byte != b'[').filter(|&count| count <= MAX_DIMENSIONS)?;
        match text.as_bytes()[dimensions] {
            b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D' => Some(&text[dimensions + 1..]),
            b'L' => {
                let (name, rest) = text[dimensions + 1..].split_once(';')?;
                self.is_class_name(name).then_some(rest)
            }
            _ => None,
        }
    }

    fn is_class_name(&self, name: &str) -> bool {
        if self.major < JAVA_5 {
            return is_identifier(name, true) && !name.contains("//");
        }
        // Without an early exit these loops are vectorised.
        let bytes = name.as_bytes();
        let has_empty_part = bytes.windows(2).fold(false, |any, pair| any | (pair[0] == b'/') & (pair[1] == b'/'));
        !matches!(bytes, [] | [b'/', ..] | [.., b'/']) && !has_empty_part && !has_any(name, *b".;[")
    }

    fn is_member_name(&self, name: &str) -> bool {
        if self.major < JAVA_5 {
            return is_identifier(name, false);
        }
        !name.is_empty() && !has_any(name, *b".;[/")
    }
}

fn has_any<const N: usize>(name: &str, unwanted: [u8; N]) -> bool {
    name.bytes().fold(false, |any, byte| unwanted.iter().fold(any, |any, &other| any | (byte == other)))
}

/// Before Java 5, names had to be Java identifiers. Beyond ASCII we accept any character, where the
/// language accepts only some: Rust has no table of them.
fn is_identifier(name: &str, with_slashes: bool) -> bool {
    let is_part = |byte: u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0 | 0x80..) || with_slashes && byte == b'/'
    };
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit()) && name.bytes().all(is_part)
}
