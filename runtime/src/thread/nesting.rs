//! A list for a thread-local, with an item for each call of some kind that the thread is in.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

/// It has no destructor, and frees its memory whenever it is empty.
pub struct Nesting<T>(RefCell<ManuallyDrop<Vec<T>>>);

impl<T> Nesting<T> {
    pub const fn empty() -> Nesting<T> {
        Nesting(RefCell::new(ManuallyDrop::new(Vec::new())))
    }

    /// Runs `body` with `item` as the last in the list, and tells it the item's index.
    pub fn within<R>(&self, item: T, body: impl FnOnce(usize) -> R) -> R {
        let index = self.0.borrow().len();
        self.0.borrow_mut().push(item);
        let result = body(index);
        let mut items = self.0.borrow_mut();
        items.pop();
        if items.is_empty() {
            items.shrink_to_fit();
        }
        result
    }

    /// Shows the items, outermost first.
    pub fn with_items<R>(&self, body: impl FnOnce(&mut [T]) -> R) -> R {
        body(&mut self.0.borrow_mut())
    }
}
