//! Calls to and from C in the System V convention.

use crate::arch::c_call::Registers;
use std::arch::naked_asm;

pub const INTEGER_REGISTERS: usize = 6;
pub const FLOAT_REGISTERS: usize = 8;

/// The numbers by which the JDK's foreign linker knows the integer registers, and the kinds of places: integer
/// registers, vector registers, the stack, and none.
pub const ARGUMENT_NUMBERS: [usize; INTEGER_REGISTERS] = [7, 6, 2, 1, 8, 9];
pub const RESULT_NUMBERS: [usize; 2] = [0, 2];
pub const EXTRA_NUMBER: usize = 0;
pub const STORAGE_TYPES: [u8; 4] = [0, 1, 3, 4];

/// The folder name that Debian gives this architecture's libraries.
pub const MULTIARCH: &str = "x86_64-linux-gnu";

/// Leaves the results at the start of the integers and of the floats of `registers`.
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
        "mov rax, [rdi + 112]",
        "mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        "call r11",
        "mov rdi, [rbp - 8]",
        "mov [rdi], rax",
        "mov [rdi + 8], rdx",
        "movq [rdi + 48], xmm0",
        "movq [rdi + 56], xmm1",
        "leave",
        "ret",
    )
}

/// A pattern, never run in place: a copy takes a handler and a destination from the two words after its 16 bytes.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn thunk() {
    naked_asm!("2:", "mov r10, [rip + 2b + 16]", "jmp [rip + 2b + 24]", ".fill 3, 1, 0xCC")
}

/// Where a thunk goes: it stores the argument registers, runs the handler, and loads the result registers.
#[unsafe(naked)]
pub(in crate::arch) unsafe extern "C" fn callback_stub() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "sub rsp, 128",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "mov [rsp + 112], rax",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rbp + 16]",
        "call {run}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, [rsp + 48]",
        "movq xmm1, [rsp + 56]",
        "leave",
        "ret",
        run = sym crate::arch::callback::run,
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
