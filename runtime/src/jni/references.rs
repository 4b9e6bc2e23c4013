//! Local, global and weak references.

use super::env::{Env, in_vm};
use crate::object::Handle;
use crate::thread::{Global, Weak};

/// Handles are added as they are needed, so there is nothing to reserve.
pub extern "C" fn ensure_local_capacity(_env: Env, capacity: i32) -> i32 {
    if capacity < 0 { -1 } else { 0 }
}

pub extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    if capacity >= 0 {
        env.thread().push_local_frame();
    }
    ensure_local_capacity(env, capacity)
}

pub extern "C" fn pop_local_frame(env: Env, result: Handle) -> Handle {
    in_vm(env, |t| {
        let result = result.obj();
        t.pop_local_frame();
        t.local(result)
    })
}

pub extern "C" fn new_local(env: Env, object: Handle) -> Handle {
    in_vm(env, |t| t.local(object.obj()))
}

pub extern "C" fn delete_local(env: Env, object: Handle) {
    in_vm(env, |t| t.delete_handle(object));
}

pub extern "C" fn new_global(env: Env, object: Handle) -> Handle {
    in_vm(env, |_| if object.is_null() { Handle::NULL } else { Global::new(object).into_raw() })
}

pub unsafe extern "C" fn delete_global(_env: Env, object: Handle) {
    if Global::contains(object) {
        // SAFETY: C is done with it.
        drop(unsafe { Global::from_raw(object) });
    }
}

pub extern "C" fn new_weak(env: Env, object: Handle) -> Handle {
    in_vm(env, |_| if object.is_null() { Handle::NULL } else { Weak::new(object).into_raw() })
}

pub unsafe extern "C" fn delete_weak(_env: Env, object: Handle) {
    if Weak::contains(object) {
        // SAFETY: C is done with it.
        drop(unsafe { Weak::from_raw(object) });
    }
}

pub extern "C" fn is_same_object(env: Env, one: Handle, other: Handle) -> bool {
    in_vm(env, |_| one.same(other))
}

#[repr(i32)]
pub enum ReferenceType {
    Invalid,
    Local,
    Global,
    Weak,
}

pub extern "C" fn reference_type(env: Env, object: Handle) -> ReferenceType {
    in_vm(env, |t| match object {
        _ if t.owns_handle(object) => ReferenceType::Local,
        _ if Global::contains(object) => ReferenceType::Global,
        _ if Weak::contains(object) => ReferenceType::Weak,
        _ => ReferenceType::Invalid,
    })
}
