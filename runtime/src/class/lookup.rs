//! Finds fields and methods by name, with the checks that linking makes (JVMS 5.4.3.2 to 5.4.3.4).

use super::access::explain_refusal;
use super::describe::{self, describe_loader, describe_method};
use super::dispatch::maximally_specific;
use super::{ABSTRACT_METHOD, ILLEGAL_ACCESS, INCOMPATIBLE_CHANGE, LINKAGE};
use super::{can_access_member, constraints, dynamic, exceptions, link};
use crate::classfile::Access;
use crate::classfile::opcode::{INVOKEINTERFACE, INVOKESPECIAL, INVOKESTATIC, INVOKEVIRTUAL};
use crate::object::{Body, Class, Field, JResult, Linkage, Method, Signature, known};
use crate::release;
use crate::thread::Thread;
use rustc_hash::FxHashSet;

/// Searches the class, its superinterfaces, then its superclass in the same way. Never finds a field of the VM's.
pub fn find_field(class: &'static Class, name: &str, descriptor: &str) -> Option<&'static Field> {
    // An interface that is reached by many paths is searched once.
    let (mut pending, mut searched) = (Vec::new(), FxHashSet::default());
    class.ancestry().find_map(|class| {
        if let Some(field) = class.declared_field(name, descriptor) {
            return Some(field);
        }
        pending.extend(class.interfaces.iter().rev().copied());
        while let Some(interface) = pending.pop() {
            if searched.insert(interface.word()) {
                if let Some(field) = interface.declared_field(name, descriptor) {
                    return Some(field);
                }
                pending.extend(interface.interfaces.iter().rev().copied());
            }
        }
        None
    })
}

/// Searches the class and its superclasses, then its superinterfaces, preferring the one default method.
pub fn find_method(class: &'static Class, name: &str, descriptor: &str) -> Option<&'static Method> {
    let signature = Signature::new(name, descriptor);
    if name.starts_with('<') {
        return class.method_with(signature);
    }
    let is_inherited =
        |method: &&Method| !class.is_interface() || (method.access.contains(Access::PUBLIC) && !method.is_static());
    let inherited = || class.ancestry().skip(1).find_map(|it| it.method_with(signature)).filter(is_inherited);
    class.method_with(signature).or_else(inherited).or_else(|| {
        let candidates = maximally_specific(class, signature);
        candidates.iter().find(|method| method.body != Body::Abstract).or(candidates.first()).copied()
    })
}

/// Resolves a field for `caller`, or with no checks if there is none.
pub fn link_field(
    t: &'static Thread,
    caller: Option<&'static Class>,
    class: &'static Class,
    name: &str,
    descriptor: &str,
) -> JResult<&'static Field> {
    let Some(field) = find_field(class, name, descriptor) else {
        let java_type = crate::classfile::descriptor::java_name(descriptor);
        let long_form = format!("Class {class} does not have member field '{java_type} {name}'");
        let message = if release::current().describes_missing_field { &long_form } else { name };
        return Err(t.throw("java/lang/NoSuchFieldError", message));
    };
    let Some(caller) = caller else { return Ok(field) };
    let owner = field.class;
    if !can_access_member(t, caller, class, owner, field.access)? {
        let (visibility, places) = (visibility(field.access), explain_refusal(caller, owner, field.access));
        let message = format!("class {caller} tried to access {visibility}field {owner}.{name} {places}");
        return Err(t.throw(ILLEGAL_ACCESS, message));
    }
    constraints::require(caller, owner, descriptor).map_err(|disputed| {
        let disputed = disputed.replace('/', ".");
        let message = format!(
            "loader constraint violation: when resolving field \"{name}\" of type {disputed}, the class loader {} of \
             the current class, {caller}, and the class loader {} for the field's defining {}, {owner}, have different \
             Class objects for type {disputed} ({}; {})",
            describe_loader(caller.unit),
            describe_loader(owner.unit),
            describe::kind(owner),
            describe::place_with_parent(caller),
            describe::place_with_parent(owner)
        );
        t.throw(LINKAGE, message)
    })?;
    Ok(field)
}

fn visibility(access: Access) -> &'static str {
    match access {
        _ if access.contains(Access::PRIVATE) => "private ",
        _ if access.contains(Access::PROTECTED) => "protected ",
        _ => "",
    }
}

/// Links a call as the instruction `opcode` in `caller` would be, or with no access checks if there is no caller.
/// For `MethodHandle.invoke` and its like, which need an adapter, the result is the declared method.
pub fn link_method(
    t: &'static Thread,
    caller: Option<&'static Class>,
    class: &'static Class,
    name: &str,
    descriptor: &str,
    opcode: u8,
) -> JResult<Linkage> {
    let as_interface = opcode == INVOKEINTERFACE || (opcode != INVOKEVIRTUAL && class.is_interface());
    check_kind_of_class(t, class, as_interface)?;
    let method = resolve_method(t, caller, class, name, descriptor)?;
    bind(t, caller, class, method, opcode)
}

pub(super) fn check_kind_of_class(t: &'static Thread, class: &Class, wants_interface: bool) -> JResult<()> {
    let (found, expected) = if wants_interface { ("class", "interface") } else { ("interface", "class") };
    match class.is_interface() == wants_interface {
        true => Ok(()),
        false => Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("Found {found} {class}, but {expected} was expected"))),
    }
}

