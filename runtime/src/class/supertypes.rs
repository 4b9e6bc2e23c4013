//! Loads a new class's direct supertypes, and checks that it may extend them (JVMS 5.3.5, steps 3 and 4).

use super::{ILLEGAL_ACCESS, INCOMPATIBLE_CHANGE, LINKAGE, access, describe, exceptions, load::load_in, same_package};
use crate::classfile::{Access, ClassFile};
use crate::object::{Class, JResult, List, Signature, known};
use crate::thread::{Nesting, Thread};
use rustc_hash::FxHashSet;

/// Direct and inherited together. Each class lists them all, so a hierarchy's size grows with the square of its depth.
const MOST_SUPERTYPES: usize = 4096;

thread_local! {
    /// The classes whose supertypes this thread is loading, each with its unit's address.
    static IN_PROGRESS: Nesting<(usize, &'static str)> = const { Nesting::empty() };
}

pub fn load(t: &'static Thread, class: &mut Class, file: &ClassFile) -> JResult<()> {
    exceptions::check_stack(t)?;
    // No name leads to a hidden class, so it cannot be part of a cycle.
    let key = (if class.is_hidden { 0 } else { class.unit.address() }, class.name);
    if !class.is_hidden && IN_PROGRESS.with(|keys| keys.with_items(|keys| keys.contains(&key))) {
        return Err(t.throw("java/lang/ClassCircularityError", class.name));
    }
    IN_PROGRESS.with(|keys| keys.within(key, |_| load_each(t, class, file)))
}

/// The interfaces come first, which is the order that loaders see on HotSpot.
fn load_each(t: &'static Thread, class: &mut Class, file: &ClassFile) -> JResult<()> {
    let mut interfaces = Vec::with_capacity(file.interfaces.len());
    for &index in &file.interfaces {
        let interface = load_in(t, class.unit, file.pool.class_name(index))?;
        if !interface.is_interface() {
            let place = describe::place(interface);
            let message = format!("class {class} can not implement {interface}, because it is not an interface");
            return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("{message} ({place})")));
        }
        interfaces.push(interface);
    }
    class.interfaces = interfaces.into();
    class.superclass = file.super_name().map(|name| load_in(t, class.unit, name)).transpose()?;
    class.all_interfaces = all_interfaces(class);
    // An interface has no depth, and `check` refuses it as a superclass.
    let superclasses = class.superclass.map_or(0, |superclass| superclass.depth.wrapping_add(1));
    if superclasses as usize + class.all_interfaces.len() > MOST_SUPERTYPES {
        return Err(t.throw(LINKAGE, format_args!("class {class} has more than {MOST_SUPERTYPES} supertypes")));
    }
    Ok(())
}

fn all_interfaces(class: &Class) -> Box<[&'static Class]> {
    let inherited = class.superclass.map_or(&[][..], |superclass| &superclass.all_interfaces);
    if class.interfaces.is_empty() {
        return inherited.into();
    }
    let own = class.interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct]));
    let mut seen = FxHashSet::default();
    inherited.iter().chain(own).copied().filter(|interface| seen.insert(interface.word())).collect()
}

pub fn check(t: &'static Thread, class: &Class, file: &ClassFile) -> JResult<()> {
    let Some(superclass) = class.superclass else { return Ok(()) };
    let incompatible = |problem: String| Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("class {class} {problem}")));
    if superclass.is_interface() {
        return incompatible(format!("has interface {superclass} as super class"));
    }
    if superclass.access.contains(Access::FINAL) {
        return incompatible(format!("cannot inherit from final class {superclass}"));
    }
    if !permits(superclass, class) {
        if crate::release::current().explains_sealing && super::same_package(class, superclass) {
            let cause = format_args!("class {class} is not a permitted subclass of {superclass}");
            return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("Failed listed permitted subclass check: {cause}")));
        }
        return incompatible(format!("cannot inherit from sealed class {superclass}"));
    }
    // Whatever extends this class is exempt from verification and access checks.
    if known::MAGIC_ACCESSOR.is_supertype_of(superclass) {
        if class.is_boot() || known::DELEGATING_LOADER.is(class.loader().class()) {
            return Ok(());
        }
        let loader = describe::describe_loader(class.unit);
        let message = format!("class {class} loaded by {loader} cannot access jdk/internal/reflect superclass");
        return Err(t.throw(ILLEGAL_ACCESS, format_args!("{message} {superclass}")));
    }
    check_access(t, class, superclass, if superclass.is_abstract() { "abstract superclass" } else { "superclass" })?;
    for &interface in &class.interfaces {
        if !permits(interface, class) {
            let verb = if class.is_interface() { "extend" } else { "implement" };
            return incompatible(format!("cannot {verb} sealed interface {interface}"));
        }
        check_access(t, class, interface, "superinterface")?;
    }
    check_final_methods(t, class, file, superclass)
}

fn permits(sealed: &'static Class, class: &Class) -> bool {
    let Some(permitted) = sealed.first_file().and_then(ClassFile::permitted_subclasses) else { return true };
    sealed.module == class.module
        && !class.is_hidden
        && (class.access.contains(Access::PUBLIC) || same_package(sealed, class))
        && sealed.lists_class(List::PermittedSubclasses, permitted, class.name)
}

fn check_access(t: &'static Thread, class: &Class, supertype: &Class, role: &str) -> JResult<()> {
    if access::can_access_class(class, supertype) {
        return Ok(());
    }
    let message = match access::module_obstacle(class, supertype) {
        Some(obstacle) if supertype.is_interface() => format!("superinterface check failed: {obstacle}"),
        Some(obstacle) => format!("superclass access check failed: {obstacle}"),
        None if class.module == supertype.module => format!("class {class} cannot access its {role} {supertype}"),
        None => format!("class {class} cannot access its {role} {supertype} ({})", describe::places(class, supertype)),
    };
    Err(t.throw(ILLEGAL_ACCESS, message))
}

fn check_final_methods(t: &'static Thread, class: &Class, file: &ClassFile, superclass: &'static Class) -> JResult<()> {
    let cannot_override = Access::PRIVATE | Access::STATIC;
    for member in file.methods.iter().filter(|member| !member.access.intersects(cannot_override)) {
        let signature = Signature::new(member.name(&file.pool), member.descriptor(&file.pool));
        if signature.name.starts_with('<') {
            continue;
        }
        let overridden = superclass.ancestry().filter_map(|ancestor| ancestor.method_with(signature)).find(|method| {
            method.access.contains(Access::FINAL)
                && !method.access.intersects(cannot_override)
                && (method.access.intersects(Access::PUBLIC | Access::PROTECTED) || same_package(method.class, class))
        });
        if let Some(method) = overridden {
            return Err(t.throw(INCOMPATIBLE_CHANGE, format_args!("class {class} overrides final method {method:?}")));
        }
    }
    Ok(())
}
