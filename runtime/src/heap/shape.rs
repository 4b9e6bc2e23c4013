//! How large an object is and where its references are.

use crate::object::known::KnownClass;
use crate::object::layout::{self, ELEMENTS};
use crate::object::{self, Class, Kind, Obj, Stored, Unit, known};
use std::hint::select_unpredictable;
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
    loader_class: u32,
}

impl Shapes {
    pub fn new() -> Shapes {
        let word = |class: &KnownClass| class.try_get().map_or(u32::MAX, Class::word);
        Shapes { mirror_class: word(&known::CLASS), loader_class: word(&known::LOADER) }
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

    /// Visits the units that `object` keeps loaded: its class's, and the one that it stands for.
    #[inline(always)]
    pub fn for_each_unit(self, object: Obj, class: &Class, mut visit: impl FnMut(&'static Unit)) {
        visit(class.unit);
        if class.display[1] == self.loader_class {
            Unit::of_loader(object).into_iter().for_each(visit);
        } else if let Some(mirrored) = self.mirrored(object, class) {
            visit(mirrored.unit);
        }
    }

    /// It does not rely on the object's header, which another worker may be replacing.
    #[inline(always)]
    pub fn size(self, object: Obj, class: &Class) -> usize {
        if self.is_mirror(class) {
            std::hint::cold_path();
            // SAFETY: it is a mirror.
            return unsafe { number_at(object, known::CLASS_VM_SIZE.offset()) };
        }
        // Arrays and instances come in no order, so this has no branch for them.
        let (is_array, instance_size) = (class.instance_size == 0, class.instance_size as usize);
        // SAFETY: every object has a mark, and an array has a length.
        let length = unsafe { number_at(object, select_unpredictable(is_array, layout::LENGTH, layout::MARK)) };
        select_unpredictable(is_array, layout::array_size(length, class.element.shift()), instance_size)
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
            // SAFETY: these are some of the array's elements.
            unsafe { slots_in(first.max(range.start)..range.end.min(first + object.length() * Obj::size())) }
                .for_each(visit);
        } else {
            self.for_each_slot(object, class, |slot| {
                if range.contains(&slot.address()) {
                    visit(slot);
                }
            });
        }
    }

    /// The objects that lie side by side in `range`.
    ///
    /// # Safety
    /// They do, and the world stays stopped.
    pub unsafe fn objects_in(self, mut range: Range<usize>) -> impl Iterator<Item = Obj> {
        std::iter::from_fn(move || {
            // SAFETY: the caller's promise.
            let object = (!range.is_empty()).then(|| unsafe { Obj::at(range.start) })?;
            range.start += self.size(object, object.class());
            Some(object)
        })
    }
}

/// # Safety
/// The range consists of elements of an array of references, and perhaps its zeroed padding.
#[inline(always)]
pub(super) unsafe fn slots_in(mut range: Range<usize>) -> impl Iterator<Item = Slot> {
    let step = Obj::size();
    std::iter::from_fn(move || {
        // SAFETY: the caller's promise.
        let slot = (range.start < range.end).then(|| unsafe { Slot::at(range.start) });
        range.start += step;
        slot
    })
}

/// # Safety
/// The object has 32 bits there.
#[inline(always)]
unsafe fn number_at(object: Obj, offset: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { object::Slot::<u32>::at(object.address() + offset) }.get() as usize
}

/// The bytes that an object occupies.
pub fn size_of(object: Obj) -> usize {
    Shapes::new().size(object, object.class())
}
