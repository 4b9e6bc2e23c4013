//! What the interpreter tells a debugger. [`code::probes`](crate::code::Probes) says how it comes to know.

use super::inspect::Rewrite;
use crate::object::{Assumption, Code, Frame, JResult, Method, Obj, Value};
use crate::thread::Thread;
use std::sync::OnceLock;

/// A `frame` is the thread's youngest. Each call but `translated` may be a safepoint and run any Java code.
pub(crate) trait Debugger: Sync {
    /// Comes before anything can run the code.
    fn translated(&self, code: &Code);
    /// The frame is at a probe that the thread watches. Either it is set to go on, or it is popped with this result.
    fn probed(&self, t: &'static Thread, frame: Frame) -> JResult<Option<u64>>;
    /// Whether compiled code must not take the frame over.
    fn keeps(&self, t: &'static Thread, frame: Frame) -> bool;
    /// The pending exception has reached the frame. True if it has been dropped, and the frame set to go on.
    fn thrown(&self, t: &'static Thread, frame: Frame) -> bool;
    /// The frame is set to run a handler.
    fn caught(&self, t: &'static Thread, frame: Frame);
    /// The pending exception is about to pop the frame.
    fn unwound(&self, t: &'static Thread, frame: Frame);
    /// Makes the call of the native method that is the thread's youngest frame.
    fn call_native(
        &self,
        t: &'static Thread,
        method: &'static Method,
        arguments: &[Value],
        call: &dyn Fn() -> JResult<Value>,
    ) -> JResult<Value>;
    /// Whether only the interpreter may handle the pending exception.
    fn wants_exception(&self, t: &Thread) -> bool;
    /// What has become of the compiled frame that is leaving, which lies just above the thread's youngest.
    fn take_rewrite(&self, t: &'static Thread) -> Option<Rewrite>;
}

/// Set before the first method is translated, or never.
pub(crate) static DEBUGGER: OnceLock<&'static dyn Debugger> = OnceLock::new();

/// Told when a thread has changed its `carried`, once there is an agent of any kind. A safepoint.
pub(crate) static ON_CARRYING: OnceLock<fn(&Thread)> = OnceLock::new();

/// That no debugger has asked to hear of exceptions, so that compiled code may throw and catch by itself.
pub static EXCEPTIONS_UNWATCHED: Assumption = Assumption::new();

#[inline(always)]
pub(crate) fn get() -> Option<&'static dyn Debugger> {
    DEBUGGER.get().copied()
}

#[inline]
pub fn is_present() -> bool {
    get().is_some()
}

/// Runs `body`, which is the life of the mounted virtual thread until it next leaves its carrier.
#[inline(always)]
pub(super) fn carrying<R>(t: &Thread, is_virtual: bool, body: impl FnOnce() -> R) -> R {
    let carry = |thread| {
        if is_virtual {
            t.debugged.carried.set(thread);
            ON_CARRYING.get().inspect(|tell| tell(t));
        }
    };
    carry(t.mounted());
    let result = body();
    carry(Obj::NULL);
    result
}

#[inline]
pub(super) fn wants_exception(t: &Thread) -> bool {
    get().is_some_and(|debugger| debugger.wants_exception(t))
}
