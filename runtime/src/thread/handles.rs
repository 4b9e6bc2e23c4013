//! A thread's stack of handles.

use super::Thread;
use crate::object::{Handle, JResult, Kind, Obj, Root, Value, layout};
use std::cell::{Cell, RefCell, UnsafeCell};

const CHUNK: usize = 128;

/// Roots in chunks, so that they never move. Null is never stored: a null root is a deleted one.
#[derive(Default)]
pub(super) struct Handles {
    used: Cell<usize>,
    chunks: UnsafeCell<Vec<Box<[Root]>>>,
    /// Places that JNI code has deleted. Some may have been released or used again since.
    deleted: RefCell<Vec<usize>>,
}

/// A height of the handle stack.
#[derive(Clone, Copy, Debug)]
pub struct HandleMark(usize);

impl Handles {
    #[inline]
    fn chunks(&self) -> &[Box<[Root]>] {
        // SAFETY: only `grow` changes the list, on the same thread, and no borrow of it is live then.
        unsafe { &*self.chunks.get() }
    }

    #[cold]
    fn grow(&self) {
        // SAFETY: see `chunks`.
        unsafe { &mut *self.chunks.get() }.push((0..CHUNK).map(|_| Root::default()).collect());
    }

    #[inline]
    fn root(&self, index: usize) -> &Root {
        &self.chunks()[index / CHUNK][index % CHUNK]
    }

    fn index_of(&self, handle: Handle) -> Option<usize> {
        let in_use = &self.chunks()[..self.used.get().div_ceil(CHUNK)];
        let found = in_use.iter().enumerate().rev().find_map(|(number, chunk)| {
            let place = handle.address().wrapping_sub(chunk.as_ptr() as usize) / size_of::<Root>();
            (place < CHUNK).then(|| number * CHUNK + place)
        });
        found.filter(|&index| index < self.used.get())
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Root)) {
        (0..self.used.get()).for_each(|index| visit(self.root(index)));
    }
}

impl Thread {
    /// A handle that lasts until the enclosing scope ends.
    #[inline]
    pub fn handle(&self, object: Obj) -> Handle {
        if object.is_null() {
            return Handle::NULL;
        }
        let index = self.handles.used.get();
        if index / CHUNK == self.handles.chunks().len() {
            self.handles.grow();
        }
        self.handles.used.set(index + 1);
        let root = self.handles.root(index);
        root.set(object);
        Handle::of(root)
    }

    /// Like [`Thread::handle`], but takes the place of a deleted handle if there is one.
    pub fn local(&self, object: Obj) -> Handle {
        let handles = &self.handles;
        while !object.is_null()
            && let Some(index) = handles.deleted.borrow_mut().pop()
        {
            if index < handles.used.get() && handles.root(index).get().is_null() {
                handles.root(index).set(object);
                return Handle::of(handles.root(index));
            }
        }
        self.handle(object)
    }

    /// JNI's `DeleteLocalRef`. Does nothing to a handle that is not this thread's.
    pub fn delete_handle(&self, handle: Handle) {
        if let Some(index) = self.handles.index_of(handle) {
            self.handles.root(index).set(Obj::NULL);
            let mut deleted = self.handles.deleted.borrow_mut();
            while deleted.pop_if(|&mut last| last == index || last >= self.handles.used.get()).is_some() {}
            deleted.push(index);
        }
    }

    pub fn owns_handle(&self, handle: Handle) -> bool {
        self.handles.index_of(handle).is_some()
    }

    #[inline]
    pub fn mark_handles(&self) -> HandleMark {
        HandleMark(self.handles.used.get())
    }

    /// Ends the handles made since `mark`.
    #[inline]
    pub fn release_handles(&self, mark: HandleMark) {
        self.handles.used.set(mark.0.min(self.handles.used.get()));
    }

    /// Runs `body`, then ends the handles that it made.
    #[inline]
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        let mark = self.mark_handles();
        let result = body();
        self.release_handles(mark);
        result
    }

    /// A scope whose resulting handle lives on in the enclosing one.
    #[inline]
    pub fn scope_returning(&self, body: impl FnOnce() -> JResult<Handle>) -> JResult<Handle> {
        self.scope(|| body().map(Handle::obj)).map(|object| self.local(object))
    }

    #[inline]
    pub fn field(&self, object: Handle, offset: usize) -> Handle {
        self.handle(object.obj().get_ref(offset))
    }

    pub fn element(&self, array: Handle, index: usize) -> Handle {
        assert!(index < array.length());
        self.field(array, layout::ELEMENTS + index * 4)
    }

    /// The value in a register.
    #[inline]
    pub fn value(&self, kind: Kind, bits: u64) -> Value {
        match kind {
            // SAFETY: a reference register holds an object's address or null.
            Kind::Reference => Value::Ref(self.handle(unsafe { Obj::at(bits as usize) })),
            _ => Value::primitive(kind, bits),
        }
    }
}
