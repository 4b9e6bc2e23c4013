//! A cursor over big-endian bytes.

/// The bytes ended too soon.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Truncated;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader { rest: bytes }
    }

    /// What has not been read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        self.rest.split_off(..length).ok_or(Truncated)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    /// A two-byte count followed by that many rows of `COLUMNS` two-byte numbers, the shape of most tables.
    #[inline]
    pub fn table<const COLUMNS: usize>(&mut self) -> Result<&'a [Row<COLUMNS>], Truncated> {
        let count = usize::from(self.u16()?);
        Ok(self.take(count * COLUMNS * 2)?.as_chunks().0.as_chunks().0)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Truncated)?;
        self.rest = rest;
        Ok(*head)
    }
}

/// One row of a table, still big-endian.
pub type Row<const COLUMNS: usize> = [[u8; 2]; COLUMNS];

/// The rows of a table as numbers.
#[inline]
pub fn rows<const COLUMNS: usize>(table: &[Row<COLUMNS>]) -> impl ExactSizeIterator<Item = [u16; COLUMNS]> + Clone {
    table.iter().map(|row| row.map(u16::from_be_bytes))
}

/// The rows of an attribute that is one table. A table that is cut short has none.
pub fn rows_of<const COLUMNS: usize>(attribute: &[u8]) -> impl ExactSizeIterator<Item = [u16; COLUMNS]> + Clone {
    rows(Reader::new(attribute).table().unwrap_or_default())
}
