//! Starting an OS thread.
//!
//! `std::thread` maps a stack for signals inside the new thread, and aborts the process if it cannot, which happens
//! to any program that starts threads until the system refuses. Here everything that can fail comes first.

use memmap2::{MmapMut, MmapOptions};
use std::ffi::{CString, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// The crash handler runs here when native code has overrun the thread's own stack.
const SIGNAL_STACK_SIZE: usize = 64 << 10;

struct Start {
    name: CString,
    signal_stack: MmapMut,
    body: Box<dyn FnOnce() + Send>,
}

/// Runs `body` on a new, detached thread.
pub fn start(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let name = CString::new(name.replace('\0', " "))?;
    let signal_stack = MmapOptions::new().len(SIGNAL_STACK_SIZE).no_reserve_swap().map_anon()?;
    let start = Box::into_raw(Box::new(Start { name, signal_stack, body: Box::new(body) }));
    let (mut attributes, mut id) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised first. The box goes to the new thread, or comes back if there is none.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        let error = match libc::pthread_attr_setstacksize(attributes, stack_size) {
            0 => libc::pthread_create(&mut id, attributes, run, start.cast()),
            error => error,
        };
        libc::pthread_attr_destroy(attributes);
        if error != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(())
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `start` made this box for this thread alone.
    let Start { name, mut signal_stack, body } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    let stack = libc::stack_t { ss_sp: signal_stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
    // SAFETY: the name is terminated, and the stack is disabled below, before it is unmapped.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, name.as_ptr());
        libc::sigaltstack(&stack, null_mut());
    }
    body();
    // SAFETY: this only makes the kernel forget the stack.
    unsafe { libc::sigaltstack(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..stack }, null_mut()) };
    null_mut()
}
