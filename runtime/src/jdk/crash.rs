//! The report on a fatal signal, which comes from a fault in native code, in a use of `Unsafe`, or in the VM.
//!
//! Nothing can be trusted by then, so the report is written a line at a time, the most certain first.

use super::properties::VM_NAME;
use super::{signals, thread_dump};
use crate::arch::Interrupted;
use crate::object::compiled;
use crate::options::{self, Mode};
use crate::sampling::{Form, interrupted};
use crate::thread::Thread;
use crate::{console, recent};
use libc::c_int;
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::os::fd::FromRawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::mpsc;
use std::time::Duration;

const FATAL: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];
const MOST_FRAMES: usize = 64;
const MOST_COMPILATIONS: usize = 10;
/// The report may wait for ever, on a lock that the crashed thread holds.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn install_handlers() {
    // SAFETY: the handler has the signature that `SA_SIGINFO` asks for.
    FATAL.into_iter().for_each(|signal| _ = unsafe { signals::install(signal, handle as *const () as usize) });
    // A fault whose signal is blocked ends the process without a word.
    signals::unblock(&FATAL);
    // A Java thread that unwound would leave its monitors locked and the program hanging.
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        usual_hook(panic);
        if Thread::try_current().is_some_and(|t| !t.object.get().is_null()) {
            std::process::abort();
        }
    }));
}

struct Crash {
    signal: c_int,
    /// What the thread tried to touch, unless somebody sent the signal.
    address: Option<usize>,
    registers: Interrupted,
    thread: Option<&'static Thread>,
    thread_name: [u8; 16],
}

extern "C" fn handle(signal: c_int, details: &libc::siginfo_t, context: &libc::ucontext_t) {
    static REPORTING: AtomicBool = AtomicBool::new(false);
    if (signal, details.si_code) == (libc::SIGBUS, libc::BUS_ADRERR)
        // SAFETY: that code means that a file has no page at the address.
        && Thread::try_current().is_some_and(|t| unsafe { t.survive_lost_page(details.si_addr() as usize) })
    {
        return;
    }
    // Java itself causes no other faults, and a host may have its own uses for them.
    if signals::pass_to_host(signal, details, context) {
        return;
    }
    if REPORTING.swap(true, SeqCst) {
        // The first thread to crash ends the process.
        loop {
            std::thread::sleep(PATIENCE);
        }
    }
    super::tool_files::remove();
    let mut thread_name = [0; 16];
    signals::unblock(&[libc::SIGALRM]);
    // SAFETY: a name has at most 16 bytes, and a positive code means that the kernel has filled in an address.
    let address = unsafe {
        libc::alarm(2 * PATIENCE.as_secs() as u32);
        libc::prctl(libc::PR_GET_NAME, thread_name.as_mut_ptr());
        (details.si_code > 0).then(|| details.si_addr() as usize)
    };
    let (registers, thread) = (Interrupted::new(context), Thread::try_current());
    let crash = Crash { signal, address, registers, thread, thread_name };
    // A signal's own stack is too small for the report.
    _ = std::thread::Builder::new().spawn(move || crash.report_and_run_commands()).map(|reporter| reporter.join());
    crate::host::get().and_then(|host| host.abort).inspect(|hook| hook());
    // SAFETY: none has preconditions. The signal arrives, and does what it would have done, once this returns.
    unsafe {
        if options::get().crash.avoids_core_dump {
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Standard error, and the file of `-XX:ErrorFile`. Trouble with one does not keep the report from the other.
struct Outputs(Option<File>);

impl Write for Outputs {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        // SAFETY: the descriptor is only borrowed. The crashed thread may hold the lock of `stderr()`.
        let stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        self.0.iter().chain([&*stderr]).for_each(|mut file| _ = file.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Crash {
    /// The commands run even if the report hangs or crashes, and may take as long as they like.
    fn report_and_run_commands(self) {
        let (done, wait) = mpsc::channel();
        _ = std::thread::Builder::new().spawn(move || done.send(self.report()));
        _ = wait.recv_timeout(PATIENCE);
        if let Some(commands) = &options::get().crash.commands {
            // SAFETY: `alarm` has no preconditions.
            unsafe { libc::alarm(0) };
            console::run_commands("OnError", commands);
        }
    }

    fn report(&self) -> std::io::Result<()> {
        let (path, out) =
            (options::get().crash.report_file.as_deref().map(console::with_process_id), &mut Outputs(None));
        match path.filter(|path| !path.is_empty()).map(|path| (File::create(&path), path)) {
            Some((Ok(file), _)) => out.0 = Some(file),
            Some((Err(error), path)) => writeln!(out, "Warning: cannot write {path}: {error}")?,
            None => {}
        }
        let (options, name) = (options::get(), CStr::from_bytes_until_nul(&self.thread_name).unwrap_or_default());
        let address = self.address.map(|address| format!(" at address {address:#x}")).unwrap_or_default();
        writeln!(out, "\nFatal {}{address} in thread {name:?}", signals::name(self.signal))?;
        writeln!(out, "{VM_NAME} {} on {}", env!("CARGO_PKG_VERSION"), options.java_home.display())?;
        writeln!(out, "Flags: {}", options.vm_arguments.join(" "))?;
        writeln!(out, "Place: {}", place(self.registers.pc))?;
        writeln!(out, "Java stack:")?;
        let (mut depth, mut is_native) = (0, false);
        if let Some(thread) = self.thread {
            _ = interrupted::walk(thread, &self.registers, &mut |frame| {
                is_native |= depth == 0 && frame.form == Form::Native;
                let form = if matches!(frame.form, Form::Compiled | Form::Inlined) { " [compiled]" } else { "" };
                _ = writeln!(out, "\tat {}{form}", thread_dump::frame_text(frame.method, frame.bci.into()));
                depth += 1;
                if depth < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        }
        if is_native || self.thread.is_none() {
            writeln!(out, "This was outside Java code: suspect the native library, or the address given to Unsafe.")?;
        }
        if options.mode == Mode::Interpreted {
            return Ok(());
        }
        writeln!(out, "If the program runs with -Xint, the compiler may be at fault, and -Xbisect finds the method.")?;
        writeln!(out, "Last compiled:")?;
        let mut all = Vec::new();
        compiled::for_each(|code| all.push(code));
        all.iter().rev().take(MOST_COMPILATIONS).try_for_each(|code| {
            writeln!(out, "\t{}{}", code.method, if code.retired.load(Relaxed) { " [since dropped]" } else { "" })
        })?;
        writeln!(out, "Last deoptimized:")?;
        recent::events().iter().try_for_each(|event| writeln!(out, "\t{event}"))
    }
}

/// The compiled method, or the file and the function, that an instruction is in.
fn place(pc: usize) -> String {
    if let Some(code) = compiled::containing(pc.wrapping_add(1)) {
        return format!("compiled {}+{:#x}", code.method, pc - code.range.start);
    }
    // SAFETY: all zeros is an empty answer, and `dladdr` leaves each name null or terminated.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(pc as *const _, &mut found);
        let text =
            |name: *const libc::c_char| if name.is_null() { c"?" } else { CStr::from_ptr(name) }.to_string_lossy();
        format!("{}+{:#x} in {}", text(found.dli_fname), pc - found.dli_fbase as usize, text(found.dli_sname))
    }
}
