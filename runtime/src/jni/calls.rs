//! `Call<Type>Method` and `NewObject`, each with its arguments in an array, a `va_list` or inline.

use super::env::{Env, ToC, class_of, enter, non_null, value_from_c};
use crate::arch::native::VaList;
use crate::classfile::Access;
use crate::object::{Handle, JResult, Kind, Method, Value};
use crate::thread::Thread;
use crate::{class, forward_variadic};
use smallvec::SmallVec;

/// Where C put a call's arguments.
pub trait ArgumentSource {
    fn next(&mut self, kind: Kind) -> Value;
}

/// A `const jvalue*`.
#[repr(transparent)]
pub struct InArray(*const u64);

/// A `va_list`.
#[repr(transparent)]
pub struct InList(*mut VaList);

impl ArgumentSource for InArray {
    fn next(&mut self, kind: Kind) -> Value {
        // SAFETY: C passes one `jvalue` for each parameter, with the member of that kind set.
        unsafe {
            self.0 = self.0.add(1);
            value_from_c(kind, self.0.sub(1).read())
        }
    }
}

impl ArgumentSource for InList {
    fn next(&mut self, kind: Kind) -> Value {
        // SAFETY: C passes one argument of the right kind for each parameter.
        unsafe {
            match kind {
                Kind::Float => Value::Float((*self.0).next_double() as f32),
                Kind::Double => Value::Double((*self.0).next_double()),
                _ => value_from_c(kind, (*self.0).next_integer()),
            }
        }
    }
}

/// A result type as C's registers see it. `i64` serves every integer, and `void`.
pub trait CallResult: ToC {
    fn from_value(value: Value) -> Self;
}

impl CallResult for Handle {
    fn from_value(value: Value) -> Handle {
        if let Value::Ref(handle) = value { handle } else { Handle::NULL }
    }
}

impl CallResult for i64 {
    fn from_value(value: Value) -> i64 {
        value.bits() as i64
    }
}

impl CallResult for f32 {
    fn from_value(value: Value) -> f32 {
        f32::from_bits(value.bits() as u32)
    }
}

impl CallResult for f64 {
    fn from_value(value: Value) -> f64 {
        f64::from_bits(value.bits())
    }
}

fn invoke(
    t: &'static Thread,
    method: &'static Method,
    receiver: Option<Handle>,
    source: &mut dyn ArgumentSource,
) -> JResult<Value> {
    let mut args: SmallVec<[Value; 8]> = receiver.map(Value::Ref).into_iter().collect();
    args.extend(method.parameters[args.len()..].iter().map(|&kind| source.next(kind)));
    class::call(t, method, &args)
}

fn invoke_virtual(
    t: &'static Thread,
    method: &'static Method,
    receiver: Handle,
    source: &mut dyn ArgumentSource,
) -> JResult<Value> {
    let class = non_null(t, receiver)?.class();
    match class.select(method) {
        Some(selected) => invoke(t, selected, Some(receiver), source),
        None => Err(class::exceptions::throw_not_implemented(t, class, method.class)),
    }
}

pub extern "C" fn call_virtual<R: CallResult, A: ArgumentSource>(
    env: Env,
    receiver: Handle,
    method: &'static Method,
    mut source: A,
) -> R {
    enter(env, |t| invoke_virtual(t, method, receiver, &mut source).map(R::from_value))
}

pub extern "C" fn call_nonvirtual<R: CallResult, A: ArgumentSource>(
    env: Env,
    receiver: Handle,
    _class: Handle,
    method: &'static Method,
    mut source: A,
) -> R {
    enter(env, |t| invoke(t, method, Some(non_null(t, receiver)?), &mut source).map(R::from_value))
}

pub extern "C" fn call_static<R: CallResult, A: ArgumentSource>(
    env: Env,
    _class: Handle,
    method: &'static Method,
    mut source: A,
) -> R {
    enter(env, |t| invoke(t, method, None, &mut source).map(R::from_value))
}

pub extern "C" fn new_object<A: ArgumentSource>(
    env: Env,
    class: Handle,
    constructor: &'static Method,
    mut source: A,
) -> Handle {
    enter(env, |t| {
        let object = allocate_instance(t, class)?;
        invoke(t, constructor, Some(object), &mut source)?;
        Ok(object)
    })
}

pub extern "C" fn alloc_object(env: Env, class: Handle) -> Handle {
    enter(env, |t| allocate_instance(t, class))
}

/// An instance on which no constructor has run.
pub fn allocate_instance(t: &'static Thread, mirror: Handle) -> JResult<Handle> {
    let class = class_of(t, mirror)?;
    if class.is_array() || class.is_primitive() || class.access.intersects(Access::ABSTRACT | Access::INTERFACE) {
        return Err(t.throw("java/lang/InstantiationException", class));
    }
    if class == mirror.class() {
        return Err(t.throw("java/lang/IllegalAccessException", class));
    }
    class::initialize(t, class)?;
    t.new_instance(class)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call_virtual_variadic<R: CallResult>() {
    forward_variadic!(3, call_virtual::<R, InList>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call_nonvirtual_variadic<R: CallResult>() {
    forward_variadic!(4, call_nonvirtual::<R, InList>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn call_static_variadic<R: CallResult>() {
    forward_variadic!(3, call_static::<R, InList>)
}

#[unsafe(naked)]
pub unsafe extern "C" fn new_object_variadic() {
    forward_variadic!(3, new_object::<InList>)
}
