//! JNI's string functions. C always gets a copy, since most strings are stored as Latin-1.

use super::env::{Env, Out, Text, allocate_for_c, enter, non_null};
use crate::object::{Handle, JResult, known};
use crate::thread::Thread;
use std::ops::Range;

/// A string's characters, readable until the next safepoint.
fn units(string: Handle, range: Range<usize>) -> impl Iterator<Item = u16> + Clone {
    let bytes = string.obj().get(&known::STRING_VALUE);
    let bytes = (!range.is_empty()).then(|| bytes.elements::<u8>());
    let is_latin1 = string.get(&known::STRING_CODER) == 0;
    bytes.into_iter().flat_map(move |bytes| {
        range.clone().map(move |index| match is_latin1 {
            true => bytes.get(index).into(),
            false => u16::from_ne_bytes([bytes.get(index * 2), bytes.get(index * 2 + 1)]),
        })
    })
}

fn whole(t: &'static Thread, string: Handle) -> JResult<Range<usize>> {
    let bytes = non_null(t, string)?.obj().get(&known::STRING_VALUE);
    // A debugger can see a string before its constructor has run.
    Ok(0..if bytes.is_null() { 0 } else { bytes.length() } >> string.get(&known::STRING_CODER))
}

fn part(t: &'static Thread, string: Handle, start: i32, count: i32) -> JResult<Range<usize>> {
    if start < 0 || count < 0 || start as usize + count as usize > whole(t, string)?.end {
        return Err(t.throw_bare("java/lang/StringIndexOutOfBoundsException"));
    }
    Ok(start as usize..start as usize + count as usize)
}

/// Modified UTF-8 encodes each surrogate by itself, and zero in two bytes.
fn encode(unit: u16) -> impl Iterator<Item = u8> + Clone {
    let continuation = |shift: u32| 0x80 | (unit >> shift) as u8 & 0x3f;
    let (bytes, count) = match unit {
        1..0x80 => ([unit as u8, 0, 0], 1),
        0 | 0x80..0x800 => ([0xc0 | (unit >> 6) as u8, continuation(0), 0], 2),
        _ => ([0xe0 | (unit >> 12) as u8, continuation(6), continuation(0)], 3),
    };
    bytes.into_iter().take(count)
}

/// # Safety
/// `buffer` has room for all of `items`.
unsafe fn write_all<T>(buffer: *mut T, items: impl Iterator<Item = T>) {
    // SAFETY: the caller's promise.
    items.enumerate().for_each(|(index, item)| unsafe { buffer.add(index).write(item) });
}

fn terminated_copy<T: Default>(t: &'static Thread, items: impl Iterator<Item = T> + Clone) -> JResult<usize> {
    let copy = allocate_for_c(t, (items.clone().count() + 1) * size_of::<T>())?;
    // SAFETY: that is how much was allocated.
    unsafe { write_all(copy as *mut T, items.chain([T::default()])) };
    Ok(copy)
}

pub unsafe extern "C" fn new(env: Env, units: *const u16, length: i32) -> Handle {
    // SAFETY: C passes that many characters.
    let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
    enter(env, |t| t.new_string_utf16(units))
}

pub extern "C" fn new_utf(env: Env, text: Text) -> Handle {
    enter(env, |t| text.bytes().map_or(Ok(Handle::NULL), |bytes| t.new_string_modified(bytes)))
}

pub extern "C" fn length(env: Env, string: Handle) -> i32 {
    enter(env, |t| Ok(whole(t, string)?.end as i32))
}

pub extern "C" fn utf_length_as_long(env: Env, string: Handle) -> i64 {
    enter(env, |t| Ok(units(string, whole(t, string)?).flat_map(encode).count() as i64))
}

pub extern "C" fn utf_length(env: Env, string: Handle) -> i32 {
    utf_length_as_long(env, string).try_into().unwrap_or(i32::MAX - 1)
}

pub extern "C" fn get_chars(env: Env, string: Handle, is_copy: Out<bool>) -> usize {
    is_copy.set(true);
    enter(env, |t| terminated_copy(t, units(string, whole(t, string)?)))
}

pub extern "C" fn get_utf_chars(env: Env, string: Handle, is_copy: Out<bool>) -> usize {
    is_copy.set(true);
    enter(env, |t| terminated_copy(t, units(string, whole(t, string)?).flat_map(encode)))
}

pub unsafe extern "C" fn release(_env: Env, _string: Handle, copy: *mut libc::c_void) {
    // SAFETY: `copy` is null or came from `terminated_copy`.
    unsafe { libc::free(copy) }
}

pub unsafe extern "C" fn get_region(env: Env, string: Handle, start: i32, count: i32, buffer: *mut u16) {
    // SAFETY: C has room for `count` characters.
    enter(env, |t| part(t, string, start, count).map(|range| unsafe { write_all(buffer, units(string, range)) }))
}

pub unsafe extern "C" fn get_utf_region(env: Env, string: Handle, start: i32, count: i32, buffer: *mut u8) {
    enter(env, |t| {
        let range = part(t, string, start, count)?;
        if !buffer.is_null() {
            // SAFETY: C has room for the encoded characters and a terminator.
            unsafe { write_all(buffer, units(string, range).flat_map(encode).chain([0])) };
        }
        Ok(())
    })
}
