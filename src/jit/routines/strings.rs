//! The loops beneath `String` that compare, search and hash, and their like in `Arrays`.

use super::arrays::{elements, object, part, utf16};
use super::{StandIn, routine};
use bromo_runtime::object::Kind;

const LATIN1: &str = "java/lang/StringLatin1";
const UTF16: &str = "java/lang/StringUTF16";
const ARRAYS: &str = "jdk/internal/util/ArraysSupport";

pub static STAND_INS: &[StandIn] = &[
    (LATIN1, "equals", "([B[B)Z", routine!(equals(a, b), writes None)),
    (LATIN1, "compareTo", "([B[B)I", routine!(compare_latin1(a, b), writes None)),
    (UTF16, "compareTo", "([B[B)I", routine!(compare_utf16(a, b), writes None)),
    (LATIN1, "indexOfChar", "([BIII)I", routine!(find_byte(text, byte, from, to), writes None)),
    (UTF16, "indexOfChar", "([BIII)I", routine!(find_unit(text, unit, from, to), writes None)),
    (LATIN1, "indexOf", "([BI[BII)I", routine!(find_text(text, length, wanted, count, from), writes None)),
    (LATIN1, "hashCode", "([B)I", routine!(hash_latin1(text), writes None)),
    (ARRAYS, "vectorizedHashCode", "(Ljava/lang/Object;IIII)I", routine!(hash_array(a, b, c, d, e), writes None)),
    (
        ARRAYS,
        "vectorizedMismatch",
        "(Ljava/lang/Object;JLjava/lang/Object;JII)I",
        routine!(mismatch_in_memory(a, a_offset, b, b_offset, length, shift), writes None),
    ),
];

fn equals(a: usize, b: usize) -> Option<i64> {
    Some((elements::<u8>(a)? == elements::<u8>(b)?).into())
}

/// Where two texts first differ, within the length of the shorter.
#[inline(always)]
fn mismatch(a: &[u8], b: &[u8]) -> Option<usize> {
    let length = a.len().min(b.len());
    let (a, b) = (&a[..length], &b[..length]);
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let mut at = 32 * blocks.take_while(|(a, b)| a == b).count();
    while let (Some(&a), Some(&b)) = (a[at..].first_chunk(), b[at..].first_chunk()) {
        match u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            0 => at += 8,
            difference => return Some(at + difference.trailing_zeros() as usize / 8),
        }
    }
    (at..length).find(|&at| a[at] != b[at])
}

#[inline(always)]
fn compare<T: Copy + Into<i64>>(a: &[T], b: &[T], mismatch: Option<usize>) -> i64 {
    mismatch.map_or(a.len() as i64 - b.len() as i64, |at| a[at].into() - b[at].into())
}

fn compare_latin1(a: usize, b: usize) -> Option<i64> {
    let (a, b) = (elements(a)?, elements(b)?);
    Some(compare(a, b, mismatch(a, b)))
}

fn compare_utf16(a: usize, b: usize) -> Option<i64> {
    Some(compare(utf16(a)?, utf16(b)?, mismatch(elements(a)?, elements(b)?).map(|byte| byte / 2)))
}

/// Gives the index of the first element that differs, or the complement of how many it has left unchecked.
fn mismatch_in_memory(a: usize, a_offset: usize, b: usize, b_offset: usize, length: i32, shift: u8) -> Option<i64> {
    let size = usize::try_from(length).ok()? << shift;
    // SAFETY: the library's own code reads these ranges through `Unsafe`, so its callers have checked them.
    let bytes = |start: usize| unsafe { std::slice::from_raw_parts(start as *const u8, size) };
    let found =
        if size == 0 { None } else { mismatch(bytes(a.wrapping_add(a_offset)), bytes(b.wrapping_add(b_offset))) };
    Some(found.map_or(!0, |byte| (byte >> shift) as i64))
}

/// Searches between two indices, and gives what `indexOf` does.
#[inline(always)]
fn find_between<T>(text: &[T], from: i32, to: i32, find: impl FnOnce(&[T]) -> Option<usize>) -> Option<i64> {
    let found = if from >= to { None } else { find(part(text, from, to.checked_sub(from)?)?) };
    Some(found.map_or(-1, |at| i64::from(from) + at as i64))
}

fn find_byte(text: usize, byte: i32, from: i32, to: i32) -> Option<i64> {
    let byte = u8::try_from(byte).ok()?;
    find_between(elements(text)?, from, to, |text| memchr::memchr(byte, text))
}

fn find_unit(text: usize, unit: i32, from: i32, to: i32) -> Option<i64> {
    find_between(utf16(text)?, from, to, |text| {
        let unit = u16::try_from(unit).ok()?;
        Some(super::recode::count_while(text, |other| other != unit)).filter(|&at| at < text.len())
    })
}

fn find_text(text: usize, length: i32, wanted: usize, count: i32, from: i32) -> Option<i64> {
    /// Most matches are nearer than this, and sooner found than a vectorised search is set up.
    const NEAR: usize = 48;
    let wanted = part(elements::<u8>(wanted)?, 0, count)?;
    let (&first, &last) = wanted.first().zip(wanted.last())?;
    find_between(elements(text)?, from, length, |text| {
        let is_match = |it: &[u8]| it[0] == first && it[it.len() - 1] == last && (it.len() <= 2 || it == wanted);
        let near = text.windows(wanted.len()).take(NEAR).position(is_match);
        near.or_else(|| Some(NEAR + memchr::memmem::find(text.get(NEAR..)?, wanted)?))
    })
}

/// `31 * hash + element` for each element, four at a time so that the multiplications overlap.
#[inline(always)]
fn hash<T: Copy + Into<i32>>(initial: i32, elements: &[T]) -> i64 {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (fours, rest) = elements.as_chunks::<4>();
    let stride = |hash: i32, four: &[T; 4]| hash.wrapping_mul(31i32.pow(4)).wrapping_add(four.iter().fold(0, step));
    rest.iter().fold(fours.iter().fold(initial, stride), step).into()
}

fn hash_latin1(text: usize) -> Option<i64> {
    Some(hash(0, elements::<u8>(text)?))
}

/// `code` is as for `newarray`, with boolean standing for unsigned bytes.
fn hash_array(array: usize, from: i32, length: i32, initial: i32, code: u8) -> Option<i64> {
    Some(match (Kind::of_array_code(code)?, object(array)?.class().element) {
        (Kind::Boolean, Kind::Byte) => hash(initial, part(elements::<u8>(array)?, from, length)?),
        (Kind::Byte, Kind::Byte) => hash(initial, part(elements::<i8>(array)?, from, length)?),
        (Kind::Char, Kind::Byte) => hash(initial, part(utf16(array)?, from, length)?),
        (Kind::Char, Kind::Char) => hash(initial, part(elements::<u16>(array)?, from, length)?),
        (Kind::Short, Kind::Short) => hash(initial, part(elements::<i16>(array)?, from, length)?),
        (Kind::Int, Kind::Int) => hash(initial, part(elements::<i32>(array)?, from, length)?),
        _ => return None,
    })
}
