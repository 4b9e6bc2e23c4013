//! The input and the output of a cipher, which may be one array.

use super::arrays::{Argument, cells, part};
use std::cell::Cell;
use std::ops::Range;

pub type Bytes = [Cell<u8>];

#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub input: &'a Bytes,
    pub output: &'a Bytes,
}

impl<'a> Transfer<'a> {
    /// Each place is an array and an index. A routine reads ahead of what it writes, which gives the library's result
    /// unless the output starts inside the input.
    #[inline(always)]
    pub fn new(
        (input, from): (&'a Argument, i32),
        (output, to): (&'a Argument, i32),
        length: i32,
    ) -> Option<Transfer<'a>> {
        let transfer =
            Transfer { input: part(cells(input)?, from, length)?, output: part(cells(output)?, to, length)? };
        (input != output || to <= from || to - from >= length).then_some(transfer)
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.input.len()
    }

    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Transfer<'a> {
        Transfer { input: &self.input[range.clone()], output: &self.output[range] }
    }

    #[inline(always)]
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Transfer<'a>> {
        self.input.chunks(size).zip(self.output.chunks(size)).map(|(input, output)| Transfer { input, output })
    }

    /// Writes the input's exclusive or with `stream`, which is spoilt.
    #[inline(always)]
    pub fn xor(self, stream: &mut [u8]) {
        xor_into(stream, self.input);
        write(stream, self.output);
    }
}

// Each of these goes as far as the shorter of its two arguments.
#[inline(always)]
pub fn read(from: &Bytes, to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(byte, cell)| *byte = cell.get());
}

#[inline(always)]
pub fn write(from: &[u8], to: &Bytes) {
    to.iter().zip(from).for_each(|(cell, &byte)| cell.set(byte));
}

#[inline(always)]
pub fn xor_into(bytes: &mut [u8], other: &Bytes) {
    bytes.iter_mut().zip(other).for_each(|(byte, cell)| *byte ^= cell.get());
}
