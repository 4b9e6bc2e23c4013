//! An agent wraps a native method by giving it a prefix, and putting a Java method in its place. The C function keeps the
//! old name.

use crate::classfile::Access;
use crate::object::Method;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::iter::successors;

/// Each agent's prefixes. Agents may apply them in any order.
static PREFIXES: Mutex<BTreeMap<usize, Vec<String>>> = Mutex::new(BTreeMap::new());

pub fn set_native_prefixes(agent: usize, prefixes: Vec<String>) {
    PREFIXES.lock().insert(agent, prefixes);
}

fn all() -> Vec<String> {
    PREFIXES.lock().values().flatten().filter(|prefix| !prefix.is_empty()).cloned().collect()
}

fn is_native(method: &Method) -> bool {
    method.access.contains(Access::NATIVE)
}

/// The Java method that has taken the name of this native one.
pub(super) fn wrapper_of(native: &'static Method) -> Option<&'static Method> {
    let outer = |inner: &&Method| {
        let named = |prefix: &String| native.class.declared_method(inner.name.strip_prefix(prefix)?, native.descriptor);
        all().iter().filter_map(named).find(|method| !is_native(method))
    };
    successors(Some(native), outer).skip(1).last()
}

/// The native method whose name this one has taken; or else this one.
pub(super) fn wrapped_by(method: &'static Method) -> &'static Method {
    let inner = |outer: &&Method| {
        let named = |prefix| method.class.declared_method(&format!("{prefix}{}", outer.name), method.descriptor);
        all().into_iter().find_map(named)
    };
    successors(Some(method), inner).find(|method| is_native(method)).unwrap_or(method)
}
