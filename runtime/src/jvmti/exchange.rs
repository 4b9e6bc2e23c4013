//! Arguments from an agent, and results for it.

use super::{Error, Outcome};
use crate::object::{Class, Field, Handle, Method, known};
use std::ffi::c_char;

/// A place where the agent wants a result. Null is an error, unless the result is optional.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) -> Outcome {
        Error::NULL_POINTER.unless(self.is_wanted())?;
        // SAFETY: only C makes an `Out`, and the specification has it pass room for a `T`.
        unsafe { self.0.write(value) };
        Ok(())
    }

    /// For a place that the agent has made large enough for `values`.
    ///
    /// # Safety
    /// There is room for all of them.
    pub unsafe fn fill(&self, values: impl IntoIterator<Item = T>) -> Outcome {
        Error::NULL_POINTER.unless(self.is_wanted())?;
        // SAFETY: the caller's promise.
        values.into_iter().enumerate().for_each(|(index, value)| unsafe { self.0.add(index).write(value) });
        Ok(())
    }
}

impl<T> Out<*mut T> {
    /// Gives an array that the agent will `Deallocate`, and its length.
    pub fn set_array(&self, length: &Out<i32>, values: Vec<T>) -> Outcome {
        Error::NULL_POINTER.unless(self.is_wanted())?;
        length.set(values.len() as i32)?;
        self.set(give_array(values)?)
    }
}

impl Out<*mut c_char> {
    /// Gives a string that the agent will `Deallocate`.
    pub fn set_text(&self, text: &str) -> Outcome {
        Error::NULL_POINTER.unless(self.is_wanted())?;
        self.set(give_text(text)?)
    }

    /// The same where the agent may do without the string, and where there may be none.
    pub fn set_optional_text(&self, text: Option<&str>) -> Outcome {
        match text {
            _ if !self.is_wanted() => Ok(()),
            Some(text) => self.set_text(text),
            None => self.set(std::ptr::null_mut()),
        }
    }
}

/// Memory that the agent will `Deallocate`; null for none.
pub fn allocate(size: usize) -> Outcome<*mut u8> {
    // SAFETY: `malloc` has no preconditions.
    let memory = if size == 0 { std::ptr::null_mut() } else { unsafe { libc::malloc(size) } };
    Error::OUT_OF_MEMORY.unless(size == 0 || !memory.is_null()).map(|()| memory.cast())
}

pub fn give_array<T>(values: Vec<T>) -> Outcome<*mut T> {
    let memory = allocate(size_of_val(&*values))?.cast::<T>();
    // SAFETY: there is room for each, and `malloc` aligns for any of C's types.
    values.into_iter().enumerate().for_each(|(index, value)| unsafe { memory.add(index).write(value) });
    Ok(memory)
}

/// In modified UTF-8, and terminated.
pub fn give_text(text: &str) -> Outcome<*mut c_char> {
    give_array([&*simd_cesu8::mutf8::encode(text), &[0]].concat()).map(|bytes| bytes.cast())
}

/// # Safety
/// `first` is null, or points to `length` values that last as long as the result is used.
pub unsafe fn borrow_array<'a, T>(first: *const T, length: i32) -> Outcome<&'a [T]> {
    let length = usize::try_from(length).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    Error::NULL_POINTER.unless(!first.is_null())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(first, length) })
}

/// The class of a `jclass`.
pub fn class_of(mirror: Handle) -> Outcome<&'static Class> {
    Error::INVALID_CLASS.unless(!mirror.is_null() && known::CLASS.is(mirror.class()))?;
    Ok(Class::of_mirror(mirror.obj()))
}

/// The method of a `jmethodID`.
pub fn method_of(id: Option<&'static Method>) -> Outcome<&'static Method> {
    id.ok_or(Error::INVALID_METHODID)
}

/// The field of a `jfieldID`, which comes with a class.
pub fn field_of(mirror: Handle, id: Option<&'static Field>) -> Outcome<&'static Field> {
    let class = class_of(mirror)?;
    id.filter(|field| class.is_subtype_of(field.class)).ok_or(Error::INVALID_FIELDID)
}
