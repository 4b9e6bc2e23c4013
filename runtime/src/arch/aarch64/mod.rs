//! The stubs for aarch64 and its procedure call standard. The pinned register is x21.
//!
//! Each way from Rust into compiled code passes a `dmb ishst`; `arch/ordering.rs` says why.

/// Stores or loads the registers that a C function must keep, in the 144 bytes at the stack pointer.
macro_rules! move_kept_registers {
    ($instruction:literal) => {
        concat!(
            ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n",
            $instruction,
            " x\\n, [sp, #8 * \\n - 152]\n.endr\n",
            ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n",
            $instruction,
            " d\\n, [sp, #8 * \\n + 16]\n.endr",
        )
    };
}

pub mod native;
pub(super) mod switch;

pub use switch::{PRESERVED_WORDS, into_saved_frame};

use super::{ArgumentRegisters, ResultRegisters};
use std::arch::{asm, naked_asm};

/// Registers for arguments, not counting the one that carries the `Method`.
pub const INTEGER_ARGUMENTS: usize = 7;
pub const FLOAT_ARGUMENTS: usize = 8;

/// Whether other processors see this one's stores in order.
pub const ORDERED_STORES: bool = false;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Other processors see all earlier stores before any later one.
#[inline(always)]
pub(super) fn order_stores() {
    // SAFETY: a barrier changes no state.
    unsafe { asm!("dmb ishst", options(nostack, preserves_flags)) };
}

/// Stands in for a method that has no machine code: stores the argument registers and interprets it.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn into_interpreter() {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #128",
        ".irp n, 1, 2, 3, 4, 5, 6, 7",
        "str x\\n, [sp, #8 * \\n - 8]",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "str d\\n, [sp, #56 + 8 * \\n]",
        ".endr",
        "mov x1, sp",
        "mov x2, x29",
        "mov x3, x21",
        "bl {interpret}",
        "dmb ishst",
        "fmov d0, x0",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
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
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #144",
        move_kept_registers!("str"),
        "mov x21, x2",
        "mov x16, x1",
        "mov x10, x3",
        "sub x9, sp, x5, lsl #3",
        "and sp, x9, #-16",
        "cbz x5, 3f",
        "2:",
        "sub x5, x5, #1",
        "ldr x9, [x4, x5, lsl #3]",
        "str x9, [sp, x5, lsl #3]",
        "cbnz x5, 2b",
        "3:",
        ".irp n, 1, 2, 3, 4, 5, 6, 7",
        "ldr x\\n, [x10, #8 * \\n - 8]",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr d\\n, [x10, #56 + 8 * \\n]",
        ".endr",
        "dmb ishst",
        "blr x16",
        // A structure of an integer and a float is returned in two integer registers.
        "fmov x1, d0",
        "sub sp, x29, #144",
        move_kept_registers!("ldr"),
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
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
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "mov x16, x0",
        "mov x0, x21",
        "mov x3, x29",
        "blr x16",
        "dmb ishst",
        "fmov d0, x0",
        "ldp x29, x30, [sp], #16",
        "ret",
    )
}

/// Runs the thread's `request` for a slow path. It changes no register, so the fast path need not save any.
///
/// # Safety
/// For compiled code only.
#[unsafe(naked)]
pub unsafe extern "C" fn into_runtime_preserving() {
    // The service keeps x19 to x28 itself, but of the vector registers only some lower halves.
    macro_rules! move_registers {
        ($instruction:literal) => {
            concat!(
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n",
                $instruction,
                " x\\n, [sp, #512 + 8 * \\n]\n.endr\n",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, ",
                "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n",
                $instruction,
                " q\\n, [sp, #16 * \\n]\n.endr",
            )
        };
    }
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #752",
        move_registers!("str"),
        // For a continuation that parks meanwhile.
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28",
        "str x\\n, [sp, #512 + 8 * \\n]",
        ".endr",
        "mov x0, x21",
        "mov x1, x29",
        "bl {serve}",
        "dmb ishst",
        move_registers!("ldr"),
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
        serve = sym super::needs::bromo_serve_request,
    )
}

/// Sixteen bytes that one instruction moves.
pub type Vector = std::arch::aarch64::uint8x16_t;

/// Starts to bring memory into the cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags)) };
}

/// Makes new machine code, and all that this thread has written for it, safe for any thread to run.
pub fn code_written(code: std::ops::Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: `membarrier` touches no memory of the process.
    let barrier = |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    // SAFETY: the range is mapped. This cleans the data cache, and invalidates every processor's instruction cache.
    unsafe { __clear_cache(code.start, code.end) };
    // Another processor may have fetched the code that was here before, or this code's constants too early. It starts
    // afresh when it is interrupted. Before Linux 4.16 there is only the slow way to see to that.
    let interrupt = || barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    if !(interrupt() || barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) && interrupt()) {
        barrier(libc::MEMBARRIER_CMD_GLOBAL);
    }
}
