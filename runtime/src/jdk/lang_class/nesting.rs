//! What a class says of its relatives: inner and outer classes, nestmates and permitted subclasses.

use crate::class::{self, exceptions};
use crate::classfile::InnerClass;
use crate::jdk::values::{NULL, array_from, class_array};
use crate::object::{Class, Edition, JResult, Thrown, Value, known};
use crate::thread::Thread;

/// Whether the entry at `index` of `from`'s pool is `class`. Loads nothing that has another name.
fn refers_to(t: &'static Thread, from: &Edition, index: u16, class: &Class) -> JResult<bool> {
    let Some(other) = class.first_file() else { return Ok(false) };
    Ok(index != 0 && from.file.pool.class_name(index) == other.name() && class::resolve_class(t, from, index)? == class)
}

/// The row of `InnerClasses` that describes the class itself.
fn own_row(t: &'static Thread, edition: &Edition) -> JResult<Option<InnerClass>> {
    for row in edition.file.inner_classes() {
        if refers_to(t, edition, row.inner, edition.class())? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// A class cannot claim to be inside one that does not list it.
fn check_listed(t: &'static Thread, outer: &'static Class, inner: &Class, is_member: bool) -> JResult<()> {
    let edition = outer.hold_edition();
    for (edition, row) in edition.iter().flat_map(|it| it.file.inner_classes().map(move |row| (it, row))) {
        let is_placed = if is_member { refers_to(t, edition, row.outer, outer)? } else { row.outer == 0 };
        if is_placed && refers_to(t, edition, row.inner, inner)? {
            return Ok(());
        }
    }
    let message = format!("{outer} and {inner} disagree on InnerClasses attribute");
    Err(t.throw("java/lang/IncompatibleClassChangeError", message))
}

/// None unless `class` is a member of another.
pub fn declaring_class(t: &'static Thread, class: &'static Class) -> JResult<Option<&'static Class>> {
    let Some(edition) = &class.hold_edition() else { return Ok(None) };
    let Some(row) = own_row(t, edition)? else { return Ok(None) };
    let is_member = row.outer != 0;
    let enclosing = || Some(edition.file.enclosing_method()?.class);
    let Some(index) = is_member.then_some(row.outer).or_else(enclosing) else { return Ok(None) };
    let outer = class::resolve_class(t, edition, index)?;
    check_listed(t, outer, class, is_member)?;
    Ok(is_member.then_some(outer))
}

pub fn member_classes(t: &'static Thread, class: &'static Class) -> JResult<Vec<&'static Class>> {
    let mut members = Vec::new();
    let Some(edition) = &class.hold_edition() else { return Ok(members) };
    for row in edition.file.inner_classes() {
        if refers_to(t, edition, row.outer, class)? {
            members.push(class::resolve_class(t, edition, row.inner)?);
        }
    }
    Ok(members)
}

pub fn simple_name(t: &'static Thread, class: &'static Class) -> JResult<Value> {
    let Some(edition) = &class.hold_edition() else { return Ok(NULL) };
    match own_row(t, edition)? {
        Some(row) if row.name != 0 => t.intern_modified(edition.file.pool.raw_utf8(row.name)).map(Value::Ref),
        _ => Ok(NULL),
    }
}

/// The enclosing class, then the method's name and descriptor, which are null in an initialiser.
pub fn enclosing_method(t: &'static Thread, class: &'static Class) -> JResult<Value> {
    let Some(edition) = &class.hold_edition() else { return Ok(NULL) };
    let Some(enclosing) = edition.file.enclosing_method() else { return Ok(NULL) };
    let mut parts = [class::resolve_class(t, edition, enclosing.class)?.mirror().into(), NULL, NULL];
    if enclosing.name_and_type != 0 {
        let (name, descriptor) = edition.file.pool.name_and_type(enclosing.name_and_type);
        parts[1] = t.new_string(name)?.into();
        parts[2] = t.new_string(descriptor)?.into();
    }
    array_from(t, known::OBJECT.get(), parts, |part| Ok(part.handle())).map(Value::Ref)
}

/// The host, then those of its listed members that load and agree.
pub fn nest_members(t: &'static Thread, class: &'static Class) -> JResult<Vec<&'static Class>> {
    let host = class::nest_host(t, class)?;
    let mut members = vec![host];
    let Some(edition) = &host.first_edition else { return Ok(members) };
    for member in resolvable(t, edition, edition.file.nest_members())? {
        if class::nest_host(t, member)? == host {
            members.push(member);
        }
    }
    Ok(members)
}

/// Null unless the class is sealed.
pub fn permitted_subclasses(t: &'static Thread, class: &'static Class) -> JResult<Value> {
    let Some(edition) = &class.first_edition else { return Ok(NULL) };
    let Some(indices) = edition.file.permitted_subclasses() else { return Ok(NULL) };
    class_array(t, resolvable(t, edition, indices)?)
}

/// The classes at `indices`, without those that fail to resolve.
fn resolvable(t: &'static Thread, from: &Edition, indices: impl Iterator<Item = u16>) -> JResult<Vec<&'static Class>> {
    let mut classes = Vec::new();
    for index in indices {
        match class::resolve_class(t, from, index) {
            Ok(class) => classes.extend((!class.is_array()).then_some(class)),
            Err(Thrown) if exceptions::pending_is(t, &known::VIRTUAL_MACHINE_ERROR) => return Err(Thrown),
            Err(Thrown) => _ = t.take_pending(),
        }
    }
    Ok(classes)
}
