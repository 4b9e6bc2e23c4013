//! The bytes of a program's file: one record for each compilation, in the order in which runs have added them.
//!
//! ```text
//! | method | loop entry | progress | length | checksum of those | contents | checksum of all |
//! ```
//!
//! Both checksums start from the file's key, so a record that was made for other settings counts as damaged.

use bromo_runtime::code::Pc;
use bromo_runtime::object::Fingerprint;
use std::io::{BufReader, Read, Seek};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const FIELDS_SIZE: usize = 20;
const CHECKSUM_SIZE: usize = size_of::<u64>();
const HEADER_SIZE: usize = FIELDS_SIZE + CHECKSUM_SIZE;
/// No compilation within its budget comes near this.
const LARGEST_CONTENTS: usize = 8 << 20;

/// One compilation of a method. Of two, the greater is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Version {
    /// How many classes the program had loaded. A later compilation knows more of its ways.
    pub progress: u32,
    pub offset: u64,
    /// Of the whole record.
    pub length: usize,
    pub loop_entry: Option<Pc>,
}

fn seal(bytes: &mut Vec<u8>, key: u64) {
    bytes.extend(xxh3_64_with_seed(bytes, key).to_le_bytes());
}

fn unseal(bytes: &[u8], key: u64) -> Option<&[u8]> {
    let (sealed, checksum) = bytes.split_last_chunk()?;
    (xxh3_64_with_seed(sealed, key).to_le_bytes() == *checksum).then_some(sealed)
}

pub fn record(
    key: u64,
    method: Fingerprint,
    loop_entry: Option<Pc>,
    progress: u32,
    contents: &[u8],
) -> Option<Vec<u8>> {
    let length = (contents.len() <= LARGEST_CONTENTS).then_some(contents.len() as u32)?;
    let mut bytes = Vec::with_capacity(HEADER_SIZE + contents.len() + CHECKSUM_SIZE);
    bytes.extend(method.0.to_le_bytes());
    bytes.extend([loop_entry.map_or(0, |pc| pc + 1), progress, length].map(u32::to_le_bytes).as_flattened());
    seal(&mut bytes, key);
    bytes.extend(contents);
    seal(&mut bytes, key);
    Some(bytes)
}

fn header(bytes: &[u8], key: u64, offset: u64) -> Option<(Fingerprint, Version)> {
    let (&method, rest) = unseal(bytes.get(..HEADER_SIZE)?, key)?.split_first_chunk()?;
    let [loop_entry, progress, length] = std::array::from_fn(|field| u32::from_le_bytes(rest.as_chunks().0[field]));
    let length = HEADER_SIZE + Some(length as usize).filter(|&length| length <= LARGEST_CONTENTS)? + CHECKSUM_SIZE;
    Some((
        Fingerprint(u64::from_le_bytes(method)),
        Version { progress, offset, length, loop_entry: loop_entry.checked_sub(1) },
    ))
}

/// The records of a file of `size` bytes, up to the first that is cut short or has a damaged header.
pub fn list(file: impl Read + Seek, size: u64, key: u64) -> Vec<(Fingerprint, Version)> {
    let (mut file, mut offset) = (BufReader::new(file), 0);
    let next = || {
        let mut bytes = [0; HEADER_SIZE];
        file.read_exact(&mut bytes).ok()?;
        let (method, version) = header(&bytes, key, offset)?;
        offset += version.length as u64;
        file.seek_relative((version.length - HEADER_SIZE) as i64).ok()?;
        (offset <= size).then_some((method, version))
    };
    std::iter::from_fn(next).collect()
}

/// None unless `record` is whole, and is the one that [`list`] has found.
pub fn contents(record: &[u8], key: u64, listed: (Fingerprint, Version)) -> Option<&[u8]> {
    header(record, key, listed.1.offset).filter(|&found| found == listed)?;
    unseal(record, key)?.get(HEADER_SIZE..)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Cursor;

    fn readable(file: &[u8], key: u64) -> Vec<&[u8]> {
        let read = |listed: (_, Version)| contents(&file[listed.1.offset as usize..][..listed.1.length], key, listed);
        list(Cursor::new(file), file.len() as u64, key).into_iter().filter_map(read).collect()
    }

    #[test]
    fn a_record_is_read_as_it_was_written_or_not_at_all() {
        let texts: [&[u8]; 3] = [b"first", b"", b"third"];
        let records = texts.map(|text| record(7, Fingerprint(9), Some(0), 3, text).unwrap());
        let file = records.concat();
        assert_eq!(readable(&file, 7), texts);
        assert_eq!(list(Cursor::new(&file), file.len() as u64, 7)[0].1.loop_entry, Some(0));
        assert!(readable(&file, 8).is_empty());
        for place in 0..file.len() {
            let mut damaged = file.clone();
            damaged[place] ^= 0x10;
            for found in [readable(&damaged, 7), readable(&file[..place], 7)] {
                assert!(found.len() < texts.len() && found.iter().all(|text| texts.contains(text)), "{place}");
            }
        }
    }
}
