//! `Get<Type>Field` and `Set<Type>Field`, for instance and static fields alike.

use super::calls::CallResult;
use super::env::{Env, enter, in_vm, value_from_c};
use super::needs;
use crate::arch;
use crate::object::{AnySlot, Field, Handle};

/// For a static field C passes a class, which may be a subclass of the one that has the field.
fn slot(object: Handle, field: &Field) -> AnySlot {
    let holder = if field.is_static() { field.class.mirror().obj() } else { object.obj() };
    // SAFETY: JNI has C pass an object that has the field.
    unsafe { AnySlot::of(holder, field.offset as usize, field.kind) }
}

pub extern "C" fn get<R: CallResult>(env: Env, object: Handle, field: &'static Field) -> R {
    enter(env, |t| {
        (needs().touches_field)(t, object, field, None);
        let load = || t.load(slot(object, field));
        Ok(R::from_value(if field.is_volatile() { arch::volatile_load(load) } else { load() }))
    })
}

/// A value as C passes it in a register.
pub trait FromC {
    fn bits(self) -> u64;
}

impl FromC for Handle {
    fn bits(self) -> u64 {
        self.address() as u64
    }
}

impl FromC for i64 {
    fn bits(self) -> u64 {
        self as u64
    }
}

impl FromC for f32 {
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl FromC for f64 {
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

pub extern "C" fn set<V: FromC>(env: Env, object: Handle, field: &'static Field, value: V) {
    in_vm(env, |t| {
        // SAFETY: C calls the function that is named for the field's type.
        let value = unsafe { value_from_c(field.kind, value.bits()) };
        (needs().touches_field)(t, object, field, Some(value));
        let store = || slot(object, field).set(value);
        if field.is_volatile() { arch::volatile_store(store) } else { store() }
    });
}
