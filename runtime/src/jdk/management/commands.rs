//! The `DiagnosticCommand` bean, which has an operation for each of the commands that JMX clients may run.

use super::construct;
use crate::class;
use crate::jdk::commands::{self, Access, Command, Parameter, Source};
use crate::jdk::nothing;
use crate::jdk::values::{array_from, illegal_argument, non_null, optional_string, string_array};
use crate::jni::Natives;
use crate::object::{Handle, JResult, Value, string_text};
use crate::thread::Thread;

const COMMAND_INFO: &str = "com/sun/management/internal/DiagnosticCommandInfo";
const ARGUMENT_INFO: &str = "com/sun/management/internal/DiagnosticCommandArgumentInfo";

pub const NATIVES: &[Natives] = &[Natives {
    class: "com/sun/management/internal/DiagnosticCommandImpl",
    methods: &[
        // The notification would tell of new commands, and there are none once a program runs.
        ("setNotificationEnabled", "", nothing),
        ("getDiagnosticCommands", "", |t, _| {
            Ok(string_array(t, commands::offered_to(Source::Bean).iter().map(|command| command.name))?.into())
        }),
        ("getDiagnosticCommandInfo", "", |t, args| {
            let names = non_null(t, args[1])?;
            let find =
                |index| commands::find(t, &string_text(non_null(t, t.element(names, index).into())?), Source::Bean);
            let describe = |index| command_info(t, find(index)?);
            Ok(array_from(t, class::load_boot(t, COMMAND_INFO)?, 0..names.length(), describe)?.into())
        }),
        ("executeDiagnosticCommand", "", execute),
    ],
}];

fn execute(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let line = string_text(non_null(t, args[1])?);
    // The bean has checked the permission of the first command alone.
    if line.trim_end().contains('\n') {
        return Err(illegal_argument(t, "an argument cannot hold a line break"));
    }
    Ok(t.new_string(&commands::run(t, &line, Source::Bean)?)?.into())
}

fn texts<const N: usize>(t: &'static Thread, texts: [Option<&str>; N]) -> JResult<Vec<Value>> {
    texts.into_iter().map(|text| optional_string(t, text).map(Value::Ref)).collect()
}

fn command_info(t: &'static Thread, command: &Command) -> JResult<Handle> {
    let parameters = construct(t, "java/util/ArrayList", "()V", &[])?.into();
    for (index, parameter) in command.parameters.iter().enumerate() {
        let position = command.parameters[..index].iter().filter(|earlier| !earlier.is_option).count();
        let info = argument_info(t, parameter, position)?.into();
        class::call_virtual(t, "add", "(Ljava/lang/Object;)Z", &[parameters, info])?;
    }
    let (permission, needed) = (
        "java.lang.management.ManagementPermission",
        if command.access == Access::Monitor { "monitor" } else { "control" },
    );
    let Command { name, description, impact, .. } = *command;
    let mut args = texts(t, [Some(name), Some(description), Some(impact), Some(permission), Some(needed), None])?;
    // Release 25 has no security manager, and no permissions here.
    if class::load_boot(t, COMMAND_INFO)?.field_named("permissionClass").is_none() {
        args.truncate(3);
    }
    let descriptor = format!("({}ZLjava/util/List;)V", "Ljava/lang/String;".repeat(args.len()));
    args.extend([true.into(), parameters]);
    construct(t, COMMAND_INFO, &descriptor, &args)
}

fn argument_info(t: &'static Thread, parameter: &Parameter, position: usize) -> JResult<Handle> {
    let Parameter { name, description, kind, is_option, is_required } = *parameter;
    let mut args = texts(t, [Some(name), Some(description), Some(kind.name()), None])?;
    let position = if is_option { -1 } else { position as i32 };
    args.extend([is_required.into(), is_option.into(), false.into(), Value::Int(position)]);
    construct(t, ARGUMENT_INFO, &format!("({}ZZZI)V", "Ljava/lang/String;".repeat(4)), &args)
}
