//! Calls from Java to a C function. What the JDK takes for a stub is the address of a [`Downcall`].

use super::{Signature, Storage};
use crate::arch::CArguments;
use crate::jni;
use crate::object::{Class, JResult, Kind, NamesField, Value, known};
use crate::thread::Thread;

struct Downcall {
    signature: Signature,
    /// Void if there is a result buffer.
    result: Kind,
    /// A critical function is brief, and may be given arrays, so nothing moves while it runs.
    is_critical: bool,
}

/// `makeDowncallStub(MethodType, abi, VMStorage[] arguments, VMStorage[] results, .., boolean needsTransition)`
pub fn make(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let result = Class::of_mirror(t.field(args[0].handle(), &known::METHOD_TYPE_RESULT).obj());
    let downcall = Downcall {
        signature: Signature::new(t, args[2].handle(), args[3].handle())?,
        result: Kind::of(&result.descriptor()),
        is_critical: !args[6].boolean(),
    };
    Ok(Value::Long(Box::into_raw(Box::new(downcall)) as i64))
}

pub fn free(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    // SAFETY: the JDK frees what `make` gave it once, when its entry point is unreachable.
    drop(unsafe { Box::from_raw(args[0].long() as *mut Downcall) });
    Ok(true.into())
}

/// `linkToNative(arguments.., NativeEntryPoint)`
pub fn call(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let field = known::ENTRY_POINT_STUB.bound().unwrap_or_else(|| known::ENTRY_POINT_ADDRESS.typed());
    // SAFETY: the entry point holds what `make` returned, and the argument keeps it alive.
    let downcall = unsafe { &*(args[args.len() - 1].handle().get(field) as *const Downcall) };
    let Downcall { signature, result, is_critical } = downcall;
    let (mut arguments, mut target, mut result_buffer, mut error_buffer) = (CArguments::default(), 0, 0, 0);
    for (index, (&storage, value)) in signature.arguments.iter().zip(args).enumerate() {
        let has_offset = matches!(signature.arguments.get(index + 1), Some(Storage::Offset));
        let bits = value.bits().wrapping_add(if has_offset { args[index + 1].bits() } else { 0 });
        match storage {
            Storage::In(place) => arguments.set(place, bits),
            Storage::Target => target = bits as usize,
            Storage::ResultBuffer => result_buffer = bits,
            Storage::ErrorBuffer => error_buffer = bits,
            Storage::Offset => {}
        }
    }
    // SAFETY: the program vouches for the function's signature, and the JDK for the buffers.
    let mut run = || unsafe {
        let registers = arguments.call(target);
        if error_buffer != 0 {
            (error_buffer as *mut i32).write_unaligned(*libc::__errno_location());
        }
        for (place, word) in signature.buffered_results().filter(|_| result_buffer != 0) {
            (result_buffer as *mut u64).add(word).write_unaligned(registers.get(place));
        }
        signature.results.first().map_or(0, |&place| registers.get(place))
    };
    let bits = if *is_critical { run() } else { jni::run_c(t, run) };
    // The function may have used JNI.
    if t.has_pending() { Err(crate::object::Thrown) } else { Ok(Value::primitive(*result, bits)) }
}
