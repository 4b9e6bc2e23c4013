//! The combinations of access flags that classes, fields and methods may have.

use super::{Checked, require};
use crate::classfile::version::{JAVA_5, JAVA_8, JAVA_17};
use crate::classfile::{Access, ClassFile, FormatError};

pub(super) fn not_a_module(access: Access, file: &ClassFile<'_>) -> Checked {
    if access.contains(Access::MODULE) {
        let message = format!("{} is not a class because access_flag ACC_MODULE is set", file.name());
        return Err(FormatError { class: "java/lang/NoClassDefFoundError", message });
    }
    Ok(())
}

pub(super) fn of_class(access: Access, major: u16) -> Checked {
    let legal = if access.contains(Access::INTERFACE) {
        fits(access, Access::ABSTRACT, Access::FINAL | only_if(major >= JAVA_5, Access::SUPER | Access::ENUM))
    } else {
        !access.contains(Access::ABSTRACT | Access::FINAL)
            && !access.intersects(only_if(major >= JAVA_5, Access::ANNOTATION))
    };
    require!(legal, "Illegal class modifiers {:#X}", access.bits());
    Ok(())
}

pub(super) fn of_field(access: Access, name: &str, in_interface: bool, major: u16) -> Checked {
    let legal = if in_interface {
        let forbidden = Access::VOLATILE | Access::TRANSIENT | only_if(major >= JAVA_5, Access::ENUM);
        fits(access, Access::PUBLIC | Access::STATIC | Access::FINAL, forbidden)
    } else {
        !access.contains(Access::FINAL | Access::VOLATILE)
    };
    require!(legal && has_one_visibility(access), "Field {name} has illegal modifiers {:#X}", access.bits());
    Ok(())
}

pub(super) fn of_method(access: Access, name: &str, in_interface: bool, major: u16) -> Checked {
    if name == "<clinit>" {
        require!(access.contains(Access::STATIC), "Method <clinit> is not static");
        return Ok(());
    }
    require!(!in_interface || name != "<init>", "Interface cannot have a method named <init>");
    let needs_body = Access::STATIC | Access::FINAL | Access::NATIVE;
    let mut forbidden = Access::empty();
    if access.contains(Access::ABSTRACT) {
        forbidden |= needs_body | only_if(major >= JAVA_5, Access::SYNCHRONIZED);
        forbidden |= only_if((JAVA_5..JAVA_17).contains(&major), Access::STRICT)
            | only_if(!in_interface || major >= JAVA_5, Access::PRIVATE);
    }
    if name == "<init>" {
        forbidden |= needs_body | Access::SYNCHRONIZED | Access::ABSTRACT | only_if(major >= JAVA_5, Access::BRIDGE);
    }
    let legal = if !in_interface {
        has_one_visibility(access)
    } else if major >= JAVA_8 {
        forbidden |= Access::NATIVE | Access::PROTECTED | Access::FINAL | Access::SYNCHRONIZED;
        access.contains(Access::PUBLIC) != access.contains(Access::PRIVATE)
    } else {
        fits(access, Access::PUBLIC | Access::ABSTRACT, only_if(major >= JAVA_5, Access::PROTECTED))
    };
    require!(legal && !access.intersects(forbidden), "Method {name} has illegal modifiers {:#X}", access.bits());
    Ok(())
}

fn fits(access: Access, required: Access, forbidden: Access) -> bool {
    access.contains(required) && !access.intersects(forbidden)
}

fn only_if(condition: bool, flags: Access) -> Access {
    if condition { flags } else { Access::empty() }
}

/// Package access, which has no flag, counts as one.
fn has_one_visibility(access: Access) -> bool {
    (access & (Access::PUBLIC | Access::PRIVATE | Access::PROTECTED)).bits().count_ones() <= 1
}
