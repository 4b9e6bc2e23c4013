//! JNI's functions on objects in general: their classes, their monitors, and direct buffers.

use super::env::{Env, class_of, enter, non_null, status};
use crate::class;
use crate::object::{Handle, JResult, Value, known};
use crate::thread::Thread;

pub extern "C" fn get_class(env: Env, object: Handle) -> Handle {
    enter(env, |t| Ok(non_null(t, object)?.class().mirror()))
}

pub extern "C" fn is_instance_of(env: Env, object: Handle, class: Handle) -> bool {
    enter(env, |t| Ok(object.is_null() || object.class().is_subtype_of(class_of(t, class)?)))
}

pub extern "C" fn is_virtual_thread(env: Env, object: Handle) -> bool {
    enter(env, |_| Ok(!object.is_null() && known::VIRTUAL_THREAD.is_supertype_of(object.class())))
}

pub extern "C" fn monitor_enter(env: Env, object: Handle) -> i32 {
    status(env, |t| non_null(t, object).map(|object| t.lock(object)))
}

pub extern "C" fn monitor_exit(env: Env, object: Handle) -> i32 {
    status(env, |t| match t.unlock(non_null(t, object)?.obj()) {
        true => Ok(()),
        false => Err(t.throw("java/lang/IllegalMonitorStateException", "current thread is not owner")),
    })
}

/// A `ByteBuffer` over memory that it does not own.
pub fn new_direct_buffer(t: &'static Thread, address: usize, capacity: i64) -> JResult<Handle> {
    let class = class::load_boot(t, "java/nio/DirectByteBuffer")?;
    let address = Value::Long(address as i64);
    match class.declared_method("<init>", "(JJ)V") {
        Some(_) => class::construct(t, class, "(JJ)V", &[address, capacity.into()]),
        None => class::construct(t, class, "(JI)V", &[address, Value::Int(capacity as i32)]),
    }
}

pub extern "C" fn new_direct_byte_buffer(env: Env, address: usize, capacity: i64) -> Handle {
    enter(env, |t| new_direct_buffer(t, address, capacity))
}

/// One of `Buffer`'s fields, if `buffer` is a direct one.
fn direct_buffer_field(t: &'static Thread, buffer: Handle, name: &str) -> JResult<Option<u64>> {
    let direct = class::load_boot(t, "sun/nio/ch/DirectBuffer")?;
    if buffer.is_null() || !buffer.class().is_subtype_of(direct) {
        return Ok(None);
    }
    Ok(buffer.class().field_named(name).map(|field| buffer.obj().field(field).bits()))
}

pub extern "C" fn direct_buffer_address(env: Env, buffer: Handle) -> usize {
    enter(env, |t| Ok(direct_buffer_field(t, buffer, "address")?.unwrap_or(0) as usize))
}

pub extern "C" fn direct_buffer_capacity(env: Env, buffer: Handle) -> i64 {
    enter(env, |t| Ok(direct_buffer_field(t, buffer, "capacity")?.map_or(-1, |capacity| capacity as i64)))
}
