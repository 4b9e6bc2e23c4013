//! A field of a loaded class, and reading and writing it.

use super::{AnySlot, Class, Kind, Obj, Slot, Stored};
use crate::classfile::Access;
use std::marker::PhantomData;

/// Only the layout of a class makes one, so its offset can be trusted.
#[non_exhaustive]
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
    /// Whether it holds an address or a size that the VM trusts. Only [`Obj::set_vm_word`] writes such a field.
    pub is_vm_word: bool,
}

impl Field {
    /// Added to a field's address in a `MemberName`, so that nothing takes it for a method's.
    pub(crate) const TARGET_TAG: usize = 1;

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_final(&self) -> bool {
        self.access.contains(Access::FINAL)
    }

    pub fn is_volatile(&self) -> bool {
        self.access.contains(Access::VOLATILE)
    }

    /// Whether it is that of a `Reference`, whose reads the collector has a say in.
    #[inline]
    pub fn is_referent(&self) -> bool {
        super::known::REFERENCE.is(self.class) && self.name == "referent"
    }
}

/// A field whose kind fits `T`.
#[derive(Clone, Copy)]
pub struct TypedField<T>(&'static Field, PhantomData<T>);

impl<T: Stored> TypedField<T> {
    /// None if the field holds something else.
    #[inline(always)]
    pub fn new(field: &'static Field) -> Option<TypedField<T>> {
        T::fits(field.kind).then_some(TypedField(field, PhantomData))
    }

    /// # Safety
    /// The field's kind fits `T`.
    #[inline(always)]
    pub(super) unsafe fn new_unchecked(field: &'static Field) -> TypedField<T> {
        TypedField(field, PhantomData)
    }

    #[inline(always)]
    pub fn untyped(self) -> &'static Field {
        self.0
    }
}

/// A [`TypedField`], or a reference to one of the [`known`](super::known) fields.
pub trait NamesField: Copy {
    type Holds: Stored;

    fn typed(self) -> TypedField<Self::Holds>;
}

impl<T: Stored> NamesField for TypedField<T> {
    type Holds = T;

    #[inline(always)]
    fn typed(self) -> TypedField<T> {
        self
    }
}

/// Each of these panics unless the object has the field. A static one is in its class's mirror.
impl Obj {
    #[inline(always)]
    #[track_caller]
    pub fn get<T: Stored>(self, field: impl NamesField<Holds = T>) -> T {
        let offset = self.offset_of(field.typed().0);
        // SAFETY: the object has the field, and its kind fits.
        unsafe { Slot::at(self.address() + offset) }.get()
    }

    #[inline(always)]
    #[track_caller]
    pub fn set<T: Stored>(self, field: impl NamesField<Holds = T>, value: T) {
        self.slot(field).set(value);
    }

    /// # Safety
    /// The value is what the VM's readers of this field take it for.
    #[track_caller]
    pub(crate) unsafe fn set_vm_word<T: Stored>(self, field: impl NamesField<Holds = T>, value: T) {
        let offset = self.offset_of(field.typed().0);
        // SAFETY: the object has the field, and its kind fits.
        unsafe { Slot::at(self.address() + offset) }.set(value);
    }

    /// Any field's value, as a register holds it.
    #[track_caller]
    pub(crate) fn bits(self, field: &Field) -> u64 {
        // SAFETY: the object has the field.
        unsafe { AnySlot::of(self, self.offset_of(field), field.kind) }.bits()
    }

    #[inline]
    #[track_caller]
    pub fn slot<T: Stored>(self, field: impl NamesField<Holds = T>) -> Slot<T> {
        let offset = self.writable_offset_of(field.typed().0);
        // SAFETY: the object has the field, and its kind fits.
        unsafe { Slot::at(self.address() + offset) }
    }

    #[inline]
    #[track_caller]
    pub fn field(self, field: &Field) -> AnySlot {
        let offset = self.writable_offset_of(field);
        // SAFETY: the object has the field.
        unsafe { AnySlot::of(self, offset, field.kind) }
    }

    #[inline(always)]
    pub fn has(self, field: &Field) -> bool {
        match field.is_static() {
            true => self == field.class.mirror_root().get(),
            false => !self.is_null() && self.class().is_subtype_of(field.class),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn writable_offset_of(self, field: &Field) -> usize {
        assert!(!field.is_vm_word, "{}.{} is the VM's own", field.class, field.name);
        self.offset_of(field)
    }

    #[inline(always)]
    #[track_caller]
    fn offset_of(self, field: &Field) -> usize {
        assert!(self.has(field), "an object with the field {}.{}", field.class, field.name);
        field.offset as usize
    }
}
