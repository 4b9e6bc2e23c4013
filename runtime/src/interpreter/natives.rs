//! Calling a native method. One in Rust is called directly; finding one, and calling C, are left to the layers above.

use super::debugger;
use crate::object::{JResult, Method, Value};
use crate::saved::executable;
use crate::thread::Thread;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};

/// What the interpreter needs of the layers above. `jdk/wiring.rs` supplies it.
pub(crate) struct Needs {
    /// Finds a method's function and attaches it, or throws.
    pub bind: fn(&'static Thread, &'static Method) -> JResult<Binding>,
    /// Calls the C function at an address, for a method that is bound to it.
    pub call_c: fn(&'static Thread, &'static Method, usize, &[Value]) -> JResult<Value>,
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}

/// A native method written in Rust. The receiver, if there is one, is the first argument.
pub type NativeFn = fn(&'static Thread, &[Value]) -> JResult<Value>;

/// What `Method::native` holds: the address of C code with the top bit set, or else an offset in the executable, which
/// a snapshot can keep.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Rust(NativeFn),
    C(usize),
}

impl Binding {
    const C_TAG: usize = 1 << (usize::BITS - 1);

    #[inline]
    pub(crate) fn of(method: &Method) -> Option<Binding> {
        match method.native.load(Acquire) {
            0 => None,
            word if word & Self::C_TAG != 0 => Some(Binding::C(word & !Self::C_TAG)),
            // SAFETY: `attach_to` stored this word, from a `NativeFn`.
            word => Some(Binding::Rust(unsafe { std::mem::transmute::<usize, NativeFn>(executable::base() + word) })),
        }
    }

    pub(crate) fn attach_to(self, method: &Method) {
        let word = match self {
            Binding::Rust(function) => function as usize - executable::base(),
            Binding::C(address) => address | Self::C_TAG,
        };
        method.native.store(word, Release);
    }
}

/// Runs a native method, binding it first if need be. The caller has opened a handle scope, pushed
/// the method's frame and taken its lock.
#[inline]
pub(super) fn call(t: &'static Thread, method: &'static Method, args: &[Value]) -> JResult<Value> {
    match debugger::get() {
        Some(debugger) => debugger.call_native(t, method, args, &|| call_bound(t, method, args)),
        None => call_bound(t, method, args),
    }
}

#[inline]
fn call_bound(t: &'static Thread, method: &'static Method, args: &[Value]) -> JResult<Value> {
    let binding = match Binding::of(method) {
        Some(binding) => binding,
        None => t.debugged.without_steps(|| (needs().bind)(t, method))?,
    };
    match binding {
        Binding::Rust(function) => function(t, args),
        Binding::C(address) => (needs().call_c)(t, method, address, args),
    }
}
