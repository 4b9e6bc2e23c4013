//! Resolving a boot class's references before an instruction asks. No Java code runs, so no program can tell.

use super::resolve::{file_of, resolve_class};
use super::{link_field, lookup};
use crate::classfile::Constant;
use crate::object::{Class, JResult};
use crate::thread::Thread;

/// The entries of the class's pool that have resolved to a class, a field or a method.
pub fn resolved_entries(class: &'static Class) -> impl Iterator<Item = u16> {
    let pool = &class.pool;
    let is_resolved = |&it: &u16| pool.class(it).is_some() || pool.field(it).is_some() || pool.method(it).is_some();
    (1..file_of(class).pool.len() as u16).filter(is_resolved)
}

/// Resolves an entry that was among [`resolved_entries`] in another run.
pub fn resolve(t: &'static Thread, from: &'static Class, index: u16) -> JResult<()> {
    let pool = &file_of(from).pool;
    if let Constant::Class(_) = pool.get(index) {
        return resolve_class(t, from, index).map(drop);
    }
    let member = pool.member(index);
    let class = resolve_class(t, from, member.class_index)?;
    if let Constant::Field { .. } = pool.get(index) {
        from.pool.set_field(index, link_field(t, Some(from), class, member.name, member.descriptor)?);
    } else {
        from.pool.set_method(index, lookup::resolve_method(t, Some(from), class, member.name, member.descriptor)?);
    }
    Ok(())
}
