//! Gives each field its offset: in the instance or, if it is static, in the class's mirror.

use crate::classfile::{Access, ClassFile};
use crate::object::known::{self, KnownClass};
use crate::object::layout::{ALIGNMENT, FIELDS};
use crate::object::{Class, Field, Kind};
use std::cmp::Reverse;

pub struct Layout {
    /// The class file's fields, then those that the VM adds.
    slots: Vec<Slot>,
    fields_end: usize,
    pub mirror_size: usize,
}

struct Slot {
    kind: Kind,
    is_static: bool,
    offset: usize,
}

/// The names and descriptors of the fields that the VM adds to one of the JDK's classes.
fn injected(file: &ClassFile, known: Option<&KnownClass>) -> impl Iterator<Item = (&'static str, &'static str)> {
    let wanted = known.into_iter().flat_map(|known| known.fields).filter_map(|it| Some((it.name, it.injected?)));
    wanted.filter(|(name, _)| file.fields.iter().all(|field| field.name(&file.pool) != *name))
}

impl Layout {
    pub fn of(file: &ClassFile, superclass: Option<&Class>, known: Option<&KnownClass>) -> Layout {
        let declared = file.fields.iter().map(|it| (it.descriptor(&file.pool), it.access.contains(Access::STATIC)));
        let all = declared.chain(injected(file, known).map(|(_, descriptor)| (descriptor, false)));
        let mut slots: Vec<_> = all.map(|(it, is_static)| Slot { kind: Kind::of(it), is_static, offset: 0 }).collect();

        let start = superclass.map_or(FIELDS, |superclass| superclass.fields_end as usize);
        let fields_end = pack(slots.iter_mut().filter(|slot| !slot.is_static).collect(), start);
        // Only `Class` and its supertypes come before `Class`, and of those only it has static fields.
        let start = known::CLASS.try_get().map_or(fields_end, |class| class.fields_end as usize);
        let statics_end = pack(slots.iter_mut().filter(|it| it.is_static).collect(), start.next_multiple_of(ALIGNMENT));
        Layout { slots, fields_end, mirror_size: statics_end.next_multiple_of(ALIGNMENT) }
    }

    pub fn apply_to(&self, class: &mut Class) {
        let references = |inherited: &[u32], is_static: bool| {
            let own = self.slots.iter().filter(|slot| slot.kind == Kind::Reference && slot.is_static == is_static);
            let mut offsets: Box<[u32]> = inherited.iter().copied().chain(own.map(|it| it.offset as u32)).collect();
            offsets.sort_unstable();
            offsets
        };
        class.fields_end = self.fields_end as u32;
        class.instance_size = self.fields_end.next_multiple_of(ALIGNMENT) as u32;
        class.references = references(class.superclass.map_or(&[], |superclass| &superclass.references), false);
        class.static_references = references(&[], true);
    }

    pub fn into_fields(self, class: &'static Class, known: Option<&KnownClass>) -> Box<[Field]> {
        let Some(file) = class.first_file() else { return Box::default() };
        let declared = file.fields.iter().enumerate().map(|(index, member)| {
            let stable = class.is_privileged && member.has_annotation(&file.pool, known::STABLE_ANNOTATION);
            (member.name(&file.pool), member.descriptor(&file.pool), member.access, Some(index as u16), stable)
        });
        let added = injected(file, known).map(|(name, descriptor)| (name, descriptor, Access::PRIVATE, None, false));
        let mut fields = Vec::with_capacity(self.slots.len());
        for ((name, descriptor, access, index, stable), slot) in declared.chain(added).zip(self.slots) {
            let (kind, offset) = (slot.kind, slot.offset as u32);
            let is_vm_word = known.is_some() && known::VM_WORDS.contains(&name);
            fields.push(Field { class, name, descriptor, access, kind, offset, index, stable, is_vm_word });
        }
        fields.into()
    }
}

/// Places the slots from `start` on and returns where they end. Each step takes the largest slot that is aligned
/// where the last one ended, so small fields fill the gap before large ones, and there is padding only if none fits.
fn pack(mut slots: Vec<&mut Slot>, start: usize) -> usize {
    slots.sort_by_key(|slot| (Reverse(slot.kind.size()), slot.kind == Kind::Reference));
    let mut end = start;
    let mut next = 0;
    while next < slots.len() {
        match slots[next..].iter().position(|slot| end.is_multiple_of(slot.kind.size())) {
            Some(distance) => {
                slots[next..=next + distance].rotate_right(1);
                slots[next].offset = end;
                end += slots[next].kind.size();
                next += 1;
            }
            None => end += 1,
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(start: usize, descriptors: &str, offsets: &[usize], end: usize) {
        let slot = |descriptor| Slot { kind: Kind::of(descriptor), is_static: false, offset: 0 };
        let mut slots: Vec<_> = descriptors.split(' ').map(slot).collect();
        assert_eq!(pack(slots.iter_mut().collect(), start), end, "{descriptors}");
        assert_eq!(slots.iter().map(|slot| slot.offset).collect::<Vec<_>>(), offsets, "{descriptors}");
    }

    #[test]
    fn fields_are_aligned_and_fill_gaps() {
        check(8, "B [I J I", &[24, 20, 8, 16], 25);
        check(9, "J S B I", &[16, 10, 9, 12], 24);
        check(9, "J D", &[16, 24], 32);
        check(12, "J B", &[16, 12], 24);
    }
}
