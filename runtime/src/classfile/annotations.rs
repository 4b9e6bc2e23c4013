//! Finding the constants that annotations name (JVMS 4.7.16 to 4.7.22).

use super::{Reader, Truncated};

/// Annotations nested deeper than this count as malformed, which bounds the recursion.
const DEEPEST: usize = 32;

/// Steps over annotations, and shows `visit` the bytes from each index into the pool on.
pub(super) struct Walker<'a, Visit> {
    pub reader: Reader<'a>,
    pub visit: Visit,
}

impl<'a, Visit: FnMut(&'a [u8])> Walker<'a, Visit> {
    fn index(&mut self) -> Result<u16, Truncated> {
        let here = self.reader.rest();
        self.reader.u16().inspect(|_| (self.visit)(here))
    }

    /// Gives the index of its type.
    pub fn annotation(&mut self, depth: usize) -> Result<u16, Truncated> {
        let descriptor = self.index()?;
        (0..self.reader.u16()?).try_for_each(|_| self.index().and_then(|_name| self.value(depth)))?;
        Ok(descriptor)
    }

    fn value(&mut self, depth: usize) -> Result<(), Truncated> {
        match self.reader.u8()? {
            _ if depth > DEEPEST => Err(Truncated),
            b'@' => self.annotation(depth + 1).map(drop),
            b'[' => (0..self.reader.u16()?).try_for_each(|_| self.value(depth + 1)),
            b'e' => self.index().and_then(|_type| self.index()).map(drop),
            _ => self.index().map(drop),
        }
    }

    fn list(&mut self) -> Result<(), Truncated> {
        (0..self.reader.u16()?).try_for_each(|_| self.annotation(0).map(drop))
    }

    /// Of those that are not inside a method's code.
    fn type_annotation(&mut self) -> Result<(), Truncated> {
        let target_size = match self.reader.u8()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 => 2,
            _ => return Err(Truncated),
        };
        self.reader.take(target_size)?;
        let path_length = self.reader.u8()?;
        self.reader.take(2 * usize::from(path_length))?;
        self.annotation(0).map(drop)
    }
}

/// Where the indices into the pool are in the `contents` of the attribute with this name, up to anything malformed.
pub fn places_of_indices(name: &str, contents: &[u8]) -> Vec<usize> {
    let mut places = Vec::new();
    let mut walker =
        Walker { reader: Reader::new(contents), visit: |rest: &[u8]| places.push(contents.len() - rest.len()) };
    let _ = match name {
        "AnnotationDefault" => walker.value(0),
        "RuntimeVisibleParameterAnnotations" => walker.reader.u8().and_then(|n| (0..n).try_for_each(|_| walker.list())),
        "RuntimeVisibleTypeAnnotations" => {
            walker.reader.u16().and_then(|n| (0..n).try_for_each(|_| walker.type_annotation()))
        }
        _ => walker.list(),
    };
    places
}
