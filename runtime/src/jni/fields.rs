//! `Get<Type>Field` and `Set<Type>Field`, for instance and static fields alike.

use super::calls::CallResult;
use super::env::{Env, enter, in_vm, value_from_c};
use crate::arch;
use crate::object::{Field, Handle, Obj};

/// For a static field C passes a class, which may be a subclass of the one that has the field.
fn holder(object: Handle, field: &Field) -> Obj {
    if field.is_static() { field.class.mirror().obj() } else { object.obj() }
}

pub extern "C" fn get<R: CallResult>(env: Env, object: Handle, field: &'static Field) -> R {
    enter(env, |t| {
        let load = || holder(object, field).get_bits(field.offset as usize, field.kind);
        let bits = if field.is_volatile() { arch::volatile_load(load) } else { load() };
        Ok(R::from_value(t.value(field.kind, bits)))
    })
}

/// A value as C passes it in a register.
pub trait Stored {
    fn bits(self) -> u64;
}

impl Stored for Handle {
    fn bits(self) -> u64 {
        self.address() as u64
    }
}

impl Stored for i64 {
    fn bits(self) -> u64 {
        self as u64
    }
}

impl Stored for f32 {
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Stored for f64 {
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

pub extern "C" fn set<V: Stored>(env: Env, object: Handle, field: &'static Field, value: V) {
    in_vm(env, |_| {
        // SAFETY: C calls the function that is named for the field's type.
        let value = unsafe { value_from_c(field.kind, value.bits()) };
        let store = || holder(object, field).set_bits(field.offset as usize, field.kind, value.bits());
        if field.is_volatile() { arch::volatile_store(store) } else { store() }
    });
}
