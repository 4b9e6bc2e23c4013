//! Checksums and the compression functions of message digests, for which processors have instructions.

use super::arrays::{Argument, cells, elements, part};
use super::{StandIn, elements_of, routine, strips};
use bromo_runtime::object::Kind::{Int, Long};
use bromo_runtime::object::{Obj, Primitive, TypedField};
use std::cell::Cell;
use std::sync::OnceLock;

const COMPRESS: &str = "implCompress0";

pub static STAND_INS: &[StandIn] = &[
    ("java/util/zip/CRC32", "update", "(II)I", routine!(crc32_of_byte(crc, byte), writes None)),
    ("java/util/zip/CRC32", "updateBytes0", "(I[BII)I", routine!(crc32(crc, bytes, from, length), writes None)),
    ("java/util/zip/CRC32C", "updateBytes", "(I[BII)I", routine!(crc32c(crc, bytes, from, to), writes None)),
    ("sun/security/provider/SHA", COMPRESS, "([BI)V", routine!(sha1(digest, bytes, from), writes elements_of(Int))),
    ("sun/security/provider/SHA2", COMPRESS, "([BI)V", routine!(sha256(digest, bytes, from), writes elements_of(Int))),
    ("sun/security/provider/SHA5", COMPRESS, "([BI)V", routine!(sha512(digest, bytes, from), writes elements_of(Long))),
];

fn continue_crc32(crc: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

/// The library keeps this one's running value inverted.
fn continue_crc32c(crc: u32, bytes: &[u8]) -> u32 {
    !crc32c::crc32c_append(!crc, bytes)
}

#[inline(always)]
fn checksum(sum: u32, bytes: Argument, from: i32, length: i32, step: impl Fn(u32, &[u8]) -> u32) -> Option<i64> {
    let sum = strips::fold([bytes], length.try_into().ok()?, sum, move |[bytes], strip, sum| {
        Some(step(sum, &part(elements(bytes)?, from, length)?[strip]))
    });
    sum.map(i64::from)
}

fn crc32_of_byte(crc: u32, byte: u8) -> Option<i64> {
    Some(continue_crc32(crc, &[byte]).into())
}

fn crc32(crc: u32, bytes: Argument, from: i32, length: i32) -> Option<i64> {
    checksum(crc, bytes, from, length, continue_crc32)
}

fn crc32c(crc: u32, bytes: Argument, from: i32, to: i32) -> Option<i64> {
    checksum(crc, bytes, from, to.checked_sub(from)?, continue_crc32c)
}

/// Mixes one block into the array in a digest's `state` field, which `place` remembers.
#[inline(always)]
fn mix_block<T: Primitive, const WORDS: usize, const BYTES: usize>(
    place: &OnceLock<Option<TypedField<Obj>>>,
    (digest, bytes, from): (Argument, Argument, i32),
    compress: fn(&mut [T; WORDS], &[[u8; BYTES]]),
) -> Option<i64> {
    let digest = digest.object()?;
    let field = (*place.get_or_init(|| digest.class().field_named("state").and_then(TypedField::new)))?;
    let state = Argument::of(digest.get(field));
    let state: &[Cell<T>; WORDS] = cells(&state)?.try_into().ok()?;
    let mut words = state.each_ref().map(Cell::get);
    compress(&mut words, part(elements(&bytes)?, from, BYTES as i32)?.as_chunks().0);
    state.iter().zip(words).for_each(|(cell, word)| cell.set(word));
    Some(0)
}

fn sha1(digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
    static STATE: OnceLock<Option<TypedField<Obj>>> = OnceLock::new();
    mix_block(&STATE, (digest, bytes, from), sha1::block_api::compress)
}

fn sha256(digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
    static STATE: OnceLock<Option<TypedField<Obj>>> = OnceLock::new();
    mix_block(&STATE, (digest, bytes, from), sha2::block_api::compress256)
}

fn sha512(digest: Argument, bytes: Argument, from: i32) -> Option<i64> {
    static STATE: OnceLock<Option<TypedField<Obj>>> = OnceLock::new();
    mix_block(&STATE, (digest, bytes, from), sha2::block_api::compress512)
}
