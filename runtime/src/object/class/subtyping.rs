//! Subtype tests and method selection, from the tables that compiled code reads too.

use super::Class;
use crate::object::Method;
use std::borrow::Cow;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

#[derive(Default)]
#[repr(C)]
pub struct InterfaceEntry {
    /// A class word; zero in an empty entry.
    pub interface: u32,
    /// The selected methods by `Method::slot`, once the class is linked.
    pub methods: AtomicPtr<&'static Method>,
}

/// The storage behind `Class::vtable` and `InterfaceEntry::methods`.
#[derive(Default)]
pub(crate) struct Tables {
    /// For an interface, the methods that have a slot in its table.
    pub methods: Vec<&'static Method>,
    /// The [`Signature::key`] of each of `methods`. A class that adds no slot has its superclass's.
    pub keys: Cow<'static, [u32]>,
    /// The selections for each of `all_interfaces`, one after another.
    pub selections: Vec<&'static Method>,
}

impl Class {
    /// Fills in what subtype tests read, once the supertypes are set and the class is at its address.
    pub(crate) fn index_supertypes(&mut self) {
        if let Some(superclass) = self.superclass {
            self.display = superclass.display;
        }
        if !self.is_interface() && !self.is_array() && !self.is_primitive() {
            self.depth = self.superclass.map_or(0, |superclass| superclass.depth + 1);
            let word = self.word();
            if let Some(own) = self.display.get_mut(self.depth as usize) {
                *own = word;
            }
        }
        self.interface_hash = self.fingerprint.0 as u32 >> 12;

        let size = (self.all_interfaces.len() * 2).next_power_of_two();
        self.interface_entries.resize_with(size, InterfaceEntry::default);
        for interface in &self.all_interfaces {
            let mut index = interface.interface_hash as usize & (size - 1);
            while self.interface_entries[index].interface != 0 {
                index = (index + 1) & (size - 1);
            }
            self.interface_entries[index].interface = interface.word();
        }
        self.interface_table = self.interface_entries.as_ptr();
        self.interface_mask = size as u32 - 1;
    }

    #[inline]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        match self.display.get(other.depth as usize) {
            Some(&word) => word == other.word(),
            None => self == other || self.is_distant_subtype_of(other),
        }
    }

    fn is_distant_subtype_of(&self, other: &Class) -> bool {
        if other.is_interface() {
            self.interface_entry(other).is_some()
        } else if let Some(wanted) = other.component {
            self.component.is_some_and(|component| component.is_subtype_of(wanted))
        } else {
            self.superclass.is_some_and(|superclass| superclass.ancestry().any(|class| class == other))
        }
    }

    #[inline]
    pub(crate) fn interface_entry(&self, interface: &Class) -> Option<&InterfaceEntry> {
        let mut index = interface.interface_hash;
        loop {
            let entry = &self.interface_entries[(index & self.interface_mask) as usize];
            match entry.interface {
                0 => return None,
                word if word == interface.word() => return Some(entry),
                _ => index += 1,
            }
        }
    }

    /// The method that a call of `resolved` runs on an instance of this class. None if the class lacks the
    /// method's class or interface, or is not linked.
    #[inline]
    pub fn select(&self, resolved: &'static Method) -> Option<&'static Method> {
        let slot = resolved.slot.load(Relaxed);
        if slot == Method::NOT_DISPATCHED {
            return Some(resolved);
        }
        let table = if resolved.class.is_interface() {
            &self.interface_entry(resolved.class)?.methods
        } else {
            self.is_subtype_of(resolved.class).then_some(&self.vtable)?
        };
        let table = table.load(Acquire);
        // SAFETY: a subtype's table has every slot of its supertype's.
        (!table.is_null()).then(|| unsafe { *table.add(slot as usize) })
    }
}
