//! Finding modules, and widening what they may use.

use super::table::{Function, functions};
use super::{Environment, Error, Out, Outcome, class_of};
use crate::class::{self, exceptions, modules};
use crate::jni::Text;
use crate::object::{Handle, Unit, Value, known};
use crate::thread::Thread;

pub(super) const FUNCTIONS: &[Function] = functions![
    3 => all, 40 => named, 94 => add_reads, 95 => add_exports, 96 => add_opens, 97 => add_uses, 98 => add_provides,
    99 => is_modifiable,
];

extern "C" fn all(env: &Environment, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter(|t| {
        let loaders =
            Unit::all().into_iter().filter(|unit| unit.loader_unit() == *unit && !(super::needs().is_leftover)(unit));
        let objects = loaders.flat_map(modules::of_loader).map(|module| t.local(module.object().obj()));
        out.set_array(&count, objects.filter(|object| !object.is_null()).collect())
    })
}

extern "C" fn named(env: &Environment, loader: Handle, package: Text, out: Out<Handle>) -> Outcome {
    env.enter(|t| {
        let package = package.decode().ok_or(Error::NULL_POINTER)?;
        Error::ILLEGAL_ARGUMENT.unless(loader.is_null() || known::LOADER.is_supertype_of(loader.class()))?;
        let module = modules::named_module(class::unit_of(loader), &package);
        out.set(module.map_or(Handle::NULL, |module| t.local(module.object().obj())))
    })
}

fn module(object: Handle) -> Outcome<Value> {
    Error::NULL_POINTER.unless(object.address() != 0)?;
    Error::INVALID_MODULE.unless(!object.is_null() && known::MODULE.is(object.class())).map(|()| object.into())
}

fn service(mirror: Handle) -> Outcome<Value> {
    Error::NULL_POINTER.unless(mirror.address() != 0)?;
    Error::INVALID_CLASS.unless(!class_of(mirror)?.is_primitive()).map(|()| mirror.into())
}

/// Has the JDK change `target`, with its method of this name and these further parameters.
fn change(
    env: &Environment,
    target: Handle,
    name: &str,
    parameters: &str,
    arguments: impl FnOnce(&'static Thread) -> Outcome<Vec<Value>>,
) -> Outcome {
    env.enter(|t| {
        let arguments = [vec![module(target)?], arguments(t)?].concat();
        if target.obj().get(&known::MODULE_NAME).is_null() {
            return Ok(());
        }
        let descriptor = format!("(Ljava/lang/Module;{parameters})V");
        let helper = class::load_boot(t, "jdk/internal/module/Modules")?;
        match t.scope(|| class::call_static(t, helper, name, &descriptor, &arguments).map(drop)) {
            Ok(()) => Ok(()),
            Err(_) if exceptions::pending_is(t, &known::VIRTUAL_MACHINE_ERROR) => Err(Error::INTERNAL),
            Err(_) => Err(Error::ILLEGAL_ARGUMENT),
        }
    })
}

fn share(env: &Environment, from: Handle, package: Text, to: Handle, name: &str) -> Outcome {
    change(env, from, name, "Ljava/lang/String;Ljava/lang/Module;", |t| {
        Ok(vec![t.new_string(&package.decode().ok_or(Error::NULL_POINTER)?)?.into(), module(to)?])
    })
}

extern "C" fn add_reads(env: &Environment, from: Handle, to: Handle) -> Outcome {
    change(env, from, "addReads", "Ljava/lang/Module;", |_| Ok(vec![module(to)?]))
}

extern "C" fn add_exports(env: &Environment, from: Handle, package: Text, to: Handle) -> Outcome {
    share(env, from, package, to, "addExports")
}

extern "C" fn add_opens(env: &Environment, from: Handle, package: Text, to: Handle) -> Outcome {
    share(env, from, package, to, "addOpens")
}

extern "C" fn add_uses(env: &Environment, user: Handle, used: Handle) -> Outcome {
    change(env, user, "addUses", "Ljava/lang/Class;", |_| Ok(vec![service(used)?]))
}

extern "C" fn add_provides(env: &Environment, provider: Handle, provided: Handle, with: Handle) -> Outcome {
    let arguments = |_| Ok(vec![service(provided)?, service(with)?]);
    change(env, provider, "addProvides", "Ljava/lang/Class;Ljava/lang/Class;", arguments)
}

extern "C" fn is_modifiable(env: &Environment, object: Handle, out: Out<bool>) -> Outcome {
    env.enter(|_| module(object).and_then(|_| out.set(true)))
}
