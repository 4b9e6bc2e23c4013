//! The natives of `java.lang.Module`, through which the JDK tells the VM what access checks need.

use super::values::{illegal_argument, non_null, optional_text};
use crate::class::modules::{self, Target};
use crate::jni::Natives;
use crate::object::{JResult, ModuleDescription, Value, known, string_text};
use crate::thread::Thread;

pub const NATIVES: &[Natives] = &[Natives {
    class: "java/lang/Module",
    methods: &[
        ("defineModule0", "", define),
        ("addReads0", "", |t, args| modules::add_reads(t, non_null(t, args[0])?, args[1].handle()).map(Value::from)),
        ("addExports0", "", |t, args| export(t, args, Target::Module(non_null(t, args[2])?))),
        ("addExportsToAll0", "", |t, args| export(t, args, Target::Everyone)),
        ("addExportsToAllUnnamed0", "", |t, args| export(t, args, Target::AllUnnamed)),
    ],
}];

/// `defineModule0(Module, boolean isOpen, String version, String location, Object[] packages)`
fn define(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let names = args[4].handle();
    let count = if names.is_null() { 0 } else { names.length() };
    let package = |index| match t.element(names, index) {
        name if !name.is_null() && known::STRING.is(name.class()) => Ok(string_text(name)),
        _ => Err(illegal_argument(t, "Bad package name")),
    };
    let packages = (0..count).map(package).collect::<JResult<_>>()?;
    let description = ModuleDescription {
        version: optional_text(args[2]),
        location: optional_text(args[3]),
        is_open: args[1].boolean(),
    };
    modules::define(t, non_null(t, args[0])?, description, packages).map(Value::from)
}

fn export(t: &'static Thread, args: &[Value], to: Target) -> JResult<Value> {
    let package = string_text(non_null(t, args[1])?);
    modules::add_exports(t, non_null(t, args[0])?, &package, to).map(Value::from)
}
