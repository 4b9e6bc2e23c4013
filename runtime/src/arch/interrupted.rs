//! The registers of a thread that a signal has interrupted.

pub struct Interrupted {
    pub pc: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    /// Where a function that has made no call will return to, on a processor that keeps that in a register.
    pub link: Option<usize>,
    /// The register of a function's first argument, in which the interpreter's handlers keep their instruction.
    pub first_argument: usize,
}

#[cfg(target_arch = "x86_64")]
impl Interrupted {
    pub fn new(context: &libc::ucontext_t) -> Interrupted {
        let register = |number: i32| context.uc_mcontext.gregs[number as usize] as usize;
        Interrupted {
            pc: register(libc::REG_RIP),
            stack_pointer: register(libc::REG_RSP),
            frame_pointer: register(libc::REG_RBP),
            link: None,
            first_argument: register(libc::REG_RDI),
        }
    }

    /// The return address, if the frame pointer is not yet, or no longer, the interrupted method's own.
    ///
    /// # Safety
    /// `pc` is in the compiled method that begins at `start`.
    pub unsafe fn return_address_without_frame(&self, start: usize) -> Option<usize> {
        const RET: u8 = 0xC3;
        // SAFETY: the caller's promise. A method begins with the one byte of `push rbp`.
        unsafe {
            let words = if *(self.pc as *const u8) == RET { 0 } else { self.pc - start };
            (words <= 1).then(|| *(self.stack_pointer as *const usize).add(words))
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Interrupted {
    pub fn new(context: &libc::ucontext_t) -> Interrupted {
        let machine = &context.uc_mcontext;
        Interrupted {
            pc: machine.pc as usize,
            stack_pointer: machine.sp as usize,
            frame_pointer: machine.regs[29] as usize,
            link: Some(machine.regs[30] as usize),
            first_argument: machine.regs[0] as usize,
        }
    }

    /// The return address, if the frame pointer is not yet, or no longer, the interrupted method's own.
    ///
    /// # Safety
    /// `pc` is in the compiled method that begins at `start`.
    pub unsafe fn return_address_without_frame(&self, start: usize) -> Option<usize> {
        const RET: u32 = 0xD65F_03C0;
        // SAFETY: the caller's promise. A method's second instruction sets the frame pointer.
        self.link.filter(|_| self.pc - start <= 4 || unsafe { *(self.pc as *const u32) } == RET)
    }
}
