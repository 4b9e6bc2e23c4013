//! Machine code that a pass has assembled itself, and that is placed after the method's own.

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::fmt;

/// It is called like a C function with the address of a *block* in the caller's frame, and two longs. The block has its
/// further arguments, and afterwards its results. It has no frame, calls nothing and is no safepoint.
#[derive(PartialEq, Eq, Hash)]
pub struct Leaf {
    pub code: Vec<u8>,
    pub result_bytes: usize,
}

impl fmt::Debug for Leaf {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} bytes", self.code.len())
    }
}

impl Leaf {
    /// Its code holds no address, so all loops that do the same share one.
    pub fn shared(self) -> &'static Leaf {
        static ALL: Mutex<Option<FxHashSet<&'static Leaf>>> = Mutex::new(None);
        let mut all = ALL.lock();
        let all = all.get_or_insert_default();
        let leaf = all.get(&self).copied().unwrap_or_else(|| Box::leak(Box::new(self)));
        all.insert(leaf);
        leaf
    }

    pub fn offset_of_argument(index: usize) -> i32 {
        (index * size_of::<u64>()) as i32
    }
}
