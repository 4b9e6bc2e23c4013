//! The loops beneath `String` that compare, search and hash, and their like in `Arrays`.

use super::arrays::{Argument, elements, part, utf16, words};
use super::strips::{self, STRIP};
use super::{StandIn, routine};
use bromo_runtime::object::Kind;

const LATIN1: &str = "java/lang/StringLatin1";
const UTF16: &str = "java/lang/StringUTF16";
const ARRAYS: &str = "jdk/internal/util/ArraysSupport";
/// In bytes. Such a text is compared sooner than a quicker way is set up.
const SHORT: usize = 32;

pub static STAND_INS: &[StandIn] = &[
    (LATIN1, "equals", "([B[B)Z", routine!(equals(a, b), writes None)),
    (LATIN1, "compareTo", "([B[B)I", routine!(compare_latin1(a, b), writes None)),
    (UTF16, "compareTo", "([B[B)I", routine!(compare_utf16(a, b), writes None)),
    (LATIN1, "indexOfChar", "([BIII)I", routine!(find_byte(text, byte, from, to), writes None)),
    (UTF16, "indexOfChar", "([BIII)I", routine!(find_unit(text, unit, from, to), writes None)),
    (LATIN1, "indexOf", "([BI[BII)I", routine!(find_text(text, length, wanted, count, from), writes None)),
    (UTF16, "indexOfUnsafe", "([BI[BII)I", routine!(find_utf16_in_utf16(a, b, c, d, e), writes None)),
    (UTF16, "indexOfLatin1Unsafe", "([BI[BII)I", routine!(find_latin1_in_utf16(a, b, c, d, e), writes None)),
    (LATIN1, "hashCode", "([B)I", routine!(hash_latin1(text), writes None)),
    (UTF16, "hashCode", "([B)I", routine!(hash_utf16(text), writes None)),
    (ARRAYS, "vectorizedHashCode", "(Ljava/lang/Object;IIII)I", routine!(hash_array(a, b, c, d, e), writes None)),
    (
        ARRAYS,
        "vectorizedMismatch",
        "(Ljava/lang/Object;JLjava/lang/Object;JII)I",
        routine!(mismatch_in_memory(a, a_offset, b, b_offset, length, shift), writes None),
    ),
];

fn equals(a: Argument, b: Argument) -> Option<i64> {
    let length = elements::<u8>(&a)?.len();
    if length != elements::<u8>(&b)?.len() {
        return Some(false.into());
    }
    if length > SHORT {
        return equals_long(a, b, length);
    }
    Some(short_mismatch(&a, &b, length)?.is_none().into())
}

/// The two bytes at which two arrays first differ, among so many.
#[inline(always)]
fn short_mismatch(a: &Argument, b: &Argument, length: usize) -> Option<Option<[u8; 2]>> {
    let Some((word, (a, b))) = words(a)?.iter().zip(words(b)?).enumerate().find(|(_, (a, b))| a != b) else {
        return Some(None);
    };
    let (a, b) = (u64::from_le_bytes(*a), u64::from_le_bytes(*b));
    let byte = (a ^ b).trailing_zeros() as usize / 8;
    Some((8 * word + byte < length).then(|| [a, b].map(|word| (word >> (8 * byte)) as u8)))
}

