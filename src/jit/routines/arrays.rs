//! A routine's view of the arrays that it is given.

use bromo_runtime::object::{Obj, Primitive};
use std::cell::Cell;

/// An argument that is a reference. A slice of its elements borrows it, and `strips`, which has the only safepoint,
/// takes it away. So no slice outlives a move of its array.
#[derive(PartialEq)]
pub struct Argument(Obj);

impl Argument {
    pub const NULL: Argument = Argument(Obj::NULL);

    #[inline(always)]
    pub(super) fn of(object: Obj) -> Argument {
        Argument(object)
    }

    /// None for null.
    #[inline(always)]
    pub fn object(&self) -> Option<Obj> {
        Some(self.0).filter(|object| !object.is_null())
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.0.address()
    }
}

/// A routine's parameter.
pub trait FromWord {
    /// # Safety
    /// If this is an [`Argument`], the word is zero or an object's address.
    unsafe fn from_word(word: u64) -> Self;
}

impl FromWord for Argument {
    #[inline(always)]
    unsafe fn from_word(word: u64) -> Argument {
        // SAFETY: the caller's promise.
        Argument(unsafe { Obj::at(word as usize) })
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl FromWord for $type {
            #[inline(always)]
            unsafe fn from_word(word: u64) -> $type {
                word as $type
            }
        }
    )*};
}

numbers!(u8, i32, u32, u64, usize);

/// None unless the argument is an array of `T`.
#[inline(always)]
pub fn elements<T: Primitive>(array: &Argument) -> Option<&[T]> {
    // SAFETY: the array does not move while it is borrowed. Another Java thread may write it meanwhile, but no routine
    // trusts an element to stay the same.
    array.0.try_elements().map(|elements| unsafe { elements.as_slice() })
}

/// As [`elements`], for writing. Two arguments may be one array.
#[inline(always)]
pub fn cells<T: Primitive>(array: &Argument) -> Option<&[Cell<T>]> {
    let elements = array.0.try_elements::<T>()?;
    // SAFETY: as in `elements`. A routine never uses a result of that function after writing to the same array.
    Some(unsafe { std::slice::from_raw_parts(elements.address() as *const Cell<T>, elements.length()) })
}

/// The elements of a byte array in eights. Past its end, the last has bytes of any value.
#[inline(always)]
pub fn words(array: &Argument) -> Option<&[[u8; 8]]> {
    let elements = array.0.try_elements::<u8>()?;
    // SAFETY: as in `elements`. An array's elements start at a multiple of eight, and its size is one.
    Some(unsafe { std::slice::from_raw_parts(elements.address() as *const [u8; 8], elements.length().div_ceil(8)) })
}

/// The characters that a UTF-16 string keeps in a byte array.
#[inline(always)]
pub fn utf16(array: &Argument) -> Option<&[u16]> {
    let bytes = elements::<u8>(array)?;
    // SAFETY: an array's elements start at a multiple of eight.
    Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / 2) })
}

/// As [`utf16`], for writing.
#[inline(always)]
pub fn utf16_cells(array: &Argument) -> Option<&[Cell<u16>]> {
    let bytes = cells::<u8>(array)?;
    // SAFETY: as in `utf16`.
    Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / 2) })
}

/// `length` elements from `start` on, if the array has them.
pub fn part<T>(array: &[T], start: i32, length: i32) -> Option<&[T]> {
    array.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}
