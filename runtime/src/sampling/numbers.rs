//! Short numbers for objects, which follow them as they move.
//!
//! An identity hash would not do: taking one changes the hashes that the program gets afterwards.

use crate::heap;
use crate::object::Obj;
use crate::thread::{Thread, Weak};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub struct Numbers {
    by_address: FxHashMap<Obj, (Weak, u64)>,
    /// How many collections there had been when those addresses were right.
    collections: u64,
    given: u64,
}

impl Numbers {
    pub const fn new() -> Numbers {
        Numbers { by_address: FxHashMap::with_hasher(FxBuildHasher), collections: 0, given: 0 }
    }

    /// From 1, in the order in which objects are first asked about. It keeps none alive. No safepoint.
    pub fn of(&mut self, t: &Thread, object: Obj) -> u64 {
        let heap = heap::statistics();
        let collections = heap.totals(heap::Collector::Young).count + heap.totals(heap::Collector::Full).count;
        if std::mem::replace(&mut self.collections, collections) != collections {
            let moved = std::mem::take(&mut self.by_address).into_values().map(|it| (it.0.handle().obj(), it));
            self.by_address.extend(moved.filter(|(object, _)| !object.is_null()));
        }
        let first = || {
            self.given += 1;
            (t.scope(|| Weak::new(t.handle(object))), self.given)
        };
        self.by_address.entry(object).or_insert_with(first).1
    }
}
