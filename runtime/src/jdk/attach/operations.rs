//! What a tool can ask for. Most operations are older than the diagnostic commands, and do the work of one.

use crate::heap::flags::{self, Origin};
use crate::jdk::commands::{self, Source, agents, memory, vm};
use crate::jdk::thread_dump;
use crate::jdk::values::illegal_argument;
use crate::object::JResult;
use crate::thread::Thread;
use crate::{console, heap};
use std::fs;

pub fn perform(t: &'static Thread, operation: &str, [first, second, third]: &[String; 3]) -> JResult<String> {
    match operation {
        "jcmd" => commands::run(t, first, Source::Attach),
        "properties" => vm::properties(t, "serializePropertiesToByteArray"),
        "agentProperties" => vm::properties(t, "serializeAgentPropertiesToByteArray"),
        "threaddump" => Ok(thread_dump::text(t, first.contains('l'))),
        "datadump" => {
            commands::report_on_console(t);
            Ok(String::new())
        }
        "dumpheap" => {
            let level = third.parse().or_else(|_| match third.as_str() {
                "" => Ok(0),
                _ => Err(illegal_argument(t, &format!("Invalid compress level: [{third}]"))),
            });
            Ok(memory::dump(t, first, level?, false))
        }
        "inspectheap" if second.is_empty() => Ok(memory::histogram(t)),
        "inspectheap" => {
            let (path, text) = (console::with_process_id(second), memory::histogram(t));
            match t.blocking(|| fs::write(&path, text)) {
                Ok(()) => Ok(format!("Heap inspection file created: {path}\n")),
                Err(error) => Err(t.throw("java/io/IOException", format_args!("{path}: {error}"))),
            }
        }
        "printflag" => {
            let flag = flags::in_force(&heap::sizes()).into_iter().find(|flag| flag.name == first);
            Ok(flag.map_or_else(|| format!("no such flag '{first}'\n"), |flag| format!("{flag}\n")))
        }
        "setflag" => match flags::set(first, second, Origin::Attach) {
            Ok(()) => Ok(String::new()),
            Err(refusal) => Err(illegal_argument(t, &refusal)),
        },
        "load" => agents::load(t, first, second == "true", third),
        _ => Err(illegal_argument(t, &format!("Operation {operation} not recognized!"))),
    }
}
