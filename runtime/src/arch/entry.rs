//! The address that the `entry` of every uncompiled method holds.

use super::{callback, into_interpreter};
use crate::saved::pages;
use std::io;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

static ENTRY: AtomicPtr<()> = AtomicPtr::new(into_interpreter as *mut ());

#[inline]
pub fn interpreter_entry() -> usize {
    ENTRY.load(Relaxed) as usize
}

/// Puts a jump to the stub at the address that a snapshot's methods hold, and gives that to all others too.
pub(crate) fn move_interpreter_entry(address: usize) -> io::Result<()> {
    pages::place_code(address, &callback::thunk_to(into_interpreter as *const () as usize, 0))?;
    ENTRY.store(address as *mut (), Relaxed);
    Ok(())
}
