//! Resolving a boot class's references before an instruction asks, which does not initialise the class.

use super::resolve::resolve_class;
use super::{link_field, lookup, resolve_call_site};
use crate::classfile::Constant;
use crate::object::{Edition, JResult, Method, Site};
use crate::thread::Thread;

/// The entries of the class's pool that have resolved to a class, a field or a method.
pub fn resolved_entries(edition: &Edition) -> impl Iterator<Item = u16> {
    let pool = &edition.pool;
    let is_resolved = |&it: &u16| pool.class(it).is_some() || pool.field(it).is_some() || pool.method(it).is_some();
    (1..edition.file.pool.len() as u16).filter(is_resolved)
}

/// Resolves an entry that was among [`resolved_entries`] in another run.
pub fn resolve(t: &'static Thread, from: &Edition, index: u16) -> JResult<()> {
    let pool = &from.file.pool;
    if let Constant::Class(_) = pool.get(index) {
        return resolve_class(t, from, index).map(drop);
    }
    let member = pool.member(index);
    let class = resolve_class(t, from, member.class_index)?;
    if let Constant::Field { .. } = pool.get(index) {
        from.pool.set_field(index, link_field(t, Some(from.class()), class, member.name, member.descriptor)?);
    } else {
        from.pool
            .set_method(index, lookup::resolve_method(t, Some(from.class()), class, member.name, member.descriptor)?);
    }
    Ok(())
}

/// The method's number and the bytecode index of each `invokedynamic` in the class that is linked.
pub fn linked_call_sites(edition: &Edition) -> Vec<[u16; 2]> {
    let outcomes = edition.pool.outcomes.lock();
    let linked = outcomes.iter().filter_map(|outcome| match outcome {
        (&Site::Instruction { method, bci }, Ok(_)) => Some([method, bci as u16]),
        _ => None,
    });
    linked.collect()
}

/// Links an instruction that was among [`linked_call_sites`] in another run.
pub fn link_call_site(t: &'static Thread, from: &Edition, method: &Method, bci: u16) -> JResult<()> {
    let operand = method.bytecode().and_then(|code| code.bytecode.get(usize::from(bci) + 1..)?.first_chunk().copied());
    operand.map_or(Ok(()), |index| resolve_call_site(t, from, method, u16::from_be_bytes(index), bci.into()).map(drop))
}
