//! How large an object is and where its references are.

use super::spaces::cards;
use crate::object::layout::{self, ELEMENTS, FIELDS};
use crate::object::{Class, Kind, Obj, Primitive, known};
use std::ops::Range;

/// Objects that were made together tend to be traced together, so a collector fetches what lies this far ahead.
pub const LOOK_AHEAD: usize = 1024;

/// The address of a reference field or element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(usize);

impl Slot {
    /// `offset` is that of a reference, as for [`Obj`]'s accessors.
    #[inline(always)]
    pub fn of(object: Obj, offset: usize) -> Slot {
        Slot(object.address() + offset)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn get(self) -> Obj {
        // SAFETY: a slot holds a reference.
        unsafe { Obj::expand(u32::load(self.0)) }
    }

    /// Without a barrier.
    #[inline(always)]
    pub fn set(self, object: Obj) {
        // SAFETY: as above.
        unsafe { object.narrow().store(self.0) }
    }
}

/// What a collector needs to know of `java.lang.Class`, whose instances hold static fields and so vary in size.
#[derive(Clone, Copy)]
pub struct Shapes {
    mirror_class: u32,
}

impl Shapes {
    pub fn new() -> Shapes {
        Shapes { mirror_class: known::CLASS.try_get().map_or(0, Class::word) }
    }

    #[inline(always)]
    fn is_mirror(self, class: &Class) -> bool {
        class.word() == self.mirror_class
    }

    /// Whether `instance_size` and `references` say all that a collector needs, as they do for most classes.
    #[inline(always)]
    pub fn is_plain(self, class: &Class) -> bool {
        class.instance_size != 0 && class.reference_strength.is_none() && !self.is_mirror(class)
    }

    /// The class that `object` stands for, if it is a mirror. One whose class could not be defined has none.
    #[inline(always)]
    pub fn mirrored(self, object: Obj, class: &Class) -> Option<&'static Class> {
        (self.is_mirror(class) && object.get::<u64>(known::CLASS_VM_CLASS.offset()) != 0)
            .then(|| Class::of_mirror(object))
    }

    #[inline(always)]
    pub fn size(self, object: Obj, class: &Class) -> usize {
        if class.instance_size == 0 {
            layout::array_size(object.length(), class.element.shift())
        } else if self.is_mirror(class) {
            mirror_size(object)
        } else {
            class.instance_size as usize
        }
    }

    /// Visits each reference of `object`, a `Reference`'s referent included, from the last to the first: a
    /// collector's stack then gives them back in order.
    #[inline(always)]
    pub fn for_each_slot(self, object: Obj, class: &Class, mut visit: impl FnMut(Slot)) {
        if class.element == Kind::Reference {
            for index in (0..object.length()).rev() {
                visit(Slot::of(object, ELEMENTS + index * 4));
            }
            return;
        }
        if let Some(mirrored) = self.mirrored(object, class) {
            for &offset in mirrored.static_references.iter().rev() {
                visit(Slot::of(object, offset as usize));
            }
        }
        for &offset in class.references.iter().rev() {
            visit(Slot::of(object, offset as usize));
        }
    }

    /// Visits the references of `object` whose slots lie in `range`.
    #[inline(always)]
    pub fn for_each_slot_in(self, object: Obj, class: &Class, range: &Range<usize>, mut visit: impl FnMut(Slot)) {
        if class.element == Kind::Reference {
            let first = object.address() + ELEMENTS;
            let (mut slot, end) = (first.max(range.start), (first + object.length() * 4).min(range.end));
            while slot < end {
                visit(Slot(slot));
                slot += 4;
            }
        } else {
            self.for_each_slot(object, class, |slot| {
                if range.contains(&slot.0) {
                    visit(slot);
                }
            });
        }
    }
}

#[cold]
fn mirror_size(mirror: Obj) -> usize {
    mirror.get::<u32>(known::CLASS_VM_SIZE.offset()) as usize
}

/// The bytes that an object occupies.
pub fn size_of(object: Obj) -> usize {
    Shapes::new().size(object, object.class())
}

/// Copies all but the header into a fresh object, which needs no barrier.
pub fn copy_body(source: Obj, fresh: Obj, size: usize) {
    // SAFETY: both objects have this size.
    unsafe { move_words(source.address() + FIELDS, fresh.address() + FIELDS, size - FIELDS) };
}

/// Copies `count` references, as `System.arraycopy` does: the ranges may overlap.
#[inline]
pub fn copy_references(source: Obj, source_offset: usize, target: Obj, target_offset: usize, count: usize) {
    let to = target.address() + target_offset;
    // SAFETY: the offsets are those of references, as for `Obj`'s accessors.
    unsafe { move_words(source.address() + source_offset, to, count * 4) };
    if to < super::young_start() {
        cards::dirty(to..to + count * 4);
    }
}

/// Moves memory such that a racing thread never sees half of a reference. `memmove` promises no such thing.
///
/// # Safety
/// Both ranges are in the heap, and the addresses and the length are multiples of four.
#[inline]
unsafe fn move_words(from: usize, to: usize, length: usize) {
    /// Moved by vector instructions, which tear only between their aligned 32-bit parts.
    #[derive(Clone, Copy)]
    #[repr(C, packed(4))]
    struct Block(crate::arch::Vector);
    const BLOCK: usize = std::mem::size_of::<Block>();
    // SAFETY: the caller's promise. The accesses are volatile so that the loops do not become `memmove`.
    let block =
        |at: usize| unsafe { ((to + at) as *mut Block).write_volatile(((from + at) as *const Block).read_volatile()) };
    // SAFETY: as above.
    let word = |at: usize| unsafe { u32::load(from + at).store(to + at) };
    let (blocks, words) = (0..length / BLOCK, length / BLOCK * (BLOCK / 4)..length / 4);
    if to.wrapping_sub(from) >= length {
        blocks.for_each(|index| block(index * BLOCK));
        words.for_each(|index| word(index * 4));
    } else {
        words.rev().for_each(|index| word(index * 4));
        blocks.rev().for_each(|index| block(index * BLOCK));
    }
}
