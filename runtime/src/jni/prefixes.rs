//! An agent wraps a native method by giving it a prefix, and putting a Java method in its place. The C function keeps the
//! old name.

use crate::classfile::Access;
use crate::object::Method;
use parking_lot::Mutex;

/// Each agent's prefixes, in the order in which they are applied.
static PREFIXES: Mutex<Vec<(usize, Vec<String>)>> = Mutex::new(Vec::new());

pub fn set_native_prefixes(agent: usize, prefixes: Vec<String>) {
    let mut all = PREFIXES.lock();
    match all.iter_mut().find(|known| known.0 == agent) {
        Some(known) => known.1 = prefixes,
        None => all.push((agent, prefixes)),
    }
}

fn all() -> Vec<String> {
    PREFIXES.lock().iter().flat_map(|(_, prefixes)| prefixes.clone()).collect()
}

/// The Java method that has taken the name of this native one.
pub(super) fn wrapper_of(native: &'static Method) -> Option<&'static Method> {
    let name = all().iter().rev().fold(native.name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
    native.class.declared_method(name, native.descriptor).filter(|method| !method.access.contains(Access::NATIVE))
}

/// The native method whose name this one has taken; or else this one.
pub(super) fn wrapped_by(method: &'static Method) -> &'static Method {
    all().iter().fold(method, |method, prefix| {
        let inner = || method.class.declared_method(&format!("{prefix}{}", method.name), method.descriptor);
        if method.access.contains(Access::NATIVE) { method } else { inner().unwrap_or(method) }
    })
}
