//! Roots that belong to no thread and no scope.

use crate::object::{Handle, Obj, Root};
use parking_lot::Mutex;

pub(super) struct RootTable {
    chunks: Vec<&'static [Root]>,
    free: Vec<&'static Root>,
}

crate::saved! {
    pub(super) static STRONG: Mutex<RootTable> = Mutex::new(RootTable { chunks: Vec::new(), free: Vec::new() });
    pub(super) static WEAK: Mutex<RootTable> = Mutex::new(RootTable { chunks: Vec::new(), free: Vec::new() });
}

impl RootTable {
    fn add(&mut self, object: Obj) -> &'static Root {
        if self.free.is_empty() {
            let chunk = Box::leak((0..64usize << self.chunks.len().min(10)).map(|_| Root::default()).collect());
            let chunk: &'static [Root] = chunk;
            self.chunks.push(chunk);
            self.free.extend(chunk.iter().rev());
        }
        let root = self.free.pop().expect("a chunk was just added");
        root.set(object);
        root
    }

    fn contains(&self, handle: Handle) -> bool {
        self.chunks.iter().any(|chunk| chunk.as_ptr_range().contains(&(handle.address() as *const Root)))
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Root)) {
        self.chunks.iter().copied().flatten().filter(|root| !root.get().is_null()).for_each(visit);
    }
}

macro_rules! root_type {
    ($(#[$doc:meta])* $name:ident in $table:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(&'static Root);

        impl $name {
            pub fn new(object: Handle) -> $name {
                $name($table.lock().add(object.obj()))
            }

            /// Good for as long as `self` lives.
            pub fn handle(&self) -> Handle {
                self.0.handle()
            }

            /// Gives the root to JNI code.
            pub fn into_raw(self) -> Handle {
                Handle::of(std::mem::ManuallyDrop::new(self).0)
            }

            /// # Safety
            /// `raw` came from this type's `into_raw`, and is not used again.
            pub unsafe fn from_raw(raw: Handle) -> $name {
                // SAFETY: the caller's promise; the table's chunks are never freed.
                $name(unsafe { &*(raw.address() as *const Root) })
            }

            /// Whether `raw` is a root of this type.
            pub fn contains(raw: Handle) -> bool {
                $table.lock().contains(raw)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // The collector holds this lock while it updates the roots, so any thread may drop one.
                let mut table = $table.lock();
                self.0.set(Obj::NULL);
                table.free.push(self.0);
            }
        }
    };
}

root_type! {
    /// Keeps an object alive until it is dropped.
    Global in STRONG
}

root_type! {
    /// Follows an object without keeping it alive, and becomes null when a phantom reference would.
    Weak in WEAK
}

impl Global {
    /// The world is stopped.
    pub(crate) fn visit_all(visit: &mut dyn FnMut(&Root)) {
        STRONG.lock().visit(visit);
    }
}
