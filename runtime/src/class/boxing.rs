//! Primitives as objects: `Integer` and its kin.

use super::load_boot;
use crate::hooks;
use crate::object::{Handle, JResult, Kind, Value};
use crate::thread::Thread;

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

/// Boxes a primitive of `kind`. A reference comes back as it is, and void as null.
pub fn box_value(t: &'static Thread, kind: Kind, value: Value) -> JResult<Handle> {
    match (value, BOXES.iter().find(|entry| entry.0 == kind)) {
        (Value::Ref(handle), _) => Ok(handle),
        (_, Some((_, class, descriptor))) => {
            Ok(hooks::call_static(t, load_boot(t, class)?, "valueOf", descriptor, &[value])?.handle())
        }
        (_, None) => Ok(Handle::NULL),
    }
}

/// None for null, and for an object that is not a box.
pub fn unbox(object: Handle) -> Option<(Kind, Value)> {
    let class = (!object.is_null()).then(|| object.class())?;
    let &(kind, ..) = BOXES.iter().find(|entry| entry.1 == class.name)?;
    let field = class.fields().iter().find(|field| !field.is_static())?;
    Some((kind, Value::primitive(kind, object.obj().field(field).bits())))
}
