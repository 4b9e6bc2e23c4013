//! The commands that describe threads.

use super::vm::text_of;
use super::{Access, Arguments, Command, Kind, Parameter};
use crate::jdk::thread_dump;
use crate::jdk::values::illegal_argument;
use crate::object::JResult;
use crate::thread::Thread;
use crate::{class, console, release};

/// Those that this JDK can serve.
pub fn commands() -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().filter(|(since, _)| release::current().feature >= *since).map(|(_, command)| command)
}

/// Each with the first release whose library does its part.
const COMMANDS: &[(u32, Command)] = &[
    (
        17,
        Command {
            name: "Thread.print",
            description: "Prints each platform thread's stack and locks, and any deadlocks.",
            impact: "Medium: it stops the program while it walks the stacks",
            access: Access::Monitor,
            parameters: &[
                Parameter::switch("-l", "List the locks of java.util.concurrent too, which takes a full collection"),
                Parameter::switch("-e", "No effect: each thread has one form of heading"),
            ],
            run: |t, arguments| Ok(thread_dump::text(t, arguments.is_on("-l"))),
        },
    ),
    (
        21,
        Command {
            name: "Thread.dump_to_file",
            description: "Writes the stacks of all threads, virtual ones too, to a file.",
            impact: "Medium: it stops one thread after another",
            access: Access::Control,
            parameters: &[
                Parameter::required("filepath", "The file, from the program's working folder; %p is the process id"),
                Parameter::option("-format", Kind::Text, "plain, which is the default, or json"),
                Parameter::switch("-overwrite", "Replace the file if it exists"),
            ],
            run: dump_to_file,
        },
    ),
    (
        25,
        Command {
            name: "Thread.vthread_scheduler",
            description: "Describes the scheduler of virtual threads.",
            impact: "Low",
            access: Access::Monitor,
            parameters: &[],
            run: |t, _| ask_about_virtual_threads(t, "printScheduler"),
        },
    ),
    (
        25,
        Command {
            name: "Thread.vthread_pollers",
            description: "Describes the pollers that wait for the sockets of virtual threads.",
            impact: "Low",
            access: Access::Monitor,
            parameters: &[],
            run: |t, _| ask_about_virtual_threads(t, "printPollers"),
        },
    ),
];

fn dump_to_file(t: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let method = match arguments.text("-format").unwrap_or("plain").to_lowercase().as_str() {
        "plain" | "text" => "dumpThreads",
        "json" => "dumpThreadsToJson",
        other => return Err(illegal_argument(t, &format!("-format is plain or json, and not {other}"))),
    };
    let path = t.new_string(&console::with_process_id(arguments.text("filepath").unwrap_or_default()))?;
    let (dumper, args) = ("jdk/internal/vm/ThreadDumper", [path.into(), arguments.is_on("-overwrite").into()]);
    class::call_static(t, class::load_boot(t, dumper)?, method, "(Ljava/lang/String;Z)[B", &args).map(text_of)
}

fn ask_about_virtual_threads(t: &'static Thread, method: &str) -> JResult<String> {
    class::call_static(t, class::load_boot(t, "jdk/internal/vm/JcmdVThreadCommands")?, method, "()[B", &[]).map(text_of)
}
