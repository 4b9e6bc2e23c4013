//! Primitives as objects: `Integer` and its kin.

use super::load_boot;
use crate::object::{Handle, JResult, Kind, Method, Value};
use crate::thread::Thread;
use std::sync::OnceLock;

/// Each box class, with the descriptor of its `valueOf`.
const BOXES: [(Kind, &str, &str); 8] = [
    (Kind::Int, "java/lang/Integer", "(I)Ljava/lang/Integer;"),
    (Kind::Long, "java/lang/Long", "(J)Ljava/lang/Long;"),
    (Kind::Boolean, "java/lang/Boolean", "(Z)Ljava/lang/Boolean;"),
    (Kind::Double, "java/lang/Double", "(D)Ljava/lang/Double;"),
    (Kind::Float, "java/lang/Float", "(F)Ljava/lang/Float;"),
    (Kind::Char, "java/lang/Character", "(C)Ljava/lang/Character;"),
    (Kind::Byte, "java/lang/Byte", "(B)Ljava/lang/Byte;"),
    (Kind::Short, "java/lang/Short", "(S)Ljava/lang/Short;"),
];

crate::saved! {
    /// Of each box class, once it is initialised.
    static VALUE_OF: [OnceLock<&'static Method>; BOXES.len()] = [const { OnceLock::new() }; BOXES.len()];
}

/// Boxes a primitive of `kind`. A reference comes back as it is, and void as null.
pub fn box_value(t: &'static Thread, kind: Kind, value: Value) -> JResult<Handle> {
    if let Value::Ref(handle) = value {
        return Ok(handle);
    }
    let Some(place) = BOXES.iter().position(|entry| entry.0 == kind) else { return Ok(Handle::NULL) };
    if let Some(method) = VALUE_OF[place].get() {
        return Ok(super::call(t, method, &[value])?.handle());
    }
    let (class, descriptor) = (load_boot(t, BOXES[place].1)?, BOXES[place].2);
    let boxed = super::call_static(t, class, "valueOf", descriptor, &[value])?;
    if let Some(method) = class.declared_method("valueOf", descriptor).filter(|_| class.is_initialized()) {
        VALUE_OF[place].get_or_init(|| method);
    }
    Ok(boxed.handle())
}

/// None for null, and for an object that is not a box.
pub fn unbox(object: Handle) -> Option<(Kind, Value)> {
    let class = (!object.is_null()).then(|| object.class())?;
    let &(kind, ..) = BOXES.iter().find(|entry| entry.1 == class.name)?;
    let field = class.fields().iter().find(|field| !field.is_static())?;
    Some((kind, Value::primitive(kind, object.obj().field(field).bits())))
}
