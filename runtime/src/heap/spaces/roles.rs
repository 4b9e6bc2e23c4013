//! The regions of the old generation that young collections must keep an eye on.

use super::mapping::Mapping;
use super::vacancies::REGION;
use crate::object::Obj;
use std::ops::Range;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Role(u16);

impl Role {
    pub const PLAIN: Role = Role(0);
    /// A large array of primitives that is so new that every reference to it is a root, is young or is on a dirty card. So
    /// a young collection can tell whether it is dead.
    pub const RECENT: Role = Role(1);
    /// Such an array, once this collection has met it.
    pub const REACHED: Role = Role(2);
    /// This collection moves its objects out.
    pub const CONDEMNED: Role = Role(3);
    const FIRST_GROUP: u16 = 4;
    pub const MOST_GROUPS: usize = (u16::MAX - Role::FIRST_GROUP) as usize;

    /// A sparse region that a later collection will empty, with the others of its group.
    pub fn in_group(group: usize) -> Role {
        assert!(group < Role::MOST_GROUPS);
        Role(Role::FIRST_GROUP + group as u16)
    }

    #[inline(always)]
    pub fn group(self) -> Option<usize> {
        self.0.checked_sub(Role::FIRST_GROUP).map(usize::from)
    }
}

pub struct Roles {
    old: Range<usize>,
    table: Mapping,
}

impl Roles {
    pub fn new(old: Range<usize>) -> Option<Roles> {
        Some(Roles { table: Mapping::anywhere(old.len() / REGION * size_of::<Role>())?, old })
    }

    #[inline(always)]
    fn cell(&self, address: usize) -> &AtomicU16 {
        debug_assert!(self.old.contains(&address));
        // SAFETY: the address is in the old generation.
        unsafe { &*(self.table.start() as *const AtomicU16).add((address - self.old.start) / REGION) }
    }

    /// That of the region of an old address.
    #[inline(always)]
    pub fn of(&self, address: usize) -> Role {
        Role(self.cell(address).load(Relaxed))
    }

    pub fn set(&self, address: usize, role: Role) {
        self.cell(address).store(role.0, Relaxed);
    }

    pub fn reach(&self, array: Obj) {
        let _ = self.cell(array.address()).compare_exchange(Role::RECENT.0, Role::REACHED.0, Relaxed, Relaxed);
    }

    /// For the target of a root that young collections may cease to visit. It will stay where it is, until a marking finds
    /// it dead.
    #[inline]
    pub fn hold(&self, object: Obj) {
        let address = object.address();
        if self.old.contains(&address) && !matches!(self.of(address), Role::PLAIN | Role::CONDEMNED) {
            self.set(address, Role::PLAIN);
        }
    }
}
