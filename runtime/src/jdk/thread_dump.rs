//! What every thread is doing at one moment, for `getAllStackTraces`, SIGQUIT and the management beans.

use super::properties::VM_NAME;
use super::{field_offset, stack_trace, threads};
use crate::object::{Handle, Hints, JResult, Method, Obj, Value, known};
use crate::thread::activity::Tally;
use crate::thread::{self, Status, Thread, string_text};
use std::fmt::Write as _;
use std::io::Write as _;
use std::ops::ControlFlow;

pub struct Snapshot {
    pub thread: Handle,
    /// The bits of a [`Status`].
    pub status: i32,
    pub frames: Vec<(&'static Method, u32)>,
    /// The monitor that it is blocked or waiting on, or what it is parked for.
    pub blocker: Handle,
    /// The monitors that it holds, youngest first.
    pub monitors: Vec<Handle>,
    /// The `Thread` that holds `blocker`.
    pub owner: Handle,
    pub blocked: Tally,
    pub waited: Tally,
}

impl Snapshot {
    pub fn is(&self, status: Status) -> bool {
        self.status == status as i32
    }

    fn is_parked(&self) -> bool {
        self.is(Status::Parked) || self.is(Status::TimedParked)
    }

    fn name(&self, t: &Thread) -> String {
        string_text(t.field(self.thread, known::THREAD_NAME.offset()))
    }
}

/// Stops the world, and notes the live threads that are `wanted`.
pub fn take(t: &'static Thread, wanted: impl Fn(Obj) -> bool) -> Vec<Snapshot> {
    thread::stop_the_world(t, |all| {
        let chosen = all.iter().filter(|other| threads::is_alive(other.object.get()) && wanted(other.object.get()));
        chosen.map(|other| snapshot(t, other, all)).collect()
    })
}

fn snapshot(t: &Thread, other: &Thread, all: &[&Thread]) -> Snapshot {
    let object = other.object.get();
    let mut frames = Vec::new();
    other.walk(|frame| {
        if !frame.method.hints.contains(Hints::HIDDEN) {
            // The handle keeps the class loaded after the frame is gone.
            t.handle(frame.method.class.mirror().obj());
            frames.push((frame.method, frame.bci));
        }
        ControlFlow::Continue(())
    });
    let (holder, offset) = threads::moved_field(object, &known::THREAD_STATUS, &known::HOLDER_STATUS);
    let status = if holder.is_null() { Status::Runnable as i32 } else { holder.get(offset) };
    let (blocker, owner) = if status == Status::Parked as i32 || status == Status::TimedParked as i32 {
        let blocker = object.get_ref(known::THREAD_PARK_BLOCKER.offset());
        (blocker, synchronizer_owner(blocker))
    } else {
        let monitor = other.blocked_on.get();
        let holds = |holder: &&&Thread| holder.locks.contains(monitor) && holder.blocked_on.get() != monitor;
        (monitor, all.iter().filter(|_| !monitor.is_null()).find(holds).map_or(Obj::NULL, |holder| holder.object.get()))
    };
    let held = other.locks.objects().into_iter().rev().filter(|&monitor| monitor != other.blocked_on.get());
    let monitors = held.map(|monitor| t.handle(monitor)).collect();
    Snapshot {
        thread: t.handle(object),
        status,
        frames,
        blocker: t.handle(blocker),
        monitors,
        owner: t.handle(owner),
        blocked: other.activity.blocked.tally(),
        waited: other.activity.waited.tally(),
    }
}

/// The thread that holds a lock from `java.util.concurrent`, if `blocker` is one.
pub fn synchronizer_owner(blocker: Obj) -> Obj {
    match known::SYNCHRONIZER_OWNER.try_offset() {
        Some(owner) if !blocker.is_null() && known::SYNCHRONIZER.is_supertype_of(blocker.class()) => {
            blocker.get_ref(owner)
        }
        _ => Obj::NULL,
    }
}

/// The threads that wait, in a circle, for each other's monitors or, if asked, for their other locks too.
pub fn deadlocked(snapshots: &[Snapshot], with_synchronizers: bool) -> Vec<&Snapshot> {
    let waits_for = |waiter: &&Snapshot| {
        let counts = waiter.is(Status::Blocked) || (with_synchronizers && waiter.is_parked());
        snapshots.iter().filter(|_| counts).find(|other| other.thread.same(waiter.owner))
    };
    let is_in_circle = |first: &&Snapshot| {
        std::iter::successors(waits_for(first), waits_for)
            .take(snapshots.len())
            .any(|other| other.thread.same(first.thread))
    };
    snapshots.iter().filter(is_in_circle).collect()
}

/// `Thread.dumpThreads`: a trace for each of some threads, null for one that is not alive.
pub fn stack_traces(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let array = args[0].handle();
    let asked: Vec<_> = (0..array.length()).map(|index| t.element(array, index)).collect();
    let snapshots = take(t, |object| asked.iter().any(|thread| thread.obj() == object));
    let trace = |thread: &Handle| match snapshots.iter().find(|snapshot| snapshot.thread.same(*thread)) {
        Some(snapshot) => stack_trace::elements(t, &snapshot.frames),
        None => Ok(Handle::NULL),
    };
    let traces: JResult<Vec<_>> = asked.iter().map(trace).collect();
    let array =
        t.new_array(crate::class::load(t, Handle::NULL, "[[Ljava/lang/StackTraceElement;")?, asked.len() as i32)?;
    traces?.into_iter().enumerate().for_each(|(index, trace)| array.set_element(index, trace));
    Ok(array.into())
}

/// One thread's trace, or null if it is not alive.
pub fn stack_trace(t: &'static Thread, thread: Handle) -> JResult<Handle> {
    let snapshot = take(t, |object| object == thread.obj()).pop();
    snapshot.map_or(Ok(Handle::NULL), |snapshot| stack_trace::elements(t, &snapshot.frames))
}

/// `ThreadSnapshot.create`, for the dumps that include virtual threads. Null if the thread is not alive.
pub fn snapshot_object(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let Some(snapshot) = take(t, |object| object == args[0].handle().obj()).pop() else {
        return Ok(Handle::NULL.into());
    };
    let class = crate::class::load_boot(t, "jdk/internal/vm/ThreadSnapshot")?;
    let (object, offset) = (t.new_instance(class)?, |name| field_offset(t, class, name));
    // The JDK's numbers for being parked, blocked and waiting.
    let blocker_type = if snapshot.is_parked() { 0 } else { 2 - i32::from(snapshot.is(Status::Blocked)) };
    object.set_ref(offset("name")?, t.field(snapshot.thread, known::THREAD_NAME.offset()));
    object.set(offset("threadStatus")?, snapshot.status);
    object.set_ref(offset("stackTrace")?, stack_trace::elements(t, &snapshot.frames)?);
    object.set(offset("blockerTypeOrdinal")?, blocker_type);
    object.set_ref(offset("blockerObject")?, snapshot.blocker);
    Ok(object.into())
}

/// `java.lang.Thread.run(Thread.java:840)`
pub fn frame_text(method: &Method, bci: u32) -> String {
    let file = method.class.file.as_ref().and_then(|file| file.source_file());
    match (file, method.line_at(bci as usize)) {
        _ if method.body == crate::object::Body::Native => format!("{method}(Native Method)"),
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
    let snapshots = take(t, |_| true);
    let describe = |object: Handle| format!("<{:#018x}> (a {})", object.obj().address(), object.class());
    let mut text = format!("Full thread dump {VM_NAME} ({}):\n\n", env!("CARGO_PKG_VERSION"));
    for snapshot in &snapshots {
        let id: i64 = snapshot.thread.get(known::THREAD_ID.offset());
        let daemon = if threads::is_daemon(snapshot.thread.obj()) { " daemon" } else { "" };
        let known_state = STATES.iter().find(|(status, ..)| snapshot.is(*status));
        let (state, activity) = known_state.map_or(("RUNNABLE", ""), |&(_, state, activity)| (state, activity));
        _ = writeln!(text, "\"{}\" #{id}{daemon}\n   java.lang.Thread.State: {state}", snapshot.name(t));
        for (depth, &(method, bci)) in snapshot.frames.iter().enumerate() {
            _ = writeln!(text, "\tat {}", frame_text(method, bci));
            if depth == 0 && !snapshot.blocker.is_null() {
                _ = writeln!(text, "\t- {activity} {}", describe(snapshot.blocker));
            }
        }
        snapshot.monitors.iter().for_each(|&monitor| _ = writeln!(text, "\t- locked {}", describe(monitor)));
        text.push('\n');
    }
    let stuck = deadlocked(&snapshots, true);
    if !stuck.is_empty() {
        text += "Found a Java-level deadlock:\n";
    }
    for waiter in stuck {
        let owner = string_text(t.field(waiter.owner, known::THREAD_NAME.offset()));
        _ = writeln!(text, "  \"{}\" waits for {}, which \"{owner}\" holds", waiter.name(t), describe(waiter.blocker));
    }
    t.blocking(|| _ = std::io::stdout().write_all(text.as_bytes()));
}
