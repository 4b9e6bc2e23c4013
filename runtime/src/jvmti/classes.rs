//! What agents ask about classes.

use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Out, Outcome, class_of, give_array};
use crate::class;
use crate::classfile::{Access, Attributes, ClassFile};
use crate::object::{Class, Field, Handle, Method, State, Unit, known};
use crate::thread::{Thread, stop_the_world};
use std::ffi::c_char;

pub(super) const FUNCTIONS: &[Function] = functions![
    48 => signature, 49 => status, 50 => source_file, 51 => modifiers, 52 => methods, 53 => fields, 54 => interfaces,
    55 => is_interface, 56 => is_array, 57 => loader, 78 => loaded, 79 => initiated_by, 90 => debug_extension,
    145 => version, 146 => constant_pool,
];

/// A local reference, which the agent may delete.
pub(super) fn local(t: &Thread, class: &Class) -> Handle {
    t.local(class.mirror().obj())
}

/// The text of the `Signature` among `attributes`, which are in `file`.
pub(super) fn generic_signature<'a>(file: &'a ClassFile, attributes: Attributes) -> Option<&'a str> {
    Some(file.pool.utf8(attributes.find_index(&file.pool, "Signature")?))
}

fn file_of(mirror: Handle) -> Outcome<&'static ClassFile<'static>> {
    class_of(mirror)?.file().ok_or(Error::ABSENT_INFORMATION)
}

/// Only array classes and primitive types, which have no members, need not be linked.
fn prepared(mirror: Handle) -> Outcome<&'static Class> {
    let class = class_of(mirror)?;
    Error::CLASS_NOT_PREPARED.unless(class.is_linked() || class.file().is_none()).map(|()| class)
}

extern "C" fn signature(
    env: &Environment,
    mirror: Handle,
    out: Out<*mut c_char>,
    generic: Out<*mut c_char>,
) -> Outcome {
    env.enter(|_| {
        let class = class_of(mirror)?;
        let mut text = class.descriptor();
        if let Some(suffix) = text.rfind('+').filter(|_| class.innermost().is_hidden) {
            text.replace_range(suffix..=suffix, ".");
        }
        out.set_optional_text(Some(&text))?;
        generic.set_optional_text(class.file().and_then(|file| generic_signature(file, file.attributes)))
    })
}

extern "C" fn status(env: &Environment, mirror: Handle, out: Out<i32>) -> Outcome {
    const PREPARED: i32 = 1 | 2;
    const INITIALIZED: i32 = 4;
    const ERROR: i32 = 8;
    const ARRAY: i32 = 16;
    const PRIMITIVE: i32 = 32;
    env.enter(|_| {
        let class = class_of(mirror)?;
        out.set(match class.state() {
            _ if class.is_primitive() => PRIMITIVE,
            _ if class.is_array() => ARRAY,
            State::Loaded => 0,
            State::Linked | State::Initializing => PREPARED,
            State::Initialized => PREPARED | INITIALIZED,
            State::Failed => PREPARED | ERROR,
        })
    })
}

extern "C" fn source_file(env: &Environment, mirror: Handle, out: Out<*mut c_char>) -> Outcome {
    env.enter_with(Capabilities::GET_SOURCE_FILE_NAME, |_| {
        out.set_text(file_of(mirror)?.source_file().ok_or(Error::ABSENT_INFORMATION)?)
    })
}

extern "C" fn debug_extension(env: &Environment, mirror: Handle, out: Out<*mut u8>) -> Outcome {
    env.enter_with(Capabilities::GET_SOURCE_DEBUG_EXTENSION, |_| {
        let file = file_of(mirror)?;
        let text = file.attributes.find(&file.pool, "SourceDebugExtension").ok_or(Error::ABSENT_INFORMATION)?;
        Error::NULL_POINTER.unless(out.is_wanted())?;
        out.set(give_array([text, &[0]].concat())?)
    })
}

