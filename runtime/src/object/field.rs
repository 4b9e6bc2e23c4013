//! A field of a loaded class.

use super::{Class, Kind};
use crate::classfile::Access;

pub struct Field {
    pub class: &'static Class,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub access: Access,
    pub kind: Kind,
    /// From the start of the instance or, for a static field, of the class's mirror.
    pub offset: u32,
    /// The place in the class file's list; none for a field that the VM adds, which reflection hides.
    pub index: Option<u16>,
    /// The JDK's `@Stable`: once it is not zero, it never changes, nor do the elements of its array.
    pub stable: bool,
}

impl Field {
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_final(&self) -> bool {
        self.access.contains(Access::FINAL)
    }

    pub fn is_volatile(&self) -> bool {
        self.access.contains(Access::VOLATILE)
    }
}
