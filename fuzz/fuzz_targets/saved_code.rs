//! A file of saved compilations gives back what was written, or less if it is damaged, and no contents upset the decoder.
#![no_main]

use bromo::jit::saved::{self, format};
use bromo_runtime::object::Fingerprint;
use std::io::Cursor;

const KEY: u64 = 21;

/// Each record's method, loop entry, progress and contents; bytes to write over the file; and perhaps a new size for it.
type Input<'a> = (Vec<(u64, Option<u16>, u32, &'a [u8])>, Vec<(u16, &'a [u8])>, Option<u16>);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let (records, blots, new_size) = input;
    let written = Vec::from_iter(records.iter().map(|record| record.3));
    let record = |&(method, entry, progress, contents): &(u64, Option<u16>, u32, &[u8])| {
        format::record(KEY, Fingerprint(method), entry.map(u32::from), progress, contents).unwrap()
    };
    let mut file = Vec::from_iter(records.iter().flat_map(record));
    assert_eq!(readable(&file), written);

    for (offset, bytes) in blots {
        file.iter_mut().skip(offset.into()).zip(bytes).for_each(|(byte, &blot)| *byte = blot);
    }
    file.resize(new_size.map_or(file.len(), usize::from), 0);
    assert!(readable(&file).iter().all(|contents| written.contains(contents)));

    for (_, _, image) in written.into_iter().filter_map(saved::decode) {
        image.read();
    }
});

fn readable(file: &[u8]) -> Vec<&[u8]> {
    let read = |listed: (_, format::Version)| {
        format::contents(&file[listed.1.offset as usize..][..listed.1.length], KEY, listed)
    };
    format::list(Cursor::new(file), file.len() as u64, KEY).into_iter().filter_map(read).collect()
}
