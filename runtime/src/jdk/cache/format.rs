//! The bytes of a snapshot's file.
//!
//! ```text
//! | checksum | five lengths | key | saved statics | landmarks | Java objects | padding | arena |
//! ```

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

const WORD: usize = size_of::<usize>();
const HEADER_SIZE: usize = 6 * WORD;
/// The arena is mapped, so it starts at a multiple of every page size.
const ARENA_ALIGNMENT: usize = 64 << 10;

/// Where the parts lie in a file.
pub struct Layout {
    /// The key's hashes, and then the names of the properties that the boot has used.
    pub key: Range<usize>,
    pub statics: Range<usize>,
    pub landmarks: Range<usize>,
    pub objects: Range<usize>,
    pub arena: Range<usize>,
}

impl Layout {
    fn new([key, statics, landmarks, objects, arena]: [usize; 5]) -> Option<Layout> {
        let span = |start: usize, length| Some(start..start.checked_add(length)?);
        let key = span(HEADER_SIZE, key)?;
        let statics = span(key.end, statics)?;
        let landmarks = span(statics.end, landmarks)?;
        let objects = span(landmarks.end, objects)?;
        let arena = span(objects.end.checked_next_multiple_of(ARENA_ALIGNMENT)?, arena)?;
        Some(Layout { key, statics, landmarks, objects, arena })
    }

    /// Reads the header of a file of `size` bytes, which the parts must fill.
    pub fn read(file: &File, size: usize) -> io::Result<Layout> {
        let header = read(file, WORD..HEADER_SIZE)?;
        let lengths = std::array::from_fn(|index| usize::from_ne_bytes(header.as_chunks().0[index]));
        Layout::new(lengths).filter(|layout| layout.arena.end == size).ok_or_else(damaged)
    }
}

/// The parts are in the order of [`Layout`]'s fields.
pub fn write(mut file: &File, parts: [&[u8]; 5]) -> io::Result<()> {
    let lengths = parts.map(<[u8]>::len);
    let layout = Layout::new(lengths).ok_or(io::ErrorKind::FileTooLarge)?;
    let (lengths, padding) = (lengths.map(usize::to_ne_bytes), vec![0; layout.arena.start - layout.objects.end]);
    let contents = [lengths.as_flattened(), parts[0], parts[1], parts[2], parts[3], &padding, parts[4]];
    let mut checksum = DefaultHasher::new();
    contents.iter().for_each(|bytes| checksum.write(bytes));
    file.write_all(&checksum.finish().to_ne_bytes())?;
    contents.iter().try_for_each(|bytes| file.write_all(bytes))
}

/// Reads a file of `size` bytes through, and fails unless it is as it was written.
pub fn verify(file: &File, size: usize) -> io::Result<()> {
    const CHUNK: usize = 64 << 10;
    let mut checksum = DefaultHasher::new();
    for offset in (WORD..size).step_by(CHUNK) {
        checksum.write(&read(file, offset..size.min(offset + CHUNK))?);
    }
    if size >= HEADER_SIZE && read(file, 0..WORD)? == checksum.finish().to_ne_bytes() { Ok(()) } else { Err(damaged()) }
}

pub fn read(file: &File, range: Range<usize>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; range.len()];
    file.read_exact_at(&mut bytes, range.start as u64).map(|()| bytes)
}

fn damaged() -> io::Error {
    io::Error::other("it is damaged")
}
