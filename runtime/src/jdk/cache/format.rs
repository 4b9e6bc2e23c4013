//! The bytes of a snapshot's file.
//!
//! ```text
//! | checksum | six lengths | key | saved statics | landmarks | Java objects | padding | constants | padding | arena |
//! ```

use crate::saved::pages::LARGEST_PAGE;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

const WORD: usize = size_of::<usize>();
const HEADER_SIZE: usize = 7 * WORD;

/// Where the parts lie in a file.
pub struct Layout {
    /// The key's hashes, the address of the maker's executable, and then the names of the properties that the boot has used.
    pub key: Range<usize>,
    pub statics: Range<usize>,
    pub landmarks: Range<usize>,
    pub objects: Range<usize>,
    /// This part and the next are mapped, so each starts a page.
    pub constants: Range<usize>,
    pub arena: Range<usize>,
}

impl Layout {
    fn new([key, statics, landmarks, objects, constants, arena]: [usize; 6]) -> Option<Layout> {
        let span = |start: usize, length| Some(start..start.checked_add(length)?);
        let key = span(HEADER_SIZE, key)?;
        let statics = span(key.end, statics)?;
        let landmarks = span(statics.end, landmarks)?;
        let objects = span(landmarks.end, objects)?;
        let constants = span(objects.end.checked_next_multiple_of(LARGEST_PAGE)?, constants)?;
        let arena = span(constants.end.checked_next_multiple_of(LARGEST_PAGE)?, arena)?;
        Some(Layout { key, statics, landmarks, objects, constants, arena })
    }

    /// Reads the header of a file of `size` bytes, which the parts must fill.
    pub fn read(file: &File, size: usize) -> io::Result<Layout> {
        let header = read(file, WORD..HEADER_SIZE)?;
        let lengths = std::array::from_fn(|index| usize::from_ne_bytes(header.as_chunks().0[index]));
        Layout::new(lengths).filter(|layout| layout.arena.end == size).ok_or_else(damaged)
    }
}

/// The parts are in the order of [`Layout`]'s fields.
pub fn write(mut file: &File, parts: [&[u8]; 6]) -> io::Result<()> {
    let lengths = parts.map(<[u8]>::len);
    let layout = Layout::new(lengths).ok_or(io::ErrorKind::FileTooLarge)?;
    let gaps = [layout.objects.end..layout.constants.start, layout.constants.end..layout.arena.start];
    let (lengths, gaps) = (lengths.map(usize::to_ne_bytes), gaps.map(|gap| vec![0; gap.len()]));
    let [key, statics, landmarks, objects, constants, arena] = parts;
    let contents = [lengths.as_flattened(), key, statics, landmarks, objects, &gaps[0], constants, &gaps[1], arena];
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
