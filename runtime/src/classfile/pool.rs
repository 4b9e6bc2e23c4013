//! The constant pool (JVMS 4.4): a table of offsets into the file, decoded on demand.

use super::{FormatError, Reader, Truncated};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constant<'a> {
    /// Entry 0, the entry after a long or a double, or an index beyond the pool.
    Unusable,
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(u16),
    String(u16),
    Field {
        class: u16,
        name_and_type: u16,
    },
    Method {
        class: u16,
        name_and_type: u16,
    },
    InterfaceMethod {
        class: u16,
        name_and_type: u16,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType(u16),
    Dynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    InvokeDynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    Module(u16),
    Package(u16),
}

/// A symbolic reference to a field or a method.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct MemberRef<'a> {
    pub class_index: u16,
    pub class: &'a str,
    pub name: &'a str,
    pub descriptor: &'a str,
    pub is_interface: bool,
}

pub struct ConstantPool<'a> {
    file: &'a [u8],
    /// Where each entry's tag is in the file. An unusable entry has 0, and no tag equals the magic number there.
    offsets: Box<[u32]>,
    /// The few texts whose modified UTF-8 is not also standard UTF-8.
    recoded: OnceLock<FxHashMap<u16, Box<str>>>,
}

/// The bytes of an entry, its tag included, by tag. Zero for a text, whose length varies, and for unassigned tags.
const ENTRY_SIZES: [u8; 21] = [0, 0, 0, 5, 5, 9, 9, 3, 3, 5, 5, 5, 5, 0, 0, 4, 3, 5, 5, 3, 3];
const UTF8_TAG: u8 = 1;
const CLASS_TAG: u8 = 7;
const NAME_AND_TYPE_TAG: u8 = 12;

