//! What JNI needs of the code that knows the JDK's classes. `jdk/wiring.rs` supplies it.

use super::NativeFn;
use crate::object::{Field, Handle, JResult, Method, Value};
use crate::thread::Thread;
use std::sync::OnceLock;

pub(crate) struct Needs {
    /// The Rust function for a native method of the boot loader's, if there is one.
    pub find_native: fn(&Method) -> Option<NativeFn>,
    /// The address of a symbol in the libraries of a method's loader or else of the agents, or zero.
    pub find_in_loader_libraries: fn(&'static Thread, &'static Method, &str) -> JResult<usize>,
    /// The loader that `FindClass` uses when C was called from this method.
    pub loader_for_native_code: fn(&'static Thread, Option<&'static Method>) -> JResult<Handle>,

    // To and from the objects of `java.lang.reflect`.
    pub method_object: fn(&'static Thread, &'static Method) -> JResult<Handle>,
    pub method_of: fn(Handle) -> &'static Method,
    pub field_object: fn(&'static Thread, &'static Field) -> JResult<Handle>,
    pub field_of: fn(Handle) -> &'static Field,

    /// Takes a name, a group, and whether the thread is a daemon.
    pub attach_current_thread: fn(Option<&str>, Handle, bool) -> Option<&'static Thread>,
    pub detach_current_thread: fn(&'static Thread),
    /// Says whether it has.
    pub destroy_vm: fn() -> bool,

    /// A new `jvmtiEnv*`, if that is what a version asks for.
    pub tool_interface: fn(i32) -> Option<usize>,
    /// Told before C reads a field, or writes a value to it. May run any Java code.
    pub touches_field: fn(&'static Thread, Handle, &'static Field, Option<Value>),
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

pub(super) fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}
