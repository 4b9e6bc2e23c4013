//! Does what the command line asked of the booted VM, mostly through the JDK's own launcher class.

use super::{field_named, new_object_array, threads};
use crate::object::{Class, Handle, JResult, Kind, Value, known};
use crate::options::{self, Launch, Stream};
use crate::release::{self, MainForm};
use crate::thread::Thread;
use crate::{class, hooks, host, log};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// `LauncherHelper`'s numbers for the ways to name a main class.
#[derive(Clone, Copy)]
enum LaunchMode {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

/// Returns the process's exit status, should nothing call `System.exit`.
pub fn launch(t: &'static Thread) -> i32 {
    if let Launch::Refusal(complaint) = &options::get().launch {
        _ = host::print(true, &format!("Error: {complaint}\n"));
        return 1;
    }
    match t.scope(|| perform(t)) {
        Ok(()) => 0,
        Err(_) => {
            threads::report_uncaught(t);
            1
        }
    }
}

fn helper_class(t: &'static Thread) -> JResult<&'static Class> {
    class::load_boot(t, "sun/launcher/LauncherHelper")
}

fn call_helper(t: &'static Thread, name: &str, descriptor: &str, args: &[Value]) -> JResult<Value> {
    class::call_static(t, helper_class(t)?, name, descriptor, args)
}

fn perform(t: &'static Thread) -> JResult<()> {
    let options = options::get();
    super::management::agent::start_if_asked(t)?;
    if let Some(flag) = &options.show_settings {
        let sizes = [options.heap.initial_size.unwrap_or(0), options.heap.max_size.unwrap_or(0), options.stack_size];
        let [initial, most, stack] = sizes.map(|size| Value::Long(size as i64));
        let args = [true.into(), t.new_string(flag)?.into(), initial, most, stack];
        call_helper(t, "showSettings", "(ZLjava/lang/String;JJJ)V", &args)?;
    }
    if let Some(stream) = options.show_version {
        print_version(t, stream)?;
    }
    match &options.launch {
        Launch::Class(name) => run_class(t, name)?,
        Launch::Jar(path) => run_main(t, LaunchMode::Jar, path, None)?,
        Launch::Module(name) => run_main(t, LaunchMode::Module, name, None)?,
        Launch::Source(path) => run_main(t, LaunchMode::Source, release::current().source_launcher, Some(path))?,
        Launch::Version(stream) => print_version(t, *stream)?,
        Launch::ListModules => _ = call_helper(t, "listModules", "()V", &[])?,
        Launch::DescribeModule(name) => {
            call_helper(t, "describeModule", "(Ljava/lang/String;)V", &[t.new_string(name)?.into()])?;
        }
        Launch::Refusal(_) | Launch::Nothing => {}
    }
    Ok(())
}

/// Runs the `main` of a class on the class path.
pub fn run_class(t: &'static Thread, name: &str) -> JResult<()> {
    run_main(t, LaunchMode::Class, name, None)
}

fn print_version(t: &'static Thread, stream: Stream) -> JResult<()> {
    let class = class::load_boot(t, "java/lang/VersionProps")?;
    class::call_static(t, class, "print", "(Z)V", &[(stream == Stream::Error).into()]).map(drop)
}

/// Decodes an argument as the JDK decodes file names.
fn platform_string(t: &'static Thread, text: &OsStr) -> JResult<Handle> {
    if let Some(ascii) = text.to_str().filter(|text| text.is_ascii()) {
        return t.new_string(ascii);
    }
    let bytes = t.new_array(Class::primitive_array(Kind::Byte), text.len() as i32)?;
    bytes.fill_from(0, text.as_bytes());
    Ok(call_helper(t, "makePlatformString", "(Z[B)Ljava/lang/String;", &[true.into(), bytes.into()])?.handle())
}

/// If the class or its `main` is missing, the launcher class says so and exits.
fn run_main(t: &'static Thread, mode: LaunchMode, what: &str, source_file: Option<&str>) -> JResult<()> {
    let options = options::get();
    let args = [true.into(), Value::Int(mode as i32), platform_string(t, what.as_ref())?.into()];
    let mirror = call_helper(t, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;", &args)?;
    let class = Class::of_mirror(mirror.handle().obj());
    log!(STARTUP, Info, "main class loaded");
    if options.dry_run {
        return Ok(());
    }
    hooks::MAIN_CLASS.get_or_init(|| class);
    hooks::observe(|observer| observer.started(Some(class)));
    let (is_static, takes_arguments) = main_form(t)?;
    class::initialize(t, class)?;
    let mut args = Vec::new();
    if !is_static {
        args.push(class::construct(t, class, "()V", &[])?.into());
    }
    if takes_arguments {
        let arguments = source_file.map(OsStr::new).into_iter().chain(options.arguments.iter().map(OsStr::new));
        let arguments: JResult<Vec<_>> = arguments.map(|argument| platform_string(t, argument)).collect();
        args.push(new_object_array(t, known::STRING.name, &arguments?)?.into());
    }
    let descriptor = if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" };
    let main = class::find_method(class, "main", descriptor).filter(|main| main.is_static() == is_static);
    class::call(t, main.ok_or_else(|| t.throw("java/lang/NoSuchMethodError", "main"))?, &args).map(drop)
}

/// Whether the `main` that the launcher class found is static, and whether it takes the arguments.
fn main_form(t: &'static Thread) -> JResult<(bool, bool)> {
    let helper = helper_class(t)?;
    let flag = |name| field_named(t, helper, name).map(|offset| helper.mirror().get::<u8>(offset) != 0);
    Ok(match release::current().main_form {
        MainForm::Classic => (true, true),
        MainForm::InMainType => {
            let bits: i32 = helper.mirror().get(field_named(t, helper, "mainType")?);
            (bits & 1 == 0, bits & 2 == 0)
        }
        MainForm::InFlags => (flag("isStaticMain")?, !flag("noArgMain")?),
    })
}
