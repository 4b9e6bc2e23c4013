//! JNI's array functions.

use super::env::{Env, Out, allocate_for_c, class_of, enter, in_vm, non_null};
use crate::class;
use crate::classfile::descriptor;
use crate::object::{Class, Handle, JResult, Kind, layout};
use crate::thread::Thread;
use std::ptr::copy_nonoverlapping;

/// The modes of `Release<Type>ArrayElements`, beside zero, which copies back and frees.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

const OUT_OF_BOUNDS: &str = "java/lang/ArrayIndexOutOfBoundsException";

pub extern "C" fn length(env: Env, array: Handle) -> i32 {
    in_vm(env, |_| array.length() as i32)
}

pub extern "C" fn new_of_objects(env: Env, length: i32, component: Handle, initial: Handle) -> Handle {
    enter(env, |t| {
        let array = t.new_array(class::array_of(t, class_of(t, component)?)?, length)?;
        if !initial.is_null() {
            (0..array.length()).for_each(|index| array.set_element(index, initial));
        }
        Ok(array)
    })
}

/// `LETTER` is the element type's descriptor.
pub extern "C" fn new_of_primitives<const LETTER: char>(env: Env, length: i32) -> Handle {
    enter(env, |t| t.new_array(Class::primitive_array(Kind::of(LETTER.encode_utf8(&mut [0; 4]))), length))
}

fn checked_index(t: &'static Thread, array: Handle, index: i32) -> JResult<usize> {
    let length = non_null(t, array)?.length();
    let valid = usize::try_from(index).ok().filter(|&index| index < length);
    valid.ok_or_else(|| t.throw(OUT_OF_BOUNDS, format_args!("Index {index} out of bounds for length {length}")))
}

pub extern "C" fn get_element(env: Env, array: Handle, index: i32) -> Handle {
    enter(env, |t| Ok(t.element(array, checked_index(t, array, index)?)))
}

pub extern "C" fn set_element(env: Env, array: Handle, index: i32, value: Handle) {
    enter(env, |t| {
        let index = checked_index(t, array, index)?;
        if let Some(component) = array.class().component
            && !value.is_null()
            && !value.class().is_subtype_of(component)
        {
            let (innermost, inner) = (component.innermost(), "[]".repeat(descriptor::dimensions(component.name)));
            let message = format!("type mismatch: can not store {} to {innermost}[{index}]{inner}", value.class());
            return Err(t.throw("java/lang/ArrayStoreException", message));
        }
        array.set_element(index, value);
        Ok(())
    })
}

/// The address and the size in bytes of some elements, good until the next safepoint.
fn span(array: Handle, start: usize, count: usize) -> (*mut u8, usize) {
    let kind = array.class().element;
    ((array.obj().address() + layout::element_offset(start, kind)) as *mut u8, count << kind.shift())
}

fn checked_span(t: &'static Thread, array: Handle, start: i32, count: i32) -> JResult<(*mut u8, usize)> {
    let length = non_null(t, array)?.length();
    let end = i64::from(start) + i64::from(count);
    if count < 0 {
        Err(t.throw(OUT_OF_BOUNDS, format_args!("Length {count} is negative")))
    } else if start < 0 || end > length as i64 {
        Err(t.throw(OUT_OF_BOUNDS, format_args!("Array region {start}..{end} out of bounds for length {length}")))
    } else {
        Ok(span(array, start as usize, count as usize))
    }
}

/// A copy of some of a primitive array's elements.
pub fn byte_region(t: &'static Thread, array: Handle, start: i32, count: i32) -> JResult<Vec<u8>> {
    // SAFETY: the span is in the array, and there is no safepoint before the copy is made.
    checked_span(t, array, start, count).map(|(at, size)| unsafe { std::slice::from_raw_parts(at, size) }.to_vec())
}

pub unsafe extern "C" fn get_region(env: Env, array: Handle, start: i32, count: i32, buffer: *mut u8) {
    // SAFETY: the span is in the array, and C has room for it.
    enter(env, |t| {
        checked_span(t, array, start, count).map(|(at, size)| unsafe { copy_nonoverlapping(at, buffer, size) })
    })
}

pub unsafe extern "C" fn set_region(env: Env, array: Handle, start: i32, count: i32, buffer: *const u8) {
    // SAFETY: the span is in the array, and C has that many elements.
    enter(env, |t| {
        checked_span(t, array, start, count).map(|(at, size)| unsafe { copy_nonoverlapping(buffer, at, size) })
    })
}

pub extern "C" fn get_elements(env: Env, array: Handle, is_copy: Out<bool>) -> usize {
    enter(env, |t| {
        let (elements, size) = span(array, 0, non_null(t, array)?.length());
        let copy = allocate_for_c(t, size)?;
        // SAFETY: both have `size` bytes.
        unsafe { copy_nonoverlapping(elements, copy as *mut u8, size) };
        is_copy.set(true);
        Ok(copy)
    })
}

pub unsafe extern "C" fn release_elements(env: Env, array: Handle, copy: *mut u8, mode: i32) {
    // SAFETY: `copy` is what `get_elements` returned for this array.
    in_vm(env, |_| unsafe {
        if mode != ABORT {
            let (elements, size) = span(array, 0, array.length());
            copy_nonoverlapping(copy, elements, size);
        }
        if mode != COMMIT {
            libc::free(copy.cast());
        }
    });
}

/// C gets the elements themselves, and other threads and their collections go on meanwhile.
pub extern "C" fn get_critical(env: Env, array: Handle, is_copy: Out<bool>) -> usize {
    let pinned = in_vm(env, |t| {
        (!array.is_null() && array.class().component.is_some_and(Class::is_primitive)).then(|| {
            t.pin(array.obj());
            is_copy.set(false);
            span(array, 0, 0).0 as usize
        })
    });
    pinned.unwrap_or_else(|| {
        enter(env, |t| {
            non_null(t, array)
                .and_then(|_| Err(t.throw("java/lang/IllegalArgumentException", "not an array of primitives")))
        })
    })
}

/// Nothing was copied, so the mode means nothing. Without the need to enter the VM, a thread can release its arrays
/// while a collection waits for that.
pub extern "C" fn release_critical(env: Env, array: Handle, elements: usize, _mode: i32) {
    if !env.thread().unpin(elements.wrapping_sub(layout::ELEMENTS)) {
        // HotSpot ignores the pointer, so some libraries pass one that they have advanced.
        in_vm(env, |t| t.unpin(array.obj().address()));
    }
}
