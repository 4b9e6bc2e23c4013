//! An array's elements, with their type and their number.

use super::{AnySlot, Obj, Primitive, Slot, Stored, layout};
use std::marker::PhantomData;

/// Consecutive elements of an array of `T`, good until the next safepoint. Every access checks its bounds.
#[derive(Clone, Copy)]
pub struct Elements<T> {
    first: usize,
    length: usize,
    holds: PhantomData<T>,
}

impl Obj {
    /// None unless this is an array of `T`.
    #[inline(always)]
    pub fn try_elements<T: Stored>(self) -> Option<Elements<T>> {
        let is_such_array = !self.is_null() && T::fits(self.class().element);
        is_such_array.then(|| Elements {
            first: self.address() + layout::ELEMENTS,
            length: self.length(),
            holds: PhantomData,
        })
    }

    /// Panics unless this is an array of `T`.
    #[inline(always)]
    #[track_caller]
    pub fn elements<T: Stored>(self) -> Elements<T> {
        self.try_elements().expect("an array of this kind")
    }

    /// Panics unless this is an array with such an index.
    #[inline]
    #[track_caller]
    pub fn element(self, index: usize) -> AnySlot {
        assert!(index < self.length(), "an index within the array");
        let kind = self.class().element;
        // SAFETY: the array has this element.
        unsafe { AnySlot::of(self, layout::element_offset(index, kind), kind) }
    }
}

impl<T: Stored> Elements<T> {
    #[inline(always)]
    pub fn length(self) -> usize {
        self.length
    }

    /// That of the first.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.first
    }

    /// Panics unless there are `length` elements from `start` on.
    #[inline(always)]
    #[track_caller]
    pub fn part(self, start: usize, length: usize) -> Elements<T> {
        assert!(start <= self.length && length <= self.length - start, "a range within the array");
        Elements { first: self.first + start * T::size(), length, ..self }
    }

    #[inline(always)]
    #[track_caller]
    pub fn slot(self, index: usize) -> Slot<T> {
        assert!(index < self.length, "an index within the array");
        // SAFETY: the array has this element, and its kind fits.
        unsafe { Slot::at(self.first + index * T::size()) }
    }

    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        self.slot(index).get()
    }

    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        self.slot(index).set(value);
    }

    #[inline(always)]
    pub fn slots(self) -> impl DoubleEndedIterator<Item = Slot<T>> + Clone {
        (0..self.length).map(move |index| self.slot(index))
    }

    #[inline(always)]
    pub fn values(self) -> impl Iterator<Item = T> + Clone {
        self.slots().map(Slot::get)
    }
}

impl<T: Primitive> Elements<T> {
    /// Copies `values` to the elements from `start` on, which no other thread may be using.
    #[inline]
    #[track_caller]
    pub fn fill_from(self, start: usize, values: &[T]) {
        let target = self.part(start, values.len()).first as *mut T;
        // SAFETY: the part has room for the values.
        unsafe { target.copy_from(values.as_ptr(), values.len()) }
    }

    /// # Safety
    /// The slice is dropped before the next safepoint. If anything may write the elements meanwhile, the caller does
    /// not trust one to stay the same.
    #[inline(always)]
    pub unsafe fn as_slice<'a>(self) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.first as *const T, self.length) }
    }
}
