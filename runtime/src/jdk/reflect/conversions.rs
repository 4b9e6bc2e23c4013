//! The conversions that reflection makes of arguments and array elements.

use crate::class;
use crate::jdk::values::illegal_argument;
use crate::object::{Handle, JResult, Kind, Value};
use crate::thread::Thread;

/// An identity or widening primitive conversion (JLS 5.1.2).
pub fn widen(t: &'static Thread, from: Kind, value: Value, to: Kind) -> JResult<Value> {
    use Kind::{Byte, Char, Double, Float, Int, Long, Short};
    Ok(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Short | Char, Int) => value,
        (Byte | Short | Char | Int, Long) => Value::Long(value.int().into()),
        (Byte | Short | Char | Int, Float) => Value::Float(value.int() as f32),
        (Byte | Short | Char | Int, Double) => Value::Double(value.int().into()),
        (Long, Float) => Value::Float(value.long() as f32),
        (Long, Double) => Value::Double(value.long() as f64),
        (Float, Double) => Value::Double(value.float().into()),
        _ => return Err(illegal_argument(t, "argument type mismatch")),
    })
}

/// The primitive in a box; any other object is a `Reference`, which widens to nothing.
pub fn unbox(t: &'static Thread, object: Handle) -> JResult<(Kind, Value)> {
    if object.is_null() {
        return Err(t.throw_bare("java/lang/IllegalArgumentException"));
    }
    Ok(class::unbox(object).unwrap_or((Kind::Reference, object.into())))
}
