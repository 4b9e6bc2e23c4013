//! JNI's functions on classes and their members.

use super::Binding;
use super::env::{Env, Text, class_of, enter, non_null, status};
use super::needs;
use crate::class::{self, Definition};
use crate::classfile::descriptor;
use crate::object::{Body, Field, Handle, Method};
use crate::thread::Thread;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Release;

const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";

/// The native method whose C code is running; none on a thread that C attached.
pub fn calling_method(t: &Thread) -> Option<&'static Method> {
    let mut youngest = None;
    t.walk(|frame| {
        youngest = Some(frame.method);
        ControlFlow::Break(())
    });
    youngest
}

pub unsafe extern "C" fn define(env: Env, name: Text, loader: Handle, bytes: *const u8, length: i32) -> Handle {
    // SAFETY: C passes that many bytes.
    let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes, length as usize) } } else { &[] };
    let name = name.decode();
    let definition = Definition {
        name: name.as_deref(),
        bytes: bytes.to_vec(),
        loader,
        protection_domain: Handle::NULL,
        source: None,
        hidden: None,
    };
    enter(env, |t| Ok(class::define(t, definition)?.mirror()))
}

pub extern "C" fn find(env: Env, name: Text) -> Handle {
    enter(env, |t| {
        let name = name.decode().ok_or_else(|| t.throw("java/lang/NoClassDefFoundError", "No class name given"))?;
        // The specification does not allow a descriptor here, but libraries have come to rely on it.
        let name = descriptor::class_name(&name);
        let class = class::load(t, (needs().loader_for_native_code)(t, calling_method(t))?, name)?;
        class::initialize(t, class)?;
        Ok(class.mirror())
    })
}

pub extern "C" fn superclass(env: Env, class: Handle) -> Handle {
    enter(env, |t| {
        let class = class_of(t, class)?;
        Ok(class.superclass.filter(|_| !class.is_interface()).map_or(Handle::NULL, |superclass| superclass.mirror()))
    })
}

pub extern "C" fn is_assignable_from(env: Env, from: Handle, to: Handle) -> bool {
    enter(env, |t| Ok(class_of(t, from)?.is_subtype_of(class_of(t, to)?)))
}

pub extern "C" fn module(env: Env, class: Handle) -> Handle {
    enter(env, |t| Ok(class_of(t, class)?.module.object()))
}

pub extern "C" fn method_id<const STATIC: bool>(env: Env, class: Handle, name: Text, descriptor: Text) -> usize {
    enter(env, |t| {
        let class = class_of(t, class)?;
        class::initialize(t, class)?;
        let (name, descriptor) = (name.decode().unwrap_or("<init>".into()), descriptor.decode().unwrap_or_default());
        let method = match name.starts_with('<') {
            true => class.declared_method(&name, &descriptor),
            false => class::find_method(class, &name, &descriptor),
        };
        let method = method.filter(|method| method.is_static() == STATIC);
        method.map(Method::address).ok_or_else(|| {
            let modifier = if STATIC { "static " } else { "" };
            t.throw(NO_SUCH_METHOD, format_args!("{modifier}{}.{name}{descriptor}", class.descriptor()))
        })
    })
}

pub extern "C" fn field_id<const STATIC: bool>(env: Env, class: Handle, name: Text, descriptor: Text) -> usize {
    enter(env, |t| {
        let class = class_of(t, class)?;
        class::initialize(t, class)?;
        let (name, descriptor) = (name.decode().unwrap_or_default(), descriptor.decode().unwrap_or_default());
        let field = class::find_field(class, &name, &descriptor).filter(|field| field.is_static() == STATIC);
        field.map(address_of).ok_or_else(|| {
            let message = if STATIC { name.into_owned() } else { format!("{class}.{name} {descriptor}") };
            t.throw("java/lang/NoSuchFieldError", message)
        })
    })
}

fn address_of(field: &Field) -> usize {
    std::ptr::from_ref(field) as usize
}

pub extern "C" fn from_reflected_method(env: Env, reflected: Handle) -> usize {
    enter(env, |t| {
        let method = (needs().method_of)(non_null(t, reflected)?);
        class::initialize(t, method.class).map(|()| method.address())
    })
}

pub extern "C" fn from_reflected_field(env: Env, reflected: Handle) -> usize {
    enter(env, |t| {
        let field = (needs().field_of)(non_null(t, reflected)?);
        class::initialize(t, field.class).map(|()| address_of(field))
    })
}

pub extern "C" fn to_reflected_method(env: Env, _class: Handle, method: &'static Method) -> Handle {
    enter(env, |t| (needs().method_object)(t, method))
}

pub extern "C" fn to_reflected_field(env: Env, _class: Handle, field: &'static Field) -> Handle {
    enter(env, |t| (needs().field_object)(t, field))
}

/// A `JNINativeMethod`.
#[repr(C)]
pub struct Registration {
    name: Text,
    descriptor: Text,
    function: usize,
}

pub unsafe extern "C" fn register_natives(env: Env, class: Handle, list: *const Registration, count: i32) -> i32 {
    // SAFETY: C passes that many.
    let list = if count > 0 { unsafe { std::slice::from_raw_parts(list, count as usize) } } else { &[] };
    status(env, |t| {
        let class = class_of(t, class)?;
        for Registration { name, descriptor, function } in list {
            let (name, descriptor) = (name.decode().unwrap_or_default(), descriptor.decode().unwrap_or_default());
            let named = class.ancestry().find_map(|class| class.declared_method(&name, &descriptor));
            let problem = match named.map(super::prefixes::wrapped_by) {
                None => "name or signature does not match",
                Some(method) if method.body != Body::Native => "is not declared as native",
                Some(method) if *function == 0 => {
                    method.native.store(0, Release);
                    continue;
                }
                Some(method) => {
                    Binding::C(*function).attach_to(method);
                    continue;
                }
            };
            let method = class::describe_method(class, &name, &descriptor);
            return Err(t.throw(NO_SUCH_METHOD, format_args!("Method '{method}' {problem}")));
        }
        Ok(())
    })
}

pub extern "C" fn unregister_natives(env: Env, class: Handle) -> i32 {
    status(env, |t| {
        class_of(t, class)?.methods().iter().for_each(|method| method.native.store(0, Release));
        Ok(())
    })
}
