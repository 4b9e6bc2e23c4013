//! What a redefinition may change: the bodies of methods, and attributes that decide nothing about the class's shape.

use crate::classfile::{Access, ClassFile, Indices, Member, RecordComponent};
use crate::options;
use rustc_hash::FxHashMap;

/// Why a class cannot have a new file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    /// With the exception that defining or linking such a class would throw, which is pending.
    Thrown,
    /// The class as it is cannot be linked, and the reason is pending.
    Unlinkable,
    Name,
    Hierarchy,
    ClassModifiers,
    /// The nest, the record components or the permitted subclasses.
    ClassAttribute,
    Fields,
    MethodModifiers,
    MethodAdded,
    MethodDeleted,
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn names<'a>(file: &'a ClassFile, entries: impl IntoIterator<Item = u16>) -> Vec<&'a str> {
    entries.into_iter().map(|entry| file.pool.class_name(entry)).collect()
}

fn sorted_names<'a>(file: &'a ClassFile, entries: Indices) -> Vec<&'a str> {
    let mut names = names(file, entries);
    names.sort_unstable();
    names
}

fn relatives<'a>(file: &'a ClassFile) -> impl PartialEq + 'a {
    let describe = |component: &RecordComponent| {
        let signature = component.attributes.find_index(&file.pool, "Signature").unwrap_or(0);
        [component.name_index, component.descriptor_index, signature].map(|index| file.pool.utf8(index))
    };
    let components = file.record_components().map(|all| Vec::from_iter(all.iter().map(describe)));
    let permitted = sorted_names(file, file.permitted_subclasses().unwrap_or_default());
    (names(file, file.nest_host()), sorted_names(file, file.nest_members()), components, permitted)
}

fn members<'a>(file: &'a ClassFile, list: &'a [Member]) -> impl Iterator<Item = ((&'a str, &'a str), Access)> {
    list.iter().map(|member| ((member.name(&file.pool), member.descriptor(&file.pool)), member.access))
}

/// No dispatch table has such a method.
fn may_come_and_go(access: Access) -> bool {
    options::get().redefinition_adds_methods
        && access.contains(Access::PRIVATE)
        && access.intersects(Access::STATIC | Access::FINAL)
}

/// Finds the faults in the order in which HotSpot does.
pub(super) fn check<'a>(old: &'a ClassFile, new: &'a ClassFile) -> Result<(), Refusal> {
    require(old.name() == new.name(), Refusal::Name)?;
    let supertypes = |file: &'a ClassFile| (file.super_name(), names(file, file.interfaces.iter().copied()));
    require(supertypes(old) == supertypes(new), Refusal::Hierarchy)?;
    require(old.access == new.access, Refusal::ClassModifiers)?;
    require(relatives(old) == relatives(new), Refusal::ClassAttribute)?;
    require(members(old, &old.fields).eq(members(new, &new.fields)), Refusal::Fields)?;
    let mut unmatched: FxHashMap<_, _> = members(old, &old.methods).collect();
    for (signature, access) in members(new, &new.methods) {
        match unmatched.remove(&signature) {
            Some(before) => require(before == access, Refusal::MethodModifiers)?,
            None => require(may_come_and_go(access), Refusal::MethodAdded)?,
        }
    }
    require(unmatched.into_values().all(may_come_and_go), Refusal::MethodDeleted)
}
