//! Whether resolving a reference now, ahead of its instruction, would go unnoticed by the program.
//!
//! It would if it can neither fail, nor load or link a class, ask a loader, intern a string, run any Java code or tie
//! loaders together. Each answer errs toward no, and the instruction then resolves the reference itself when it runs.

use super::access::has_settled_nest;
use super::{can_access_class, can_access_member, constraints, dynamic, find_field, find_method, load, security};
use crate::classfile::opcode::{GETSTATIC, INVOKEDYNAMIC, INVOKESPECIAL, INVOKESTATIC, PUTFIELD, PUTSTATIC};
use crate::classfile::{Access, Constant};
use crate::object::{Body, Class, Code, Edition, Site};
use crate::thread::Thread;

/// Gives the class that it would find.
pub fn class(from: &Edition, index: u16) -> Option<&'static Class> {
    from.pool.class(index).or_else(|| {
        let has_failed = from.pool.outcomes.lock().contains_key(&Site::Entry(index));
        let class = load::already_found(from.class().unit, from.file.pool.class_name(index))?;
        (!has_failed && !security::has_manager() && can_access_class(from.class(), class)).then_some(class)
    })
}

/// A string stays in the caller's handle scope, and so interned.
pub fn constant(t: &Thread, from: &Edition, index: u16) -> bool {
    match from.file.pool.get(index) {
        _ if from.pool.constant(index).is_some() => true,
        Constant::Class(_) => class(from, index).is_some(),
        Constant::String(text) => t.interned_modified(from.file.pool.raw_utf8(text)).is_some(),
        _ => false,
    }
}

pub fn field(t: &'static Thread, code: &Code, index: u16, opcode: u8) -> bool {
    let (from, caller) = (code.edition, code.method.class);
    let found = from.pool.field(index).or_else(|| {
        let reference = from.file.pool.member(index);
        let named = class(from, reference.class_index)?;
        find_field(named, reference.name, reference.descriptor)
            .filter(|field| may_use(t, caller, named, field.class, field.access, field.descriptor))
    });
    found.is_some_and(|field| {
        let initializer = if field.is_static() { "<clinit>" } else { "<init>" };
        let may_write = !field.is_final() || field.class == caller && code.method.name == initializer;
        field.is_static() == matches!(opcode, GETSTATIC | PUTSTATIC)
            && (may_write || !matches!(opcode, PUTFIELD | PUTSTATIC))
    })
}

pub fn call(t: &'static Thread, code: &Code, index: u16, opcode: u8, bci: u16) -> bool {
    let (from, caller) = (code.edition, code.method.class);
    if opcode == INVOKEDYNAMIC {
        let site = Site::Instruction { method: code.method.index, bci: bci.into() };
        return from.pool.outcomes.lock().get(&site).is_some_and(Result::is_ok);
    }
    let reference = from.file.pool.member(index);
    let Some(named) = class(from, reference.class_index) else { return false };
    let found = from.pool.method(index).or_else(|| {
        let method = find_method(named, reference.name, reference.descriptor)?;
        let access = if named.is_array() && method.name == "clone" { Access::PUBLIC } else { method.access };
        let is_plain = named.is_interface() == reference.is_interface
            && dynamic::polymorphic_method(named, reference.name).is_none()
            && method.class.is_linked();
        (is_plain && may_use(t, caller, named, method.class, access, method.descriptor)).then_some(method)
    });
    found.is_some_and(|method| {
        let selects_itself = (named == caller || caller.superclass == Some(named))
            && !method.class.is_interface()
            && method.body != Body::Abstract;
        method.is_static() == (opcode == INVOKESTATIC)
            && (opcode != INVOKESPECIAL || method.name == "<init>" || selects_itself)
    })
}

fn may_use(
    t: &'static Thread,
    caller: &'static Class,
    named: &Class,
    owner: &'static Class,
    access: Access,
    descriptor: &str,
) -> bool {
    (!access.contains(Access::PRIVATE) || caller == owner || has_settled_nest(caller) && has_settled_nest(owner))
        && matches!(can_access_member(t, caller, named, owner, access), Ok(true))
        && constraints::hold_already(caller, owner, descriptor)
}
