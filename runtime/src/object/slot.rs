//! Places in an object that hold a value. Every read and write of a field or an element goes through one.
//!
//! The safe ways to get a slot, [`Obj::slot`], [`Obj::field`], [`Obj::elements`] and [`Obj::element`], check that the
//! object has it. The `unsafe` ones are for those who know without a check: the interpreter, whose code is verified,
//! the collector, and natives for which C or `Unsafe`'s caller vouches. Like an [`Obj`], a slot is good until the next
//! safepoint.

use super::{Kind, Obj, Value, known, layout};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// What a field or an element can hold: a primitive, or an [`Obj`].
///
/// # Safety
/// `load` and `store` touch only the bytes of a slot of a kind that `fits`, and leave it valid for that kind.
pub unsafe trait Stored: Copy {
    const IS_REFERENCE: bool;

    /// The bytes that it takes in the heap.
    #[inline(always)]
    fn size() -> usize {
        size_of::<Self>()
    }

    /// # Safety
    /// `address` is that of a slot of a kind that fits.
    unsafe fn load(address: usize) -> Self;
    /// # Safety
    /// The same.
    unsafe fn store(self, address: usize);

    /// Any bits are a valid primitive, so those need only have the right size.
    #[inline(always)]
    fn fits(kind: Kind) -> bool {
        match kind {
            Kind::Reference => Self::IS_REFERENCE,
            _ => !Self::IS_REFERENCE && kind.size() == Self::size(),
        }
    }
}

/// # Safety
/// The heap holds it just as Rust does, and any bits are a valid value.
pub unsafe trait Primitive: Stored + Default {}

// Java programs may race, so every access is a relaxed atomic one.
macro_rules! primitives {
    ($($type:ty => $atomic:ty, $bits:ty;)*) => {$(
        // SAFETY: the atomic type has the size of the primitive.
        unsafe impl Stored for $type {
            const IS_REFERENCE: bool = false;

            #[inline(always)]
            unsafe fn load(address: usize) -> Self {
                // SAFETY: the caller's promise.
                Self::from_ne_bytes(unsafe { &*(address as *const $atomic) }.load(Relaxed).to_ne_bytes())
            }
            #[inline(always)]
            unsafe fn store(self, address: usize) {
                // SAFETY: the caller's promise.
                unsafe { &*(address as *const $atomic) }.store(<$bits>::from_ne_bytes(self.to_ne_bytes()), Relaxed)
            }
        }
        // SAFETY: it is a number.
        unsafe impl Primitive for $type {}
    )*};
}

primitives! {
    i8 => AtomicU8, u8; u8 => AtomicU8, u8; i16 => AtomicU16, u16; u16 => AtomicU16, u16;
    i32 => AtomicU32, u32; u32 => AtomicU32, u32; f32 => AtomicU32, u32;
    i64 => AtomicU64, u64; u64 => AtomicU64, u64; f64 => AtomicU64, u64;
}

/// A field or an element that holds a `T`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot<T>(usize, PhantomData<T>);

impl<T: Stored> Slot<T> {
    /// # Safety
    /// `address` is that of a field or an element whose kind fits `T`.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Slot<T> {
        Slot(address, PhantomData)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn get(self) -> T {
        // SAFETY: the promise made to `at`.
        unsafe { T::load(self.0) }
    }

    #[inline(always)]
    pub fn set(self, value: T) {
        // SAFETY: as above.
        unsafe { value.store(self.0) }
    }
}

/// A field or an element whose kind is not known until the VM runs.
#[derive(Clone, Copy)]
pub struct AnySlot {
    address: usize,
    kind: Kind,
}

impl AnySlot {
    /// # Safety
    /// `object` has a field or an element of this kind at `offset`.
    #[inline(always)]
    pub unsafe fn of(object: Obj, offset: usize, kind: Kind) -> AnySlot {
        debug_assert!(is_within(object, offset, kind), "a {} has no {kind:?} at {offset}", object.class());
        AnySlot { address: object.address() + offset, kind }
    }

    /// For `Unsafe`, whose places need not be in the heap.
    ///
    /// # Safety
    /// `address` is aligned, and has room for this kind. If that is a reference, it is a field or an element of one.
    #[inline(always)]
    pub unsafe fn at(address: usize, kind: Kind) -> AnySlot {
        AnySlot { address, kind }
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// Panics if it holds something else.
    #[inline(always)]
    #[track_caller]
    pub fn typed<T: Stored>(self) -> Slot<T> {
        assert!(T::fits(self.kind), "the slot holds another kind");
        Slot(self.address, PhantomData)
    }

    /// The value as a register holds it.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        match self.kind {
            Kind::Boolean => self.typed::<u8>().get().into(),
            Kind::Byte => u64::from(self.typed::<i8>().get() as u32),
            Kind::Char => self.typed::<u16>().get().into(),
            Kind::Short => u64::from(self.typed::<i16>().get() as u32),
            Kind::Int | Kind::Float => self.typed::<u32>().get().into(),
            Kind::Long | Kind::Double => self.typed().get(),
            Kind::Reference => self.typed::<Obj>().get().address() as u64,
            Kind::Void => 0,
        }
    }

    /// Writes a register's bits, narrowed to the slot's kind.
    ///
    /// # Safety
    /// If that is a reference, the bits are zero or an object's address.
    #[inline(always)]
    pub unsafe fn set_bits(self, bits: u64) {
        match self.kind {
            // SAFETY: the caller's promise.
            Kind::Reference => self.typed().set(unsafe { Obj::at(bits as usize) }),
            _ => self.set_primitive(bits),
        }
    }

    /// Panics if the slot holds a reference.
    #[inline(always)]
    pub fn set_primitive(self, bits: u64) {
        match self.kind {
            Kind::Boolean => self.typed().set(bits as u8 & 1),
            Kind::Byte => self.typed().set(bits as u8),
            Kind::Char | Kind::Short => self.typed().set(bits as u16),
            Kind::Int | Kind::Float => self.typed().set(bits as u32),
            Kind::Long | Kind::Double | Kind::Reference => self.typed().set(bits),
            Kind::Void => {}
        }
    }

    /// Panics if only one of the two is a reference.
    #[inline(always)]
    pub fn set(self, value: Value) {
        match value {
            Value::Ref(handle) => self.typed().set(handle.obj()),
            _ => self.set_primitive(value.bits()),
        }
    }
}

/// As much of [`AnySlot::of`]'s condition as is cheap to test: the bounds, and that no reference is taken for a number.
fn is_within(object: Obj, offset: usize, kind: Kind) -> bool {
    let (class, is_reference) = (object.class(), kind == Kind::Reference);
    if class.is_array() {
        let elements = layout::ELEMENTS..layout::ELEMENTS + (object.length() << class.element.shift());
        let is_same_sort = kind.size() == class.element.size() && is_reference == (class.element == Kind::Reference);
        is_same_sort && elements.contains(&offset)
    } else if offset < class.instance_size as usize {
        offset >= layout::FIELDS && is_reference == class.references.binary_search(&(offset as u32)).is_ok()
    } else {
        known::CLASS.is(class) && offset < object.get(&known::CLASS_VM_SIZE) as usize
    }
}
