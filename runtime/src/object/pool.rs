//! What a class's symbolic references have resolved to. Reading takes no lock and loads nothing.

use super::{Class, Field, Method, Root};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// What a call instruction is bound to.
#[derive(Clone, Copy, Debug)]
pub struct Linkage {
    /// For `invokespecial`, already selected.
    pub method: &'static Method,
    /// Whether the receiver's class selects the method to run.
    pub dispatch: bool,
    /// An extra last argument. `method` is then a static adapter.
    pub appendix: Option<&'static Root>,
    /// The interface that the receiver must implement.
    pub receiver_check: Option<&'static Class>,
}

/// Something that is resolved once, for better or worse.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    Entry(u16),
    /// Each `invokedynamic` instruction is a call site of its own.
    Instruction {
        method: u16,
        bci: u32,
    },
}

/// The outcome of a site that has no word of its own: a linkage, or the error to throw at every attempt.
pub(crate) type Outcome = Result<Linkage, &'static Root>;

pub struct ResolvedPool {
    /// By constant-pool index: zero, or an address with one of the tags below in its low bits.
    entries: Box<[AtomicUsize]>,
    pub(crate) outcomes: Mutex<FxHashMap<Site, Outcome>>,
}

const TAG_MASK: usize = 0b111;

macro_rules! entries {
    ($($(#[$doc:meta])* $get:ident, $set:ident, $type:ty, $tag:literal;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $get(&self, index: u16) -> Option<&'static $type> {
            let word = self.entries.get(usize::from(index))?.load(Acquire);
            // SAFETY: the tag tells the type, and the pool's unit keeps what it resolved loaded.
            (word & TAG_MASK == $tag).then(|| unsafe { &*((word & !TAG_MASK) as *const $type) })
        }

        /// Returns the entry's value, which is another thread's if that came first.
        pub(crate) fn $set(&self, index: u16, value: &'static $type) -> &'static $type {
            let word = std::ptr::from_ref(value) as usize | $tag;
            // Unlike a failed exchange, this does not write, and so copies no page of the snapshot.
            match self.entries[usize::from(index)].fetch_update(AcqRel, Acquire, |old| (old == 0).then_some(word)) {
                Ok(_) => value,
                Err(_) => self.$get(index).unwrap_or(value),
            }
        }
    )*};
}

impl ResolvedPool {
    pub(crate) fn new(length: usize) -> ResolvedPool {
        ResolvedPool { entries: (0..length).map(|_| AtomicUsize::new(0)).collect(), outcomes: Mutex::default() }
    }

    entries! {
        class, set_class, Class, 1;
        field, set_field, Field, 2;
        /// The resolved method, before any selection. Signature-polymorphic calls have none.
        method, set_method, Method, 3;
        /// A string, a method type, a method handle, or a dynamic constant, boxed if it is a primitive.
        constant, set_constant, Root, 4;
    }
}
