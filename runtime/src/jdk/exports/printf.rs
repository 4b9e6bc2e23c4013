//! The JDK's wrappers of C's formatted output.

use crate::arch::native::VaList;
use crate::forward_variadic;
use libc::{FILE, c_char, c_int};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, it reports text that does not fit as a failure.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: *mut VaList,
) -> c_int {
    // SAFETY: the caller keeps to `vsnprintf`'s contract.
    let length = unsafe { vsnprintf(buffer, size, format, arguments) };
    if length as usize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int {
    // SAFETY: the caller keeps to `vfprintf`'s contract.
    unsafe { vfprintf(file, format, arguments) }
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_snprintf() {
    forward_variadic!(3, jio_vsnprintf)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_fprintf() {
    forward_variadic!(2, jio_vfprintf)
}
