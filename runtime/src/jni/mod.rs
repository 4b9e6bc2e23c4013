//! Native methods: calling them, and the Java Native Interface through which C calls back.
//!
//! A native method is bound either to a Rust function, which runs as part of the VM, or to a C
//! function, during which its thread counts as stopped. A `jobject` is a [`Handle`], a `jmethodID`
//! a [`Method`]'s address and a `jfieldID` a `Field`'s.
//!
//! [`Handle`]: crate::object::Handle

mod arrays;
mod calls;
mod classes;
mod env;
mod exceptions;
mod fields;
mod invocation;
pub mod library;
mod lookup;
mod needs;
mod objects;
mod prefixes;
mod references;
mod strings;
mod table;

pub use crate::interpreter::natives::NativeFn;
pub use arrays::byte_region;
pub use calls::allocate_instance;
pub use env::{Env, Text, class_of, enter, in_vm, non_null, run_c};
pub use invocation::{announce_vm, has_vm, is_supported_version, java_vm, takes_arguments_of};
pub(crate) use lookup::bind;
pub(crate) use needs::{NEEDS, Needs};
pub use objects::new_direct_buffer;
pub use prefixes::set_native_prefixes;

use crate::arch::{CArguments, Place};
use crate::interpreter::natives::Binding;
use crate::object::{JResult, Kind, Method, Thrown, Value};
use crate::thread::Thread;
use needs::needs;
use std::sync::atomic::Ordering::Release;

/// The natives of one JDK class that the VM itself provides.
pub struct Natives {
    pub class: &'static str,
    /// Name, descriptor (empty for any) and function.
    pub methods: &'static [(&'static str, &'static str, NativeFn)],
}

/// For a native method that is in no class's list, and so has no name to be looked up by.
pub fn bind_to_rust(method: &Method, function: NativeFn) {
    Binding::Rust(function).attach_to(method);
}

/// The address of the C function that a method is bound to, if it is.
pub fn c_function(method: &Method) -> Option<usize> {
    if let Binding::C(address) = Binding::of(method)? { Some(address) } else { None }
}

/// Forgets the C function that a method is bound to, whose address is this process's alone. False if it has none.
pub fn unbind_from_c(method: &Method) -> bool {
    let is_bound = c_function(method).is_some();
    if is_bound {
        method.native.store(0, Release);
    }
    is_bound
}

#[inline(never)]
pub(crate) fn call_c(t: &'static Thread, method: &'static Method, address: usize, args: &[Value]) -> JResult<Value> {
    let mut arguments = CArguments::default();
    arguments.push_integer(Env::of(t).address() as u64);
    let class = method.is_static().then(|| Value::Ref(method.class.mirror()));
    let result = t.in_local_frame(|| {
        for &value in class.iter().chain(args) {
            match value {
                Value::Float(_) | Value::Double(_) => arguments.push_float(value.bits()),
                // C may delete the references that it is given, so it gets its own.
                Value::Ref(handle) => arguments.push_integer(t.handle(handle.obj()).address() as u64),
                _ => arguments.push_integer(value.bits()),
            }
        }
        // SAFETY: JNI's naming rule, or `RegisterNatives`, promises that the function has this signature.
        t.blocking(|| unsafe { arguments.call(address) })
    });
    if t.has_pending() {
        return Err(Thrown);
    }
    let bits = result.get(if matches!(method.result, Kind::Float | Kind::Double) {
        Place::Float(0)
    } else {
        Place::Integer(0)
    });
    // SAFETY: the function returned a value of the method's result type.
    Ok(match unsafe { env::value_from_c(method.result, bits) } {
        Value::Ref(handle) => Value::Ref(t.handle(handle.obj())),
        value => value,
    })
}
