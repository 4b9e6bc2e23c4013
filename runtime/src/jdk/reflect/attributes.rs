//! The attributes that the JDK parses itself: annotations and generic signatures.

use crate::classfile::{Attributes, ConstantPool, version};
use crate::object::{Class, Handle, JResult, Kind};
use crate::thread::Thread;

/// In a file from before Java 5, annotations and signatures are unchecked and mean nothing.
fn pool_since_generics(class: &Class) -> Option<&ConstantPool<'static>> {
    class.file.as_ref().filter(|file| file.major >= version::JAVA_5).map(|file| &file.pool)
}

/// The contents of one of `class`'s attributes as a `byte[]`, or null.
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
    raw_signature(class, attributes).map_or(Ok(Handle::NULL), |signature| t.new_string_modified(signature))
}

/// The same for a record component, whose signature alone HotSpot interns.
pub fn interned_signature(t: &'static Thread, class: &Class, attributes: Attributes) -> JResult<Handle> {
    raw_signature(class, attributes).map_or(Ok(Handle::NULL), |signature| t.intern_modified(signature))
}

fn raw_signature(class: &Class, attributes: Attributes) -> Option<&'static [u8]> {
    pool_since_generics(class).and_then(|pool| Some(pool.raw_utf8(attributes.find_index(pool, "Signature")?)))
}
