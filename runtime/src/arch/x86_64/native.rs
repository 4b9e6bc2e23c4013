//! Calls to and from C in the System V convention.

use crate::arch::c_call::Registers;
use std::arch::naked_asm;

pub const INTEGER_REGISTERS: usize = 6;
pub const FLOAT_REGISTERS: usize = 8;

/// The folder name that Debian gives this architecture's libraries.
pub const MULTIARCH: &str = "x86_64-linux-gnu";

/// Leaves the results in the first integer and the first float of `registers`.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn call_stub(
    registers: *mut Registers,
    stack: *const u64,
    words: usize,
    function: usize,
) {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rdi",
        "lea rax, [rdx * 8]",
        "sub rsp, rax",
        "and rsp, -16",
        "jmp 3f",
        "2:",
        "mov rax, [rsi + rdx * 8]",
        "mov [rsp + rdx * 8], rax",
        "3:",
        "sub rdx, 1",
        "jnc 2b",
        "mov r11, rcx",
        "movq xmm0, [rdi + 48]",
        "movq xmm1, [rdi + 56]",
        "movq xmm2, [rdi + 64]",
        "movq xmm3, [rdi + 72]",
        "movq xmm4, [rdi + 80]",
        "movq xmm5, [rdi + 88]",
        "movq xmm6, [rdi + 96]",
        "movq xmm7, [rdi + 104]",
        "mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        "call r11",
        "mov rdi, [rbp - 8]",
        "mov [rdi], rax",
        "movq [rdi + 48], xmm0",
        "leave",
        "ret",
    )
}

/// What a C `va_list` argument points to.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

impl VaList {
    const INTEGERS_END: u32 = 8 * INTEGER_REGISTERS as u32;
    const FLOATS_END: u32 = Self::INTEGERS_END + 16 * FLOAT_REGISTERS as u32;

    /// # Safety
    /// The next argument is an integer or a pointer.
    pub unsafe fn next_integer(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset += 8;
        // SAFETY: the caller's promise.
        unsafe { self.next(offset, Self::INTEGERS_END) }
    }

    /// # Safety
    /// The next argument is a double, or a float that C promoted to one.
    pub unsafe fn next_double(&mut self) -> f64 {
        let offset = self.float_offset;
        self.float_offset += 16;
        // SAFETY: the caller's promise.
        f64::from_bits(unsafe { self.next(offset, Self::FLOATS_END) })
    }

    unsafe fn next(&mut self, offset: u32, end: u32) -> u64 {
        // SAFETY: there is another argument, in a saved register while those last and then on the stack.
        unsafe {
            if offset < end {
                return self.saved_registers.add(offset as usize).cast::<u64>().read();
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
    (2, $target:path) => { $crate::forward_variadic!(2, "rdx", $target) };
    (3, $target:path) => { $crate::forward_variadic!(3, "rcx", $target) };
    (4, $target:path) => { $crate::forward_variadic!(4, "r8", $target) };
    ($fixed:literal, $list_register:literal, $target:path) => {
        std::arch::naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "sub rsp, 208",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            "movaps [rsp + 48], xmm0",
            "movaps [rsp + 64], xmm1",
            "movaps [rsp + 80], xmm2",
            "movaps [rsp + 96], xmm3",
            "movaps [rsp + 112], xmm4",
            "movaps [rsp + 128], xmm5",
            "movaps [rsp + 144], xmm6",
            "movaps [rsp + 160], xmm7",
            "mov dword ptr [rsp + 176], {integer_offset}",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rbp + 16]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            concat!("lea ", $list_register, ", [rsp + 176]"),
            "call {target}",
            "leave",
            "ret",
            integer_offset = const 8 * $fixed,
            target = sym $target,
        )
    };
}