extern "C" fn modifiers(env: &Environment, mirror: Handle, out: Out<i32>) -> Outcome {
    env.enter(|_| {
        let of_file = class_of(mirror)?.access & Access::SUPER;
        out.set(i32::from(mirror.get(&known::CLASS_MODIFIERS) | of_file.bits()))
    })
}

extern "C" fn methods(env: &Environment, mirror: Handle, count: Out<i32>, out: Out<*mut &Method>) -> Outcome {
    env.enter(|_| out.set_array(&count, prepared(mirror)?.declared_methods().collect()))
}

/// Without those that the VM adds.
pub(super) fn declared_fields(class: &'static Class) -> impl Iterator<Item = &'static Field> {
    class.fields().iter().filter(|field| field.index.is_some())
}

extern "C" fn fields(env: &Environment, mirror: Handle, count: Out<i32>, out: Out<*mut &Field>) -> Outcome {
    env.enter(|_| out.set_array(&count, declared_fields(prepared(mirror)?).collect()))
}

extern "C" fn interfaces(env: &Environment, mirror: Handle, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| {
        let class = prepared(mirror)?;
        out.set_array(&count, class.interfaces.iter().filter(|_| !class.is_array()).map(|it| local(t, it)).collect())
    })
}

extern "C" fn is_interface(env: &Environment, mirror: Handle, out: Out<bool>) -> Outcome {
    env.enter(|_| out.set(class_of(mirror)?.is_interface()))
}

extern "C" fn is_array(env: &Environment, mirror: Handle, out: Out<bool>) -> Outcome {
    env.enter(|_| out.set(class_of(mirror)?.is_array()))
}

extern "C" fn loader(env: &Environment, mirror: Handle, out: Out<Handle>) -> Outcome {
    env.enter(|t| out.set(t.local(class_of(mirror)?.loader().obj())))
}

extern "C" fn version(env: &Environment, mirror: Handle, minor: Out<i32>, major: Out<i32>) -> Outcome {
    env.enter(|_| file_of(mirror).and_then(|file| minor.set(file.minor.into()).and(major.set(file.major.into()))))
}

extern "C" fn constant_pool(
    env: &Environment,
    mirror: Handle,
    entries: Out<i32>,
    size: Out<i32>,
    out: Out<*mut u8>,
) -> Outcome {
    env.enter_with(Capabilities::GET_CONSTANT_POOL, |_| {
        let pool = &file_of(mirror)?.pool;
        entries.set(pool.len() as i32)?;
        out.set_array(&size, pool.bytes().to_vec())
    })
}

/// A class whose definition has failed, or has lost a race, stays in its unit. The world is stopped.
pub(super) fn is_defined(class: &'static Class) -> bool {
    let element = class.innermost();
    let is_recorded = || class::find_loaded(element.loader(), element.name) == Some(element);
    !class.is_primitive() && (element.is_primitive() || element.is_hidden || is_recorded())
}

extern "C" fn loaded(env: &Environment, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| {
        let units = || Unit::all().into_iter().filter(|unit| !(super::needs().is_leftover)(unit));
        let all = || units().flat_map(Unit::classes).filter(|class| is_defined(class));
        out.set_array(&count, stop_the_world(t, |_| all().map(|class| local(t, class)).collect()))
    })
}

extern "C" fn initiated_by(env: &Environment, loader: Handle, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| {
        Error::INVALID_OBJECT.unless(loader.is_null() || known::LOADER.is_supertype_of(loader.class()))?;
        let mut named: Vec<_> = class::unit_of(loader).namespace().classes.lock().values().copied().collect();
        named.extend(Unit::boot().classes().into_iter().filter(|class| class.is_primitive()));
        let with_arrays = |class| std::iter::successors(Some(class), |class: &&Class| class.known_array_class());
        let all = named.into_iter().flat_map(with_arrays).filter(|class| !class.is_primitive());
        out.set_array(&count, all.map(|class| local(t, class)).collect())
    })
}
