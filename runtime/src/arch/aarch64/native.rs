//! Calls to and from C in the aarch64 procedure call standard.

use crate::arch::c_call::Registers;
use std::arch::naked_asm;

pub const INTEGER_REGISTERS: usize = 8;
pub const FLOAT_REGISTERS: usize = 8;

/// The numbers by which the JDK's foreign linker knows the integer registers, and the kinds of places: integer
/// registers, vector registers, the stack, and none.
pub const ARGUMENT_NUMBERS: [usize; INTEGER_REGISTERS] = [0, 1, 2, 3, 4, 5, 6, 7];
pub const RESULT_NUMBERS: [usize; 2] = [0, 1];
pub const EXTRA_NUMBER: usize = 8;
pub const STORAGE_TYPES: [u8; 4] = [0, 1, 2, 3];

/// The folder name that Debian gives this architecture's libraries.
pub const MULTIARCH: &str = "aarch64-linux-gnu";

/// Leaves the results at the start of the integers and of the floats of `registers`.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn call_stub(
    registers: *mut Registers,
    stack: *const u64,
    words: usize,
    function: usize,
) {
    naked_asm!(
        "stp x29, x30, [sp, #-32]!",
        "mov x29, sp",
        "str x0, [x29, #16]",
        "mov x10, x0",
        "mov x16, x3",
        "sub x9, sp, x2, lsl #3",
        "and sp, x9, #-16",
        "cbz x2, 3f",
        "2:",
        "sub x2, x2, #1",
        "ldr x9, [x1, x2, lsl #3]",
        "str x9, [sp, x2, lsl #3]",
        "cbnz x2, 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "ldr x\\n, [x10, #8 * \\n]",
        "ldr d\\n, [x10, #64 + 8 * \\n]",
        ".endr",
        "ldr x8, [x10, #128]",
        "blr x16",
        "ldr x10, [x29, #16]",
        "stp x0, x1, [x10]",
        "stp d0, d1, [x10, #64]",
        "stp d2, d3, [x10, #80]",
        "mov sp, x29",
        "ldp x29, x30, [sp], #32",
        "ret",
    )
}

/// A pattern, never run in place: a copy takes a handler and a destination from the two words after its 16 bytes.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn thunk() {
    naked_asm!("2:", "ldr x16, 2b + 16", "ldr x17, 2b + 24", "br x17", "nop")
}

/// Where a thunk goes: it stores the argument registers, runs the handler, and loads the result registers.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn callback_stub() {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "sub sp, sp, #144",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "str x\\n, [sp, #8 * \\n]",
        "str d\\n, [sp, #64 + 8 * \\n]",
        ".endr",
        "str x8, [sp, #128]",
        "mov x0, x16",
        "mov x1, sp",
        "add x2, x29, #16",
        "bl {run}",
        "ldp x0, x1, [sp]",
        "ldp d0, d1, [sp, #64]",
        "ldp d2, d3, [sp, #80]",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
        run = sym crate::arch::callback::run,
    )
}

/// A C `va_list`. It is too large for registers, so an argument of that type is a pointer to a copy.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    /// From the end of the saved registers, so negative while any are left.
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    /// # Safety
    /// The next argument is an integer or a pointer.
    pub unsafe fn next_integer(&mut self) -> u64 {
        self.integer_offset += 8;
        // SAFETY: the caller's promise.
        unsafe { self.next(self.integers_end, self.integer_offset - 8) }
    }

    /// # Safety
    /// The next argument is a double, or a float that C promoted to one.
    pub unsafe fn next_double(&mut self) -> f64 {
        self.float_offset += 16;
        // SAFETY: the caller's promise.
        f64::from_bits(unsafe { self.next(self.floats_end, self.float_offset - 16) })
    }

    unsafe fn next(&mut self, end: *const u8, offset: i32) -> u64 {
        // SAFETY: there is another argument, in a saved register while those last and then on the stack.
        unsafe {
            if offset < 0 {
                return end.offset(offset as isize).cast::<u64>().read();
            }
            self.stack = self.stack.add(1);
            self.stack.sub(1).read()
        }
    }
}

/// The body of a naked, variadic C function, which stable Rust cannot write: it calls `$target` with
/// the `$fixed` leading integer arguments and then a pointer to a [`VaList`] of the rest.
#[macro_export]
macro_rules! forward_variadic {
    ($fixed:literal, $target:path) => {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, #-16]!",
            "mov x29, sp",
            // From the bottom: the list, the vector registers and the integer registers.
            "sub sp, sp, #224",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "str q\\n, [sp, #32 + 16 * \\n]",
            "str x\\n, [sp, #160 + 8 * \\n]",
            ".endr",
            "add x9, x29, #16",
            "stp x9, x29, [sp]",
            "add x9, sp, #160",
            "str x9, [sp, #16]",
            "mov w9, #{integer_offset}",
            "mov w10, #-128",
            "stp w9, w10, [sp, #24]",
            concat!("mov x", $fixed, ", sp"),
            "bl {target}",
            "mov sp, x29",
            "ldp x29, x30, [sp], #16",
            "ret",
            integer_offset = const 8 * $fixed - 64,
            target = sym $target,
        )
    };
}
