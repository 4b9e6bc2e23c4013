//! The stubs for x86_64 and the System V convention. The pinned register is r15.

pub mod native;
pub(super) mod switch;

pub use switch::{PRESERVED_WORDS, into_saved_frame};

use super::{ArgumentRegisters, ResultRegisters};
use std::arch::{asm, naked_asm};

/// Registers for arguments, not counting the one that carries the `Method`.
pub const INTEGER_ARGUMENTS: usize = 5;
pub const FLOAT_ARGUMENTS: usize = 8;

/// Whether other processors see this one's stores in order, so that only a store followed by a load
/// ever needs a fence.
pub const ORDERED_STORES: bool = true;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Stands in for a method that has no machine code: stores the argument registers and interprets it.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn into_interpreter() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "sub rsp, 112",
        "mov [rsp], rsi",
        "mov [rsp + 8], rdx",
        "mov [rsp + 16], rcx",
        "mov [rsp + 24], r8",
        "mov [rsp + 32], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq [rsp + 40 + 8 * \\n], xmm\\n",
        ".endr",
        "mov rsi, rsp",
        "mov rdx, rbp",
        "mov rcx, r15",
        "call {interpret}",
        "movq xmm0, rax",
        "leave",
        "ret",
        interpret = sym super::needs::bromo_call_from_compiled,
    )
}

/// Calls compiled code from Rust.
///
/// # Safety
/// `entry` is the machine code of `method`, `thread` is the current thread, and the arguments, with
/// the `stack_count` words at `stack`, fit the code's signature.
#[unsafe(naked)]
pub unsafe extern "C" fn into_compiled(
    method: usize,
    entry: usize,
    thread: usize,
    registers: &ArgumentRegisters,
    stack: *const u64,
    stack_count: usize,
) -> ResultRegisters {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, r15, rbx, r12, r13, r14",
        "push \\register",
        ".endr",
        "mov r15, rdx",
        "mov rax, rsi",
        "mov r10, rcx",
        // The stack must be aligned to 16 bytes once the arguments are on it.
        "test r9b, 1",
        "jnz 2f",
        "push rax",
        "test r9, r9",
        "jz 3f",
        "2:",
        "push qword ptr [r8 + 8 * r9 - 8]",
        "dec r9",
        "jnz 2b",
        "3:",
        "mov rsi, [r10]",
        "mov rdx, [r10 + 8]",
        "mov rcx, [r10 + 16]",
        "mov r8, [r10 + 24]",
        "mov r9, [r10 + 32]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, [r10 + 40 + 8 * \\n]",
        ".endr",
        "call rax",
        "lea rsp, [rbp - 40]",
        ".irp register, r14, r13, r12, rbx, r15, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}

/// Compiled code calls this as `(service, a, b)`, and it calls `service(thread, a, b, frame)` with a
/// frame of its own, from which a stack walk can start.
///
/// # Safety
/// For compiled code only.
#[unsafe(naked)]
pub unsafe extern "C" fn into_runtime() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "mov rax, rdi",
        "mov rdi, r15",
        "mov rcx, rbp",
        "call rax",
        "movq xmm0, rax",
        "pop rbp",
        "ret",
    )
}

/// Runs the thread's `request` for a slow path. It changes no register, so the fast path need not save any.
///
/// # Safety
/// For compiled code only.
#[unsafe(naked)]
pub unsafe extern "C" fn into_runtime_preserving() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        // The service keeps the last four itself. They are here for a continuation that parks meanwhile.
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, r12, r13, r14",
        "push \\register",
        ".endr",
        "sub rsp, 264",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r15",
        "mov rsi, rbp",
        "call {serve}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 264 + 32",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
        "pop \\register",
        ".endr",
        "pop rbp",
        "ret",
        serve = sym super::needs::bromo_serve_request,
    )
}

/// Sixteen bytes that one instruction moves.
pub type Vector = std::arch::x86_64::__m128i;

/// Starts to bring memory into the cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults, and every x86_64 processor has it.
    unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8) }
}

/// Makes new machine code safe to run. This processor keeps its instruction cache coherent itself.
pub fn code_written(_: std::ops::Range<usize>) {}
