//! Finds out who called, seeing through reflection and method handles.

use crate::jdk::values::{NULL, class_array, mirror_or_null};
use crate::object::{Body, Hints, JResult, Method, Value, known};
use crate::thread::Thread;
use std::ops::ControlFlow::{Break, Continue};

/// `Reflection.getCallerClass`. Its own frame comes first, then the method that asks, then the caller.
pub fn caller_class(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let (mut depth, mut may_ask, mut caller) = (0, true, None);
    t.walk(|frame| {
        match depth {
            0 => {}
            1 => may_ask = frame.method.hints.contains(Hints::CALLER_SENSITIVE),
            _ if frame.method.is_conduit() => {}
            _ => {
                caller = Some(frame.method.class);
                return Break(());
            }
        }
        depth += 1;
        Continue(())
    });
    if !may_ask {
        return Err(t.throw("java/lang/InternalError", "CallerSensitive annotation expected at frame 1"));
    }
    Ok(mirror_or_null(caller))
}

/// `SecurityManager.getClassContext`
pub fn class_context(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let mut classes = Vec::new();
    t.walk(|frame| {
        if frame.method.bytecode().is_some() && !frame.method.is_conduit() || is_replaced(frame.method) {
            classes.push(frame.method.class);
        }
        Continue(())
    });
    class_array(t, classes)
}

/// Whether the JDK declares the method with bytecode, though the VM runs a function of its own.
pub fn is_replaced(method: &Method) -> bool {
    method.body == Body::Native && known::is_replaced(method.class.name, method.name)
}

/// The youngest frame's loader that is not the JDK's own, with which deserialisation looks for classes.
pub fn user_loader(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let mut found = NULL;
    t.walk(|frame| {
        let (class, loader) = (frame.method.class, frame.method.class.loader());
        let is_accessor =
            [&known::METHOD_ACCESSOR, &known::CONSTRUCTOR_ACCESSOR].iter().any(|it| it.is_supertype_of(class));
        if loader.is_null() || known::PLATFORM_LOADER.is(loader.class()) || is_accessor {
            return Continue(());
        }
        found = loader.into();
        Break(())
    });
    Ok(found)
}
