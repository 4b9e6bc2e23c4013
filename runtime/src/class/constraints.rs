//! Loader constraints (JVMS 5.3.4): two loaders whose classes pass each other a type must mean the same class by it.
//! Without them, verified code could take one class's instance for another's.

use super::describe::{self, describe_loader};
use super::{LINKAGE, load};
use crate::classfile::descriptor;
use crate::object::known::KnownClass;
use crate::object::{Class, JResult, Method, Unit};
use crate::thread::Thread;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

crate::saved! {
    /// For each class name, the sets of loaders that must agree on it. Also held while any namespace gains a class.
    static CONSTRAINTS: Mutex<FxHashMap<Box<str>, Vec<Group>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
}

#[derive(Default)]
struct Group {
    /// The addresses of the loaders' units.
    loaders: FxHashSet<usize>,
    /// What the name means, once any of them has loaded it.
    class: Option<&'static Class>,
}

/// Makes `unit`'s loader an initiating loader of `class`. If it already has a class of that name, returns that.
pub fn record(t: &'static Thread, unit: &'static Unit, class: &'static Class) -> JResult<&'static Class> {
    let mut constraints = CONSTRAINTS.lock();
    if let Some(existing) = load::recorded(unit, class.name) {
        return Ok(existing);
    }
    let groups = constraints.get_mut(class.name).into_iter().flatten();
    if let Some(group) = groups.into_iter().find(|group| group.loaders.contains(&unit.address())) {
        let agreed = *group.class.get_or_insert(class);
        if agreed != class {
            drop(constraints);
            let (loader, other) = (describe_loader(unit), describe_loader(agreed.unit));
            let message = format!(
                "loader constraint violation: loader {loader} wants to load {} {class}. A different {} with the same \
                 name was previously loaded by {other}. ({})",
                describe::kind(class),
                describe::kind(agreed),
                describe::place_with_parent(agreed)
            );
            return Err(t.throw(LINKAGE, message));
        }
    }
    if let Some(known) = unit.is_boot().then(|| KnownClass::named(class.name)).flatten() {
        known.bind(class);
    }
    unit.depend_on(class);
    unit.namespace().classes.lock().insert(class.name, class);
    Ok(class)
}

/// Makes two classes' loaders agree on each class in a field or method descriptor. The error is a name on which they
/// already differ.
pub fn require<'a>(first: &Class, second: &Class, member_descriptor: &'a str) -> Result<(), &'a str> {
    first_dispute(first, second, member_descriptor, unite).map_or(Ok(()), Err)
}

/// Whether [`require`] would succeed, and have nothing to add.
pub fn hold_already(first: &Class, second: &Class, member_descriptor: &str) -> bool {
    let agree = |name: &str, loaders: [&'static Unit; 2]| matches!(loaders.map(|unit| load::recorded(unit, name)), [Some(one), Some(other)] if one == other);
    first_dispute(first, second, member_descriptor, agree).is_none()
}

fn first_dispute<'a>(
    first: &Class,
    second: &Class,
    member_descriptor: &'a str,
    agree: fn(&str, [&'static Unit; 2]) -> bool,
) -> Option<&'a str> {
    let (first, second) = (first.unit.loader_unit(), second.unit.loader_unit());
    if first == second {
        return None;
    }
    let dispute = |field_descriptor: &'a str| {
        let name = field_descriptor.trim_start_matches('[').strip_prefix('L').and_then(|it| it.strip_suffix(';'));
        // Only the JDK may define a class in `java`, so no two loaders can differ on one.
        name.filter(|name| !name.starts_with("java/") && !agree(name, [first, second]))
    };
    if !member_descriptor.starts_with('(') {
        return dispute(member_descriptor);
    }
    descriptor::parameters(member_descriptor).chain([descriptor::result(member_descriptor)]).find_map(dispute)
}

fn unite(name: &str, loaders: [&'static Unit; 2]) -> bool {
    let mut constraints = CONSTRAINTS.lock();
    let loaded = loaders.map(|unit| load::recorded(unit, name));
    if let [Some(first), Some(second)] = loaded {
        return first == second;
    }
    let groups = constraints.entry(name.into()).or_default();
    let is_involved = |group: &Group| loaders.iter().any(|unit| group.loaders.contains(&unit.address()));
    let mut classes = groups.iter().filter(|it| is_involved(it)).map(|group| group.class).chain(loaded).flatten();
    let class = classes.next();
    if classes.any(|other| Some(other) != class) {
        return false;
    }
    let mut united = Group { loaders: loaders.iter().map(|unit| unit.address()).collect(), class };
    for mut group in groups.extract_if(.., |group| is_involved(group)) {
        if group.loaders.len() > united.loaders.len() {
            std::mem::swap(&mut group.loaders, &mut united.loaders);
        }
        united.loaders.extend(group.loaders);
    }
    groups.push(united);
    true
}

pub fn require_for_override(t: &'static Thread, class: &Class, method: &Method, overridden: &Method) -> JResult<()> {
    require(method.class, overridden.class, method.descriptor).map_err(|name| {
        let message = format!(
            "loader constraint violation for class {class}: when selecting overriding method '{}' the class loader {} \
             of the selected method's type {} and the class loader {} for its super type {} have different Class \
             objects for the type {} used in the signature ({}; {})",
            describe::method(method),
            describe_loader(method.class.unit),
            method.class,
            describe_loader(overridden.class.unit),
            overridden.class,
            name.replace('/', "."),
            describe::place_with_parent(method.class),
            describe::place_with_parent(overridden.class)
        );
        t.throw(LINKAGE, message)
    })
}

pub fn forget(is_dead: &dyn Fn(&Unit) -> bool, dead_addresses: &FxHashSet<usize>) {
    CONSTRAINTS.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.loaders.retain(|loader| !dead_addresses.contains(loader));
            group.class = group.class.filter(|class| !is_dead(class.unit));
            group.loaders.len() > 1
        });
        !groups.is_empty()
    });
}
