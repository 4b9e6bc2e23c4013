//! `AccessController`: the protection domains on the stack, down to the youngest privileged action.

use super::callers::is_replaced;
use crate::jdk::lang_class::protection_domain;
use crate::jdk::values::{NULL, array_from, blank_instance, class_of, non_null};
use crate::jni::Natives;
use crate::object::{Class, Handle, JResult, Value, known};
use crate::thread::Thread;
use crate::{class, interpreter};
use std::ops::ControlFlow::{Break, Continue};

pub const NATIVES: Natives = Natives {
    class: "java/security/AccessController",
    methods: &[
        (
            "executePrivileged",
            "(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;",
            |t, args| execute_privileged(t, args, "java/security/PrivilegedAction"),
        ),
        ("executePrivileged", "", |t, args| execute_privileged(t, args, "java/security/PrivilegedExceptionAction")),
        ("getStackAccessControlContext", "", stack_context),
        ("getProtectionDomain", "", |t, args| Ok(protection_domain(t, class_of(t, args[0])?).into())),
        ("getInheritedAccessControlContext", "", |t, _| {
            Ok(t.field(t.current.handle(), &known::THREAD_ACCESS_CONTEXT).into())
        }),
        ("ensureMaterializedForStackWalk", "", |_, _| Ok(Value::Void)),
    ],
};

/// `executePrivileged(action, context, caller)`. The JDK's bytecode just runs the action, and expects the VM to
/// read the other arguments out of its frame. Noting them here spares every frame from being readable.
fn execute_privileged(t: &'static Thread, args: &[Value], interface: &str) -> JResult<Value> {
    let (action, interface) = (non_null(t, args[0])?, class::load_boot(t, interface)?);
    let run = interface.declared_method("run", "()Ljava/lang/Object;").and_then(|run| action.class().select(run));
    let run = run.ok_or_else(|| class::exceptions::throw_not_implemented(t, action.class(), interface))?;
    // SAFETY: this is that method, and it has selected `run` for the action.
    unsafe { interpreter::call_privileged(t, run, action, [args[1].handle(), args[2].handle()]) }
}

/// Null stands for a privileged action with only the JDK's code above it.
fn stack_context(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let privilege = t.youngest_privilege();
    let mut domains: Vec<Handle> = Vec::new();
    let mut add = |class: &Class| {
        let domain = protection_domain(t, class);
        if !domain.is_null() && !domains.last().is_some_and(|last| last.same(domain)) {
            domains.push(domain);
        }
    };
    t.walk(|frame| {
        add(frame.method.class);
        if is_replaced(frame.method) { Break(()) } else { Continue(()) }
    });
    if let Some([_, caller]) = privilege.filter(|[_, caller]| !caller.is_null()) {
        add(Class::of_mirror(caller.obj()));
    }
    if domains.is_empty() && privilege.is_some_and(|[context, _]| context.is_null()) {
        return Ok(NULL);
    }
    let context = blank_instance(t, &known::ACCESS_CONTEXT)?;
    if !domains.is_empty() {
        let domains = array_from(t, class::load_boot(t, "java/security/ProtectionDomain")?, domains, Ok)?;
        context.set_ref(&known::ACCESS_CONTEXT_DOMAINS, domains);
    }
    context.set_ref(&known::ACCESS_CONTEXT_PRIVILEGED_CONTEXT, privilege.map_or(Handle::NULL, |[context, _]| context));
    context.set(&known::ACCESS_CONTEXT_IS_PRIVILEGED, u8::from(privilege.is_some()));
    context.set(&known::ACCESS_CONTEXT_IS_AUTHORIZED, 1_u8);
    Ok(context.into())
}
