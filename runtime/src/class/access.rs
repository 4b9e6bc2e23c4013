//! Who may use which class and which member (JVMS 5.4.4).

use super::{ILLEGAL_ACCESS, describe, exceptions, resolve_class};
use crate::classfile::Access;
use crate::object::{Class, JResult, List, known};
use crate::thread::Thread;

/// Whether two classes are in the same run-time package: one name, and one loader.
pub fn same_package(first: &Class, second: &Class) -> bool {
    first.unit.loader_unit() == second.unit.loader_unit() && first.package() == second.package()
}

/// The accessors that reflection generates have had their checks already.
fn is_exempt(class: &Class) -> bool {
    class.superclass.is_some_and(|superclass| known::MAGIC_ACCESSOR.is_supertype_of(superclass))
}

pub fn can_access_class(from: &Class, to: &Class) -> bool {
    let to = to.innermost();
    let is_visible = match to.access.contains(Access::PUBLIC) {
        true => to.is_primitive() || (from.module.reads(to.module) && to.module.exports(to.package(), from.module)),
        false => same_package(from, to),
    };
    is_visible || is_exempt(from)
}

pub(super) fn check_class(t: &'static Thread, from: &Class, to: &Class) -> JResult<()> {
    if can_access_class(from, to) {
        return Ok(());
    }
    let to = to.innermost();
    let plain = || format!("failed to access class {to} from class {from} ({})", describe::places(to, from));
    Err(t.throw(ILLEGAL_ACCESS, module_obstacle(from, to).unwrap_or_else(plain)))
}

/// Why `from` cannot use the class `to`, if that is public.
pub(super) fn module_obstacle(from: &Class, to: &Class) -> Option<String> {
    let (source, target) = (describe::module(from.module), describe::module(to.module));
    let cause = match from.module.reads(to.module) {
        true => format!("{target} does not export {} to {source}", to.package().replace('/', ".")),
        false => format!("{source} does not read {target}"),
    };
    let is_public = to.access.contains(Access::PUBLIC);
    is_public.then(|| format!("class {from} (in {source}) cannot access class {to} (in {target}) because {cause}"))
}

/// Whether `from` may use a member that `declaring` declares with `access`, and that it names through `named`.
pub fn can_access_member(
    t: &'static Thread,
    from: &'static Class,
    named: &Class,
    declaring: &'static Class,
    access: Access,
) -> JResult<bool> {
    if access.contains(Access::PUBLIC) || from == declaring || is_exempt(from) {
        return Ok(true);
    }
    if access.contains(Access::PRIVATE) {
        return Ok(nest_host(t, from)? == nest_host(t, declaring)?);
    }
    // An interface is a subtype of `Object`, but inherits only its public methods.
    let is_inherited = access.contains(Access::PROTECTED)
        && !from.is_interface()
        && from.is_subtype_of(declaring)
        && (access.contains(Access::STATIC) || from.is_subtype_of(named) || named.is_subtype_of(from));
    Ok(is_inherited || same_package(from, declaring))
}

/// The host of the class's nest. A class whose claim to a host does not hold up is its own.
pub fn nest_host(t: &'static Thread, class: &'static Class) -> JResult<&'static Class> {
    if let Some((host, _)) = class.nest_host.get() {
        return Ok(host);
    }
    let Some((edition, index)) = class.first_edition.as_ref().and_then(|it| Some((it, it.file.nest_host()?))) else {
        return Ok(class);
    };
    let refusal = |host: &Class, reason: &str| {
        let (own, other) = (describe::describe_loader(class.unit), describe::describe_loader(host.unit));
        format!("Type {class} (loader: {own}) is not a nest member of {host} (loader: {other}): {reason}")
    };
    let host = match resolve_class(t, edition, index) {
        Ok(host) if !same_package(host, class) => Err(refusal(host, "types are in different packages")),
        Ok(host) if !lists_member(host, class) => Err(refusal(host, "current type is not listed as a nest member")),
        Ok(host) => Ok(host),
        Err(thrown) if exceptions::pending_is(t, &known::VIRTUAL_MACHINE_ERROR) => return Err(thrown),
        Err(_) => {
            let (host, error) =
                (edition.file.pool.class_name(index).replace('/', "."), describe::throwable(t.take_pending()));
            Err(format!("Nest host resolution of {class} with host {host} failed: {error}"))
        }
    };
    Ok(class.nest_host.get_or_init(|| host.map_or_else(|problem| (class, Some(problem.into())), |host| (host, None))).0)
}

/// Whether [`nest_host`] has nothing to load.
pub(super) fn has_settled_nest(class: &Class) -> bool {
    class.nest_host.get().is_some() || class.first_file().is_none_or(|file| file.nest_host().is_none())
}

/// The end of the message for a member that `from` may not use: where the classes are, and why they are no nestmates.
pub(super) fn explain_refusal(from: &Class, declaring: &Class, access: Access) -> String {
    let places = describe::places(from, declaring);
    let problems: Vec<_> = [from, declaring].iter().filter_map(|class| class.nest_host.get()?.1.as_deref()).collect();
    match access.contains(Access::PRIVATE) && !problems.is_empty() {
        true => format!("({places}), ({})", problems.join(", ")),
        false => format!("({places})"),
    }
}

fn lists_member(host: &Class, class: &Class) -> bool {
    host.first_file().is_some_and(|file| host.lists_class(List::NestMembers, file.nest_members(), class.name))
}
