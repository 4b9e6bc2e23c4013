//! How large an object is and where its references are.

use crate::object::layout::{self, ELEMENTS};
use crate::object::{self, Class, Kind, Obj, Stored, known};
use std::ops::Range;

/// Objects that were made together tend to be traced together, so a collector fetches what lies this far ahead.
pub const LOOK_AHEAD: usize = 1024;

pub type Slot = object::Slot<Obj>;

/// The slots of an instance's reference fields, in the order of their offsets. `class` is the object's.
#[inline(always)]
pub(super) fn reference_fields(object: Obj, class: &Class) -> impl DoubleEndedIterator<Item = Slot> {
    slots_at(object, &class.references)
}

#[inline(always)]
fn slots_at(object: Obj, offsets: &[u32]) -> impl DoubleEndedIterator<Item = Slot> {
    // SAFETY: the offsets are those that the object's class lists.
    offsets.iter().map(move |&offset| unsafe { Slot::at(object.address() + offset as usize) })
}

/// What a collector needs to know of `java.lang.Class`, whose instances hold static fields and so vary in size. Each
/// function takes an object with its own class, which the collector has at hand.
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
        (self.is_mirror(class) && object.get(&known::CLASS_VM_CLASS) != 0).then(|| Class::of_mirror(object))
    }

    #[inline(always)]
    pub fn size(self, object: Obj, class: &Class) -> usize {
        debug_assert!(object.class() == class);
        if class.instance_size == 0 {
            // SAFETY: only array classes have no instance size.
            layout::array_size(unsafe { object.length_unchecked() }, class.element.shift())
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
            return object.elements().slots().rev().for_each(visit);
        }
        if let Some(mirrored) = self.mirrored(object, class) {
            slots_at(object, &mirrored.static_references).rev().for_each(&mut visit);
        }
        reference_fields(object, class).rev().for_each(visit);
    }

    /// Visits the references of `object` whose slots lie in `range`, which starts at a multiple of eight.
    #[inline(always)]
    pub fn for_each_slot_in(self, object: Obj, class: &Class, range: &Range<usize>, mut visit: impl FnMut(Slot)) {
        if class.element == Kind::Reference {
            let first = object.address() + ELEMENTS;
            let (mut slot, end) = (first.max(range.start), (first + object.length() * Obj::SIZE).min(range.end));
            while slot < end {
                // SAFETY: this is one of the array's elements.
                visit(unsafe { Slot::at(slot) });
                slot += Obj::SIZE;
            }
        } else {
            self.for_each_slot(object, class, |slot| {
                if range.contains(&slot.address()) {
                    visit(slot);
                }
            });
        }
    }
}

#[cold]
fn mirror_size(mirror: Obj) -> usize {
    mirror.get(&known::CLASS_VM_SIZE) as usize
}

/// The bytes that an object occupies.
pub fn size_of(object: Obj) -> usize {
    Shapes::new().size(object, object.class())
}
