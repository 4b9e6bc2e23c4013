//! A routine's view of the arrays that it is given.

use bromo_runtime::object::{Obj, Primitive, layout};
use std::cell::Cell;

/// The object that an argument names, unless it is null.
pub fn object(word: usize) -> Option<Obj> {
    // SAFETY: used only on arguments that are references, and a routine reaches no safepoint.
    (word != 0).then(|| unsafe { Obj::at(word) })
}

/// The elements of an argument whose descriptor says that it is an array of `T`.
pub fn elements<'a, T: Primitive>(word: usize) -> Option<&'a [T]> {
    let length = object(word)?.length();
    // SAFETY: the array does not move during a routine. Another Java thread may write it meanwhile,
    // but any bits are a valid `T`, and no routine trusts an element to stay the same.
    Some(unsafe { std::slice::from_raw_parts((word + layout::ELEMENTS) as *const T, length) })
}

/// As [`elements`], for writing. Two arguments may be one array.
pub fn cells<'a, T: Primitive>(word: usize) -> Option<&'a [Cell<T>]> {
    let length = object(word)?.length();
    // SAFETY: as in `elements`. A routine never uses a result of that function after writing to the same array.
    Some(unsafe { std::slice::from_raw_parts((word + layout::ELEMENTS) as *const Cell<T>, length) })
}

/// The characters that a UTF-16 string keeps in a byte array.
pub fn utf16<'a>(word: usize) -> Option<&'a [u16]> {
    let bytes = elements::<u8>(word)?;
    // SAFETY: an array's elements start at a multiple of eight.
    Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / 2) })
}

/// As [`utf16`], for writing.
pub fn utf16_cells<'a>(word: usize) -> Option<&'a [Cell<u16>]> {
    let bytes = cells::<u8>(word)?;
    // SAFETY: as in `utf16`.
    Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / 2) })
}

/// `length` elements from `start` on, if the array has them.
pub fn part<T>(array: &[T], start: i32, length: i32) -> Option<&[T]> {
    array.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}
