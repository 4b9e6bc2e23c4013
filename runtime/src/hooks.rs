//! What the runtime tells the compiler and the tools, which lie outside it.

use crate::code::Register;
use crate::object::compiled::{CompiledCode, Invalidation, Reason, SampledCall};
use crate::object::{Class, Code};
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::time::Duration;

/// The registers of a frame that hold arrays, with their classes. Those are never unloaded.
pub type HeldArrays = Vec<(Register, &'static Class)>;

/// What the runtime tells a just-in-time compiler, which alone decides what to do about it. Under `-Xint` there is none.
pub trait Compiler: Sync {
    /// Says that the interpreter has run another batch of calls to a method, or of iterations of
    /// its loop at `loop_header`. May be a safepoint.
    fn notice(
        &'static self,
        t: &'static crate::thread::Thread,
        code: &'static Code,
        loop_header: Option<u32>,
        arrays: &dyn Fn() -> HeldArrays,
    );
    /// A guess has failed, and a frame of `code` is on its way to the interpreter. No safepoint.
    fn exited(&'static self, code: &CompiledCode, reason: Reason);
    /// What `code` assumes has stopped being true, so it has been retired. The world is stopped.
    fn invalidated(&self, code: &CompiledCode, cause: Invalidation);
    /// Asks for code to take the place of `old`, which runs on meanwhile. May be a safepoint.
    fn replace(&'static self, t: &'static crate::thread::Thread, old: &CompiledCode);
    /// `code` has had the runtime run another `count` of its errands. May be a safepoint.
    fn ran_errands(&self, t: &'static crate::thread::Thread, code: &CompiledCode, count: u32);
    /// Gives the number of watched calls that the thread is to make before the next sample. May be a safepoint.
    fn sampled(&'static self, t: &'static crate::thread::Thread, code: &CompiledCode, call: SampledCall) -> i32;
    /// The process is about to end. Nothing waits for the compiler.
    fn exiting(&self);
}

/// What the compiler has done, for the management beans and `jstat`. It adds to this after each method.
pub static COMPILATIONS: Mutex<Compilations> = Mutex::new(Compilations {
    finished: 0,
    failed: 0,
    outdated: 0,
    time: Duration::ZERO,
    last: None,
    last_failed: None,
});

#[derive(Clone)]
pub struct Compilations {
    pub finished: u64,
    pub failed: u64,
    /// Those whose assumptions broke before they were installed.
    pub outdated: u64,
    pub time: Duration,
    pub last: Option<Attempt>,
    pub last_failed: Option<Attempt>,
}

#[derive(Clone)]
pub struct Attempt {
    /// `java/lang/String hashCode`
    pub method: String,
    pub bytecode_size: usize,
    pub enters_loop: bool,
}

pub enum Ending {
    Finished,
    Failed,
    Outdated,
}

impl Compilations {
    /// Gives the attempt's number.
    pub fn add(&mut self, code: &Code, enters_loop: bool, time: Duration, ending: Ending) -> u64 {
        let method = format!("{} {}", code.method.class.name, code.method.name);
        let attempt = Some(Attempt { method, bytecode_size: code.bytecode().bytecode.len(), enters_loop });
        self.time += time;
        match ending {
            Ending::Finished => (self.finished, self.last) = (self.finished + 1, attempt),
            Ending::Failed => (self.failed, self.last_failed) = (self.failed + 1, attempt),
            Ending::Outdated => self.outdated += 1,
        }
        self.finished + self.failed + self.outdated
    }
}

pub static COMPILER: OnceLock<&'static dyn Compiler> = OnceLock::new();

/// What the runtime tells the tools that explain a run.
pub trait Observer: Sync {
    /// The main class is about to be initialised and run, or the VM is about to be handed to its host.
    fn started(&self, main: Option<&'static crate::object::Class>);
    /// Compiled code has gone back to the interpreter because of this line.
    fn deoptimized(&self, method: &'static crate::object::Method, line: u16, cause: &'static str);
    /// A collection has just ended. The world is still stopped.
    fn collected(&self, collection: crate::heap::Collection);
    /// The process is about to end, for whatever reason. Other threads may still be running.
    fn exiting(&self, status: i32);
}

/// For a tool that comes after [`Observer::started`]. The system class loader keeps it loaded.
pub static MAIN_CLASS: OnceLock<&'static crate::object::Class> = OnceLock::new();

pub static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();

#[inline]
pub fn observe(tell: impl FnOnce(&dyn Observer)) {
    if let Some(&observer) = OBSERVER.get() {
        tell(observer);
    }
}
