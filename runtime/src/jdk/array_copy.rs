//! `System.arraycopy`.

use crate::heap;
use crate::object::{Class, JResult, Kind, Obj, Thrown, layout};
use crate::thread::Thread;

/// Reaches a safepoint only when it throws.
#[inline]
pub fn array_copy(t: &'static Thread, source: Obj, from: i32, target: Obj, to: i32, length: i32) -> JResult<()> {
    if source.is_null() || target.is_null() {
        return Err(t.throw_bare("java/lang/NullPointerException"));
    }
    let (source_class, target_class) = (source.class(), target.class());
    let kind = source_class.element;
    if kind == Kind::Void || kind != target_class.element {
        return Err(throw_wrong_types(t, source_class, target_class));
    }
    let fits = |array: Obj, start: i32| start as usize + length as usize <= array.length();
    if (from | to | length) < 0 || !fits(source, from) || !fits(target, to) {
        return Err(throw_out_of_bounds(t, source, from, target, to, length));
    }
    let shift = kind.shift();
    let [from, to] = [from, to].map(|index| layout::ELEMENTS + ((index as usize) << shift));
    let length = length as usize;
    if kind != Kind::Reference {
        let (from, to) = ((source.address() + from) as *const u8, (target.address() + to) as *mut u8);
        // SAFETY: both ranges were just checked to lie within their arrays.
        unsafe { std::ptr::copy(from, to, length << shift) };
    } else if source_class == target_class || source_class.is_subtype_of(target_class) {
        heap::copy_references(source, from, target, to, length);
    } else {
        return copy_checking_each(t, source, from, target, to, length);
    }
    Ok(())
}

/// Arrays of different classes cannot overlap. What precedes an element that does not fit stays copied.
fn copy_checking_each(
    t: &'static Thread,
    source: Obj,
    from: usize,
    target: Obj,
    to: usize,
    length: usize,
) -> JResult<()> {
    let (Some(given), Some(wanted)) = (source.class().component, target.class().component) else { return Ok(()) };
    for distance in (0..length).map(|index| index << Kind::Reference.shift()) {
        let element = source.get_ref(from + distance);
        if !element.is_null() && !element.class().is_subtype_of(wanted) {
            let problem = if wanted.is_subtype_of(given) {
                format!(
                    "element type mismatch: can not cast one of the elements of {given}[] \
                     to the type of the destination array, {wanted}"
                )
            } else {
                format!("type mismatch: can not copy {given}[] into {wanted}[]")
            };
            return Err(t.throw("java/lang/ArrayStoreException", format_args!("arraycopy: {problem}")));
        }
        target.set_ref(to + distance, element);
    }
    Ok(())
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
