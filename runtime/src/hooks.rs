//! What the runtime tells the compiler and the tools, which lie outside it.

use crate::object::Code;
use crate::object::compiled::{CompiledCode, Invalidation, Reason, SampledCall};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

/// What the runtime tells a just-in-time compiler, which alone decides what to do about it. Under `-Xint` there is none.
pub trait Compiler: Sync {
    /// Says that the interpreter has run another batch of calls to a method, or of iterations of
    /// its loop at `loop_header`. May be a safepoint.
    fn notice(&'static self, t: &'static crate::thread::Thread, code: &'static Code, loop_header: Option<u32>);
    /// A guess has failed, and a frame of `code` is on its way to the interpreter. No safepoint.
    fn exited(&self, code: &CompiledCode, reason: Reason);
    /// What `code` assumes has stopped being true, so it has been retired. The world is stopped.
    fn invalidated(&self, code: &CompiledCode, cause: Invalidation);
    /// Whether it has no use for any register code but what its machine code names. The world is stopped.
    fn is_idle(&self) -> bool;
    /// `code` has had the runtime run another `count` of its errands. May be a safepoint.
    fn ran_errands(&self, t: &'static crate::thread::Thread, code: &CompiledCode, count: u32);
    /// Gives the number of watched calls that the thread is to make before the next sample. May be a safepoint.
    fn sampled(&'static self, t: &'static crate::thread::Thread, code: &CompiledCode, call: SampledCall) -> i32;
}

/// The time that the compiler has spent, which it adds to after each method.
pub static COMPILE_NANOS: AtomicU64 = AtomicU64::new(0);

pub static COMPILER: OnceLock<&'static dyn Compiler> = OnceLock::new();

/// What the runtime tells the tools that explain a run.
pub trait Observer: Sync {
    /// The main class is about to be initialised and run.
    fn started(&self, main: &crate::object::Class);
    /// Compiled code has gone back to the interpreter because of this line.
    fn deoptimized(&self, method: &'static crate::object::Method, line: u16, cause: &'static str);
    /// A collection has just ended. The world is still stopped.
    fn collected(&self, collection: crate::heap::Collection);
    /// The process is about to end, for whatever reason. Other threads may still be running.
    fn exiting(&self, status: i32);
}

pub static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();

#[inline]
pub fn observe(tell: impl FnOnce(&dyn Observer)) {
    if let Some(&observer) = OBSERVER.get() {
        tell(observer);
    }
}
