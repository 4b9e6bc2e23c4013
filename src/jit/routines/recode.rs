//! The loops that move text between one byte and two bytes a character.

use super::arrays::{cells, elements, part, utf16, utf16_cells};
use super::{StandIn, elements_of, routine};
use bromo_runtime::object::Kind::{Byte, Char};
use std::cell::Cell;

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

fn count_positives(bytes: usize, from: i32, length: i32) -> Option<i64> {
    Some(count_while(part(elements::<i8>(bytes)?, from, length)?, |byte| byte >= 0) as i64)
}

fn has_negatives(bytes: usize, from: i32, length: i32) -> Option<i64> {
    Some((count_positives(bytes, from, length)? < length.into()).into())
}

#[inline(always)]
fn widen(source: &[u8], target: &[Cell<u16>]) -> i64 {
    source.iter().zip(target).for_each(|(&byte, unit)| unit.set(byte.into()));
    0
}

fn inflate_to_chars(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    Some(widen(part(elements(source)?, from, length)?, part(cells(target)?, to, length)?))
}

fn inflate_to_utf16(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    let bytes = elements(source).filter(|_| source != target)?;
    Some(widen(part(bytes, from, length)?, part(utf16_cells(target)?, to, length)?))
}

/// Copies characters until one is above `highest`, and gives how many.
#[inline(always)]
fn narrow(source: &[u16], from: i32, target: usize, to: i32, length: i32, highest: u16) -> Option<i64> {
    let (source, target) = (part(source, from, length)?, part(cells::<u8>(target)?, to, length)?);
    let count = count_while(source, |unit| unit <= highest);
    source[..count].iter().zip(target).for_each(|(&unit, byte)| byte.set(unit as u8));
    Some(count as i64)
}

fn encode_ascii(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    narrow(elements(source)?, from, target, to, length, 0x7f)
}

fn encode_latin1(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    narrow(elements(source)?, from, target, to, length, 0xff)
}

// What `compress` gives for a text that does not fit differs even between updates of one release. So that is
// left to the library, which writes the same bytes again.
fn compress_chars(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    encode_latin1(source, from, target, to, length).filter(|&count| count == i64::from(length))
}

fn compress_utf16(source: usize, from: i32, target: usize, to: i32, length: i32) -> Option<i64> {
    let units = utf16(source).filter(|_| source != target)?;
    narrow(units, from, target, to, length, 0xff).filter(|&count| count == i64::from(length))
}
