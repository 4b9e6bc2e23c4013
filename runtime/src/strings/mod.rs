//! Making and interning `java.lang.String`s. `object/string.rs` reads them.

pub(crate) mod intern;

use crate::object::{Class, Contents, Handle, JResult, Kind, known};
use crate::thread::Thread;

impl Thread {
    fn string_of(&self, contents: &Contents) -> JResult<Handle> {
        let Ok(length) = i32::try_from(contents.bytes.len()) else { return Err(self.array_too_large()) };
        self.scope_returning(|| {
            let value = self.new_array(Class::primitive_array(Kind::Byte), length)?;
            value.fill_from(0, &contents.bytes);
            let string = self.new_instance(known::STRING.get())?;
            string.set_ref(&known::STRING_VALUE, value);
            string.set(&known::STRING_CODER, contents.coder);
            Ok(string)
        })
    }

    fn interned_string_of(&self, contents: &Contents) -> JResult<Handle> {
        match intern::find(contents) {
            Some(string) => Ok(self.handle(string)),
            None => self.scope_returning(|| self.intern(self.string_of(contents)?)),
        }
    }

    pub fn new_string(&self, text: &str) -> JResult<Handle> {
        self.string_of(&Contents::from_text(text))
    }

    pub fn new_string_utf16(&self, units: &[u16]) -> JResult<Handle> {
        self.string_of(&Contents::from_units(units.iter().copied()))
    }

    /// From the modified UTF-8 of class files and JNI.
    pub fn new_string_modified(&self, bytes: &[u8]) -> JResult<Handle> {
        self.string_of(&Contents::from_modified(bytes))
    }

    /// `String.intern`.
    pub fn intern(&self, string: Handle) -> JResult<Handle> {
        Ok(self.handle(intern::find_or_add(string.obj())))
    }

    pub fn intern_str(&self, text: &str) -> JResult<Handle> {
        self.interned_string_of(&Contents::from_text(text))
    }

    /// The interned string with this text, if there is one.
    pub(crate) fn interned_modified(&self, bytes: &[u8]) -> Option<Handle> {
        intern::find(&Contents::from_modified(bytes)).map(|string| self.handle(string))
    }

    pub fn intern_modified(&self, bytes: &[u8]) -> JResult<Handle> {
        self.interned_string_of(&Contents::from_modified(bytes))
    }
}
