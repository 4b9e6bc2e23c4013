//! The VM's own memory, in a form that one process can save and another can take over. `jdk::cache` does both.
//!
//! No type has code to save itself. Instead, each address in that memory means the same in both processes:
//!
//! | What it points to | Why it is still there |
//! |---|---|
//! | Boxes, vectors and classes | The saving process allocates them all in the [`arena`]. |
//! | The JDK's class files | [`map_library`] asks for one address. |
//! | Java objects | They lie at the start of the old generation. |
//! | Literals, and empty hash tables | The [`executable`] moves, but a copy of its constants is mapped where they were. |
//! | The stub into the interpreter | A jump to it is put where it was. |
//!
//! So saving is a copy of the arena, of the old generation, and of the statics that are declared with [`saved!`].
//! Every other static starts afresh in each process, and a test fails if the boot fills one of those.
//!
//! **What the boot leaves in that memory must mean the same in another process.** It is no file descriptor, thread or
//! option, and no address from `malloc`, `mmap` or `dlopen`. Nor is it the address of a function, of a static, or of a
//! constant that holds addresses, such as a `dyn`'s table: keep an offset from [`executable::base`] instead. A saved
//! static may be *declared* with any address.

pub mod arena;
pub mod executable;
pub mod pages;
pub mod spare;
pub mod written;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Declares statics whose values are part of the booted VM. Nothing may use them before the boot begins.
#[macro_export]
macro_rules! saved {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)+) => {$(
        $(#[$attribute])*
        #[used]
        #[unsafe(link_section = "bromo_saved")]
        $visibility static $name: $type = $value;
    )+};
}

/// Above any heap that a snapshot suits, and within the 39-bit address space of the smallest aarch64 kernels.
pub const LIBRARY_ADDRESS: usize = 48 << 30;

/// The memory of all the saved statics.
pub fn statics() -> *mut [u8] {
    // The linker defines these for a section whose name is an identifier.
    unsafe extern "C" {
        static mut __start_bromo_saved: u8;
        static mut __stop_bromo_saved: u8;
    }
    let (start, end) = (&raw mut __start_bromo_saved, &raw mut __stop_bromo_saved);
    std::ptr::slice_from_raw_parts_mut(start, end.addr() - start.addr())
}

/// Maps the JDK's class files for the rest of the run, at [`LIBRARY_ADDRESS`] if that is free.
pub fn map_library(file: &File) -> io::Result<&'static [u8]> {
    let length = file.metadata()?.len() as usize;
    // SAFETY: without `MAP_FIXED` the kernel replaces nothing, and the mapping is never removed. As with any JVM,
    // the class library must not be rewritten in place while it runs.
    unsafe {
        match libc::mmap(LIBRARY_ADDRESS as *mut _, length, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd(), 0) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(std::slice::from_raw_parts(start.cast(), length)),
        }
    }
}
