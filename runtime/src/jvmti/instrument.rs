//! What an agent needs to change the program: class files as they load, new files for loaded classes, places for its
//! own classes, and other names for native methods.

use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Out, Outcome, Phase, borrow_array, class_of, events, general};
use crate::class::{self, Occasion, Refusal, Transformed};
use crate::jni::{self, Text};
use crate::object::{Class, Handle, State, known};
use crate::thread::Thread;
use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

pub(super) const FUNCTIONS: &[Function] = functions![
    45 => is_modifiable, 73 => set_prefix, 74 => set_prefixes, 87 => redefine, 149 => add_to_boot_path,
    151 => add_to_class_path, 152 => retransform,
];

/// Shows the file to each agent, and gives the next what that one made of it. Those that cannot retransform come
/// first, and their work is not done again.
pub fn transform(t: &'static Thread, occasion: Occasion, bytes: Cow<'static, [u8]>) -> Transformed {
    let mut result = Transformed::unchanged(bytes);
    let has = |env: &Environment, capability| env.capabilities().contains(capability);
    let early = Capabilities::GENERATE_ALL_CLASS_HOOK_EVENTS | Capabilities::GENERATE_EARLY_CLASS_HOOK_EVENTS;
    let mut all = Environment::all();
    all.retain(|env| env.phase() != Phase::Primordial || has(env, early));
    all.sort_by_key(|env| has(env, Capabilities::RETRANSFORM_CLASSES));
    for env in all {
        let can_retransform = has(env, Capabilities::RETRANSFORM_CLASSES);
        if (can_retransform || !matches!(occasion, Occasion::Retransformation(_)))
            && let Some(new) = t.scope(|| ask(t, env, occasion, &result.bytes)).filter(|new| *new != *result.bytes)
        {
            let old = std::mem::replace(&mut result.bytes, new.into());
            result.is_changed = true;
            if can_retransform {
                result.before_retransformation.get_or_insert_with(|| old.into());
            }
        }
    }
    result
}

fn ask(t: &'static Thread, env: &Environment, occasion: Occasion, bytes: &[u8]) -> Option<Vec<u8>> {
    let (mirror, name, loader, domain) = match occasion {
        Occasion::Definition { name, loader, protection_domain } => (Handle::NULL, name, loader, protection_domain),
        Occasion::Redefinition(class) | Occasion::Retransformation(class) => {
            let domain = t.field(class.mirror(), &known::CLASS_PROTECTION_DOMAIN);
            (class.mirror(), Some(class.name), class.loader(), domain)
        }
    };
    let [mirror, loader, domain] = [mirror, loader, domain].map(|handle| t.local(handle.obj()));
    let name = name.map(|name| [&*simd_cesu8::mutf8::encode(name), &[0]].concat());
    let name = name.as_ref().map_or(null(), |name| name.as_ptr().cast());
    let (jni, size, mut new_size, mut new) = (jni::Env::of(t), bytes.len() as i32, 0, null_mut());
    events::CLASS_FILE_LOAD_HOOK.post_to(t, env, |callback| {
        callback(env, jni, mirror, loader, name, domain, size, bytes.as_ptr(), &mut new_size, &mut new);
    });
    // SAFETY: the agent leaves null, or hands over that many bytes from `Allocate`.
    unsafe {
        let copy = borrow_array(new, new_size).ok().map(<[u8]>::to_vec);
        libc::free(new.cast());
        copy
    }
}

extern "C" fn is_modifiable(env: &Environment, mirror: Handle, out: Out<bool>) -> Outcome {
    env.enter(|_| out.set(class::is_modifiable(class_of(mirror)?)))
}

fn modifiable(t: &Thread, mirror: Handle) -> Outcome<&'static Class> {
    // The agent's own reference may be weak.
    let class = class_of(t.handle(mirror.obj()))?;
    Error::UNMODIFIABLE_CLASS.unless(class::is_modifiable(class))?;
    Error::INVALID_CLASS.unless(class.state() != State::Failed).map(|()| class)
}

/// `jvmtiClassDefinition`
#[repr(C)]
struct Definition {
    mirror: Handle,
    size: i32,
    bytes: *const u8,
}

unsafe extern "C" fn redefine(env: &Environment, count: i32, definitions: *const Definition) -> Outcome {
    env.enter_with(Capabilities::REDEFINE_CLASSES, |t| {
        t.scope(|| {
            let request = |it: &Definition| {
                let class = modifiable(t, it.mirror)?;
                Error::INVALID_CLASS_FORMAT.unless(it.size > 0)?;
                // SAFETY: the agent passes that many bytes.
                Ok((class, Some(unsafe { borrow_array(it.bytes, it.size) }?.to_vec())))
            };
            // SAFETY: and that many definitions.
            change(t, unsafe { borrow_array(definitions, count) }?.iter().map(request).collect::<Outcome<_>>()?)
        })
    })
}

