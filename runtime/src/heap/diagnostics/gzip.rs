//! Compressing a heap dump as it is written.

use libdeflater::{CompressionLvl, Compressor};
use std::io::{self, Write};

/// Makes a gzip member of each write, up to this size. Readers take a series of members for one stream, and heap
/// analysers can seek among them.
pub const MEMBER_SIZE: usize = 1 << 20;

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
        let level = CompressionLvl::new(self.level.into()).map_err(|_| io::ErrorKind::InvalidInput)?;
        let mut compressor = Compressor::new(level);
        let mut member = vec![0; compressor.gzip_compress_bound(bytes.len())];
        let size = compressor.gzip_compress(bytes, &mut member).map_err(io::Error::other)?;
        self.out.write_all(&member[..size])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
