//! A snapshot's file gives back what was written, any damage to it is noticed, and no header leads outside it.
#![no_main]

use bromo_runtime::jdk::cache::format::{self, Layout};
use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

static FILE: LazyLock<File> = LazyLock::new(|| tempfile::tempfile().expect("a temporary file"));

/// The parts, bytes to write over them at some offsets, and perhaps a new size for the file.
type Input<'a> = ([&'a [u8]; 6], Vec<(u32, &'a [u8])>, Option<u32>);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let ((parts, blots, new_size), mut file) = (input, &*FILE);
    file.set_len(0).and_then(|()| file.rewind()).unwrap();
    format::write(file, parts).unwrap();
    let written = contents(file);
    format::verify(file, written.len()).unwrap();
    assert_eq!(parts_of(file, written.len()).unwrap(), parts);

    for (offset, bytes) in blots {
        file.write_all_at(bytes, u64::from(offset) % written.len() as u64).unwrap();
    }
    if let Some(size) = new_size {
        file.set_len(u64::from(size) % (2 * written.len() as u64)).unwrap();
    }
    let damaged = contents(file);
    assert_eq!(format::verify(file, damaged.len()).is_ok(), damaged == written);
    parts_of(file, damaged.len());
});

fn contents(file: &File) -> Vec<u8> {
    format::read(file, 0..file.metadata().unwrap().len() as usize).unwrap()
}

fn parts_of(file: &File, size: usize) -> Option<[Vec<u8>; 6]> {
    let Layout { key, statics, landmarks, objects, constants, arena } = Layout::read(file, size).ok()?;
    Some([key, statics, landmarks, objects, constants, arena].map(|part| format::read(file, part).expect("a part of the file")))
}
