//! The program that has loaded Bromo as `libjvm.so`, if there is one, and the hooks that it has given.

use parking_lot::RwLock;
use std::ffi::{CString, c_char, c_int};
use std::io::{self, Write};

#[derive(Clone, Copy, Default)]
pub struct Host {
    /// In place of `vfprintf`. On both architectures, a `va_list` is passed as an address.
    pub print: Option<unsafe extern "C" fn(*mut libc::FILE, *const c_char, *mut [u64; 4]) -> c_int>,
    /// Told before Java ends the process.
    pub exit: Option<extern "C" fn(c_int)>,
    /// Told before a crash does.
    pub abort: Option<extern "C" fn()>,
}

static HOST: RwLock<Option<Host>> = RwLock::new(None);

/// Each attempt to create the VM brings its own hooks.
///
/// # Safety
/// The hooks are C functions that do what JNI says of them.
pub unsafe fn set(host: Host) {
    *HOST.write() = Some(host);
}

/// None in the `bromo` executable.
pub fn get() -> Option<Host> {
    *HOST.read()
}

/// Writes what the VM itself has to say: through the host's hook, or else to the stream.
pub fn print(is_error: bool, text: &str) -> io::Result<()> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
        static mut stderr: *mut libc::FILE;
    }
    let Some(hook) = get().and_then(|host| host.print) else {
        return if is_error {
            io::stderr().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        };
    };
    let format = CString::new(text.replace('%', "%%").replace('\0', " "))?;
    // SAFETY: the format is terminated and takes no arguments, so the empty list is never read.
    unsafe { hook(if is_error { stderr } else { stdout }, format.as_ptr(), &mut [0; 4]) };
    Ok(())
}
