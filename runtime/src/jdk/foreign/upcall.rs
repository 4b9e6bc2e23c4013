//! Calls from C, through a function pointer, to a method handle.

use super::{Signature, Storage};
use crate::arch::{Callback, Place, Registers};
use crate::class;
use crate::jdk::invoke::MemberName;
use crate::jdk::{field_named, shutdown, threads};
use crate::object::{Handle, JResult, Value, known};
use crate::thread::{self, Global, Thread};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::LazyLock;

/// By their addresses.
static CALLBACKS: Mutex<BTreeMap<usize, Callback>> = Mutex::new(BTreeMap::new());

/// `makeUpcallStub(MethodHandle, abi, CallRegs, ..)`. Zero tells the JDK that there is no memory.
pub fn make(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let places = args[2].handle();
    let field = |name| field_named(t, places.class(), name).map(|offset| t.field(places, offset));
    let (signature, target) = (Signature::new(t, field("argRegs")?, field("retRegs")?)?, Global::new(args[0].handle()));
    let callback = Callback::new(Box::new(move |registers, stack| {
        in_java(|t| invoke(t, target.handle(), &signature, registers, stack));
    }));
    let Ok(callback) = callback else { return Ok(Value::Long(0)) };
    let address = callback.address();
    CALLBACKS.lock().insert(address, callback);
    Ok(Value::Long(address as i64))
}

pub fn free(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    Ok(CALLBACKS.lock().remove(&(args[0].long() as usize)).is_some().into())
}

/// A thread that C started joins the VM at its first call, and leaves when it ends.
fn in_java(body: impl FnOnce(&'static Thread) -> JResult<()>) {
    let t = Thread::try_current().inspect(|t| t.leave_native()).or_else(|| {
        detach_at_end();
        threads::attach_current_thread(None, Handle::NULL, true)
    });
    // C cannot be told of a failure, so the JDK's rule is to end the process.
    let Some(t) = t else { crate::jdk::boot::fail("No memory for a thread that called from C") };
    if t.scope(|| body(t)).is_err() {
        threads::report_uncaught(t);
        shutdown::halt(1);
    }
    t.enter_native();
}

/// Unlike a thread-local's destructor, a key's runs again if another destructor calls Java after it.
fn detach_at_end() {
    extern "C" fn detach(_: *mut c_void) {
        if let Some(t) = Thread::try_current().filter(|_| !thread::is_stopped_for_good()) {
            t.leave_native();
            threads::detach_current_thread(t);
        }
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is there to be written.
        (unsafe { libc::pthread_key_create(&mut key, Some(detach)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key exists, and its value only has to differ from null.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

fn invoke(
    t: &'static Thread,
    target: Handle,
    signature: &Signature,
    registers: &mut Registers,
    stack: *const u64,
) -> JResult<()> {
    let entry = t.field(t.field(target, &known::METHOD_HANDLE_FORM), &known::LAMBDA_FORM_VMENTRY);
    let method =
        MemberName(entry).method().ok_or_else(|| t.throw("java/lang/InternalError", "an unprepared handle"))?;
    // Enough for four vector registers.
    let mut buffer = [0u64; 8];
    let mut arguments: SmallVec<[Value; 8]> = smallvec![target.into()];
    for (&storage, &kind) in signature.arguments.iter().zip(&method.parameters[1..]) {
        let bits = match storage {
            // SAFETY: the program vouches that C passed this argument.
            Storage::In(Place::Stack(word)) => unsafe { *stack.add(word) },
            Storage::In(place) => registers.get(place),
            _ => (&raw mut buffer) as u64,
        };
        arguments.push(Value::primitive(kind, bits));
    }
    let result = class::call(t, method, &arguments)?;
    match signature.results[..] {
        [place] => registers.set(place, result.bits()),
        _ => signature.buffered_results().for_each(|(place, word)| registers.set(place, buffer[word])),
    }
    Ok(())
}
