//! The monitors that a thread holds.
//!
//! There is one entry for each `monitorenter`, youngest last, above a null sentinel. Every entry for an
//! object but the first has its low bit set, so leaving a monitor need not search for an outer entry.

use crate::object::{Obj, Root};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

const FIRST_CAPACITY: usize = 16;
/// So many of the youngest entries are searched sooner than one is looked up.
const NEAR: usize = 8;

#[repr(C)]
pub struct LockList {
    pub top: Cell<*mut Root>,
    pub end: Cell<*mut Root>,
    first: Cell<*mut Root>,
    storage: RefCell<Vec<Root>>,
    /// Where objects were last found in a long list. Compiled code changes the list unseen, so these are only hints.
    places: RefCell<FxHashMap<Obj, usize>>,
}

fn entry(object: Obj, tag: usize) -> Obj {
    // SAFETY: a tagged address is only ever compared, or untagged again.
    unsafe { Obj::at(object.address() & !LockList::RECURSIVE | tag) }
}

fn is_recursive(root: &Root) -> bool {
    root.get().address() & LockList::RECURSIVE != 0
}

impl Default for LockList {
    fn default() -> LockList {
        let list = LockList {
            top: Cell::default(),
            end: Cell::default(),
            first: Cell::default(),
            storage: RefCell::default(),
            places: RefCell::default(),
        };
        list.move_to_new_storage(&[], FIRST_CAPACITY);
        list
    }
}

impl LockList {
    pub const RECURSIVE: usize = 1;

    #[inline]
    fn entries(&self) -> &[Root] {
        // SAFETY: both point into `storage`, and no caller keeps the slice across a `push`.
        unsafe { std::slice::from_raw_parts(self.first.get(), self.top.get().offset_from_unsigned(self.first.get())) }
    }

    #[cold]
    fn move_to_new_storage(&self, entries: &[Obj], capacity: usize) {
        let mut storage = self.storage.borrow_mut();
        *storage = [Obj::NULL].iter().chain(entries).map(|&entry| Root::new(entry)).collect();
        storage.resize_with(capacity + 1, Root::default);
        self.first.set(storage.as_mut_ptr().wrapping_add(1));
        self.top.set(self.first.get().wrapping_add(entries.len()));
        self.end.set(self.first.get().wrapping_add(capacity));
    }

    #[inline]
    pub(super) fn push(&self, object: Obj, recursive: bool) {
        if self.top.get() == self.end.get() {
            let entries: Vec<Obj> = self.entries().iter().map(Root::get).collect();
            self.move_to_new_storage(&entries, entries.len() * 2);
        }
        self.top.set(self.top.get().wrapping_add(1));
        if let Some(last) = self.entries().last() {
            last.set(entry(object, recursive.into()));
        }
    }

    /// Removes the youngest entry for `object`, if there is one, and says whether it was the only one.
    #[inline]
    pub(super) fn remove(&self, object: Obj) -> Option<bool> {
        let entries = self.entries();
        let place = entries.iter().rposition(|root| entry(root.get(), 0) == object)?;
        let only = !is_recursive(&entries[place]);
        entries[place..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.top.set(self.top.get().wrapping_sub(1));
        Some(only)
    }

    #[inline]
    pub fn contains(&self, object: Obj) -> bool {
        let entries = self.entries();
        entries.iter().rev().take(NEAR).any(|root| entry(root.get(), 0) == object)
            || entries.len() > NEAR && self.contains_far(object)
    }

    #[inline(never)]
    fn contains_far(&self, object: Obj) -> bool {
        let (entries, mut places) = (self.entries(), self.places.borrow_mut());
        let is_wanted = |root: &Root| entry(root.get(), 0) == object;
        if places.get(&object).and_then(|&place| entries.get(place)).is_some_and(is_wanted) {
            return true;
        }
        // Most hints are then of monitors that have been left, or of objects that have moved.
        if places.len() > 2 * entries.len() {
            places.clear();
        }
        entries.iter().position(is_wanted).map(|place| places.insert(object, place)).is_some()
    }

    /// How many entries there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.entries().len()
    }

    /// Whether the thread has entered this monitor since it had `count` entries, and is still in it.
    pub fn has_entered_since(&self, count: usize, object: Obj) -> bool {
        self.entries().iter().skip(count).any(|root| entry(root.get(), 0) == object)
    }

    /// The youngest entry's object, if there are more than `count` entries.
    pub fn youngest_since(&self, count: usize) -> Option<Obj> {
        Some(entry(self.entries().get(count..)?.last()?.get(), 0))
    }

    /// The objects of the entries after the first `count`, oldest first, each with whether it is recursive.
    #[inline]
    pub(super) fn entries_since(&self, count: usize) -> impl Iterator<Item = (Obj, bool)> {
        self.entries().iter().skip(count).map(|root| (entry(root.get(), 0), is_recursive(root)))
    }

    /// Forgets those entries. Their monitors stay locked.
    #[inline]
    pub(super) fn truncate(&self, count: usize) {
        self.top.set(self.first.get().wrapping_add(count.min(self.count())));
    }

    /// One object for each entry, oldest first. A monitor that the thread is in `wait` on is among them.
    pub fn objects(&self) -> Vec<Obj> {
        self.entries().iter().map(|root| entry(root.get(), 0)).collect()
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Root)) {
        for root in self.entries() {
            let plain = Root::new(entry(root.get(), 0));
            visit(&plain);
            root.set(entry(plain.get(), is_recursive(root).into()));
        }
    }
}
