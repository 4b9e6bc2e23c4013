//! Undoing the compression of a class file whose size is known.

use libdeflater::{DecompressionError, Decompressor};

/// No deflated byte stands for more (RFC 1951: two bits for the longest match).
const GREATEST_RATIO: usize = 1032;

/// [`Decompressor::deflate_decompress`], or its like for a stream with a header.
pub type Format = fn(&mut Decompressor, &[u8], &mut [u8]) -> Result<usize, DecompressionError>;

/// None if the data is damaged or has another size.
pub fn inflate(format: Format, packed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = (size / GREATEST_RATIO <= packed.len()).then(|| vec![0; size])?;
    (format(&mut Decompressor::new(), packed, &mut bytes) == Ok(size)).then_some(bytes)
}

#[test]
fn only_the_true_size_is_accepted() {
    // One stored block.
    let packed = [1, 2, 0, 0xFD, 0xFF, b'h', b'i'];
    let results = [1, 2, 3, usize::MAX].map(|size| inflate(Decompressor::deflate_decompress, &packed, size));
    assert_eq!(results, [None, Some(b"hi".to_vec()), None, None]);
}
