//! References that survive a collection.

use super::{Class, NamesField, Obj, Primitive, Root};

/// Null, or the address of a [`Root`]; JNI's `jobject` is the same thing. One that comes from `Thread::handle` lasts
/// until the enclosing `Thread::scope` ends. A scope's result cannot hold a handle, and debug builds notice the use of
/// one that has got out in another way.
///
/// Only a thread that is running Java or VM code (not blocked, not in native code) may use one.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(*const Root);

/// A value without handles, which may leave their scope. The compiler can tell, because a handle is not `Send`.
#[diagnostic::on_unimplemented(note = "to take a handle out of a scope, use `Thread::scope_returning`")]
pub trait HoldsNoHandle {}

impl<T: Send> HoldsNoHandle for T {}

impl Handle {
    pub const NULL: Handle = Handle(std::ptr::null());

    #[inline]
    pub fn of(root: &'static Root) -> Handle {
        Handle(root)
    }

    /// The address of the root, not of the object.
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// The object's present address, good until the next safepoint.
    #[inline]
    #[cfg_attr(debug_assertions, track_caller)]
    pub fn obj(self) -> Obj {
        // SAFETY: a root's memory lasts as long as its thread or its class, or for ever.
        let Some(root) = (unsafe { self.0.as_ref() }) else { return Obj::NULL };
        debug_assert!(!root.has_expired(), "a handle is used after its scope has ended");
        root.get()
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.obj().is_null()
    }

    pub fn same(self, other: Handle) -> bool {
        self.obj() == other.obj()
    }

    #[inline]
    #[track_caller]
    pub fn class(self) -> &'static Class {
        self.obj().class()
    }

    #[inline]
    #[track_caller]
    pub fn length(self) -> usize {
        self.obj().length()
    }

    /// Reading a reference makes a handle, so that is `Thread::field`.
    #[track_caller]
    pub fn get<T: Primitive>(self, field: impl NamesField<Holds = T>) -> T {
        self.obj().get(field)
    }

    #[track_caller]
    pub fn set<T: Primitive>(self, field: impl NamesField<Holds = T>, value: T) {
        self.obj().set(field, value);
    }

    #[track_caller]
    pub fn set_ref(self, field: impl NamesField<Holds = Obj>, value: Handle) {
        self.obj().set(field, value.obj());
    }

    /// The caller knows that the array's class admits the value.
    #[track_caller]
    pub fn set_element(self, index: usize, value: Handle) {
        debug_assert!(value.is_null() || self.class().component.is_some_and(|it| value.class().is_subtype_of(it)));
        self.obj().elements().set(index, value.obj());
    }

    /// Copies a primitive array out of the heap.
    #[track_caller]
    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.obj().elements().values().collect()
    }

    /// Copies `values` into a primitive array, from index `start` on.
    #[track_caller]
    pub fn fill_from<T: Primitive>(self, start: usize, values: &[T]) {
        self.obj().elements().fill_from(start, values);
    }
}

impl From<Handle> for Obj {
    #[inline]
    fn from(handle: Handle) -> Obj {
        handle.obj()
    }
}