unsafe extern "C" fn retransform(env: &Environment, count: i32, mirrors: *const Handle) -> Outcome {
    env.enter_with(Capabilities::RETRANSFORM_CLASSES, |t| {
        // SAFETY: the agent passes that many.
        let mirrors = unsafe { borrow_array(mirrors, count) }?;
        t.scope(|| change(t, mirrors.iter().map(|&it| Ok((modifiable(t, it)?, None))).collect::<Outcome<_>>()?))
    })
}

fn change(t: &'static Thread, requests: Vec<(&'static Class, Option<Vec<u8>>)>) -> Outcome {
    Phase::require(&[Phase::Live])?;
    let classes: Vec<_> = requests.iter().map(|request| request.0).collect();
    let outcome = class::redefine(t, requests, |threads| super::breakpoints::forget_classes(threads, &classes));
    outcome.map_err(|refusal| match refusal {
        Refusal::Thrown => match t.take_pending().class().name {
            "java/lang/UnsupportedClassVersionError" => Error::UNSUPPORTED_VERSION,
            "java/lang/ClassFormatError" => Error::INVALID_CLASS_FORMAT,
            "java/lang/ClassCircularityError" => Error::CIRCULAR_CLASS_DEFINITION,
            "java/lang/OutOfMemoryError" => Error::OUT_OF_MEMORY,
            _ => Error::FAILS_VERIFICATION,
        },
        Refusal::Unlinkable => match t.take_pending().class().name {
            "java/lang/NoClassDefFoundError" => Error::INVALID_CLASS,
            "java/lang/OutOfMemoryError" => Error::OUT_OF_MEMORY,
            _ => Error::FAILS_VERIFICATION,
        },
        Refusal::Name => Error::NAMES_DONT_MATCH,
        Refusal::Hierarchy => Error::UNSUPPORTED_REDEFINITION_HIERARCHY_CHANGED,
        Refusal::ClassModifiers => Error::UNSUPPORTED_REDEFINITION_CLASS_MODIFIERS_CHANGED,
        Refusal::ClassAttribute => Error::UNSUPPORTED_REDEFINITION_CLASS_ATTRIBUTE_CHANGED,
        Refusal::Fields => Error::UNSUPPORTED_REDEFINITION_SCHEMA_CHANGED,
        Refusal::MethodModifiers => Error::UNSUPPORTED_REDEFINITION_METHOD_MODIFIERS_CHANGED,
        Refusal::MethodAdded => Error::UNSUPPORTED_REDEFINITION_METHOD_ADDED,
        Refusal::MethodDeleted => Error::UNSUPPORTED_REDEFINITION_METHOD_DELETED,
    })
}

/// Before the boot, a place may be anything. Later it must be a jar.
fn place(text: &Text) -> Outcome<&Path> {
    Phase::require(&[Phase::OnLoad, Phase::Live])?;
    let path = Path::new(OsStr::from_bytes(text.bytes().ok_or(Error::NULL_POINTER)?));
    Error::ILLEGAL_ARGUMENT.unless(Phase::now() == Phase::OnLoad || class::is_jar(path)).map(|()| path)
}

extern "C" fn add_to_boot_path(_: &Environment, text: Text) -> Outcome {
    let path = place(&text)?;
    class::append_to_boot_path(path);
    if Phase::now() == Phase::OnLoad {
        general::extend_path("jdk.boot.class.path.append", path)?;
    }
    Ok(())
}

extern "C" fn add_to_class_path(env: &Environment, text: Text) -> Outcome {
    const APPEND: [&str; 2] = ["appendToClassPathForInstrumentation", "(Ljava/lang/String;)V"];
    let path = place(&text)?;
    if Phase::now() == Phase::OnLoad {
        return general::extend_path("java.class.path", path);
    }
    env.enter(|t| {
        t.scope(|| {
            let getter = "()Ljava/lang/ClassLoader;";
            let loader = class::call_static(t, known::LOADER.get(), "getSystemClassLoader", getter, &[])?;
            let append = class::find_method(loader.handle().class(), APPEND[0], APPEND[1]).filter(|it| !it.is_static());
            let arguments = [loader, t.new_string(&path.to_string_lossy())?.into()];
            let appended = class::call(t, append.ok_or(Error::CLASS_LOADER_UNSUPPORTED)?, &arguments);
            appended.map(drop).map_err(|_| Error::INTERNAL)
        })
    })
}

extern "C" fn set_prefix(env: &Environment, prefix: Text) -> Outcome {
    env.require(Capabilities::SET_NATIVE_METHOD_PREFIX)?;
    jni::set_native_prefixes(env.address(), prefix.decode().into_iter().map(String::from).collect());
    Ok(())
}

unsafe extern "C" fn set_prefixes(env: &Environment, count: i32, prefixes: *const Text) -> Outcome {
    env.require(Capabilities::SET_NATIVE_METHOD_PREFIX)?;
    // SAFETY: the agent passes that many.
    let prefixes = if count == 0 { &[] } else { unsafe { borrow_array(prefixes, count) }? };
    let texts = prefixes.iter().map(|prefix| prefix.decode().map(String::from).ok_or(Error::NULL_POINTER));
    jni::set_native_prefixes(env.address(), texts.collect::<Outcome<_>>()?);
    Ok(())
}
