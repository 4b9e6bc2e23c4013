//! Builds vtables and interface tables: overriding and selection (JVMS 5.4.5 and 5.4.6), done once per class.
//!
//! A vtable has slots only for methods that classes declare. A method that a class gets from an interface is
//! called through that interface's table, whichever instruction names it.

use super::same_package;
use crate::classfile::{Access, version};
use crate::object::{Body, Class, Hints, List, Method, Signature, Tables, known};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// A method, and one that it overrides or implements.
pub type Override = (&'static Method, &'static Method);

/// Fills in the tables of a class whose supertypes are linked. Returns the overrides that matter to loader
/// constraints or to compiled code. Racing threads compute the same tables, and one set is kept.
pub fn build_tables(class: &'static Class) -> Vec<Override> {
    let mut overrides = Vec::new();
    let built = if class.is_interface() {
        number_interface_methods(class)
    } else {
        let mut tables = build_vtable(class, &mut overrides);
        tables.selections = select_interface_methods(class, &mut overrides);
        tables
    };
    let tables = class.tables.get_or_init(|| built.trimmed());
    let vtable = if class.is_interface() { tables_of(known::OBJECT.get()) } else { tables };
    class.vtable.store(vtable.methods.as_ptr().cast_mut(), Release);
    if !class.is_interface() {
        let mut rest = &tables.selections[..];
        for &interface in &class.all_interfaces {
            if let Some(entry) = class.interface_entry(interface) {
                entry.methods.store(rest.as_ptr().cast_mut(), Release);
            }
            rest = &rest[tables_of(interface).methods.len()..];
        }
    }
    overrides
}

