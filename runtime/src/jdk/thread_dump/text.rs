//! A thread dump as text, in the form that thread dump viewers read.

use super::{DumpedThread, deadlocks, held_synchronizers, synchronizer_owner, take};
use crate::jdk::properties::{VM_NAME, mode_name};
use crate::jdk::{machine, threads};
use crate::object::{Body, Class, Handle, Method, known, string_text};
use crate::options;
use crate::thread::{Status, Thread};
use std::fmt::Write as _;

/// `java.base@17.0.2`; none for an unnamed module.
pub fn module_text(class: &Class) -> Option<String> {
    let (name, version) = (class.module.name.as_deref()?, class.module.version());
    Some(version.map_or_else(|| name.to_owned(), |version| format!("{name}@{version}")))
}

/// `Thread.java:840`
fn source_text(method: &Method, bci: u32) -> String {
    match (method.source_file(), method.line_at(bci as usize)) {
        _ if method.body == Body::Native => "Native Method".to_owned(),
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (file, _) => file.unwrap_or("Unknown Source").to_owned(),
    }
}

/// `java.lang.Thread.run(Thread.java:840)`
pub fn frame_text(method: &Method, bci: u32) -> String {
    format!("{method}({})", source_text(method, bci))
}

/// How a dump words a [`Status`].
struct Wording {
    in_heading: &'static str,
    state: &'static str,
    /// What the thread is doing with its blocker.
    activity: &'static str,
}

fn wording(dumped: &DumpedThread) -> Wording {
    let (waiting, in_wait, parking) = ("waiting on condition", "in Object.wait()", "parking to wait for ");
    let rows = [
        (Status::Sleeping, waiting, "TIMED_WAITING (sleeping)", ""),
        (Status::Waiting, in_wait, "WAITING (on object monitor)", "waiting on"),
        (Status::TimedWaiting, in_wait, "TIMED_WAITING (on object monitor)", "waiting on"),
        (Status::Parked, waiting, "WAITING (parking)", parking),
        (Status::TimedParked, waiting, "TIMED_WAITING (parking)", parking),
        (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)", "waiting to lock"),
    ];
    let row = rows.into_iter().find(|&(status, ..)| dumped.is(status));
    let (_, in_heading, state, activity) = row.unwrap_or((Status::Runnable, "runnable", "RUNNABLE", ""));
    Wording { in_heading, state, activity }
}

/// Describes all threads. `with_synchronizers` adds the locks of `java.util.concurrent`. Runs no Java code.
pub fn text(t: &'static Thread, with_synchronizers: bool) -> String {
    let synchronizers = with_synchronizers.then(|| held_synchronizers(t));
    let dump = take(t, |_| true);
    let (now, mode) = (chrono::Local::now().format("%Y-%m-%d %H:%M:%S"), mode_name(options::get().mode));
    let mut text = format!("{now}\nFull thread dump {VM_NAME} ({} {mode}):\n\n", env!("CARGO_PKG_VERSION"));
    for dumped in &dump {
        _ = match &dumped.mounted {
            None => writeln!(
                text,
                "{}\n   java.lang.Thread.State: {}\n{}",
                heading(dumped),
                wording(dumped).state,
                stack(dumped)
            ),
            Some(mounted) => writeln!(text, "{}\n{}", heading(dumped), carried(dumped, mounted)),
        };
        if let Some(all) = &synchronizers {
            let own = all.iter().filter(|lock| synchronizer_owner(lock.obj()) == dumped.thread.obj());
            let lines: String = own.map(|&lock| format!("\t- {}\n", describe(lock))).collect();
            _ = writeln!(
                text,
                "   Locked ownable synchronizers:\n{}",
                if lines.is_empty() { "\t- None\n" } else { &lines }
            );
        }
    }
    let circles = deadlocks(&dump, true);
    text.extend(circles.iter().map(|circle| deadlock(circle)));
    if let count @ 1.. = circles.len() {
        _ = writeln!(text, "Found {count} deadlock{}.\n", if count == 1 { "" } else { "s" });
    }
    text
}

