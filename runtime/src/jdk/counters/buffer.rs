//! The layout of the counters, which is version 2.0 of what the JDK's `sun.jvmstat` package reads.
//!
//! ```text
//! header  | magic | order, version, ready | used | overflow | time of change | first entry | entries |
//! entry   | size | name's offset | array's length | type, flags, units, variability | value's offset | name | value |
//! ```
//! Entries are only ever added. A reader takes a size of zero for the end, so each entry's is written last.

use crate::log;
use memmap2::MmapMut;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

/// Readers insist on whole pages, which may be this large.
pub const SIZE: usize = 64 << 10;

const HEADER_SIZE: usize = 32;
const IS_READY: usize = 7;
const USED: usize = 8;
const OVERFLOW: usize = 12;
const CHANGE_TIME: usize = 16;
const FIRST_ENTRY: usize = 24;
const ENTRY_COUNT: usize = 28;
const ENTRY_HEADER_SIZE: usize = 20;

/// What a counter measures and how it changes, in the JDK's numbers for its `Units` and its `Variability`.
#[derive(Clone, Copy)]
pub struct Nature {
    pub units: u8,
    pub variability: u8,
}

impl Nature {
    pub const NUMBER: Nature = Nature { units: 1, variability: 3 };
    pub const BYTES: Nature = Nature { units: 2, variability: 3 };
    pub const NANOSECONDS: Nature = Nature { units: 3, variability: 2 };
    pub const EVENTS: Nature = Nature { units: 4, variability: 2 };
    pub const TEXT: Nature = Nature { units: 5, variability: 3 };
    pub const FIXED_TEXT: Nature = Nature { units: 5, variability: 1 };
    pub const HERTZ: Nature = Nature { units: 6, variability: 1 };
}

pub struct Buffer {
    memory: MmapMut,
    used: usize,
    /// Where each counter's value lies; none if it found no room.
    values: FxHashMap<Box<str>, Option<Range<usize>>>,
}

/// A header that says that the counters are not ready yet.
pub fn first_header() -> [u8; HEADER_SIZE] {
    let mut header = [0; HEADER_SIZE];
    header[..IS_READY].copy_from_slice(&[0xCA, 0xFE, 0xC0, 0xC0, cfg!(target_endian = "little").into(), 2, 0]);
    header[FIRST_ENTRY..ENTRY_COUNT].copy_from_slice(&(HEADER_SIZE as u32).to_ne_bytes());
    header
}

pub fn publish_as_it_is(file: &File) {
    _ = file.write_at(&[1], IS_READY as u64);
}

impl Buffer {
    pub fn new(file: Option<&File>) -> io::Result<Buffer> {
        // SAFETY: the file is this user's alone, and others only read it. Its blocks are taken first, as a store to a
        // hole on a full disk would be a fatal signal.
        let mut memory = match file.filter(|file| unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, SIZE as _) == 0 })
        {
            // SAFETY: as above.
            Some(file) => unsafe { MmapMut::map_mut(file) },
            None => MmapMut::map_anon(SIZE),
        }?;
        memory[..HEADER_SIZE].copy_from_slice(&first_header());
        Ok(Buffer { memory, used: HEADER_SIZE, values: FxHashMap::default() })
    }

    pub fn address(&self) -> usize {
        self.memory.as_ptr() as usize
    }

    /// Lets waiting readers go on.
    pub fn publish(&mut self) {
        fence(Release);
        self.memory[IS_READY] = 1;
    }

    pub fn set_number(&mut self, name: &str, nature: Nature, number: u64) {
        if let Some(place) = self.place(name, nature, None) {
            self.store(place.start, number);
        }
    }

    /// The text is cut to `capacity` bytes, of which the last is zero. Only the first call's capacity counts.
    pub fn set_text(&mut self, name: &str, nature: Nature, text: &[u8], capacity: usize) {
        if let Some(place) = self.place(name, nature, Some(capacity.max(1))) {
            let length = text.len().min(place.len() - 1);
            let (start, rest) = self.memory[place].split_at_mut(length);
            start.copy_from_slice(&text[..length]);
            rest.fill(0);
        }
    }

    /// In one piece, since another process may be reading it.
    fn store(&mut self, offset: usize, number: u64) {
        let bytes = &mut self.memory[offset..offset + size_of::<u64>()];
        // SAFETY: the bytes are borrowed, and entries and their values start at multiples of eight.
        unsafe { AtomicU64::from_ptr(bytes.as_mut_ptr().cast()) }.store(number, Relaxed);
    }

    fn put(&mut self, offset: usize, number: usize) {
        self.memory[offset..offset + size_of::<u32>()].copy_from_slice(&(number as u32).to_ne_bytes());
    }

    /// `length` is that of an array of bytes, or none for a number.
    fn place(&mut self, name: &str, nature: Nature, length: Option<usize>) -> Option<Range<usize>> {
        self.values.get(name).cloned().unwrap_or_else(|| {
            let place = self.append(name, nature, length);
            self.values.insert(name.into(), place.clone());
            place
        })
    }

    fn append(&mut self, name: &str, nature: Nature, length: Option<usize>) -> Option<Range<usize>> {
        let (start, value_size) = (self.used, length.unwrap_or(size_of::<u64>()));
        let value_offset = (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(8);
        let size = (value_offset + value_size).next_multiple_of(8);
        if start + size > SIZE {
            self.put(OVERFLOW, size);
            return None;
        }
        let (kind, is_stable) = (if length.is_some() { b'B' } else { b'J' }, name.starts_with("java."));
        self.put(start + 4, ENTRY_HEADER_SIZE);
        self.put(start + 8, length.unwrap_or(0));
        self.memory[start + 12..][..4].copy_from_slice(&[kind, is_stable.into(), nature.units, nature.variability]);
        self.put(start + 16, value_offset);
        self.memory[start + ENTRY_HEADER_SIZE..][..name.len()].copy_from_slice(name.as_bytes());
        fence(Release);
        self.put(start, size);
        self.used += size;
        self.put(USED, self.used);
        self.put(ENTRY_COUNT, self.values.values().flatten().count() + 1);
        self.store(CHANGE_TIME, log::uptime().as_nanos() as u64);
        Some(start + value_offset..start + value_offset + value_size)
    }
}