#[inline(never)]
fn equals_long(a: Argument, b: Argument, length: usize) -> Option<i64> {
    let difference = strips::search([a, b], length, |[a, b], strip| {
        Some((elements::<u8>(a)?.get(strip.clone())? != elements::<u8>(b)?.get(strip)?).then_some(()))
    });
    Some(difference?.is_none().into())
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

/// `units` views a text's bytes as its characters.
#[inline(always)]
fn compare<T: Copy + Into<i64>>(a: Argument, b: Argument, units: impl Fn(&Argument) -> Option<&[T]>) -> Option<i64> {
    let (a_length, b_length) = (units(&a)?.len(), units(&b)?.len());
    let difference = strips::search([a, b], a_length.min(b_length) * size_of::<T>(), move |[a, b], strip| {
        let found = mismatch(elements(a)?.get(strip.clone())?, elements(b)?.get(strip.clone())?);
        let (a, b) = (units(a)?, units(b)?);
        Some(found.map(|byte| (strip.start + byte) / size_of::<T>()).map(|at| a[at].into() - b[at].into()))
    });
    Some(difference?.unwrap_or(a_length as i64 - b_length as i64))
}

fn compare_latin1(a: Argument, b: Argument) -> Option<i64> {
    let (one, other) = (elements::<u8>(&a)?.len(), elements::<u8>(&b)?.len());
    if one.min(other) > SHORT {
        return compare_long_latin1(a, b);
    }
    let [one, other] = short_mismatch(&a, &b, one.min(other))?.map_or([one, other], |bytes| bytes.map(usize::from));
    Some(one as i64 - other as i64)
}

#[inline(never)]
fn compare_long_latin1(a: Argument, b: Argument) -> Option<i64> {
    compare(a, b, elements::<u8>)
}

fn compare_utf16(a: Argument, b: Argument) -> Option<i64> {
    compare(a, b, utf16)
}

/// Gives the index of the first element that differs, or the complement of how many it has left unchecked.
fn mismatch_in_memory(
    a: Argument,
    a_offset: usize,
    b: Argument,
    b_offset: usize,
    length: i32,
    shift: u8,
) -> Option<i64> {
    let found = strips::search([a, b], usize::try_from(length).ok()? << shift, move |[a, b], strip| {
        // SAFETY: the library's own code reads these ranges through `Unsafe`, so its callers have checked them.
        let bytes = |start: usize| unsafe { std::slice::from_raw_parts((start + strip.start) as _, strip.len()) };
        let search = || mismatch(bytes(a.address().wrapping_add(a_offset)), bytes(b.address().wrapping_add(b_offset)));
        Some((!strip.is_empty()).then(search).flatten().map(|byte| strip.start + byte))
    });
    Some(found?.map_or(!0, |byte| (byte >> shift) as i64))
}

/// Searches between two indices, and gives what `indexOf` does. A match may reach `overhang` past its first unit.
#[inline(always)]
fn find_between<T>(
    (text, from, to): (Argument, i32, i32),
    units: impl Fn(&Argument) -> Option<&[T]>,
    (wanted, overhang): (Argument, usize),
    find: impl Fn(&[T], &Argument) -> Option<usize>,
) -> Option<i64> {
    if from >= to {
        return Some(-1);
    }
    let length = to.checked_sub(from)?;
    let found = strips::search([text, wanted], length as usize, move |[text, wanted], strip| {
        let text = part(units(text)?, from, length)?;
        Some(find(&text[strip.start..text.len().min(strip.end + overhang)], wanted).map(|at| strip.start + at))
    });
    Some(found?.map_or(-1, |at| i64::from(from) + at as i64))
}

fn find_byte(text: Argument, byte: i32, from: i32, to: i32) -> Option<i64> {
    let byte = u8::try_from(byte).ok()?;
    find_between((text, from, to), elements, (Argument::NULL, 0), move |text, _| memchr::memchr(byte, text))
}

fn find_unit(text: Argument, unit: i32, from: i32, to: i32) -> Option<i64> {
    find_between((text, from, to), utf16, (Argument::NULL, 0), move |text, _| {
        let unit = u16::try_from(unit).ok()?;
        Some(super::recode::count_while(text, |other| other != unit)).filter(|&at| at < text.len())
    })
}

fn find_text(text: Argument, length: i32, wanted: Argument, count: i32, from: i32) -> Option<i64> {
    /// Most matches are nearer than this, and sooner found than a vectorised search is set up.
    const NEAR: usize = 48;
    let overhang = part(elements::<u8>(&wanted)?, 0, count)?.len().checked_sub(1).filter(|&it| it < STRIP / 4)?;
    find_between((text, from, length), elements::<u8>, (wanted, overhang), move |text, wanted| {
        let wanted = elements::<u8>(wanted)?.get(..=overhang)?;
        let (first, last) = (wanted[0], wanted[overhang]);
        let is_match = |it: &[u8]| it[0] == first && it[it.len() - 1] == last && (it.len() <= 2 || it == wanted);
        let near = text.windows(wanted.len()).take(NEAR).position(is_match);
        near.or_else(|| Some(NEAR + memchr::memmem::find(text.get(NEAR..)?, wanted)?))
    })
}

fn find_utf16_in_utf16(text: Argument, length: i32, wanted: Argument, count: i32, from: i32) -> Option<i64> {
    find_in_utf16((text, from, length), wanted, count, utf16)
}

fn find_latin1_in_utf16(text: Argument, length: i32, wanted: Argument, count: i32, from: i32) -> Option<i64> {
    find_in_utf16((text, from, length), wanted, count, elements::<u8>)
}

/// Tests whole blocks of places for the first and the last character, which vectorises.
#[inline(always)]
fn find_in_utf16<T: Copy + Into<u16>>(
    text: (Argument, i32, i32),
    wanted: Argument,
    count: i32,
    units: impl Fn(&Argument) -> Option<&[T]>,
) -> Option<i64> {
    const BLOCK: usize = 32;
    /// At worst each place costs a comparison of the whole text that is wanted.
    const LONGEST_WANTED: usize = 64;
    let overhang = part(units(&wanted)?, 0, count)?.len().checked_sub(1).filter(|&it| it < LONGEST_WANTED)?;
    find_between(text, utf16, (wanted, overhang), move |text, wanted| {
        let wanted = units(wanted)?.get(..=overhang)?;
        let (first, last): (u16, u16) = (wanted[0].into(), wanted[overhang].into());
        let (firsts, lasts) = (&text[..text.len().checked_sub(overhang)?], &text[overhang..]);
        let is_match = |&at: &usize| {
            firsts[at] == first && lasts[at] == last && text[at..].iter().zip(wanted).all(|(&a, &b)| a == b.into())
        };
        let blocks = firsts.as_chunks::<BLOCK>().0.iter().zip(lasts.as_chunks::<BLOCK>().0);
        for (start, (firsts, lasts)) in (0..).step_by(BLOCK).zip(blocks) {
            let is_likely = firsts.iter().zip(lasts).fold(false, |any, (&a, &b)| any | (a == first) & (b == last));
            if is_likely && let Some(at) = (start..start + BLOCK).find(is_match) {
                return Some(at);
            }
        }
        (firsts.len() / BLOCK * BLOCK..firsts.len()).find(is_match)
    })
}

/// `31 * hash + element` for each element, four at a time so that the multiplications overlap.
#[inline(always)]
fn continue_hash<T: Copy + Into<i32>>(initial: i32, elements: &[T]) -> i32 {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (fours, rest) = elements.as_chunks::<4>();
    let stride = |hash: i32, four: &[T; 4]| hash.wrapping_mul(31i32.pow(4)).wrapping_add(four.iter().fold(0, step));
    rest.iter().fold(fours.iter().fold(initial, stride), step)
}

#[inline(always)]
fn hash<T: Copy + Into<i32>>(
    (array, from, length): (Argument, i32, i32),
    initial: i32,
    units: impl Fn(&Argument) -> Option<&[T]>,
) -> Option<i64> {
    let hash = strips::fold([array], length.try_into().ok()?, initial, move |[array], strip, hash| {
        Some(continue_hash(hash, &part(units(array)?, from, length)?[strip]))
    });
    hash.map(i64::from)
}

fn hash_latin1(text: Argument) -> Option<i64> {
    let length = elements::<u8>(&text)?.len() as i32;
    hash((text, 0, length), 0, elements::<u8>)
}

fn hash_utf16(text: Argument) -> Option<i64> {
    let length = utf16(&text)?.len() as i32;
    hash((text, 0, length), 0, utf16)
}

/// `code` is as for `newarray`, with boolean standing for unsigned bytes.
fn hash_array(array: Argument, from: i32, length: i32, initial: i32, code: u8) -> Option<i64> {
    let (kind, range) = (array.object()?.class().element, (array, from, length));
    match (Kind::of_array_code(code)?, kind) {
        (Kind::Boolean, Kind::Byte) => hash(range, initial, elements::<u8>),
        (Kind::Byte, Kind::Byte) => hash(range, initial, elements::<i8>),
        (Kind::Char, Kind::Byte) => hash(range, initial, utf16),
        (Kind::Char, Kind::Char) => hash(range, initial, elements::<u16>),
        (Kind::Short, Kind::Short) => hash(range, initial, elements::<i16>),
        (Kind::Int, Kind::Int) => hash(range, initial, elements::<i32>),
        _ => None,
    }
}
