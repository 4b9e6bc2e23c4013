//! Raw references, and access to the words of the heap.

use super::{Class, Kind, layout};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

/// The card table's address, biased so that `CARD_TABLE + (slot >> CARD_SHIFT)` is the slot's card.
/// The heap sets it once, before the first object exists.
pub static CARD_TABLE: AtomicUsize = AtomicUsize::new(0);

/// An object's address, or null. **A safepoint makes it stale**, so code that allocates, blocks or
/// runs Java holds a [`Handle`](super::Handle) instead.
///
/// The accessors trust their caller as bytecode is trusted after verification: the object is not
/// null, and the offset is that of one of its fields or elements, of the type asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(transparent)]
pub struct Obj(usize);

/// A primitive that a field or an element can hold.
pub trait Primitive: Copy + Default {
    /// # Safety
    /// `address` is readable, and aligned for `Self`.
    unsafe fn load(address: usize) -> Self;
    /// # Safety
    /// `address` is writable, and aligned for `Self`.
    unsafe fn store(self, address: usize);
}

// Java programs may race, so every heap word is reached through a relaxed atomic.
macro_rules! primitives {
    ($($type:ty => $atomic:ty, $bits:ty;)*) => {$(
        impl Primitive for $type {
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
    )*};
}

primitives! {
    i8 => AtomicU8, u8; u8 => AtomicU8, u8; i16 => AtomicU16, u16; u16 => AtomicU16, u16;
    i32 => AtomicU32, u32; u32 => AtomicU32, u32; f32 => AtomicU32, u32;
    i64 => AtomicU64, u64; u64 => AtomicU64, u64; f64 => AtomicU64, u64;
}

impl Obj {
    pub const NULL: Obj = Obj(0);

    /// # Safety
    /// `address` is zero or the start of an object, as of the last safepoint.
    #[inline(always)]
    pub const unsafe fn at(address: usize) -> Obj {
        Obj(address)
    }

    /// # Safety
    /// `narrow` was read from a reference field or element since the last safepoint.
    #[inline(always)]
    pub const unsafe fn expand(narrow: u32) -> Obj {
        Obj((narrow as usize) << layout::REFERENCE_SHIFT)
    }

    #[inline(always)]
    pub const fn narrow(self) -> u32 {
        (self.0 >> layout::REFERENCE_SHIFT) as u32
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn class(self) -> &'static Class {
        // SAFETY: an object keeps its class loaded, and the class word is its address.
        unsafe { Class::from_word(self.get(layout::CLASS)) }
    }

    #[inline(always)]
    pub fn mark(&self) -> &AtomicU32 {
        // SAFETY: every object starts with its mark.
        unsafe { &*((self.0 + layout::MARK) as *const AtomicU32) }
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.get::<u32>(layout::LENGTH) as usize
    }

    #[inline(always)]
    pub fn get<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: see the type's contract.
        unsafe { T::load(self.0.wrapping_add(offset)) }
    }

    #[inline(always)]
    pub fn set<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: see the type's contract.
        unsafe { value.store(self.0.wrapping_add(offset)) }
    }

    #[inline(always)]
    pub fn get_ref(self, offset: usize) -> Obj {
        // SAFETY: the offset is that of a reference.
        unsafe { Obj::expand(self.get(offset)) }
    }

    #[inline(always)]
    pub fn set_ref(self, offset: usize, value: Obj) {
        crate::arch::before_publishing();
        self.set(offset, value.narrow());
        self.dirty_card(offset);
    }

    /// The write barrier: tells the next young collection to look at the reference at `offset`.
    #[inline(always)]
    pub fn dirty_card(self, offset: usize) {
        let card = CARD_TABLE.load(Relaxed).wrapping_add((self.0 + offset) >> layout::CARD_SHIFT);
        // SAFETY: the table has a card for every address in the heap.
        unsafe { layout::DIRTY_CARD.store(card) }
    }

    /// Reads a field or element as a register would hold it.
    #[inline]
    pub fn get_bits(self, offset: usize, kind: Kind) -> u64 {
        match kind {
            Kind::Boolean => self.get::<u8>(offset).into(),
            Kind::Byte => u64::from(self.get::<i8>(offset) as u32),
            Kind::Char => self.get::<u16>(offset).into(),
            Kind::Short => u64::from(self.get::<i16>(offset) as u32),
            Kind::Int | Kind::Float => self.get::<u32>(offset).into(),
            Kind::Long | Kind::Double => self.get(offset),
            Kind::Reference => self.get_ref(offset).0 as u64,
            Kind::Void => 0,
        }
    }

    /// Writes a field or element from a register's bits, narrowing them to `kind`.
    #[inline]
    pub fn set_bits(self, offset: usize, kind: Kind, bits: u64) {
        match kind {
            Kind::Boolean => self.set(offset, bits as u8 & 1),
            Kind::Byte => self.set(offset, bits as u8),
            Kind::Char | Kind::Short => self.set(offset, bits as u16),
            Kind::Int | Kind::Float => self.set(offset, bits as u32),
            Kind::Long | Kind::Double => self.set(offset, bits),
            Kind::Reference => self.set_ref(offset, Obj(bits as usize)),
            Kind::Void => {}
        }
    }
}
