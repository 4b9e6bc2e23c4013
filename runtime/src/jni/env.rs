//! Crossing between C and the VM: the thread's state, pending exceptions, and values.

use super::table::FUNCTIONS;
use crate::object::{Class, Handle, JResult, Kind, Value};
use crate::thread::Thread;
use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::mem::offset_of;

/// A `JNIEnv*`: the address of the word in a [`Thread`] that points to the function table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(usize);

impl Env {
    pub fn of(t: &'static Thread) -> Env {
        t.jni_env.set(FUNCTIONS.address());
        Env(t.jni_env.as_ptr() as usize)
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn thread(self) -> &'static Thread {
        // SAFETY: C uses an `Env` only on the thread that it came from, while that is attached.
        unsafe { &*((self.0 - offset_of!(Thread, jni_env)) as *const Thread) }
    }
}

/// Runs C code from the VM, and forgets any local frames that it leaves open.
pub fn run_c<R>(t: &'static Thread, body: impl FnOnce() -> R) -> R {
    t.in_local_frame(|| t.blocking(body))
}

/// Runs VM code from C, with nothing more than the change of state. For what cannot throw.
#[inline]
pub fn in_vm<R>(env: Env, body: impl FnOnce(&'static Thread) -> R) -> R {
    let t = env.thread();
    t.leave_native();
    let result = body(t);
    t.enter_native();
    result
}

/// Runs VM code from C. If it throws, C gets zero or null and the exception stays pending.
#[inline]
pub fn enter<R: ToC>(env: Env, body: impl FnOnce(&'static Thread) -> JResult<R>) -> R {
    in_vm(env, |t| R::run(t, || setting_aside_pending(t, || body(t))))
}

/// C code often carries on without looking for an exception, and Java cannot run while one is pending.
#[inline]
fn setting_aside_pending<R>(t: &'static Thread, body: impl FnOnce() -> JResult<R>) -> JResult<R> {
    let earlier = t.has_pending().then(|| t.handle(t.take_pending()));
    let result = body();
    if let Some(earlier) = earlier
        && !t.has_pending()
    {
        t.set_pending(earlier.obj());
    }
    result
}

/// A result for C.
pub trait ToC: Sized {
    /// Runs `body` in a handle scope, which only its result outlives.
    fn run(t: &'static Thread, body: impl FnOnce() -> JResult<Self>) -> Self;
}

impl ToC for Handle {
    fn run(t: &'static Thread, body: impl FnOnce() -> JResult<Handle>) -> Handle {
        t.scope(|| body().map(Handle::obj)).map_or(Handle::NULL, |object| t.local(object))
    }
}

macro_rules! plain_results {
    ($($type:ty),*) => {$(
        impl ToC for $type {
            #[inline]
            fn run(t: &'static Thread, body: impl FnOnce() -> JResult<Self>) -> Self {
                t.scope(body).unwrap_or_default()
            }
        }
    )*};
}

plain_results!((), bool, i32, i64, usize, f32, f64);

/// JNI's `JNI_OK` or `JNI_ERR`.
pub fn status(env: Env, body: impl FnOnce(&'static Thread) -> JResult<()>) -> i32 {
    if enter(env, |t| body(t).map(|()| true)) { 0 } else { -1 }
}

/// C leaves the upper bits of a small integer undefined, and any byte but zero is true.
///
/// # Safety
/// If `kind` is a reference, `bits` is a `jobject`.
pub unsafe fn value_from_c(kind: Kind, bits: u64) -> Value {
    match kind {
        Kind::Boolean => (bits as u8 != 0).into(),
        Kind::Byte => Value::Int((bits as i8).into()),
        Kind::Char => Value::Int((bits as u16).into()),
        Kind::Short => Value::Int((bits as i16).into()),
        // SAFETY: the caller's promise.
        Kind::Reference => Value::Ref(unsafe { std::mem::transmute::<u64, Handle>(bits) }),
        _ => Value::primitive(kind, bits),
    }
}

/// A string from C, in modified UTF-8, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: only C makes a `Text`, and JNI has it pass a terminated string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn decode(&self) -> Option<Cow<'_, str>> {
        self.bytes().map(java_text)
    }
}

pub fn java_text(modified_utf8: &[u8]) -> Cow<'_, str> {
    simd_cesu8::mutf8::decode_lossy(modified_utf8)
}

/// An optional place for C to be told something.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(&self, value: T) {
        if !self.0.is_null() {
            // SAFETY: only C makes an `Out`, and JNI has it pass null or room for a `T`.
            unsafe { self.0.write(value) }
        }
    }
}

pub fn non_null(t: &'static Thread, handle: Handle) -> JResult<Handle> {
    if handle.is_null() { Err(t.throw_bare("java/lang/NullPointerException")) } else { Ok(handle) }
}

pub fn class_of(t: &'static Thread, mirror: Handle) -> JResult<&'static Class> {
    Ok(Class::of_mirror(non_null(t, mirror)?.obj()))
}

/// Memory that C gives back through a `Release` function.
pub fn allocate_for_c(t: &'static Thread, size: usize) -> JResult<usize> {
    // SAFETY: `malloc` has no preconditions.
    match unsafe { libc::malloc(size.max(1)) } as usize {
        0 => Err(t.throw("java/lang/OutOfMemoryError", "no native memory for a copy")),
        address => Ok(address),
    }
}