fn tables_of(linked: &'static Class) -> &'static Tables {
    linked.tables.get().expect("supertypes are linked first")
}

fn is_virtual(method: &Method) -> bool {
    !method.access.intersects(Access::STATIC | Access::PRIVATE) && method.name != "<init>"
}

fn is_visible_everywhere(method: &Method) -> bool {
    method.access.intersects(Access::PUBLIC | Access::PROTECTED)
}

impl Tables {
    fn add_slot(&mut self, signature: Signature, method: &'static Method) {
        method.slot.store(self.methods.len() as u32, Relaxed);
        self.methods.push(method);
        self.keys.to_mut().push(signature.key);
    }

    fn trimmed(mut self) -> Tables {
        self.methods.shrink_to_fit();
        if let Cow::Owned(keys) = &mut self.keys {
            keys.shrink_to_fit();
        }
        self
    }
}

fn number_interface_methods(interface: &'static Class) -> Tables {
    let mut tables = Tables::default();
    for (signature, method) in interface.signatures().filter(|(_, method)| is_virtual(method)) {
        tables.add_slot(signature, method);
    }
    tables
}

fn build_vtable(class: &'static Class, overrides: &mut Vec<Override>) -> Tables {
    let parent = class.superclass.unwrap_or(class);
    let (methods, keys) = class.superclass.map(tables_of).map(|it| (&it.methods[..], &it.keys[..])).unwrap_or_default();
    let mut tables = Tables { methods: methods.to_vec(), keys: keys.into(), selections: Vec::new() };
    // As on HotSpot, overriding is not transitive in old class files.
    let generations = if class.first_file().is_some_and(|file| file.major < version::JAVA_7) { 1 } else { usize::MAX };
    for (signature, method) in class.signatures().filter(|(_, method)| is_virtual(method)) {
        let mut shared_slot = None;
        for slot in parent.places_of_key(List::Slots, keys, signature.key) {
            // The method overrides the slot if it can override any method that has been in it.
            let occupants = class.ancestry().skip(1).map_while(|it| tables_of(it).methods.get(slot).copied());
            let mut reach = occupants.take(generations).map(|it| (is_visible_everywhere(it), it.class));
            let current = methods[slot];
            if !signature.matches(current)
                || !(is_visible_everywhere(current)
                    || reach.any(|(visible, owner)| visible || same_package(owner, class)))
            {
                continue;
            }
            tables.methods[slot] = method;
            overrides.push((method, current));
            // Whatever overrides a visible method takes this slot too, and nothing else does. That is not so for a
            // package-private method, unless it stays among its like.
            if is_visible_everywhere(method) || is_confined(class, slot) {
                shared_slot = Some(slot);
            }
        }
        match shared_slot {
            _ if (method.access | class.access).contains(Access::FINAL) => {}
            Some(slot) => method.slot.store(slot as u32, Relaxed),
            None => tables.add_slot(signature, method),
        }
    }
    tables
}

/// Whether only package-private methods of `class`'s own package have been in an inherited slot.
fn is_confined(class: &'static Class, slot: usize) -> bool {
    let mut occupants = class.ancestry().skip(1).map_while(|ancestor| tables_of(ancestor).methods.get(slot));
    occupants.all(|method| !is_visible_everywhere(method) && same_package(method.class, class))
}

fn select_interface_methods(class: &'static Class, overrides: &mut Vec<Override>) -> Vec<&'static Method> {
    let Some(superclass) = class.superclass else { return Vec::new() };
    let has_new_interfaces = class.all_interfaces.len() > superclass.all_interfaces.len();
    let wanted = class.all_interfaces.iter().map(|&interface| tables_of(interface));
    let mut selections = Vec::with_capacity(wanted.clone().map(|tables| tables.methods.len()).sum());
    for (&declared, &key) in wanted.flat_map(|tables| tables.methods.iter().zip(&*tables.keys)) {
        let signature = Signature { name: declared.name, descriptor: declared.descriptor, key };
        // Inherited interfaces come first, so the superclass's selections line up with these.
        let inherited = tables_of(superclass).selections.get(selections.len()).copied();
        let own = class.method_with(signature).filter(|method| is_virtual(method));
        let from_class = |method: &Method| !method.class.is_interface() && method.body != Body::Conflict;
        let selected = match inherited {
            Some(inherited) if own.is_none() && (!has_new_interfaces || from_class(inherited)) => inherited,
            _ => {
                let selected = own.or_else(|| select_in_classes(superclass, signature));
                let selected = selected.unwrap_or_else(|| select_in_interfaces(class, signature, declared));
                if selected.class.unit != declared.class.unit && selected.body != Body::Conflict {
                    overrides.push((selected, declared));
                }
                match selected.access.contains(Access::PUBLIC) {
                    true => selected,
                    false => stand_in(class, declared, Body::Inaccessible),
                }
            }
        };
        selections.push(selected);
    }
    selections
}

fn select_in_classes(class: &'static Class, signature: Signature) -> Option<&'static Method> {
    class.ancestry().find_map(|ancestor| ancestor.method_with(signature).filter(|method| is_virtual(method)))
}

fn select_in_interfaces(class: &'static Class, signature: Signature, declared: &'static Method) -> &'static Method {
    let candidates = maximally_specific(class, signature);
    let mut defaults = candidates.iter().filter(|method| method.body != Body::Abstract);
    match (defaults.next(), defaults.next()) {
        (Some(only), None) => only,
        (Some(_), Some(_)) => stand_in(class, declared, Body::Conflict),
        (None, _) => candidates.first().unwrap_or(&declared),
    }
}

/// The superinterface methods with this signature that no more specific superinterface declares again.
pub fn maximally_specific(class: &'static Class, signature: Signature) -> SmallVec<[&'static Method; 4]> {
    let interfaces = &class.all_interfaces;
    let keys = || interfaces.iter().zip(0..).flat_map(|(it, place)| it.signatures().map(move |own| (own.0.key, place)));
    let places = class.candidates(List::Interfaces, interfaces.len(), || signature.key, keys);
    let declared = places.filter_map(|place| interfaces[place].method_with(signature));
    let all: SmallVec<[_; 4]> = declared.filter(|method| is_virtual(method)).collect();
    let is_shadowed =
        |method: &Method| all.iter().any(|&other| other != method && other.class.is_subtype_of(method.class));
    all.iter().copied().filter(|method| !is_shadowed(method)).collect()
}

/// A table entry that throws when it is called.
fn stand_in(class: &'static Class, declared: &'static Method, body: Body) -> &'static Method {
    class.adopt(Method::new(class, declared.name, declared.descriptor, Access::PUBLIC, 0, body, Hints::HIDDEN))
}
