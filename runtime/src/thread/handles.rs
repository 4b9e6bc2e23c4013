//! A thread's stack of handles, which are also JNI's local references.

use super::Thread;
use crate::object::{AnySlot, Handle, HoldsNoHandle, JResult, Kind, NamesField, Obj, Root, Value};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::BinaryHeap;

const CHUNK: usize = 128;

/// Roots in chunks, so that they never move. Null is never stored: a null root is a deleted one.
#[derive(Default)]
pub(super) struct Handles {
    used: Cell<usize>,
    chunks: UnsafeCell<Vec<Box<[Root]>>>,
    /// Places that JNI code has deleted, in the local frames that are open.
    deleted: RefCell<BinaryHeap<usize>>,
    /// Where the innermost local frame starts. A reference in a place below would outlive that frame.
    frame_start: Cell<usize>,
    /// For each open `PushLocalFrame`, the start of the frame around it.
    outer_starts: RefCell<Vec<usize>>,
    /// How many of those belong to calls to C other than the innermost.
    outer_frames_of_callers: Cell<usize>,
}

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
    fn root(&self, index: usize) -> &'static Root {
        // SAFETY: a chunk lasts as long as its thread, and a handle cannot be sent to another.
        unsafe { &*std::ptr::from_ref(&self.chunks()[index / CHUNK][index % CHUNK]) }
    }

    fn index_of(&self, handle: Handle) -> Option<usize> {
        let in_use = &self.chunks()[..self.used.get().div_ceil(CHUNK)];
        let found = in_use.iter().enumerate().rev().find_map(|(number, chunk)| {
            let place = handle.address().wrapping_sub(chunk.as_ptr() as usize) / size_of::<Root>();
            (place < CHUNK).then(|| number * CHUNK + place)
        });
        found.filter(|&index| index < self.used.get())
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.used.get()
    }

    #[inline]
    pub(super) fn release_from(&self, start: usize) {
        if cfg!(debug_assertions) {
            (start..self.used.get()).for_each(|index| self.root(index).expire());
        }
        self.used.set(start.min(self.used.get()));
    }

    #[inline]
    fn forget_deleted_from(&self, start: usize) {
        let mut deleted = self.deleted.borrow_mut();
        while deleted.peek().is_some_and(|&index| index >= start) {
            deleted.pop();
        }
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Root)) {
        (0..self.used.get()).for_each(|index| visit(self.root(index)));
    }
}

impl Thread {
    /// A handle that lasts until the enclosing scope ends.
    #[inline]
    pub fn handle(&self, object: Obj) -> Handle {
        debug_assert!(self.is_running(), "only a running thread may touch the heap");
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

    /// A JNI local reference: like [`Thread::handle`], but it takes the place of one that was deleted in this frame.
    pub fn local(&self, object: Obj) -> Handle {
        let (handles, mut deleted) = (&self.handles, self.handles.deleted.borrow_mut());
        while !object.is_null()
            && let Some(&index) = deleted.peek().filter(|&&index| index >= handles.frame_start.get())
        {
            deleted.pop();
            if index < handles.used.get() && handles.root(index).get().is_null() {
                handles.root(index).set(object);
                return Handle::of(handles.root(index));
            }
        }
        self.handle(object)
    }

    /// JNI's `DeleteLocalRef`. Does nothing to a handle that is not this thread's.
    pub fn delete_handle(&self, handle: Handle) {
        if let Some(index) = self.handles.index_of(handle).filter(|_| !handle.is_null()) {
            self.handles.root(index).set(Obj::NULL);
            self.handles.deleted.borrow_mut().push(index);
        }
    }

    /// Runs `body`, which calls C, in a local frame of its own. Its references last until the enclosing scope ends.
    #[inline]
    pub fn in_local_frame<R>(&self, body: impl FnOnce() -> R) -> R {
        let (handles, start) = (&self.handles, self.handles.used.get());
        let pushed = handles.outer_starts.borrow().len();
        let (outer_start, of_callers) =
            (handles.frame_start.replace(start), handles.outer_frames_of_callers.replace(pushed));
        let result = body();
        handles.forget_deleted_from(start);
        handles.outer_starts.borrow_mut().truncate(pushed);
        handles.frame_start.set(outer_start);
        handles.outer_frames_of_callers.set(of_callers);
        result
    }

    pub fn push_local_frame(&self) {
        let handles = &self.handles;
        handles.outer_starts.borrow_mut().push(handles.frame_start.replace(handles.used.get()));
    }

    /// Ends the references of the last frame that the present call to C has pushed, if there is one.
    pub fn pop_local_frame(&self) {
        let (handles, mut outer_starts) = (&self.handles, self.handles.outer_starts.borrow_mut());
        if outer_starts.len() > handles.outer_frames_of_callers.get()
            && let Some(outer_start) = outer_starts.pop()
        {
            let start = handles.frame_start.replace(outer_start);
            handles.forget_deleted_from(start);
            handles.release_from(start);
        }
    }

    pub fn owns_handle(&self, handle: Handle) -> bool {
        self.handles.index_of(handle).is_some()
    }

    /// Runs `body`, then ends the handles that it made.
    #[inline]
    pub fn scope<R: HoldsNoHandle>(&self, body: impl FnOnce() -> R) -> R {
        let start = self.handles.used.get();
        let result = body();
        self.handles.release_from(start);
        result
    }

    /// A scope whose resulting handle lives on in the enclosing one.
    #[inline]
    pub fn scope_returning(&self, body: impl FnOnce() -> JResult<Handle>) -> JResult<Handle> {
        self.scope(|| body().map(Handle::obj)).map(|object| self.handle(object))
    }

    #[inline]
    #[track_caller]
    pub fn field(&self, object: Handle, field: impl NamesField<Holds = Obj>) -> Handle {
        self.handle(object.obj().get(field))
    }

    /// The thread is the current one or is stopped.
    pub(crate) fn visit_handles(&self, visit: &mut dyn FnMut(&Root)) {
        self.handles.visit(visit);
    }

    #[track_caller]
    pub fn element(&self, array: Handle, index: usize) -> Handle {
        self.handle(array.obj().elements().get(index))
    }

    #[inline]
    pub fn load(&self, slot: AnySlot) -> Value {
        match slot.kind() {
            Kind::Reference => Value::Ref(self.handle(slot.typed().get())),
            kind => Value::primitive(kind, slot.bits()),
        }
    }

    /// The value in a register.
    ///
    /// # Safety
    /// If `kind` is a reference, `bits` is zero or an object's address.
    #[inline]
    pub(crate) unsafe fn value(&self, kind: Kind, bits: u64) -> Value {
        match kind {
            // SAFETY: the caller's promise.
            Kind::Reference => Value::Ref(self.handle(unsafe { Obj::at(bits as usize) })),
            _ => Value::primitive(kind, bits),
        }
    }
}
