//! The loops that move text between one byte and two bytes a character.

use super::arrays::{Argument, cells, elements, part, utf16, utf16_cells};
use super::{StandIn, elements_of, routine, strips};
use bromo_runtime::object::Kind::{Byte, Char};
use std::cell::Cell;
use std::ops::BitOr;

const LATIN1: &str = "java/lang/StringLatin1";
const UTF16: &str = "java/lang/StringUTF16";
const CODING: &str = "java/lang/StringCoding";

pub static STAND_INS: &[StandIn] = &[
    (CODING, "hasNegatives", "([BII)Z", routine!(has_negatives(bytes, from, length), writes None)),
    (CODING, "countPositives", "([BII)I", routine!(count_positives(bytes, from, length), writes None)),
    (LATIN1, "inflate", "([BI[CII)V", routine!(inflate_to_chars(a, b, c, d, e), writes elements_of(Char))),
    (LATIN1, "inflate", "([BI[BII)V", routine!(inflate_to_utf16(a, b, c, d, e), writes elements_of(Byte))),
    (UTF16, "compress", "([CI[BII)I", routine!(compress_chars(a, b, c, d, e), writes elements_of(Byte))),
    (UTF16, "compress", "([BI[BII)I", routine!(compress_utf16(a, b, c, d, e), writes elements_of(Byte))),
    (CODING, "implEncodeAsciiArray", "([CI[BII)I", routine!(encode_ascii(a, b, c, d, e), writes elements_of(Byte))),
    (
        "sun/nio/cs/ISO_8859_1$Encoder",
        "implEncodeISOArray",
        "([CI[BII)I",
        routine!(encode_latin1(a, b, c, d, e), writes elements_of(Byte)),
    ),
];

/// How many leading elements pass the test. Whole blocks are tested with no early exit, which vectorises.
#[inline(always)]
pub fn count_while<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> usize {
    let all_pass = |block: &&[T; 16]| block.iter().fold(true, |all, &element| all & test(element));
    let whole = 16 * elements.as_chunks().0.iter().take_while(all_pass).count();
    whole + elements[whole..].iter().take_while(|&&element| test(element)).count()
}

/// Where four pieces of four start that cover so many elements, and may overlap. Short texts are the usual ones, and a
/// loop over their elements would mispredict its end.
#[inline(always)]
fn short_pieces(length: usize) -> Option<[usize; 4]> {
    (4..=16).contains(&length).then(|| [0, 4, 8, 12].map(|start: usize| start.min(length - 4)))
}

#[inline(always)]
fn convert<T: Copy, U>(source: &[T], target: &[Cell<U>], convert: impl Fn(T) -> U) {
    let copy =
        |source: &[T], target: &[Cell<U>]| source.iter().zip(target).for_each(|(&it, cell)| cell.set(convert(it)));
    let Some(starts) = short_pieces(source.len()) else { return copy(source, target) };
    for start in starts {
        copy(&source[start..start + 4], &target[start..start + 4]);
    }
}

/// As [`count_while`], for a test that only asks whether some bits are clear.
#[inline(always)]
fn count_plain<T: Copy + BitOr<Output = T>>(elements: &[T], test: impl Fn(T) -> bool) -> usize {
    let bits_at = |start: usize| elements[start] | elements[start + 1] | elements[start + 2] | elements[start + 3];
    match short_pieces(elements.len()) {
        Some([a, b, c, d]) if test(bits_at(a) | bits_at(b) | bits_at(c) | bits_at(d)) => elements.len(),
        _ => count_while(elements, test),
    }
}

#[inline(always)]
fn count_positives(bytes: Argument, from: i32, length: i32) -> Option<i64> {
    let first_negative = strips::search([bytes], length.try_into().ok()?, move |[bytes], strip| {
        let end = strip.start + count_plain(&part(elements::<i8>(bytes)?, from, length)?[strip.clone()], |it| it >= 0);
        Some((end < strip.end).then_some(end))
    });
    Some(first_negative?.map_or(length.into(), |at| at as i64))
}

fn has_negatives(bytes: Argument, from: i32, length: i32) -> Option<i64> {
    Some((count_positives(bytes, from, length)? < length.into()).into())
}

/// An array, and an index among its characters.
type Place = (Argument, i32);

#[inline(always)]
fn widen(source: Place, target: Place, length: i32, units: impl Fn(&Argument) -> Option<&[Cell<u16>]>) -> Option<i64> {
    let (arrays, from, to) = ([source.0, target.0], source.1, target.1);
    strips::fold(arrays, length.try_into().ok()?, 0, move |[source, target], strip, _| {
        let (source, target) = (part(elements::<u8>(source)?, from, length)?, part(units(target)?, to, length)?);
        convert(&source[strip.clone()], &target[strip], u16::from);
        Some(0)
    })
}

fn inflate_to_chars(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    widen((source, from), (target, to), length, cells)
}

fn inflate_to_utf16(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    (source != target).then(|| widen((source, from), (target, to), length, utf16_cells))?
}

/// Copies characters until one is above `HIGHEST`, and gives how many.
#[inline(always)]
fn narrow<const HIGHEST: u16>(
    (source, from): Place,
    (target, to): Place,
    length: i32,
    units: impl Fn(&Argument) -> Option<&[u16]>,
) -> Option<i64> {
    let first_misfit = strips::search([source, target], length.try_into().ok()?, move |[source, target], strip| {
        let source = &part(units(source)?, from, length)?[strip.clone()];
        let target = &part(cells::<u8>(target)?, to, length)?[strip.clone()];
        let count = count_plain(source, |unit| unit <= HIGHEST);
        convert(&source[..count], target, |unit| unit as u8);
        Some((count < source.len()).then_some(strip.start + count))
    });
    Some(first_misfit?.map_or(length.into(), |at| at as i64))
}

fn encode_ascii(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    narrow::<0x7f>((source, from), (target, to), length, elements)
}

#[inline(always)]
fn encode_latin1(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    narrow::<0xff>((source, from), (target, to), length, elements)
}

// What `compress` gives for a text that does not fit differs even between updates of one release. So that is
// left to the library, which writes the same bytes again.
fn compress_chars(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    encode_latin1(source, from, target, to, length).filter(|&count| count == i64::from(length))
}

fn compress_utf16(source: Argument, from: i32, target: Argument, to: i32, length: i32) -> Option<i64> {
    let count = (source != target).then(|| narrow::<0xff>((source, from), (target, to), length, utf16))?;
    count.filter(|&count| count == i64::from(length))
}
