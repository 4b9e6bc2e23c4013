//! Calling Java from Rust. Classes need that for their initialisers, loaders and bootstrap methods.

use super::{Occasion, Transformed, find_method, initialize};
use crate::object::{Class, Handle, JResult, Method, Thrown, Value};
use crate::thread::Thread;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::sync::OnceLock;

/// What classes need of the layers above. `jdk/wiring.rs` supplies it.
pub(crate) struct Needs {
    /// Does the work of [`call`].
    pub run: fn(&'static Thread, &'static Method, &[Value]) -> JResult<Value>,
    pub is_booted: fn() -> bool,
    /// Whether any agent wants to see class files, and showing them one.
    pub has_transformers: fn() -> bool,
    pub transform: fn(&'static Thread, Occasion, Cow<'static, [u8]>) -> Transformed,
    /// Told once for each class but arrays. Either may run any Java code.
    pub loaded: fn(&'static Thread, &'static Class),
    pub linked: fn(&'static Thread, &'static Class),
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

#[inline]
pub(super) fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}

/// Calls exactly `method`: nothing is selected, and no class is initialised.
#[inline]
pub fn call(t: &'static Thread, method: &'static Method, arguments: &[Value]) -> JResult<Value> {
    (needs().run)(t, method, arguments)
}

pub fn call_static(
    t: &'static Thread,
    class: &'static Class,
    name: &str,
    descriptor: &str,
    arguments: &[Value],
) -> JResult<Value> {
    initialize(t, class)?;
    call(t, named(t, class, name, descriptor)?, arguments)
}

/// Calls a method of the JDK's, or what overrides it in the class of the first argument.
pub fn call_virtual(t: &'static Thread, name: &str, descriptor: &str, arguments: &[Value]) -> JResult<Value> {
    let receiver = arguments[0].handle();
    if receiver.is_null() {
        return Err(t.throw_bare("java/lang/NullPointerException"));
    }
    let in_jdk = receiver.class().ancestry().find(|class| class.is_boot()).unwrap_or(receiver.class());
    let method = named(t, in_jdk, name, descriptor)?;
    call(t, receiver.class().select(method).unwrap_or(method), arguments)
}

/// Makes an instance and runs a constructor on it. `arguments` has no receiver.
pub fn construct(t: &'static Thread, class: &'static Class, descriptor: &str, arguments: &[Value]) -> JResult<Handle> {
    initialize(t, class)?;
    let constructor =
        class.declared_method("<init>", descriptor).ok_or_else(|| no_such_method(t, class, "<init>", descriptor))?;
    let instance = t.new_instance(class)?;
    let arguments: SmallVec<[Value; 8]> = [instance.into()].into_iter().chain(arguments.iter().copied()).collect();
    call(t, constructor, &arguments)?;
    Ok(instance)
}

fn named(t: &'static Thread, class: &'static Class, name: &str, descriptor: &str) -> JResult<&'static Method> {
    find_method(class, name, descriptor).ok_or_else(|| no_such_method(t, class, name, descriptor))
}

fn no_such_method(t: &Thread, class: &Class, name: &str, descriptor: &str) -> Thrown {
    t.throw("java/lang/NoSuchMethodError", format_args!("{class}.{name}{descriptor}"))
}

/// Hands an object to the JDK's finalizer thread.
#[cold]
pub(crate) fn register_finalizer(t: &'static Thread, object: Handle) -> JResult<()> {
    let finalizer = super::load_boot(t, "java/lang/ref/Finalizer")?;
    t.scope(|| call_static(t, finalizer, "register", "(Ljava/lang/Object;)V", &[object.into()]).map(drop))
}
