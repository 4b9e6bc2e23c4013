//! What is particular to one processor: the stubs between Rust, compiled Java and C.
//!
//! Compiled Java follows the platform's C convention, with the callee's `Method` as an extra first
//! argument, the current thread in the pinned register, and no other register kept for the caller. Every frame has a
//! frame pointer, which points at the caller's frame pointer, with the return address in the word above.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("Bromo runs on Linux, on x86_64 and aarch64");

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod c_call;
mod callback;
mod entry;
mod exit;
mod features;
mod interrupted;
mod moves;
mod needs;
mod ordering;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
pub use c_call::{CArguments, Place, Registers};
pub use callback::Callback;
pub use entry::interpreter_entry;
pub(crate) use entry::move_interpreter_entry;
pub use exit::Exit;
pub use features::with_fused_multiply_add;
pub use interrupted::Interrupted;
pub use moves::{fill_elements, move_elements, move_swapped, must_run_backward};
pub use ordering::{before_publishing, volatile_load, volatile_store};
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// The arguments of a call to compiled code that travel in registers.
#[derive(Default)]
#[repr(C)]
pub struct ArgumentRegisters {
    pub integers: [u64; INTEGER_ARGUMENTS],
    pub floats: [u64; FLOAT_ARGUMENTS],
}

/// Both result registers; the callee's signature says which one counts.
#[repr(C)]
pub struct ResultRegisters {
    pub integer: u64,
    pub float: f64,
}

/// The frame of a compiled method or of a stub.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct FramePointer(*const usize);

// Only the stubs make a `FramePointer`, and the runtime drops it before that frame returns.
impl FramePointer {
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// Meaningful only if the caller is compiled code.
    pub fn caller(self) -> FramePointer {
        // SAFETY: the frame is live, and starts with the saved frame pointer.
        FramePointer(unsafe { *self.0 } as *const usize)
    }

    pub fn return_address(self) -> usize {
        // SAFETY: the frame is live, and the return address lies above the saved frame pointer.
        unsafe { *self.0.add(1) }
    }

    /// The caller's stack pointer at the call, where the arguments that found no register begin.
    pub fn caller_stack_pointer(self) -> usize {
        self.address() + 16
    }
}
