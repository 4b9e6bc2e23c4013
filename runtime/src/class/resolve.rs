//! Resolves the constant pool's references to classes, fields and methods (JVMS 5.4.3), on first use.

use super::load::load_in;
use super::remembered::attempt;
use super::{ILLEGAL_ACCESS, INCOMPATIBLE_CHANGE, access, describe_method, dynamic, link_field, lookup};
use crate::classfile::opcode::{GETSTATIC, INVOKESPECIAL, INVOKESTATIC, PUTFIELD, PUTSTATIC};
use crate::classfile::version;
use crate::object::{Class, Code, Edition, Field, JResult, Linkage, Site};
use crate::thread::Thread;

#[inline]
pub fn resolve_class(t: &'static Thread, from: &Edition, index: u16) -> JResult<&'static Class> {
    if let Some(class) = from.pool.class(index) {
        return Ok(class);
    }
    let class = attempt(t, from, Site::Entry(index), || {
        let class = load_in(t, from.class().unit, from.file.pool.class_name(index))?;
        super::check_package_access(t, from.class(), from.class().loader(), class)?;
        access::check_class(t, from.class(), class)?;
        Ok(class)
    })?;
    Ok(from.pool.set_class(index, class))
}

/// Makes every linkage check of the field instruction `opcode`. Does not initialise the field's class.
pub fn resolve_field(t: &'static Thread, code: &Code, index: u16, opcode: u8) -> JResult<&'static Field> {
    let (from, caller) = (code.edition, code.method.class);
    let reference = || from.file.pool.member(index);
    let field = match from.pool.field(index) {
        Some(field) => field,
        None => {
            let reference = reference();
            let class = resolve_class(t, from, reference.class_index)?;
            from.pool.set_field(index, link_field(t, Some(caller), class, reference.name, reference.descriptor)?)
        }
    };
    let is_static = matches!(opcode, GETSTATIC | PUTSTATIC);
    let (kind, initializer) = if is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    let name = || format!("{}.{}", reference().class.replace('/', "."), field.name);
    if field.is_static() != is_static {
        return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("Expected {kind} field {}", name())));
    }
    if field.is_final() && matches!(opcode, PUTFIELD | PUTSTATIC) {
        let culprit = if field.class != caller {
            format!("class ({caller}) than the field's declaring class")
        } else if code.method.name != initializer && from.file.major >= version::JAVA_9 {
            format!("method ({}) than the initializer method {initializer} ", code.method.name)
        } else {
            return Ok(field);
        };
        let message = format!("Update to {kind} final field {} attempted from a different {culprit}", name());
        return Err(t.throw(ILLEGAL_ACCESS, message));
    }
    Ok(field)
}

/// Links any call instruction but `invokedynamic`. Does not initialise the method's class.
pub fn resolve_call(t: &'static Thread, from: &Edition, index: u16, opcode: u8) -> JResult<Linkage> {
    let reference = from.file.pool.member(index);
    let class = resolve_class(t, from, reference.class_index)?;
    let method = match from.pool.method(index) {
        Some(method) => method,
        None => {
            if matches!(opcode, INVOKESTATIC | INVOKESPECIAL) && class.is_interface() != reference.is_interface {
                let method = describe_method(class, reference.name, reference.descriptor);
                let constant = if class.is_interface() { "InterfaceMethodref" } else { "Methodref" };
                return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("Method '{method}' must be {constant} constant")));
            }
            lookup::check_kind_of_class(t, class, reference.is_interface)?;
            lookup::resolve_method(t, Some(from.class()), class, reference.name, reference.descriptor)?
        }
    };
    let linkage = lookup::bind(t, Some(from.class()), class, method, opcode)?;
    if dynamic::needs_adapter(method) {
        return dynamic::link_adapter(t, from, index, method);
    }
    from.pool.set_method(index, method);
    Ok(linkage)
}
