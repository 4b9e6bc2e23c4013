//! Throwing and inspecting exceptions from C.

use super::env::{Env, Text, class_of, enter, in_vm, non_null, status};
use crate::class;
use crate::object::Handle;
use crate::object::string_text;
use std::io::{Write, stderr};

pub extern "C" fn throw(env: Env, exception: Handle) -> i32 {
    status(env, |t| non_null(t, exception).map(|exception| _ = t.set_pending(exception.obj())))
}

pub extern "C" fn throw_new(env: Env, class: Handle, message: Text) -> i32 {
    status(env, |t| {
        let class = class_of(t, class)?;
        let exception = match message.bytes() {
            Some(bytes) => class::construct(t, class, "(Ljava/lang/String;)V", &[t.new_string_modified(bytes)?.into()]),
            None => class::construct(t, class, "()V", &[]),
        };
        t.set_pending(exception?.obj());
        Ok(())
    })
}

pub extern "C" fn occurred(env: Env) -> Handle {
    in_vm(env, |t| t.local(t.pending()))
}

pub extern "C" fn check(env: Env) -> bool {
    in_vm(env, |t| t.has_pending())
}

pub extern "C" fn clear(env: Env) {
    in_vm(env, |t| {
        if t.has_pending() {
            t.take_pending();
        }
    });
}

pub extern "C" fn describe(env: Env) {
    let exception = occurred(env);
    clear(env);
    enter(env, |t| {
        if !exception.is_null() {
            let name = class::call_virtual(t, "getName", "()Ljava/lang/String;", &[t.current.handle().into()])?;
            _ = write!(stderr(), "Exception in thread \"{}\" ", string_text(name.handle()));
            class::call_virtual(t, "printStackTrace", "()V", &[exception.into()])?;
        }
        Ok(())
    });
    clear(env);
}

pub extern "C" fn fatal_error(_env: Env, message: Text) -> ! {
    _ = writeln!(stderr(), "FATAL ERROR in native method: {}", message.decode().unwrap_or_default());
    std::process::abort()
}
