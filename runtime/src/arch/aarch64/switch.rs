//! Leaving a continuation's frames in one jump, and going on in a compiled frame that was saved.

use crate::arch::{Exit, ResultRegisters};
use std::arch::naked_asm;

/// The words that `into_runtime_preserving` keeps below its frame pointer.
pub const PRESERVED_WORDS: usize = 94;

/// Calls `body(data)`, and says whether that ended by [`escape`].
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn call_with_exit(body: usize, data: usize, exit: &Exit) -> bool {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #144",
        move_kept_registers!("str"),
        "str x29, [x2]",
        "mov x16, x0",
        "mov x0, x1",
        "blr x16",
        "mov x0, #0",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
    )
}

/// Returns from the [`call_with_exit`] that has this frame pointer.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn escape(frame: usize) -> ! {
    naked_asm!(
        "sub sp, x0, #144",
        move_kept_registers!("ldr"),
        "mov sp, x0",
        "mov x0, #1",
        "ldp x29, x30, [sp], #16",
        "ret",
    )
}

/// Copies a compiled frame to the stack, and goes on in it as if its call had returned `result`.
///
/// # Safety
/// `frame` holds the `words` from such a frame's stack pointer to its frame pointer, with their references up to date,
/// and the address at which it goes on is in the word before. `thread` is the current thread. If the call was to
/// `into_runtime_preserving`, then `preserved` is what that kept, and otherwise null.
#[unsafe(naked)]
pub unsafe extern "C" fn into_saved_frame(
    frame: *const u64,
    words: usize,
    thread: usize,
    result: u64,
    preserved: *const u64,
) -> ResultRegisters {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #144",
        move_kept_registers!("str"),
        "mov x21, x2",
        "dmb ishst",
        "bl 2f",
        "fmov x1, d0",
        "sub sp, x29, #144",
        move_kept_registers!("ldr"),
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
        // From here on, this is the method's own frame.
        "2:",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "ldur x30, [x0, #-8]",
        "add x9, x0, x1, lsl #3",
        "cbz x1, 4f",
        "3:",
        "ldp x10, x11, [x9, #-16]!",
        "stp x10, x11, [sp, #-16]!",
        "subs x1, x1, #2",
        "b.ne 3b",
        "4:",
        "cbnz x4, 5f",
        "mov x0, x3",
        "fmov d0, x3",
        "br x30",
        "5:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27",
        "ldr q\\n, [x4, #16 * \\n]",
        ".endr",
        ".irp n, 28, 29, 30, 31",
        "ldr q\\n, [x4, #16 * \\n]",
        ".endr",
        // All but the thread's register, and the one that points at them last.
        ".irp n, 0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 22, 23, 24, 25, 26, 27, 28, 4",
        "ldr x\\n, [x4, #512 + 8 * \\n]",
        ".endr",
        "br x30",
    )
}
