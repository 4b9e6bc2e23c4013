//! Compressing a heap dump as it is written.

use miniz_oxide::deflate::compress_to_vec;
use std::io::{self, Write};

/// Makes a gzip member of each write, up to this size. Readers take a series of members for one stream, and heap
/// analysers can seek among them.
pub const MEMBER_SIZE: usize = 1 << 20;

/// RFC 1952: the magic number, deflate, no flags, no time, no hint, and Unix.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3];

pub struct Gzip<W> {
    pub out: W,
    /// From 1 to 9, or zero to pass the bytes on as they are.
    pub level: u8,
}

impl<W: Write> Write for Gzip<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.level == 0 {
            return self.out.write(bytes);
        }
        let bytes = &bytes[..bytes.len().min(MEMBER_SIZE)];
        let trailer = [rawzip::crc32(bytes), bytes.len() as u32].map(u32::to_le_bytes);
        self.out.write_all(&[&HEADER, &compress_to_vec(bytes, self.level)[..], trailer.as_flattened()].concat())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
