//! Reads `lib/modules`, the JDK's jimage file.
//!
//! ```text
//! | header | redirects: i32[n] | location offsets: u32[n] | locations | strings | resources |
//! ```
//!
//! The two tables are a perfect hash of paths such as `/java.base/java/lang/Object.class`.

#![forbid(unsafe_code)]

use super::unpack::inflate;
use libdeflater::Decompressor;
use std::borrow::Cow;

const MAGIC: u32 = 0xcafe_dada;
const VERSION: u32 = 1 << 16;
const HEADER_SIZE: usize = 28;
const HASH_PRIME: u32 = 0x0100_0193;
/// What precedes a resource that `jlink --compress` deflated.
const COMPRESSION_HEADER_SIZE: usize = 29;

// The attributes of a location, by number. Those up to the extension are offsets of strings.
const MODULE: usize = 1;
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

pub struct Image<'a> {
    pub bytes: &'a [u8],
    redirects: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    locations: &'a [u8],
    strings: &'a [u8],
    resources: &'a [u8],
}

impl<'a> Image<'a> {
    /// None unless the bytes are a whole image of a version that is understood.
    pub fn new(bytes: &'a [u8]) -> Option<Image<'a>> {
        let (header, rest) = bytes.split_at_checked(HEADER_SIZE)?;
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]);
        let (redirects, rest) = rest.split_at_checked(word(4) as usize * 4)?;
        let (offsets, rest) = rest.split_at_checked(word(4) as usize * 4)?;
        let (locations, rest) = rest.split_at_checked(word(5) as usize)?;
        let (strings, resources) = rest.split_at_checked(word(6) as usize)?;
        let (redirects, offsets) = (redirects.as_chunks().0, offsets.as_chunks().0);
        (word(0) == MAGIC && word(1) == VERSION && !redirects.is_empty()).then_some(Image {
            bytes,
            redirects,
            offsets,
            locations,
            strings,
            resources,
        })
    }

    /// The class file of `class`, an internal name, in `module`.
    pub fn class(&self, module: &str, class: &str) -> Option<Cow<'a, [u8]>> {
        let index_for = |seed: u32| {
            let path = ["/", module, "/", class, ".class"].into_iter().flat_map(str::bytes);
            let hash = path.fold(seed, |hash, byte| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte));
            (hash & 0x7fff_ffff) as usize % self.redirects.len()
        };
        let index = match i32::from_ne_bytes(self.redirects[index_for(HASH_PRIME)]) {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => index_for(seed as u32),
        };
        let location = self.location(u32::from_ne_bytes(*self.offsets.get(index)?) as usize)?;

        // A path that is not in the image hashes to some other's place.
        let (parent, base) = class.rsplit_once('/').unwrap_or(("", class));
        let expected = [(MODULE, module), (PARENT, parent), (BASE, base), (EXTENSION, "class")];
        if !expected.iter().all(|&(attribute, text)| self.has_string(location[attribute], text)) {
            return None;
        }
        let resource = self.resources.get(location[OFFSET]..)?;
        match location[COMPRESSED_SIZE] {
            0 => resource.get(..location[SIZE]).map(Cow::Borrowed),
            size => {
                let deflated = resource.get(COMPRESSION_HEADER_SIZE..size)?;
                inflate(Decompressor::zlib_decompress, deflated, location[SIZE]).map(Cow::Owned)
            }
        }
    }

    /// Each attribute is a byte with its number and its length less one, then a big-endian value.
    fn location(&self, offset: usize) -> Option<[usize; 8]> {
        let mut values = [0; 8];
        let mut stream = self.locations.get(offset..)?;
        loop {
            let (&tag, rest) = stream.split_first()?;
            if tag >> 3 == 0 {
                return Some(values);
            }
            let (value, rest) = rest.split_at_checked(usize::from(tag & 7) + 1)?;
            *values.get_mut(usize::from(tag >> 3))? = value.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            stream = rest;
        }
    }

    fn has_string(&self, offset: usize, text: &str) -> bool {
        let rest = self.strings.get(offset..).and_then(|string| string.strip_prefix(text.as_bytes()));
        rest.is_some_and(|rest| rest.first() == Some(&0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An image whose one resource is `/m/p/C.class`.
    fn image() -> Vec<u8> {
        let locations = [1 << 3, 1, 2 << 3, 3, 3 << 3, 5, 4 << 3, 7, 7 << 3, 2, 0];
        let strings = b"\0m\0p\0C\0class\0";
        let words = [MAGIC, VERSION, 0, 1, 1, locations.len() as u32, strings.len() as u32, u32::MAX, 0];
        words.iter().flat_map(|word| word.to_ne_bytes()).chain(locations).chain(*strings).chain(*b"ok").collect()
    }

    #[test]
    fn finds_only_the_path_that_is_there() {
        let bytes = image();
        let image = Image::new(&bytes).unwrap();
        assert_eq!(image.class("m", "p/C").as_deref(), Some(&b"ok"[..]));
        for (module, class) in [("n", "p/C"), ("m", "C"), ("m", "p/Cc"), ("m", "p/")] {
            assert_eq!(image.class(module, class), None);
        }
    }

    #[test]
    fn a_truncated_image_has_no_classes() {
        let bytes = image();
        for length in 0..bytes.len() {
            assert_eq!(Image::new(&bytes[..length]).and_then(|image| image.class("m", "p/C")), None);
        }
    }
}
