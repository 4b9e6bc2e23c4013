//! CRC-32, CRC-32C and Adler-32, of arrays and of direct buffers.

use super::arrays::{Argument, elements, part};
use super::{StandIn, routine, strips};

const CRC32: &str = "java/util/zip/CRC32";
const CRC32C: &str = "java/util/zip/CRC32C";
const ADLER: &str = "java/util/zip/Adler32";

pub static STAND_INS: &[StandIn] = &[
    (CRC32, "update", "(II)I", routine!(crc32_of_byte(sum, byte), writes None)),
    (CRC32, "updateBytes0", "(I[BII)I", routine!(crc32_of_array(sum, bytes, from, length), writes None)),
    (CRC32, "updateByteBuffer0", "(IJII)I", routine!(crc32_of_memory(sum, address, from, length), writes None)),
    (CRC32C, "updateBytes", "(I[BII)I", routine!(crc32c_of_array(sum, bytes, from, end), writes None)),
    (CRC32C, "updateDirectByteBuffer", "(IJII)I", routine!(crc32c_of_memory(sum, address, from, end), writes None)),
    (ADLER, "update", "(II)I", routine!(adler_of_byte(sum, byte), writes None)),
    (ADLER, "updateBytes", "(I[BII)I", routine!(adler_of_array(sum, bytes, from, length), writes None)),
    (ADLER, "updateByteBuffer", "(IJII)I", routine!(adler_of_memory(sum, address, from, length), writes None)),
];

fn crc32(sum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(sum);
    hasher.update(bytes);
    hasher.finalize()
}

/// The library keeps this one's running value inverted.
fn crc32c(sum: u32, bytes: &[u8]) -> u32 {
    !crc32c::crc32c_append(!sum, bytes)
}

fn adler(sum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(sum);
    hasher.write(bytes);
    hasher.finish()
}

#[inline(always)]
fn of_array(step: impl Fn(u32, &[u8]) -> u32, sum: u32, bytes: Argument, from: i32, length: i32) -> Option<i64> {
    let sum = strips::fold([bytes], length.try_into().ok()?, sum, move |[bytes], strip, sum| {
        Some(step(sum, &part(elements(bytes)?, from, length)?[strip]))
    });
    sum.map(i64::from)
}

#[inline(always)]
fn of_memory(step: impl Fn(u32, &[u8]) -> u32, sum: u32, address: usize, from: i32, length: i32) -> Option<i64> {
    let start = address.checked_add(from.try_into().ok()?).filter(|&start| start != 0)?;
    let sum = strips::fold([], length.try_into().ok()?, sum, move |[], strip, sum| {
        // SAFETY: the library passes a range of a direct buffer, which it keeps alive.
        Some(step(sum, unsafe { std::slice::from_raw_parts((start + strip.start) as *const u8, strip.len()) }))
    });
    sum.map(i64::from)
}

fn crc32_of_byte(sum: u32, byte: u8) -> Option<i64> {
    Some(crc32(sum, &[byte]).into())
}

fn crc32_of_array(sum: u32, bytes: Argument, from: i32, length: i32) -> Option<i64> {
    of_array(crc32, sum, bytes, from, length)
}

fn crc32_of_memory(sum: u32, address: usize, from: i32, length: i32) -> Option<i64> {
    of_memory(crc32, sum, address, from, length)
}

fn crc32c_of_array(sum: u32, bytes: Argument, from: i32, end: i32) -> Option<i64> {
    of_array(crc32c, sum, bytes, from, end.checked_sub(from)?)
}

fn crc32c_of_memory(sum: u32, address: usize, from: i32, end: i32) -> Option<i64> {
    of_memory(crc32c, sum, address, from, end.checked_sub(from)?)
}

fn adler_of_byte(sum: u32, byte: u8) -> Option<i64> {
    Some(adler(sum, &[byte]).into())
}

fn adler_of_array(sum: u32, bytes: Argument, from: i32, length: i32) -> Option<i64> {
    of_array(adler, sum, bytes, from, length)
}

fn adler_of_memory(sum: u32, address: usize, from: i32, length: i32) -> Option<i64> {
    of_memory(adler, sum, address, from, length)
}
