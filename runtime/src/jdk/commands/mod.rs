//! Diagnostic commands, which come from `jcmd` or through the `DiagnosticCommand` bean.
//!
//! A command is a row of a table: see [`Command`]. Its help and the checks of its arguments follow from the row.

pub(super) mod agents;
mod arguments;
pub(super) mod memory;
mod threads;
pub(super) mod vm;

pub use arguments::{Arguments, Kind, Parameter};

use super::thread_dump;
use super::values::illegal_argument;
use crate::object::{JResult, known, string_text};
use crate::thread::Thread;
use crate::{console, options};
use parking_lot::Mutex;
use std::fmt::Write as _;

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// What running it costs the program: `Low`, `Medium` or `High`, and perhaps a colon and why.
    pub impact: &'static str,
    pub access: Access,
    pub parameters: &'static [Parameter],
    /// Gives the text for the tool to print. It runs on a Java thread, and fails by throwing.
    pub run: fn(&'static Thread, &Arguments) -> JResult<String>,
}

/// Who may run a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It only looks. Under a security manager, the bean asks for the `ManagementPermission` "monitor".
    Monitor,
    /// The same with "control".
    Control,
    /// Only a tool that has attached, and so is the same user's: never a client of JMX.
    Attached,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Attach,
    Bean,
}

static ADDED: Mutex<Vec<&'static Command>> = Mutex::new(Vec::new());

/// Offers a command from outside the runtime.
pub fn add(command: &'static Command) {
    ADDED.lock().push(command);
}

const HELP: Command = Command {
    name: "help",
    description: "Lists the commands, or describes one.",
    impact: "Low",
    access: Access::Monitor,
    parameters: &[
        Parameter::optional("command name", "The command to describe"),
        Parameter::switch("-all", "Say what each command does"),
    ],
    run: help,
};

/// In order of name.
pub(super) fn offered_to(source: Source) -> Vec<&'static Command> {
    let tables = [&[HELP], vm::COMMANDS, memory::COMMANDS, agents::COMMANDS];
    let mut all: Vec<_> = tables.into_iter().flatten().chain(threads::commands()).collect();
    all.extend(ADDED.lock().iter());
    all.retain(|command| command.access != Access::Attached || source == Source::Attach);
    all.sort_by_key(|command| command.name);
    all
}

pub(super) fn find(t: &'static Thread, name: &str, source: Source) -> JResult<&'static Command> {
    let all = offered_to(source);
    all.iter().copied().find(|command| command.name == name).ok_or_else(|| {
        let meant = all.iter().find(|command| command.name.eq_ignore_ascii_case(name));
        let hint = meant.map(|command| format!(". Did you mean {}?", command.name)).unwrap_or_default();
        illegal_argument(t, &format!("Unknown diagnostic command{hint}"))
    })
}

/// Runs each line that is neither empty nor a comment.
pub(super) fn run(t: &'static Thread, lines: &str, source: Source) -> JResult<String> {
    let mut output = String::new();
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = find(t, name, source)?;
        if ["-h", "-help", "--help"].contains(&rest.trim()) {
            output += &describe(command);
            continue;
        }
        let arguments = Arguments::parse(command.parameters, rest, source).map_err(|why| illegal_argument(t, &why))?;
        output += &(command.run)(t, &arguments)?;
    }
    Ok(output)
}

/// The pending exception as a line for the tool to print.
pub(super) fn take_failure(t: &'static Thread) -> String {
    let exception = t.handle(t.take_pending());
    match t.field(exception, &known::THROWABLE_MESSAGE) {
        message if message.is_null() => format!("{}\n", exception.class()),
        message => format!("{}: {}\n", exception.class(), string_text(message)),
    }
}

/// What SIGQUIT prints. Runs no Java code.
pub(super) fn report_on_console(t: &'static Thread) {
    let wanted = options::adjustable();
    let mut text = thread_dump::text(t, wanted.prints_concurrent_locks);
    if wanted.prints_class_histogram {
        text += &memory::histogram(t);
    }
    t.blocking(|| console::write(&text));
}

fn help(_: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let mut all = offered_to(arguments.source).into_iter();
    Ok(match arguments.text("command name") {
        _ if arguments.is_on("-all") => all.map(|it| format!("{}\n\t{}\n\n", it.name, it.description)).collect(),
        Some(name) => match all.find(|command| command.name == name) {
            Some(command) => describe(command),
            None => format!("Help unavailable : '{name}' : No such command\n"),
        },
        None => {
            let names: String = all.map(|command| format!("{}\n", command.name)).collect();
            format!("The following commands are available:\n{names}\nTo learn more of one, use 'help <command>'.\n")
        }
    })
}

fn describe(command: &Command) -> String {
    let Command { name, description, impact, parameters, .. } = command;
    let (options, positional): (Vec<_>, Vec<_>) = parameters.iter().partition(|parameter| parameter.is_option);
    let mut text = format!("{name}\n{description}\n\nImpact: {impact}\n\nSyntax: {name}");
    text += if options.is_empty() { "" } else { " [options]" };
    for Parameter { name, is_required, .. } in &positional {
        text += &if *is_required { format!(" <{name}>") } else { format!(" [<{name}>]") };
    }
    text.push('\n');
    for (heading, list) in [("Arguments:", positional), ("Options, each as <key> or <key>=<value>:", options)] {
        if !list.is_empty() {
            _ = writeln!(text, "\n{heading}");
        }
        for Parameter { name, description, kind, .. } in list {
            _ = writeln!(text, "\t{name} : {description} ({})", kind.name());
        }
    }
    text
}
