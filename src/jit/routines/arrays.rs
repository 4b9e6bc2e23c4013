//! A routine's view of the arrays that it is given.

use bromo_runtime::object::{Obj, Primitive, layout};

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