impl<'a> ConstantPool<'a> {
    /// Finds the entries of the pool that `reader`, a cursor into `file`, is at.
    pub(super) fn index(file: &'a [u8], reader: &mut Reader<'a>) -> Result<ConstantPool<'a>, FormatError> {
        let count = usize::from(reader.u16()?);
        let mut offsets = vec![0; count].into_boxed_slice();
        let start = file.len() - reader.rest().len();
        let (mut at, mut index) = (start, 1);
        while index < count {
            offsets[index] = at as u32;
            // Something always follows the pool, so even the shortest entry has three bytes to look at.
            let Some(&[tag, high, low]) = file.get(at..at + 3) else { return Err(Truncated.into()) };
            if tag == UTF8_TAG {
                at += 3 + usize::from(u16::from_be_bytes([high, low]));
                index += 1;
            } else {
                let size = ENTRY_SIZES.get(usize::from(tag)).copied().unwrap_or(0);
                if size == 0 {
                    return Err(FormatError::malformed(format!("Unknown constant tag {tag} in class file")));
                }
                at += usize::from(size);
                index += 1 + usize::from(size == 9);
            }
        }
        if index != count {
            return Err(FormatError::malformed(format!("Illegal constant pool size {count} in class file")));
        }
        reader.take(at - start)?;
        Ok(ConstantPool { file, offsets, recoded: OnceLock::new() })
    }

    /// All the entries, as the file has them.
    pub fn bytes(&self) -> &'a [u8] {
        let Some((last, &start)) = self.offsets.iter().enumerate().rfind(|(_, offset)| **offset != 0) else {
            return &[];
        };
        let size = match self.get(last as u16) {
            Constant::Utf8(text) => 3 + text.len(),
            _ => ENTRY_SIZES[usize::from(self.file[start as usize])].into(),
        };
        &self.file[self.offsets[1] as usize..start as usize + size]
    }

    /// One more than the last index.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() <= 1
    }

    // Most callers want one kind of entry, and inlining leaves only its case.
    #[inline(always)]
    pub fn get(&self, index: u16) -> Constant<'a> {
        let two = |high, low| u16::from_be_bytes([high, low]);
        match *self.entry(index) {
            [UTF8_TAG, ..] => Constant::Utf8(self.raw_utf8(index)),
            [3, a, b, c, d, ..] => Constant::Integer(i32::from_be_bytes([a, b, c, d])),
            [4, a, b, c, d, ..] => Constant::Float(f32::from_be_bytes([a, b, c, d])),
            [5, a, b, c, d, e, f, g, h, ..] => Constant::Long(i64::from_be_bytes([a, b, c, d, e, f, g, h])),
            [6, a, b, c, d, e, f, g, h, ..] => Constant::Double(f64::from_be_bytes([a, b, c, d, e, f, g, h])),
            [CLASS_TAG, a, b, ..] => Constant::Class(two(a, b)),
            [8, a, b, ..] => Constant::String(two(a, b)),
            [9, a, b, c, d, ..] => Constant::Field { class: two(a, b), name_and_type: two(c, d) },
            [10, a, b, c, d, ..] => Constant::Method { class: two(a, b), name_and_type: two(c, d) },
            [11, a, b, c, d, ..] => Constant::InterfaceMethod { class: two(a, b), name_and_type: two(c, d) },
            [NAME_AND_TYPE_TAG, a, b, c, d, ..] => Constant::NameAndType { name: two(a, b), descriptor: two(c, d) },
            [15, kind, a, b, ..] => Constant::MethodHandle { kind, member: two(a, b) },
            [16, a, b, ..] => Constant::MethodType(two(a, b)),
            [17, a, b, c, d, ..] => Constant::Dynamic { bootstrap: two(a, b), name_and_type: two(c, d) },
            [18, a, b, c, d, ..] => Constant::InvokeDynamic { bootstrap: two(a, b), name_and_type: two(c, d) },
            [19, a, b, ..] => Constant::Module(two(a, b)),
            [20, a, b, ..] => Constant::Package(two(a, b)),
            _ => Constant::Unusable,
        }
    }

    /// A text as the file spells it, in modified UTF-8. Use this for string literals: it loses nothing.
    #[inline]
    pub fn raw_utf8(&self, index: u16) -> &'a [u8] {
        match self.entry(index) {
            [UTF8_TAG, high, low, rest @ ..] => {
                rest.get(..usize::from(u16::from_be_bytes([*high, *low]))).unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// A text, decoded. An unpaired surrogate, which Rust cannot hold, becomes a private-use character of its own.
    #[inline]
    pub fn utf8(&self, index: u16) -> &str {
        self.ascii(index).unwrap_or_else(|| self.decoded(index))
    }

    /// A text whose bytes are all from 1 to 127, as nearly all are.
    #[inline]
    pub(super) fn ascii(&self, index: u16) -> Option<&'a str> {
        let [UTF8_TAG, high, low, rest @ ..] = self.entry(index) else { return None };
        crate::text::ascii_prefix(rest, u16::from_be_bytes([*high, *low]).into())
    }

    /// The name in a `Class` entry.
    #[inline]
    pub fn class_name(&self, index: u16) -> &str {
        match *self.entry(index) {
            [CLASS_TAG, a, b, ..] => self.utf8(u16::from_be_bytes([a, b])),
            _ => "",
        }
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> (&str, &str) {
        match *self.entry(index) {
            [NAME_AND_TYPE_TAG, a, b, c, d, ..] => {
                (self.utf8(u16::from_be_bytes([a, b])), self.utf8(u16::from_be_bytes([c, d])))
            }
            _ => ("", ""),
        }
    }

    /// What a `Field`, `Method` or `InterfaceMethod` entry refers to.
    pub fn member(&self, index: u16) -> MemberRef<'_> {
        let (class_index, name_and_type, is_interface) = match self.get(index) {
            Constant::Field { class, name_and_type } => (class, name_and_type, false),
            Constant::Method { class, name_and_type } => (class, name_and_type, false),
            Constant::InterfaceMethod { class, name_and_type } => (class, name_and_type, true),
            _ => return MemberRef::default(),
        };
        let (name, descriptor) = self.name_and_type(name_and_type);
        MemberRef { class_index, class: self.class_name(class_index), name, descriptor, is_interface }
    }

    /// The descriptor alone of a `Field`, `Method` or `InterfaceMethod` entry.
    pub fn member_descriptor(&self, index: u16) -> &str {
        let [9..=11, _, _, a, b, ..] = *self.entry(index) else { return "" };
        let [NAME_AND_TYPE_TAG, _, _, a, b, ..] = *self.entry(u16::from_be_bytes([a, b])) else { return "" };
        self.utf8(u16::from_be_bytes([a, b]))
    }

    /// The name and descriptor of any entry that has them: a member, a dynamic constant or a call site.
    pub fn signature(&self, index: u16) -> (&str, &str) {
        match self.get(index) {
            Constant::Field { name_and_type, .. }
            | Constant::Method { name_and_type, .. }
            | Constant::InterfaceMethod { name_and_type, .. }
            | Constant::Dynamic { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => self.name_and_type(name_and_type),
            _ => ("", ""),
        }
    }

    /// The file from an entry's tag on.
    #[inline]
    fn entry(&self, index: u16) -> &'a [u8] {
        self.offsets.get(usize::from(index)).and_then(|&offset| self.file.get(offset as usize..)).unwrap_or_default()
    }

    #[cold]
    fn decoded(&self, index: u16) -> &str {
        str::from_utf8(self.raw_utf8(index)).unwrap_or_else(|_| self.recoded(index))
    }

    fn recoded(&self, index: u16) -> &str {
        let texts = self.recoded.get_or_init(|| {
            let texts = (1..self.len() as u16).map(|index| (index, self.raw_utf8(index)));
            texts
                .filter(|(_, raw)| std::str::from_utf8(raw).is_err())
                .map(|(index, raw)| (index, recode(raw)))
                .collect()
        });
        texts.get(&index).map_or("", |text| text)
    }
}

/// Decodes modified UTF-8, allowing the overlong forms that old class files may use.
///
/// Names are equal only if their bytes are, so an overlong ASCII character becomes a private-use one. Otherwise a
/// text could be `<init>` or `Code` to those who decode it, and something else to those who compare its bytes.
fn recode(raw: &[u8]) -> Box<str> {
    const SURROGATE_TO_PRIVATE_USE: u32 = 0x10_0000 - 0xd800;
    const PRIVATE_USE: u16 = 0xe000;
    let apart_from_ascii = |unit| if (1..0x80).contains(&unit) { PRIVATE_USE + unit } else { unit };
    let mut bytes = raw.iter().map(|&byte| u16::from(byte));
    let units = std::iter::from_fn(|| {
        Some(match bytes.next()? {
            first @ ..0xc0 => first,
            first @ 0xc0..0xe0 => apart_from_ascii((first & 0x1f) << 6 | bytes.next()? & 0x3f),
            first => apart_from_ascii((first & 0x0f) << 12 | (bytes.next()? & 0x3f) << 6 | bytes.next()? & 0x3f),
        })
    });
    let stand_in = |surrogate: u16| char::from_u32(u32::from(surrogate) + SURROGATE_TO_PRIVATE_USE);
    char::decode_utf16(units)
        .filter_map(|unit| unit.map_or_else(|lone| stand_in(lone.unpaired_surrogate()), Some))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::recode;

    #[test]
    fn modified_utf8_is_decoded() {
        assert_eq!(&*recode(b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80"), "a\0\u{1f600}");
        assert_ne!(recode(b"\xed\xa0\xbd"), recode(b"\xed\xa0\xbe"));
    }
}
