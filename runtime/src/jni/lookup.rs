//! Finds the function behind a native method.

use super::needs;
use super::{Binding, library, prefixes};
use crate::class;
use crate::classfile::descriptor;
use crate::object::{JResult, Method};
use crate::thread::Thread;
use std::fmt::Write;

#[cold]
pub(crate) fn bind(t: &'static Thread, method: &'static Method) -> JResult<Binding> {
    let mut found = find(t, method)?;
    if let Some(wrapper) = prefixes::wrapper_of(method).filter(|_| found.is_none()) {
        found = find(t, wrapper)?;
    }
    let binding = found.ok_or_else(|| {
        let signature = class::describe_method(method.class, method.name, method.descriptor);
        t.throw("java/lang/UnsatisfiedLinkError", format_args!("'{signature}'"))
    })?;
    binding.attach_to(method);
    Ok(binding)
}

fn find(t: &'static Thread, method: &'static Method) -> JResult<Option<Binding>> {
    match if method.class.is_boot() { (needs().find_native)(method) } else { None } {
        Some(function) => Ok(Some(Binding::Rust(function))),
        None => Ok(find_in_libraries(t, method)?.map(Binding::C)),
    }
}

fn find_in_libraries(t: &'static Thread, method: &'static Method) -> JResult<Option<usize>> {
    let short = format!("Java_{}_{}", mangle(method.class.name), mangle(method.name));
    let long = format!("{short}__{}", descriptor::parameters(method.descriptor).map(mangle).collect::<String>());
    // `libjava` is there from the start, before the JDK can keep a list of libraries.
    if method.class.is_boot()
        && let Some(address) = [&short, &long].into_iter().find_map(|name| library::find_in_libjava(name))
    {
        return Ok(Some(address));
    }
    for name in [&short, &long] {
        match (needs().find_in_loader_libraries)(t, method, name)? {
            0 => {}
            address => return Ok(Some(address)),
        }
    }
    Ok(None)
}

/// Escapes a name so that C can spell it, by the rules of the JNI specification.
fn mangle(name: &str) -> String {
    let mut mangled = String::with_capacity(name.len());
    for unit in name.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            _ => _ = write!(mangled, "_0{unit:04x}"),
        }
    }
    mangled
}

#[test]
fn names_are_escaped() {
    assert_eq!(mangle("a/b_c/D$E"), "a_b_1c_D_00024E");
    assert_eq!(mangle("[Ljava/lang/Größe;"), "_3Ljava_lang_Gr_000f6_000dfe_2");
}
