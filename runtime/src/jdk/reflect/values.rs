//! Turns the VM's data into the Java values that reflection hands out, and arguments back.

use crate::classfile::{Attributes, ConstantPool, version};
use crate::object::{Class, Handle, JResult, Kind, Thrown, Value, known};
use crate::thread::{Thread, strings};
use crate::{class, jni};

pub const NULL: Value = Value::Ref(Handle::NULL);

pub fn illegal_argument(t: &'static Thread, message: &str) -> Thrown {
    t.throw("java/lang/IllegalArgumentException", message)
}

#[inline]
pub fn non_null(t: &'static Thread, argument: Value) -> JResult<Handle> {
    jni::non_null(t, argument.handle())
}

/// The class that a `Class` argument stands for.
#[inline]
pub fn class_of(t: &'static Thread, mirror: Value) -> JResult<&'static Class> {
    jni::class_of(t, mirror.handle())
}

pub fn mirror_or_null(class: Option<&Class>) -> Value {
    class.map_or(NULL, |class| class.mirror().into())
}

/// The text of a `String` argument that may be null.
pub fn optional_text(string: Value) -> Option<String> {
    (!string.handle().is_null()).then(|| strings::string_text(string.handle()))
}

pub fn optional_string(t: &'static Thread, text: Option<&str>) -> JResult<Handle> {
    text.map_or(Ok(Handle::NULL), |text| t.intern_str(text))
}

/// An array of `component` that holds what `make` gives for each item.
pub fn array_from<T>(
    t: &'static Thread,
    component: &'static Class,
    items: impl IntoIterator<Item = T>,
    mut make: impl FnMut(T) -> JResult<Handle>,
) -> JResult<Handle> {
    let items: Vec<T> = items.into_iter().collect();
    let array = t.new_array(class::array_of(t, component)?, items.len() as i32)?;
    for (index, item) in items.into_iter().enumerate() {
        t.scope(|| make(item).map(|element| array.set_element(index, element)))?;
    }
    Ok(array)
}

pub fn class_array(t: &'static Thread, classes: impl IntoIterator<Item = &'static Class>) -> JResult<Value> {
    array_from(t, known::CLASS.get(), classes, |class| Ok(class.mirror())).map(Value::Ref)
}

pub fn string_array<S: AsRef<str>>(t: &'static Thread, texts: impl IntoIterator<Item = S>) -> JResult<Handle> {
    array_from(t, known::STRING.get(), texts, |text| t.new_string(text.as_ref()))
}

/// An instance of a JDK class whose fields the VM fills in place of a constructor.
pub fn blank_instance(t: &'static Thread, known: &'static known::KnownClass) -> JResult<Handle> {
    let class = class::load_known(t, known)?;
    class::initialize(t, class)?;
    t.new_instance(class)
}

/// In a file from before Java 5, annotations and signatures are unchecked and mean nothing.
fn pool_since_generics(class: &Class) -> Option<&ConstantPool<'static>> {
    class.file.as_ref().filter(|file| file.major >= version::JAVA_5).map(|file| &file.pool)
}

/// The contents of one of `class`'s attributes as a `byte[]`, or null. The JDK parses annotations itself.
pub fn attribute_bytes(t: &'static Thread, class: &Class, attributes: Attributes, name: &str) -> JResult<Handle> {
    let Some(bytes) = pool_since_generics(class).and_then(|pool| attributes.find(pool, name)) else {
        return Ok(Handle::NULL);
    };
    let array = t.new_array(Class::primitive_array(Kind::Byte), bytes.len() as i32)?;
    array.fill_from(0, bytes);
    Ok(array)
}

/// The text of the `Signature` attribute, or null.
pub fn generic_signature(t: &'static Thread, class: &Class, attributes: Attributes) -> JResult<Handle> {
    let signature =
        pool_since_generics(class).and_then(|pool| Some(pool.raw_utf8(attributes.find_index(pool, "Signature")?)));
    signature.map_or(Ok(Handle::NULL), |signature| t.new_string_modified(signature))
}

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
