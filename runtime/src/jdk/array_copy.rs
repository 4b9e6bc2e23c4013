//! `System.arraycopy`, for the native method and for compiled code.

use super::strips::{self, LONGEST_COPY};
use crate::arch;
use crate::object::{Class, Handle, JResult, Kind, Obj, Thrown, layout};
use crate::thread::Thread;

/// Why a copy was refused.
pub enum Refusal {
    Null,
    Types,
    Bounds,
    /// An element does not fit the target. Those before it have been copied.
    Element,
    /// Nothing is wrong, but it must be done in strips.
    TooLong,
}

/// No safepoint.
#[inline(always)]
pub fn try_copy(source: Obj, from: i32, target: Obj, to: i32, length: i32) -> Result<(), Refusal> {
    if source.is_null() || target.is_null() {
        return Err(Refusal::Null);
    }
    let (given, wanted) = (source.class(), target.class());
    let (kind, shift) = (given.element, given.element.shift());
    if kind == Kind::Void || kind != wanted.element {
        return Err(Refusal::Types);
    }
    let fits = |array: Obj, start: i32| start as usize + length as usize <= array.length();
    if (from | to | length) < 0 || !fits(source, from) || !fits(target, to) {
        return Err(Refusal::Bounds);
    }
    if (length as usize) << shift > LONGEST_COPY {
        return Err(Refusal::TooLong);
    }
    let (from, to, length) = (from as usize, to as usize, length as usize);
    let Some(component) = wanted.component.filter(|_| kind == Kind::Reference) else {
        let place = |array: Obj, index| array.address() + layout::element_offset(index, kind);
        // SAFETY: both ranges were just checked to lie within their arrays.
        unsafe { move_primitives(kind, place(source, from), place(target, to), length << shift) };
        return Ok(());
    };
    let (source, target) = (source.elements::<Obj>().part(from, length), target.elements().part(to, length));
    if given == wanted || given.is_subtype_of(wanted) {
        target.copy_from(source);
        return Ok(());
    }
    // Arrays of different classes cannot overlap.
    for (element, slot) in source.values().zip(target.slots()) {
        if !element.is_null() && !element.class().is_subtype_of(component) {
            return Err(Refusal::Element);
        }
        slot.set(element);
    }
    Ok(())
}

/// # Safety
/// Both ranges are valid.
#[inline(always)]
pub unsafe fn move_primitives(kind: Kind, from: usize, to: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match kind.size() {
            // Single bytes cannot tear, and the C library is quicker for all but a few.
            1 if size > 32 => std::ptr::copy(from as *const u8, to as *mut u8, size),
            _ => arch::move_elements(from, to, size),
        }
    }
}

#[inline]
pub(super) fn copy(t: &'static Thread, source: Handle, from: i32, target: Handle, to: i32, length: i32) -> JResult<()> {
    try_copy(source.obj(), from, target.obj(), to, length).or_else(|refusal| match refusal {
        Refusal::Null => Err(t.throw_bare("java/lang/NullPointerException")),
        Refusal::Types | Refusal::Element => Err(throw_wrong_types(t, source.class(), target.class())),
        Refusal::Bounds => Err(throw_out_of_bounds(t, source.obj(), from, target.obj(), to, length)),
        Refusal::TooLong => copy_long(t, source, from, target, to, length),
    })
}

#[inline(never)]
fn copy_long(t: &'static Thread, source: Handle, from: i32, target: Handle, to: i32, length: i32) -> JResult<()> {
    let (longest, is_backward) = (LONGEST_COPY >> source.class().element.shift(), source.same(target) && from < to);
    strips::for_each(t, length as usize, longest, is_backward, |strip| {
        copy(t, source, from + strip.start as i32, target, to + strip.start as i32, strip.len() as i32)
    })
}

fn element_name(array: &Class) -> &'static str {
    if array.element == Kind::Reference { "object array" } else { array.element.java_name() }
}

#[cold]
fn throw_wrong_types(t: &'static Thread, source: &Class, target: &Class) -> Thrown {
    let problem = if !source.is_array() {
        format!("source type {source} is not an array")
    } else if !target.is_array() {
        format!("destination type {target} is not an array")
    } else if let (Some(given), Some(wanted)) = (source.component, target.component)
        && source.element == target.element
    {
        match wanted.is_subtype_of(given) {
            true => format!(
                "element type mismatch: can not cast one of the elements of {given}[] \
                 to the type of the destination array, {wanted}"
            ),
            false => format!("type mismatch: can not copy {given}[] into {wanted}[]"),
        }
    } else {
        format!("type mismatch: can not copy {}[] into {}[]", element_name(source), element_name(target))
    };
    t.throw("java/lang/ArrayStoreException", format_args!("arraycopy: {problem}"))
}

#[cold]
fn throw_out_of_bounds(t: &'static Thread, source: Obj, from: i32, target: Obj, to: i32, length: i32) -> Thrown {
    let outside = |which: &str, index: i64, array: Obj| {
        format!("{which} index {index} out of bounds for {}[{}]", element_name(array.class()), array.length())
    };
    let [from, to, length] = [from, to, length].map(i64::from);
    let problem = if from < 0 {
        outside("source", from, source)
    } else if to < 0 {
        outside("destination", to, target)
    } else if length < 0 {
        format!("length {length} is negative")
    } else if from + length > source.length() as i64 {
        outside("last source", from + length, source)
    } else {
        outside("last destination", to + length, target)
    };
    t.throw("java/lang/ArrayIndexOutOfBoundsException", format_args!("arraycopy: {problem}"))
}
