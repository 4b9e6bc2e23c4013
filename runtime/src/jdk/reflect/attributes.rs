//! The attributes that the JDK parses itself: annotations and generic signatures.

use crate::classfile::{Attributes, ConstantPool, version};
use crate::object::{Class, Edition, Field, Handle, HeldEdition, JResult, Kind, Method};
use crate::thread::Thread;

/// The attributes of a class or of one of its members, as they are now, even if the class is redefined meanwhile.
pub struct Declaration {
    pub edition: Option<HeldEdition>,
    attributes: Attributes<'static>,
}

impl Declaration {
    pub fn new(edition: Option<&'static Edition>, pick: impl FnOnce(&Edition) -> Option<Attributes<'static>>) -> Self {
        Declaration { edition: edition.map(Edition::hold), attributes: edition.and_then(pick).unwrap_or_default() }
    }

    pub fn of_class(class: &'static Class) -> Declaration {
        Declaration::new(class.edition(), |edition| Some(edition.file.attributes))
    }

    pub fn of_method(method: &Method) -> Declaration {
        Declaration::new(method.edition(), |edition| Some(edition.member(method)?.attributes))
    }

    pub fn of_field(field: &Field) -> Declaration {
        Declaration::new(field.class.edition(), |it| Some(it.file.fields[usize::from(field.index?)].attributes))
    }

    /// In a file from before Java 5, annotations and signatures are unchecked and mean nothing.
    fn pool_since_generics(&self) -> Option<&ConstantPool<'static>> {
        self.edition.as_ref().filter(|it| it.file.major >= version::JAVA_5).map(|it| &it.file.pool)
    }

    pub fn find(&self, name: &str) -> Option<&[u8]> {
        self.attributes.find(&self.edition.as_ref()?.file.pool, name)
    }

    /// The contents of an attribute that holds annotations, as a `byte[]`, or null.
    pub fn annotations(&self, t: &'static Thread, name: &str) -> JResult<Handle> {
        let found = self.pool_since_generics().and_then(|_| self.find(name));
        let Some((edition, contents)) = self.edition.as_ref().zip(found) else { return Ok(Handle::NULL) };
        let bytes = &edition.annotations_for_reflection(name, contents).ok_or_else(|| {
            let class = edition.class();
            t.throw("java/lang/InternalError", format_args!("the annotations of {class} have had too many constants"))
        })?;
        let array = t.new_array(Class::primitive_array(Kind::Byte), bytes.len() as i32)?;
        array.fill_from(0, bytes);
        Ok(array)
    }

    /// The text of the `Signature` attribute, or null.
    pub fn generic_signature(&self, t: &'static Thread) -> JResult<Handle> {
        self.raw_signature().map_or(Ok(Handle::NULL), |signature| t.new_string_modified(signature))
    }

    /// The same for a record component, whose signature alone HotSpot interns.
    pub fn interned_signature(&self, t: &'static Thread) -> JResult<Handle> {
        self.raw_signature().map_or(Ok(Handle::NULL), |signature| t.intern_modified(signature))
    }

    fn raw_signature(&self) -> Option<&[u8]> {
        let pool = self.pool_since_generics()?;
        Some(pool.raw_utf8(self.attributes.find_index(pool, "Signature")?))
    }
}
