//! The launcher: from the command line and the environment to checked [`Options`].
//!
//! Flags apply in this order, and the later wins: `JAVA_TOOL_OPTIONS`, `JDK_JAVA_OPTIONS`, the command line,
//! `_JAVA_OPTIONS`. Every error is a sentence for the user.

#![forbid(unsafe_code)]

mod class_path;
mod compile_commands;
mod explain_flags;
mod flags;
mod hotspot_names;
mod java_home;
mod logging;
mod made_home;
mod option_files;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod tuning_flags;
mod values;
mod versus;
mod words;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use bromo_runtime::options::{Options, Stream};
use bromo_runtime::{host, log};

use crate::explain::Tools;
use settings::Settings;
use words::Words;

type Result<T = ()> = std::result::Result<T, String>;

pub enum Request {
    Run(Box<Options>, Box<Tools>),
    /// Print this and leave without starting the VM.
    Print(String),
}

/// Reads this process's arguments and environment, finds the JDK and opens the logs.
pub fn prepare() -> Result<Request> {
    let mut settings = Settings::default();
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let (made_home, command) = made_home::of_this_command().unzip();
    if made_home.is_some() {
        // JMH passes its hints and blackholes only to a VM whose name it knows, unless it is told to.
        settings.set_property("jmh.compilerhints.mode", "FORCE_ON");
    }
    let as_tool = |(home, name): (_, &str)| tools::command_line(name, home, env::var_os("CLASSPATH"), &arguments);
    let outcome = match made_home.as_deref().zip(command.as_deref()).and_then(as_tool) {
        // These two variables are for the `java` command alone.
        Some(line) => read(&mut settings, line, &|name| {
            env::var_os(name).filter(|_| !matches!(name, "JDK_JAVA_OPTIONS" | "CLASSPATH"))
        }),
        None => read(&mut settings, arguments, &|name| env::var_os(name)),
    };
    for note in &settings.notes {
        let _ = writeln!(io::stderr(), "{note}");
    }
    outcome?;
    if let Some(text) = settings.text_to_print {
        return Ok(Request::Print(text));
    }
    (settings.options.java_home, settings.options.jdk_version) = java_home::find(made_home.as_deref())?;
    if let Some(stream) = settings.full_version {
        let version = java_home::full_version(&settings.options.java_home)?;
        if stream == Stream::Output {
            return Ok(Request::Print(format!("openjdk {version}\n")));
        }
        let _ = writeln!(io::stderr(), "openjdk full version \"{version}\"");
        return Ok(Request::Print(String::new()));
    }
    if let Some(folder) = settings.home_to_make {
        return made_home::make(&folder, &settings.options.java_home).map(Request::Print);
    }
    log::configure(settings.logs)?;
    Ok(Request::Run(Box::new(settings.options), Box::new(settings.tools)))
}

/// The same for the options of `JNI_CreateJavaVM`. `library` is where this `libjvm.so` lies.
pub fn prepare_for_host(
    mut words: Vec<OsString>,
    ignore_unrecognized: bool,
    library: Option<PathBuf>,
) -> Result<(Options, Tools)> {
    // JNI keeps those that begin with an underscore for each VM's own hooks.
    words.retain(|word| !(ignore_unrecognized && word.as_encoded_bytes().starts_with(b"_")));
    let mut settings =
        Settings { is_for_host: true, argument_files_disabled: true, ignore_unrecognized, ..Settings::default() };
    let outcome = read(&mut settings, words, &|name| env::var_os(name).filter(|_| name != "JDK_JAVA_OPTIONS"));
    settings.notes.iter().for_each(|note| _ = host::print(true, &format!("{note}\n")));
    if settings.needs_no_vm() || settings.tools.driver.is_some() {
        return Err(settings::ONLY_FOR_LAUNCHER.into());
    }
    outcome?;
    let made_home = library.as_deref().and_then(made_home::of_library);
    (settings.options.java_home, settings.options.jdk_version) = java_home::find(made_home)?;
    log::configure(settings.logs)?;
    Ok((settings.options, settings.tools))
}

/// Says what is wrong with a command line, if anything, and starts nothing.
pub fn check(arguments: Vec<OsString>) -> Result {
    read(&mut Settings::default(), arguments, &|_| None)
}

fn read(settings: &mut Settings, arguments: Vec<OsString>, environment: &dyn Fn(&str) -> Option<OsString>) -> Result {
    let read_variable = |settings: &mut Settings, name, prefix| {
        let Some(value) = environment(name) else { return Ok(()) };
        settings.notes.push(format!("{prefix}Picked up {name}: {}", value.display()));
        flags::read(settings, &mut Words::from_variable(name, &value)?)?;
        match settings.ends_flags() {
            true => {
                Err(format!("{name} cannot name a program to run, or hold a flag such as -version that replaces it"))
            }
            false => Ok(()),
        }
    };
    if let Some(path) = environment("CLASSPATH") {
        settings.options.class_path = Some(class_path::expand(&path.to_string_lossy()));
    }
    read_variable(settings, "JAVA_TOOL_OPTIONS", "")?;
    read_variable(settings, "JDK_JAVA_OPTIONS", "NOTE: ")?;

    let mut words = Words::new(arguments);
    flags::read(settings, &mut words)?;
    if settings.needs_no_vm() {
        return Ok(());
    }
    let taken = std::mem::take(&mut words.taken);
    settings.options.arguments = words.rest();
    let launch = settings.take_launch()?;

    read_variable(settings, "_JAVA_OPTIONS", "")?;
    settings.finish(launch)?;
    explain_flags::finish(settings, taken)
}

/// " Did you mean ...?" if one of `known` is a likely spelling of `word`, else nothing.
fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, prefix: &str) -> String {
    let word = word.to_lowercase();
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name));
    let nearest = distances.min().filter(|&(distance, _)| distance <= (word.len() / 4).max(1));
    nearest.map(|(_, name)| format!(" Did you mean {prefix}{name}?")).unwrap_or_default()
}
