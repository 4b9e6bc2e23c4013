//! What the VM itself says outside its logs, and the shell commands that it runs for the user.

use crate::{host, options};
use std::fmt::Display;
use std::process::{self, Command};

/// Writes to standard output, as HotSpot does, unless the user chose standard error. A closed stream is no error.
pub fn write(text: &str) {
    _ = host::print(options::get().speaks_on_stderr, text);
}

pub fn say(line: impl Display) {
    write(&format!("{line}\n"));
}

/// On standard error, where it cannot spoil a program's output.
pub fn warn(problem: impl Display) {
    _ = host::print(true, &format!("Warning: {problem}\n"));
}

pub fn with_process_id(text: &str) -> String {
    text.replace("%p", &process::id().to_string())
}

/// Runs the value of a flag such as `-XX:OnError`, and waits for it.
pub fn run_commands(flag: &str, commands: &str) {
    say(format_args!("# -XX:{flag}=\"{commands}\""));
    let commands = commands.split(';').map(|command| with_process_id(command.trim()));
    for command in commands.filter(|command| !command.is_empty()) {
        say(format_args!("#   Executing /bin/sh -c \"{command}\"..."));
        if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
            say(format_args!("#   Could not run it: {error}"));
        }
    }
}
