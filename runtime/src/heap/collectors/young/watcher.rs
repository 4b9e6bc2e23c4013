//! What a young collection does about the references to old objects that it comes across.

use super::scavenger::Scavenger;
use crate::heap::collectors::references::Tracer;
use crate::heap::shape::Slot;
use crate::heap::spaces::roles::Role;
use crate::object::{Obj, Root};

/// Their bits are far apart, so objects are tested this many at a time, once those have been fetched.
const UNTESTED: usize = 64;

impl<const SHARES: bool, const WATCHES: bool> Scavenger<'_, SHARES, WATCHES> {
    /// For a slot that holds an old object. Says whether that is condemned. A slot that the marking has yet to scan needs
    /// nothing for its sake: the marking will get there, or else the slot is dead.
    #[inline(always)]
    pub fn watch(&mut self, slot: Slot, target: Obj, is_scanned: bool) -> bool {
        if is_scanned {
            self.shade(target);
        }
        self.has_roles && self.roles.of(target.address()) != Role::PLAIN && self.watch_role(slot, target, is_scanned)
    }

    #[cold]
    pub fn watch_role(&mut self, slot: Slot, target: Obj, is_scanned: bool) -> bool {
        let (role, is_slot_old) = (self.roles.of(target.address()), slot.address() < self.young_start);
        if let Some(group) = role.group() {
            self.found.remembered.extend((is_slot_old && is_scanned).then_some((group, slot)));
        } else if matches!(role, Role::RECENT | Role::REACHED) {
            self.roles.reach(target);
            if is_slot_old {
                self.keep_dirty(slot);
            }
        }
        role == Role::CONDEMNED
    }

    /// Makes an old object grey, if a cycle is marking and has not marked it.
    #[inline(always)]
    fn shade(&mut self, object: Obj) {
        if let Some(marks) = self.marks {
            marks.prefetch(object.address());
            self.untested.push(object);
            if self.untested.len() == UNTESTED {
                self.test_shaded();
            }
        }
    }

    #[inline(never)]
    pub fn test_shaded(&mut self) {
        let is_white = |object: &Obj| self.marks.is_some_and(|marks| !marks.is_set(object.address()));
        self.grey.objects.extend(self.untested.drain(..).filter(is_white));
    }

    /// For the target of a root, unless it is condemned. `comes_again` says whether every collection visits that root for as
    /// long as it is not [`Self::is_settled`].
    pub fn meet_root(&mut self, target: Obj, comes_again: bool) {
        if WATCHES && target.is_old() {
            self.shade(target);
            if comes_again { self.roles.reach(target) } else { self.roles.hold(target) }
        }
    }

    /// Whether the next collection could do without a root that holds this.
    pub fn is_settled(&self, target: Obj) -> bool {
        let has_role = WATCHES && target.is_old() && self.roles.of(target.address()) != Role::PLAIN;
        !target.is_young() && !has_role
    }
}

impl<const WATCHES: bool> Scavenger<'_, false, WATCHES> {
    pub fn update_weak(&self, root: &Root) {
        root.set(self.survivor(root.get()));
        if WATCHES {
            self.roles.hold(root.get());
        }
    }
}
