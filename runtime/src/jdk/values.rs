//! What all natives need: reading their arguments, and making Java values of the VM's data.

use crate::object::{Class, Handle, JResult, Stored, Thrown, TypedField, Value, known, string_text};
use crate::thread::Thread;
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
    (!string.handle().is_null()).then(|| string_text(string.handle()))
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

/// An array of the boot class named `component`.
pub fn new_object_array(t: &'static Thread, component: &str, elements: &[Handle]) -> JResult<Handle> {
    array_from(t, class::load_boot(t, component)?, elements, |&element| Ok(element))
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

/// A field that every supported JDK has.
pub fn field_named<T: Stored>(t: &'static Thread, class: &'static Class, name: &str) -> JResult<TypedField<T>> {
    class.field_named(name).and_then(TypedField::new).ok_or_else(|| t.throw("java/lang/NoSuchFieldError", name))
}