/// The part of linking a call that is the same for every instruction.
pub(super) fn resolve_method(
    t: &'static Thread,
    caller: Option<&'static Class>,
    class: &'static Class,
    name: &str,
    descriptor: &str,
) -> JResult<&'static Method> {
    let exact = find_method(class, name, descriptor);
    // `VarHandle`'s subclasses have ordinary methods with the names of its polymorphic ones.
    let polymorphic = dynamic::polymorphic_method(class, name).filter(|&it| exact.is_none_or(|exact| exact == it));
    let Some(method) = polymorphic.or(exact) else {
        let message =
            match name == "<init>" && class.ancestry().any(|it| it.declared_method(name, descriptor).is_some()) {
                true => format!("{class}: method '{}' not found", describe::signature(name, descriptor)),
                false => format!("'{}'", describe_method(class, name, descriptor)),
            };
        return Err(t.throw("java/lang/NoSuchMethodError", message));
    };
    if let Some(caller) = caller {
        check_use(t, caller, class, method)?;
    }
    link(t, method.class)?;
    Ok(if polymorphic.is_some() { dynamic::specialize(method, descriptor) } else { method })
}

fn check_use(t: &'static Thread, caller: &'static Class, class: &Class, method: &'static Method) -> JResult<()> {
    let owner = method.class;
    let access = if class.is_array() && method.name == "clone" { Access::PUBLIC } else { method.access };
    if !can_access_member(t, caller, class, owner, access)? {
        let abstractness = if method.body == Body::Abstract { "abstract " } else { "" };
        let what = format!("{abstractness}{}method '{}'", visibility(access), describe::method(method));
        let message = format!("class {caller} tried to access {what} {}", explain_refusal(caller, owner, access));
        return Err(t.throw(ILLEGAL_ACCESS, message));
    }
    constraints::require(caller, owner, method.descriptor).map_err(|disputed| {
        let message = format!(
            "loader constraint violation: when resolving {}method '{}' the class loader {} of the current class, {}, \
             and the class loader {} for the method's defining class, {}, have different Class objects for the type \
             {disputed} used in the signature ({}; {})",
            if class.is_interface() { "interface " } else { "" },
            describe_method(class, method.name, method.descriptor),
            describe_loader(caller.unit),
            caller.name,
            describe_loader(owner.unit),
            owner.name,
            describe::place_with_parent(caller),
            describe::place_with_parent(owner)
        );
        t.throw(LINKAGE, message)
    })
}

/// The part of linking a call that depends on the instruction. `class` is the one that it names.
pub(super) fn bind(
    t: &'static Thread,
    caller: Option<&'static Class>,
    class: &'static Class,
    method: &'static Method,
    opcode: u8,
) -> JResult<Linkage> {
    if method.is_static() != (opcode == INVOKESTATIC) {
        let expected = match opcode {
            INVOKESTATIC => "Expected static method",
            INVOKEVIRTUAL => "Expecting non-static method",
            _ => "Expected instance not static method",
        };
        let method = describe_method(class, method.name, method.descriptor);
        return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("{expected} '{method}'")));
    }
    let direct = Linkage { method, dispatch: false, appendix: None, receiver_check: None };
    Ok(match opcode {
        INVOKEVIRTUAL => Linkage { dispatch: method.is_dispatched(), ..direct },
        INVOKEINTERFACE => Linkage { dispatch: method.is_dispatched(), receiver_check: Some(class), ..direct },
        INVOKESPECIAL if method.name != "<init>" => {
            let method = select_special(t, caller, class, method)?;
            Linkage { method, receiver_check: caller.filter(|caller| caller.is_interface()), ..direct }
        }
        _ => direct,
    })
}

fn select_special(
    t: &'static Thread,
    caller: Option<&'static Class>,
    class: &'static Class,
    resolved: &'static Method,
) -> JResult<&'static Method> {
    let signature = Signature::new(resolved.name, resolved.descriptor);
    let mut start = class;
    if let Some(caller) = caller.filter(|&caller| caller != class && !known::MAGIC_ACCESSOR.is_supertype_of(caller)) {
        if class.is_interface() && !caller.interfaces.contains(&class) {
            let method = describe_method(class, resolved.name, resolved.descriptor);
            let message =
                format!("Interface method reference: '{method}', is in an indirect superinterface of {caller}");
            return Err(t.throw(INCOMPATIBLE_CHANGE, message));
        }
        // A super call starts at the caller's superclass, whichever of its ancestors it names.
        if !class.is_interface() && caller.is_subtype_of(class) {
            start = caller.superclass.unwrap_or(class);
        }
    }
    let declared = |class: &'static Class| class.method_with(signature).filter(|method| !method.is_static());
    let selected = match start == class {
        true => resolved,
        false => start
            .ancestry()
            .find_map(declared)
            .or_else(|| find_method(start, signature.name, signature.descriptor))
            .unwrap_or(resolved),
    };
    let is_default = |method: &&Method| method.body != Body::Abstract;
    if selected.class.is_interface()
        && selected.class != start
        && maximally_specific(start, signature).into_iter().filter(is_default).count() > 1
    {
        return Err(exceptions::throw_conflict(t, start, selected));
    }
    if selected.body == Body::Abstract || selected.is_static() {
        let method = describe_method(class, selected.name, selected.descriptor);
        return Err(t.throw(ABSTRACT_METHOD, format_args!("'{method}'")));
    }
    // The verifier checked the arguments against the resolved method's loader.
    constraints::require_for_override(t, start, selected, resolved)?;
    Ok(selected)
}
