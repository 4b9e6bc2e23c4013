//! A thread dump as text.

use super::{deadlocked, take};
use crate::jdk::properties::VM_NAME;
use crate::jdk::threads;
use crate::object::{Body, Handle, Method, known, string_text};
use crate::thread::{Status, Thread};
use std::fmt::Write as _;

/// `java.lang.Thread.run(Thread.java:840)`
pub fn frame_text(method: &Method, bci: u32) -> String {
    let file = method.source_file();
    match (file, method.line_at(bci as usize)) {
        _ if method.body == Body::Native => format!("{method}(Native Method)"),
        (Some(file), Some(line)) => format!("{method}({file}:{line})"),
        (file, _) => format!("{method}({})", file.unwrap_or("Unknown Source")),
    }
}

/// Each status's `Thread.State`, and what the thread is doing with its blocker.
const STATES: [(Status, &str, &str); 6] = [
    (Status::Sleeping, "TIMED_WAITING (sleeping)", ""),
    (Status::Waiting, "WAITING (on object monitor)", "waiting on"),
    (Status::TimedWaiting, "TIMED_WAITING (on object monitor)", "waiting on"),
    (Status::Parked, "WAITING (parking)", "parking to wait for"),
    (Status::TimedParked, "TIMED_WAITING (parking)", "parking to wait for"),
    (Status::Blocked, "BLOCKED (on object monitor)", "waiting to lock"),
];

/// Prints all threads to standard output, in the form that thread dump viewers read. Runs no Java code.
pub fn print(t: &'static Thread) {
    let dump = take(t, |_| true);
    let name_of = |thread| string_text(t.field(thread, &known::THREAD_NAME));
    let describe = |object: Handle| format!("<{:#018x}> (a {})", object.obj().address(), object.class());
    let mut text = format!("Full thread dump {VM_NAME} ({}):\n\n", env!("CARGO_PKG_VERSION"));
    for dumped in &dump {
        let (name, id) = (name_of(dumped.thread), dumped.id);
        let daemon = if threads::is_daemon(dumped.thread.obj()) { " daemon" } else { "" };
        let known_state = STATES.iter().find(|(status, ..)| dumped.is(*status));
        let (state, activity) = known_state.map_or(("RUNNABLE", ""), |&(_, state, activity)| (state, activity));
        _ = writeln!(text, "\"{name}\" #{id}{daemon}\n   java.lang.Thread.State: {state}");
        for (depth, &(method, bci)) in dumped.frames.iter().enumerate() {
            _ = writeln!(text, "\tat {}", frame_text(method, bci));
            if depth == 0 && !dumped.blocker.is_null() {
                _ = writeln!(text, "\t- {activity} {}", describe(dumped.blocker));
            }
        }
        dumped.monitors.iter().for_each(|&monitor| _ = writeln!(text, "\t- locked {}", describe(monitor)));
        text.push('\n');
    }
    let stuck = deadlocked(&dump, true);
    if !stuck.is_empty() {
        text += "Found a Java-level deadlock:\n";
    }
    for waiter in stuck {
        let (name, owner) = (name_of(waiter.thread), name_of(waiter.owner));
        _ = writeln!(text, "  \"{name}\" waits for {}, which \"{owner}\" holds", describe(waiter.blocker));
    }
    t.blocking(|| crate::console::write(&text));
}
