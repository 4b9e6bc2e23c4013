//! A routine's view of the fields of a library object.

use super::arrays::Argument;
use bromo_runtime::object::{Obj, Stored, TypedField};
use std::sync::OnceLock;

/// An instance field that is looked up at its first use. A release of the JDK that lacks it makes the routine decline.
pub struct Field<T> {
    name: &'static str,
    found: OnceLock<Option<TypedField<T>>>,
}

impl<T: Stored> Field<T> {
    pub const fn new(name: &'static str) -> Field<T> {
        Field { name, found: OnceLock::new() }
    }

    #[inline(always)]
    fn place(&self, holder: &Argument) -> Option<(Obj, TypedField<T>)> {
        let holder = holder.object()?;
        let field = self.found.get_or_init(|| holder.class().field_named(self.name).and_then(TypedField::new));
        Some((holder, (*field)?))
    }

    #[inline(always)]
    pub fn get(&self, holder: &Argument) -> Option<T> {
        self.place(holder).map(|(holder, field)| holder.get(field))
    }

    #[inline(always)]
    pub fn set(&self, holder: &Argument, value: T) -> Option<()> {
        self.place(holder).map(|(holder, field)| holder.set(field, value))
    }
}

impl Field<Obj> {
    /// The caller drops it before its strip ends.
    #[inline(always)]
    pub fn follow(&self, holder: &Argument) -> Option<Argument> {
        self.get(holder).map(Argument::of)
    }
}
