//! Leaving a continuation's frames in one jump, and going on in a compiled frame that was saved.

use crate::arch::{Exit, ResultRegisters};
use std::arch::naked_asm;

/// The words that `into_runtime_preserving` keeps below its frame pointer.
pub const PRESERVED_WORDS: usize = 46;

/// Calls `body(data)`, and says whether that ended by [`escape`].
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn call_with_exit(body: usize, data: usize, exit: &Exit) -> bool {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, r15, rbx, r12, r13, r14, rax",
        "push \\register",
        ".endr",
        "mov [rdx], rbp",
        "mov rax, rdi",
        "mov rdi, rsi",
        "call rax",
        "xor eax, eax",
        "leave",
        "ret",
    )
}

/// Returns from the [`call_with_exit`] that has this frame pointer.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn escape(frame: usize) -> ! {
    naked_asm!(
        "lea rsp, [rdi - 40]",
        ".irp register, r14, r13, r12, rbx, r15, rbp",
        "pop \\register",
        ".endr",
        "mov eax, 1",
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
        "push rbp",
        "mov rbp, rsp",
        ".irp register, r15, rbx, r12, r13, r14, rax",
        "push \\register",
        ".endr",
        "mov r15, rdx",
        "call 2f",
        "lea rsp, [rbp - 40]",
        ".irp register, r14, r13, r12, rbx, r15, rbp",
        "pop \\register",
        ".endr",
        "ret",
        // From here on, this is the method's own frame.
        "2:",
        "push rbp",
        "mov rbp, rsp",
        "test rsi, rsi",
        "jz 4f",
        "3:",
        "sub rsp, 16",
        "movups xmm0, [rdi + 8 * rsi - 16]",
        "movaps [rsp], xmm0",
        "sub rsi, 2",
        "jnz 3b",
        "4:",
        "test r8, r8",
        "jnz 5f",
        "mov rax, rcx",
        "movq xmm0, rcx",
        "jmp qword ptr [rdi - 8]",
        "5:",
        "push qword ptr [rdi - 8]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups xmm\\n, [r8 + 16 * \\n]",
        ".endr",
        "lea rax, [r8 + 264]",
        ".irp register, r14, r13, r12, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx",
        "mov \\register, [rax]",
        "add rax, 8",
        ".endr",
        "mov rax, [rax]",
        "ret",
    )
}
