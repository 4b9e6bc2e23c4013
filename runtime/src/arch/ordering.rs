//! Java's memory model for the runtime's own accesses to the heap, which are otherwise relaxed.
//!
//! No thread may see a reference to an object before the stores that built it: its header and its final fields. What
//! Rust code builds is published either by Rust, after [`before_publishing`], or by compiled code, and on aarch64 every
//! stub into that has the same barrier. Readers need none, since they reach an object through its address.

use super::ORDERED_STORES;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::fence;

/// Comes before each store of a reference.
#[inline(always)]
pub fn before_publishing() {
    #[cfg(target_arch = "aarch64")]
    super::order_stores();
    std::sync::atomic::compiler_fence(Release);
}

#[inline(always)]
pub fn volatile_load<T>(load: impl FnOnce() -> T) -> T {
    // Compiled code's volatile store may be `stlr`, which holds back a later `ldar` but not a plain load.
    if !ORDERED_STORES {
        fence(SeqCst);
    }
    let value = load();
    fence(Acquire);
    value
}

#[inline(always)]
pub fn volatile_store(store: impl FnOnce()) {
    fence(Release);
    store();
    fence(SeqCst);
}
