//! Returning from many frames at once, as C's `longjmp` does.

use super::switch;
use std::cell::Cell;

/// The way out of [`Exit::around`].
#[derive(Default)]
#[repr(transparent)]
pub struct Exit(Cell<usize>);

impl Exit {
    /// Runs `body`. None if that has ended by taking this exit.
    #[inline(always)]
    pub fn around<R, F: FnMut() -> R>(&self, body: F) -> Option<R> {
        extern "C" fn call<R, F: FnMut() -> R>((body, result): &mut (F, Option<R>)) {
            *result = Some(body());
        }
        let mut data = (body, None);
        // SAFETY: the function takes such data.
        unsafe { switch::call_with_exit(call::<R, F> as *const () as usize, &raw mut data as usize, self) };
        data.1
    }

    /// # Safety
    /// This thread is within [`Exit::around`], and no frame in between has anything left to drop or to undo.
    #[inline(always)]
    pub unsafe fn take(&self) -> ! {
        // SAFETY: the caller's promise.
        unsafe { switch::escape(self.0.get()) }
    }
}
