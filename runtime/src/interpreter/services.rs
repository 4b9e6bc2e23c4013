//! What compiled code asks of the runtime.
//!
//! A [`Service`] is called through a stub in `arch`. One that throws leaves its exception pending,
//! and the caller finds it at its watermark.

pub use super::deoptimize::FORCED;
use super::exceptions::Fault;
use super::{debugger, deoptimize, objects};
use crate::arch::FramePointer;
use crate::class::exceptions;
use crate::object::{Class, Handle, HoldsNoHandle, JResult, Obj, compiled};
use crate::thread::stack::Run;
use crate::thread::{self, Thread};
use std::sync::atomic::Ordering::Relaxed;

/// Takes the thread, two operands and the stub's frame.
pub type Service = extern "C" fn(&'static Thread, u64, u64, FramePointer) -> u64;

/// Runs the service that compiled code has left in the thread's `request`.
#[unsafe(export_name = "bromo_serve_request")]
extern "C" fn serve_request(t: &'static Thread, stub: FramePointer) {
    let [service, a, b] = t.stack.request.each_ref().map(|word| word.get());
    // SAFETY: compiled code stored the address of a service there.
    unsafe { std::mem::transmute::<usize, Service>(service as usize)(t, a, b, stub) };
}

fn class(word: u64) -> &'static Class {
    // SAFETY: compiled code passes the words of classes that it keeps loaded.
    unsafe { Class::from_word(word as u32) }
}

fn object(bits: u64) -> Obj {
    // SAFETY: compiled code passes a reference that it has held since its last safepoint.
    unsafe { Obj::at(bits as usize) }
}

fn caller(stub: FramePointer) -> &'static compiled::CompiledCode {
    compiled::containing(stub.return_address()).expect("only compiled code calls a service")
}

/// Runs `body` at a safepoint of the calling frame.
fn at_safepoint<R: HoldsNoHandle>(t: &'static Thread, stub: FramePointer, body: impl FnOnce() -> R) -> R {
    t.anchored(Run::Compiled(stub), || t.scope(body))
}

/// Answers with a new object, and also returns it.
fn deliver(t: &'static Thread, stub: FramePointer, make: impl FnOnce() -> JResult<Handle>) -> u64 {
    let made = at_safepoint(t, stub, || make().map_or(Obj::NULL, Handle::obj));
    t.stack.answer.set(made.address() as u64);
    made.address() as u64
}

/// The stack pointer is below the thread's limit: the stack is full, or the thread is asked to stop.
pub extern "C" fn poll(t: &'static Thread, is_method_entry: u64, _: u64, stub: FramePointer) -> u64 {
    at_safepoint(t, stub, || {
        t.poll();
        _ = t.check_lost_pages();
        if is_method_entry != 0 && t.overflows_native_stack(stub.caller_stack_pointer()) {
            exceptions::throw_stack_overflow(t);
        }
    });
    0
}

pub extern "C" fn new_instance(t: &'static Thread, word: u64, _: u64, stub: FramePointer) -> u64 {
    deliver(t, stub, || t.new_instance(class(word)))
}

pub extern "C" fn constructed(t: &'static Thread, instance: u64, _: u64, stub: FramePointer) -> u64 {
    at_safepoint(t, stub, || _ = t.make_finalizable(t.handle(object(instance))));
    0
}

pub extern "C" fn new_array(t: &'static Thread, word: u64, length: u64, stub: FramePointer) -> u64 {
    deliver(t, stub, || t.new_array(class(word), length as i32))
}

/// `lengths` is an `int[]`.
pub extern "C" fn new_multi_array(t: &'static Thread, word: u64, lengths: u64, stub: FramePointer) -> u64 {
    deliver(t, stub, || objects::new_multi_array(t, class(word), &t.handle(object(lengths)).to_vec()))
}

/// No safepoint.
pub extern "C" fn referent(t: &'static Thread, reference: u64, _: u64, _: FramePointer) -> u64 {
    t.stack.answer.set(crate::heap::verdicts::referent_of(object(reference)).address() as u64);
    0
}

pub extern "C" fn lock(t: &'static Thread, monitor: u64, _: u64, stub: FramePointer) -> u64 {
    if !t.try_lock_fast(object(monitor)) {
        // SAFETY: compiled code is at that instruction, and the stub does nothing more than restore its registers.
        at_safepoint(t, stub, || unsafe { t.lock_or_unmount(t.handle(object(monitor))) });
    }
    0
}

/// No safepoint. Answers whether the thread held the lock.
pub extern "C" fn unlock(t: &'static Thread, monitor: u64, _: u64, _: FramePointer) -> u64 {
    t.stack.answer.set(t.unlock(object(monitor)).into());
    0
}

/// No safepoint. Answers whether one class is a subtype of the other.
pub extern "C" fn is_subtype(t: &'static Thread, sub: u64, sup: u64, _: FramePointer) -> u64 {
    t.stack.answer.set(class(sub).is_subtype_of(class(sup)).into());
    0
}

/// No safepoint. Answers with the hash.
pub extern "C" fn identity_hash(t: &'static Thread, of: u64, _: u64, _: FramePointer) -> u64 {
    t.stack.answer.set(thread::identity_hash(t, object(of)) as u64);
    0
}

/// No safepoint.
pub extern "C" fn throw(t: &'static Thread, exception: u64, _: u64, _: FramePointer) -> u64 {
    t.set_pending(object(exception));
    0
}

/// No safepoint. Takes the pending exception for a compiled handler; null if the frame must leave instead.
pub extern "C" fn catch(t: &'static Thread, _: u64, _: u64, stub: FramePointer) -> u64 {
    if caller(stub).invalid.load(Relaxed) || debugger::wants_exception(t) {
        0
    } else {
        t.take_pending().address() as u64
    }
}

/// No safepoint until the frame's slots have been read. Returns what the frame should return.
pub extern "C" fn leave(t: &'static Thread, exit: u64, result: u64, stub: FramePointer) -> u64 {
    deoptimize::leave(t, caller(stub), stub.caller(), exit as u32, result).unwrap_or(0)
}

macro_rules! faults {
    ($($name:ident |$a:pat_param, $b:pat_param| $fault:expr;)*) => {$(
        /// Throws the exception of a check that has failed.
        pub extern "C" fn $name(t: &'static Thread, $a: u64, $b: u64, stub: FramePointer) -> u64 {
            at_safepoint(t, stub, || $fault.throw(t));
            0
        }
    )*};
}

faults! {
    throw_null |_, _| Fault::Null;
    throw_bounds |index, length| Fault::Bounds { index: index as i32, length: length as i32 };
    throw_zero_divisor |_, _| Fault::ZeroDivisor;
    throw_cast |from, to| Fault::Cast { from: class(from), to: class(to) };
    throw_array_store |stored, _| Fault::ArrayStore(class(stored));
}
