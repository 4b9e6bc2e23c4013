//! References that survive a collection.

use super::{Class, Obj, Primitive, Root, layout};

/// Null, or the address of a [`Root`]; JNI's `jobject` is the same thing. One that comes from
/// `Thread::handle` lasts until the enclosing `Thread::scope` ends.
///
/// Only a thread that is running Java or VM code (not blocked, not in native code) may use one.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(*const Root);

impl Handle {
    pub const NULL: Handle = Handle(std::ptr::null());

    #[inline]
    pub fn of(root: &Root) -> Handle {
        Handle(root)
    }

    /// The address of the root, not of the object.
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// The object's present address, good until the next safepoint.
    #[inline]
    pub fn obj(self) -> Obj {
        // SAFETY: a handle is not used beyond its root's life.
        unsafe { self.0.as_ref() }.map_or(Obj::NULL, Root::get)
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.obj().is_null()
    }

    pub fn same(self, other: Handle) -> bool {
        self.obj() == other.obj()
    }

    pub fn class(self) -> &'static Class {
        self.obj().class()
    }

    pub fn length(self) -> usize {
        self.obj().length()
    }

    pub fn get<T: Primitive>(self, offset: usize) -> T {
        self.obj().get(offset)
    }

    pub fn set<T: Primitive>(self, offset: usize, value: T) {
        self.obj().set(offset, value);
    }

    /// Reading a reference makes a handle, so that is `Thread::field`.
    pub fn set_ref(self, offset: usize, value: Handle) {
        self.obj().set_ref(offset, value.obj());
    }

    pub fn set_element(self, index: usize, value: Handle) {
        assert!(index < self.length());
        self.set_ref(layout::ELEMENTS + index * 4, value);
    }

    /// Copies a primitive array out of the heap.
    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        let array = self.obj();
        (0..array.length()).map(|index| array.get(layout::ELEMENTS + index * size_of::<T>())).collect()
    }

    /// Copies `values` into a primitive array, from index `start` on.
    pub fn fill_from<T: Primitive>(self, start: usize, values: &[T]) {
        let array = self.obj();
        assert!(start + values.len() <= array.length());
        for (index, &value) in (start..).zip(values) {
            array.set(layout::ELEMENTS + index * size_of::<T>(), value);
        }
    }
}
