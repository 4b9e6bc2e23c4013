//! `java.lang.reflect.Array`.

use super::conversions::{unbox, widen};
use crate::classfile::descriptor;
use crate::classfile::descriptor::MAX_DIMENSIONS;
use crate::jdk::values::{class_of, illegal_argument, non_null};
use crate::jni::Natives;
use crate::object::{Class, Handle, JResult, Kind, Value};
use crate::thread::Thread;
use crate::{class, interpreter};

pub const NATIVES: Natives = Natives {
    class: "java/lang/reflect/Array",
    methods: &[
        ("newArray", "", new_array),
        ("multiNewArray", "", new_nested_array),
        ("getLength", "", |t, args| Ok(Value::Int(any_array(t, args[0])?.length() as i32))),
        ("get", "", get),
        ("set", "", set),
        ("getBoolean", "", |t, args| get_primitive(t, args, Kind::Boolean)),
        ("getByte", "", |t, args| get_primitive(t, args, Kind::Byte)),
        ("getChar", "", |t, args| get_primitive(t, args, Kind::Char)),
        ("getShort", "", |t, args| get_primitive(t, args, Kind::Short)),
        ("getInt", "", |t, args| get_primitive(t, args, Kind::Int)),
        ("getLong", "", |t, args| get_primitive(t, args, Kind::Long)),
        ("getFloat", "", |t, args| get_primitive(t, args, Kind::Float)),
        ("getDouble", "", |t, args| get_primitive(t, args, Kind::Double)),
        ("setBoolean", "", |t, args| set_primitive(t, args, Kind::Boolean)),
        ("setByte", "", |t, args| set_primitive(t, args, Kind::Byte)),
        ("setChar", "", |t, args| set_primitive(t, args, Kind::Char)),
        ("setShort", "", |t, args| set_primitive(t, args, Kind::Short)),
        ("setInt", "", |t, args| set_primitive(t, args, Kind::Int)),
        ("setLong", "", |t, args| set_primitive(t, args, Kind::Long)),
        ("setFloat", "", |t, args| set_primitive(t, args, Kind::Float)),
        ("setDouble", "", |t, args| set_primitive(t, args, Kind::Double)),
    ],
};

fn new_array(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (component, length) = (class_of(t, args[0])?, args[1].int());
    let class = match component.known_array_class() {
        Some(class) => class,
        None => array_class(t, component, &[length])?,
    };
    t.new_array(class, length).map(Value::Ref)
}

fn new_nested_array(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let lengths = non_null(t, args[1])?.to_vec::<i32>();
    let component = class_of(t, args[0])?;
    if !(1..=MAX_DIMENSIONS).contains(&lengths.len()) {
        return Err(t.throw_bare("java/lang/IllegalArgumentException"));
    }
    interpreter::new_multi_array(t, array_class(t, component, &lengths)?, &lengths).map(Value::Ref)
}

/// The class with one more dimension than `component` for each length.
fn array_class(t: &'static Thread, component: &'static Class, lengths: &[i32]) -> JResult<&'static Class> {
    if let Some(length) = lengths.iter().find(|&&length| length < 0) {
        return Err(t.throw("java/lang/NegativeArraySizeException", length));
    }
    let dimensions = descriptor::dimensions(component.name) + lengths.len();
    if component.primitive == Some(Kind::Void) || dimensions > MAX_DIMENSIONS {
        return Err(t.throw_bare("java/lang/IllegalArgumentException"));
    }
    lengths.iter().try_fold(component, |class, _| class::array_of(t, class))
}

fn get(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let array = any_array(t, args[0])?;
    class::box_value(t, array.class().element, load(t, array, args[1])?).map(Value::Ref)
}

fn get_primitive(t: &'static Thread, args: &[Value], wanted: Kind) -> JResult<Value> {
    let array = primitive_array(t, args[0])?;
    widen(t, array.class().element, load(t, array, args[1])?, wanted)
}

fn set(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (array, element) = (any_array(t, args[0])?, args[2].handle());
    if array.class().element != Kind::Reference {
        let (kind, value) = unbox(t, element)?;
        return store_primitive(t, array, args[1], kind, value);
    }
    let index = checked_index(t, array, args[1])?;
    if !element.is_null() && !array.class().component.is_some_and(|it| element.class().is_subtype_of(it)) {
        return Err(illegal_argument(t, "array element type mismatch"));
    }
    array.set_element(index, element);
    Ok(Value::Void)
}

fn set_primitive(t: &'static Thread, args: &[Value], kind: Kind) -> JResult<Value> {
    store_primitive(t, primitive_array(t, args[0])?, args[1], kind, args[2])
}

fn load(t: &'static Thread, array: Handle, index: Value) -> JResult<Value> {
    let index = checked_index(t, array, index)?;
    Ok(t.load(array.obj().element(index)))
}

fn store_primitive(t: &'static Thread, array: Handle, index: Value, from: Kind, value: Value) -> JResult<Value> {
    let (index, value) = (checked_index(t, array, index)?, widen(t, from, value, array.class().element)?);
    array.obj().element(index).set(value);
    Ok(Value::Void)
}

fn checked_index(t: &'static Thread, array: Handle, index: Value) -> JResult<usize> {
    match usize::try_from(index.int()) {
        Ok(index) if index < array.length() => Ok(index),
        _ => Err(t.throw_bare("java/lang/ArrayIndexOutOfBoundsException")),
    }
}

fn any_array(t: &'static Thread, argument: Value) -> JResult<Handle> {
    let array = non_null(t, argument)?;
    if array.class().is_array() { Ok(array) } else { Err(illegal_argument(t, "Argument is not an array")) }
}

fn primitive_array(t: &'static Thread, argument: Value) -> JResult<Handle> {
    let array = any_array(t, argument)?;
    if array.class().element == Kind::Reference {
        return Err(illegal_argument(t, "Argument is not an array of primitive type"));
    }
    Ok(array)
}
