//! `Method.invoke` and `Constructor.newInstance`, once the JDK has checked access.

use super::conversions::{unbox, widen};
use super::members::{method_of, parameter_types};
use crate::class;
use crate::jdk::values::{NULL, illegal_argument, non_null};
use crate::object::{Class, Handle, JResult, Kind, Method, Thrown, Value};
use crate::thread::Thread;
use smallvec::SmallVec;

/// `invoke0(Method, Object receiver, Object[] arguments)`
pub fn invoke(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let executable = non_null(t, args[0])?;
    let mut method = method_of(executable);
    class::initialize(t, method.class)?;
    let receiver = if method.is_static() { None } else { Some(non_null(t, args[1])?) };
    if let Some(receiver) = receiver {
        let selected = receiver.class().select(method).filter(|_| receiver.class().is_subtype_of(method.class));
        method = selected.ok_or_else(|| illegal_argument(t, "object is not an instance of declaring class"))?;
    }
    match call(t, method, receiver, executable, args[2].handle())? {
        _ if method.result == Kind::Void => Ok(NULL),
        result => class::box_value(t, method.result, result).map(Value::Ref),
    }
}

/// `newInstance0(Constructor, Object[] arguments)`
pub fn new_instance(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let executable = non_null(t, args[0])?;
    let constructor = method_of(executable);
    class::initialize(t, constructor.class)?;
    let instance = crate::jni::allocate_instance(t, constructor.class.mirror())?;
    call(t, constructor, Some(instance), executable, args[1].handle())?;
    Ok(instance.into())
}

fn call(
    t: &'static Thread,
    method: &'static Method,
    receiver: Option<Handle>,
    executable: Handle,
    arguments: Handle,
) -> JResult<Value> {
    let types = parameter_types(t, executable);
    let count = if arguments.is_null() { 0 } else { arguments.length() };
    if count != types.length() {
        return Err(illegal_argument(t, "wrong number of arguments"));
    }
    let mut values: SmallVec<[Value; 8]> = receiver.map(Value::Ref).into_iter().collect();
    for index in 0..count {
        values.push(convert(t, t.element(arguments, index), Class::of_mirror(t.element(types, index).obj()))?);
    }
    class::call(t, method, &values).map_err(|Thrown| wrap_pending(t))
}

fn convert(t: &'static Thread, argument: Handle, wanted: &Class) -> JResult<Value> {
    match wanted.primitive {
        Some(kind) => unbox(t, argument).and_then(|(from, value)| widen(t, from, value, kind)),
        None if argument.is_null() || argument.class().is_subtype_of(wanted) => Ok(argument.into()),
        None => Err(illegal_argument(t, "argument type mismatch")),
    }
}

/// Replaces the pending exception by an `InvocationTargetException` that holds it.
#[cold]
fn wrap_pending(t: &'static Thread) -> Thrown {
    let target = t.handle(t.take_pending());
    let wrapper = class::load_boot(t, "java/lang/reflect/InvocationTargetException")
        .and_then(|class| class::construct(t, class, "(Ljava/lang/Throwable;)V", &[target.into()]));
    wrapper.map_or(Thrown, |wrapper| t.set_pending(wrapper.obj()))
}
