//! Lists of attributes (JVMS 4.7), and the records that a class's attributes hold.

use super::annotations::Walker;
use super::reader::Row;
use super::{Access, ConstantPool, Reader, Truncated};

/// The attributes of a class, a member or a method's code, undecoded.
#[derive(Clone, Copy, Default, Debug)]
pub struct Attributes<'a> {
    bytes: &'a [u8],
}

impl<'a> Attributes<'a> {
    /// Steps over a counted list, showing `visit` each attribute's name index and contents.
    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>, mut visit: impl FnMut(u16, &'a [u8])) -> Result<Self, Truncated> {
        let count = reader.u16()?;
        let start = reader.rest();
        for _ in 0..count {
            let (name, contents) = read_attribute(reader)?;
            visit(name, contents);
        }
        Ok(Attributes { bytes: &start[..start.len() - reader.rest().len()] })
    }

    /// Each attribute's name index and contents.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u16, &'a [u8])> + use<'a> {
        let mut reader = Reader::new(self.bytes);
        std::iter::from_fn(move || read_attribute(&mut reader).ok())
    }

    /// The contents of the first attribute with this name.
    #[inline]
    pub fn find(&self, pool: &ConstantPool<'_>, name: &str) -> Option<&'a [u8]> {
        self.find_all(pool, name).next()
    }

    pub fn find_all(&self, pool: &ConstantPool<'_>, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |&(index, _)| pool.raw_utf8(index) == name.as_bytes()).map(|(_, contents)| contents)
    }

    /// The contents of an attribute that is one index into the pool, such as `Signature`.
    pub fn find_index(&self, pool: &ConstantPool<'_>, name: &str) -> Option<u16> {
        Reader::new(self.find(pool, name)?).u16().ok()
    }

    /// The type descriptor of each annotation in `RuntimeVisibleAnnotations`, up to the first malformed one.
    pub fn annotations<'p>(&self, pool: &ConstantPool<'p>) -> impl Iterator<Item = &'p [u8]> {
        let reader = Reader::new(self.find(pool, "RuntimeVisibleAnnotations").unwrap_or_default());
        let mut walker = Walker { reader, visit: |_| {} };
        (0..walker.reader.u16().unwrap_or(0)).map_while(move |_| Some(pool.raw_utf8(walker.annotation(0).ok()?)))
    }

    pub fn has_annotation(&self, pool: &ConstantPool<'_>, descriptor: &str) -> bool {
        self.annotations(pool).any(|annotation| annotation == descriptor.as_bytes())
    }
}

#[inline]
fn read_attribute<'a>(reader: &mut Reader<'a>) -> Result<(u16, &'a [u8]), Truncated> {
    let (name, length) = (reader.u16()?, reader.u32()?);
    Ok((name, reader.take(length as usize)?))
}

/// A list of indices into the constant pool.
#[derive(Clone, Default, Debug)]
pub struct Indices<'a>(std::slice::Iter<'a, Row<1>>);

impl<'a> Indices<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Indices<'a>, Truncated> {
        Ok(Indices(reader.table()?.iter()))
    }

    /// The list that makes up an attribute; empty if there is no attribute.
    pub(super) fn of(attribute: Option<&'a [u8]>) -> Indices<'a> {
        Indices::read(&mut Reader::new(attribute.unwrap_or_default())).unwrap_or_default()
    }
}

impl Iterator for Indices<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        self.0.next().map(|&[index]| u16::from_be_bytes(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Indices<'_> {}

/// A row of `InnerClasses`. `outer` is 0 for a local or anonymous class, and `name` is 0 for an anonymous one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: Access,
}

/// Where a local or anonymous class is declared. `name_and_type` is 0 in an initialiser.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct EnclosingMethod {
    pub class: u16,
    pub name_and_type: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name_index: u16,
    pub descriptor_index: u16,
    pub attributes: Attributes<'a>,
}

impl<'a> RecordComponent<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<RecordComponent<'a>, Truncated> {
        let (name_index, descriptor_index) = (reader.u16()?, reader.u16()?);
        Ok(RecordComponent { name_index, descriptor_index, attributes: Attributes::read(reader, |_, _| ())? })
    }
}

/// A row of `BootstrapMethods`: a `MethodHandle` entry and its static arguments.
#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    pub method: u16,
    pub arguments: Indices<'a>,
}

impl<'a> BootstrapMethod<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<BootstrapMethod<'a>, Truncated> {
        Ok(BootstrapMethod { method: reader.u16()?, arguments: Indices::read(reader)? })
    }
}