fn name_of(thread: Handle) -> String {
    string_text(thread.obj().get(&known::THREAD_NAME))
}

fn describe(object: Handle) -> String {
    let class = match object.class() {
        class if known::CLASS.is(class) => format!("{class} for {}", Class::of_mirror(object.obj())),
        class => class.to_string(),
    };
    format!("<{:#018x}> (a {class})", object.obj().address())
}

fn heading(dumped: &DumpedThread) -> String {
    let (thread, os_id) = (dumped.thread.obj(), dumped.os_id);
    let (holder, field) = threads::moved_field(thread, &known::THREAD_PRIORITY, &known::HOLDER_PRIORITY);
    let priority = if holder.is_null() { threads::NORMAL_PRIORITY } else { holder.get(field) };
    let daemon = if threads::is_daemon(thread) { " daemon" } else { "" };
    // Scripts look for the kernel's id of a thread in the form that their JDK's own VM gives.
    let (in_brackets, native_id) = match crate::release::current().dumps_decimal_ids {
        true => (format!(" [{os_id}]"), os_id.to_string()),
        false => (String::new(), format!("{os_id:#x}")),
    };
    format!(
        "\"{}\" #{}{in_brackets}{daemon} prio={priority} os_prio=0 cpu={:.2}ms elapsed={:.2}s tid={:#018x} nid={native_id} {}",
        name_of(dumped.thread),
        dumped.id,
        machine::processor_time(os_id, true).unwrap_or_default().as_secs_f64() * 1000.0,
        dumped.age.as_secs_f64(),
        thread.get(&known::THREAD_EETOP),
        wording(dumped.mounted.as_deref().unwrap_or(dumped)).in_heading,
    )
}

fn stack(dumped: &DumpedThread) -> String {
    let (mut text, mut monitors) = (String::new(), dumped.monitors.iter().peekable());
    let activity = wording(dumped).activity;
    for (depth, &(method, bci)) in dumped.frames.iter().enumerate() {
        let module = module_text(method.class).map(|module| module + "/").unwrap_or_default();
        _ = writeln!(text, "\tat {method}({module}{})", source_text(method, bci));
        if depth == 0 && !activity.is_empty() && !dumped.blocker.is_null() && dumped.mounted.is_none() {
            _ = writeln!(text, "\t- {activity} {}", describe(dumped.blocker));
        }
        while let Some(monitor) = monitors.next_if(|monitor| monitor.depth == Some(depth)) {
            _ = writeln!(text, "\t- locked {}", describe(monitor.object));
        }
    }
    monitors.for_each(|monitor| _ = writeln!(text, "\t- locked {}", describe(monitor.object)));
    text
}

fn carried(carrier: &DumpedThread, mounted: &DumpedThread) -> String {
    let id = mounted.id;
    format!("   Carrying virtual thread #{id}\n{}   Mounted virtual thread #{id}\n{}", stack(carrier), stack(mounted))
}

fn deadlock(circle: &[&DumpedThread]) -> String {
    let mut text = format!("Found one Java-level deadlock:\n{:=<29}\n", "");
    for waiter in circle {
        let (address, class) = (waiter.blocker.obj().address(), waiter.blocker.class());
        let wish = match waiter.is_parked() {
            true => format!("waiting for ownable synchronizer {address:#018x}, (a {class})"),
            false => format!("waiting to lock monitor {address:#018x} (object {address:#018x}, a {class})"),
        };
        _ = writeln!(
            text,
            "\"{}\":\n  {wish},\n  which is held by \"{}\"\n",
            name_of(waiter.thread),
            name_of(waiter.owner)
        );
    }
    _ = writeln!(text, "Java stack information for the threads listed above:\n{:=<51}", "");
    circle.iter().for_each(|waiter| _ = write!(text, "\"{}\":\n{}", name_of(waiter.thread), stack(waiter)));
    text + "\n"
}
