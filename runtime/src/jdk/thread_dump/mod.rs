//! What every thread is doing at one moment, for `getAllStackTraces`, SIGQUIT and the management beans.

mod running;
mod text;
mod virtual_threads;

pub use running::{find_by_id, states_by_id};
pub use text::{frame_text, module_text, text};

use super::values::array_from;
use super::{field_named, stack_trace, threads};
use crate::class;
use crate::object::{Handle, Hints, JResult, Method, Obj, Value, known};
use crate::thread::activity::Tally;
use crate::thread::stack::JavaFrame;
use crate::thread::{self, HeldMonitor, Status, Thread};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub struct DumpedThread {
    pub thread: Handle,
    pub id: i64,
    /// The bits of a [`Status`].
    pub status: i32,
    pub frames: Vec<(&'static Method, u32)>,
    /// The monitor that it is blocked or waiting on, or what it is parked for.
    pub blocker: Handle,
    /// Youngest first. One that it has given up to wait on is among them.
    pub monitors: Vec<Monitor>,
    /// The `Thread` that holds `blocker`.
    pub owner: Handle,
    pub blocked: Tally,
    pub waited: Tally,
    pub os_id: i32,
    pub age: Duration,
    pub is_suspended: bool,
    pub is_in_native: bool,
    /// The virtual thread that it carries.
    pub mounted: Option<Box<DumpedThread>>,
}

/// One entry to a monitor.
#[derive(Clone, Copy)]
pub struct Monitor {
    pub object: Handle,
    /// The index of the frame that made it; none if C code did.
    pub depth: Option<usize>,
}

impl DumpedThread {
    pub fn is(&self, status: Status) -> bool {
        self.status == status as i32
    }

    /// The monitors that no other thread can enter.
    pub fn owned_monitors(&self) -> impl Iterator<Item = Monitor> {
        self.monitors.iter().copied().filter(|monitor| self.is_parked() || !monitor.object.same(self.blocker))
    }

    fn is_parked(&self) -> bool {
        self.is(Status::Parked) || self.is(Status::TimedParked)
    }
}

/// Stops the world, and notes the live threads that are `wanted`.
pub fn take(t: &'static Thread, wanted: impl Fn(Obj) -> bool) -> Vec<DumpedThread> {
    thread::stop_the_world(t, |all| {
        let chosen = all.iter().filter(|other| threads::is_alive(other.object.get()) && wanted(other.object.get()));
        let owners = LazyCell::new(|| {
            let held = all.iter().flat_map(|holder| monitors_of(holder).map(|monitor| (monitor, holder.current.get())));
            held.collect::<FxHashMap<_, _>>()
        });
        chosen.map(|other| dump_thread(t, other, |monitor| owners.get(&monitor).copied())).collect()
    })
}

/// The same for the threads with these ids.
pub fn take_by_id(t: &'static Thread, ids: &[i64]) -> FxHashMap<i64, DumpedThread> {
    let ids: FxHashSet<_> = ids.iter().copied().collect();
    take(t, |thread| ids.contains(&id_of(thread))).into_iter().map(|dumped| (dumped.id, dumped)).collect()
}

pub fn id_of(thread: Obj) -> i64 {
    thread.get(&known::THREAD_ID)
}

/// Youngest first, and without the one that the thread has given up to wait on.
fn monitors_of(stopped: &Thread) -> impl Iterator<Item = Obj> {
    stopped.locks.objects().into_iter().rev().filter(|&monitor| monitor != stopped.blocked_on.get())
}

fn dump_thread(t: &Thread, other: &Thread, owner_of: impl FnOnce(Obj) -> Option<Obj>) -> DumpedThread {
    let mut trace = Trace::default();
    other.walk_carrier(|frame| trace.note(t, frame));
    let monitors = trace.place(t, other.carrier_monitors_by_frame());
    let mounted = other.is_in_virtual_thread().then(|| virtual_threads::describe(t, other.mounted(), Some(other)));
    DumpedThread {
        monitors,
        frames: trace.frames,
        mounted: mounted.flatten().map(Box::new),
        ..state(t, other, owner_of)
    }
}

/// The frames of a walk that a dump shows.
#[derive(Default)]
struct Trace {
    frames: Vec<(&'static Method, u32)>,
    /// For each frame of the walk, its index in `frames`, or that of its caller if it is hidden.
    places: Vec<usize>,
}

impl Trace {
    fn note(&mut self, t: &Thread, frame: JavaFrame) -> ControlFlow<()> {
        self.places.push(self.frames.len());
        if !frame.method.hints.contains(Hints::HIDDEN) {
            // The handle keeps the class loaded after the frame is gone.
            t.handle(frame.method.class.mirror().obj());
            self.frames.push((frame.method, frame.bci));
        }
        ControlFlow::Continue(())
    }

    fn place(&self, t: &Thread, held: Vec<HeldMonitor>) -> Vec<Monitor> {
        let place = |depth: usize| self.places.get(depth).copied().filter(|&place| place < self.frames.len());
        held.iter().map(|held| Monitor { object: t.handle(held.object), depth: held.depth.and_then(place) }).collect()
    }
}

/// The same as [`take`] for one thread of either kind.
fn take_one(t: &'static Thread, thread: Handle) -> Option<DumpedThread> {
    match threads::is_virtual(thread.obj()) {
        true => virtual_threads::take_virtual(t, thread),
        false => take(t, |object| object == thread.obj()).pop(),
    }
}

/// The bits of a platform thread's [`Status`].
fn status_of(thread: Obj) -> i32 {
    let (holder, field) = threads::moved_field(thread, &known::THREAD_STATUS, &known::HOLDER_STATUS);
    if holder.is_null() { Status::Runnable as i32 } else { holder.get(field) }
}

/// A description without frames or monitors, for which the thread need not be stopped.
fn state(t: &Thread, other: &Thread, owner_of: impl FnOnce(Obj) -> Option<Obj>) -> DumpedThread {
    let (object, mounted) = (other.object.get(), other.mounted());
    // A carrier counts as waiting for the virtual thread that it runs.
    let status = if mounted.is_null() { status_of(object) } else { Status::Waiting as i32 };
    let (blocker, owner) = if !mounted.is_null() {
        (mounted, mounted)
    } else if status == Status::Parked as i32 || status == Status::TimedParked as i32 {
        let blocker = object.get(&known::THREAD_PARK_BLOCKER);
        (blocker, synchronizer_owner(blocker))
    } else {
        let monitor = other.blocked_on.get();
        (monitor, Some(monitor).filter(|monitor| !monitor.is_null()).and_then(owner_of).unwrap_or(Obj::NULL))
    };
    DumpedThread {
        thread: t.handle(object),
        id: id_of(object),
        status,
        frames: Vec::new(),
        blocker: t.handle(blocker),
        monitors: Vec::new(),
        owner: t.handle(owner),
        blocked: other.activity.blocked.tally(),
        waited: other.activity.waited.tally(),
        os_id: other.activity.os_id.load(Relaxed),
        age: other.activity.age(),
        is_suspended: other.debugged.is_suspended(),
        is_in_native: status == Status::Runnable as i32 && other.is_away(),
        mounted: None,
    }
}

/// The thread that holds a lock from `java.util.concurrent`, if `blocker` is one.
pub fn synchronizer_owner(blocker: Obj) -> Obj {
    match known::SYNCHRONIZER_OWNER.bound() {
        Some(owner) if !blocker.is_null() && known::SYNCHRONIZER.is_supertype_of(blocker.class()) => blocker.get(owner),
        _ => Obj::NULL,
    }
}

/// The locks of `java.util.concurrent` that have an owner. Only they know it, so the whole heap is searched.
pub fn held_synchronizers(t: &'static Thread) -> Vec<Handle> {
    t.find_objects("Heap Inspection Initiated GC", |object| !synchronizer_owner(object).is_null())
}

/// Each circle of threads that wait for each other's monitors or, if asked, for their other locks too.
pub fn deadlocks(dump: &[DumpedThread], with_synchronizers: bool) -> Vec<Vec<&DumpedThread>> {
    let places: FxHashMap<_, _> = dump.iter().map(|dumped| dumped.thread.obj()).zip(0usize..).collect();
    let waits_for = |place: usize| {
        let waiter = &dump[place];
        let counts = waiter.is(Status::Blocked) || (with_synchronizers && waiter.is_parked());
        places.get(&waiter.owner.obj()).copied().filter(|_| counts)
    };
    // Take away the threads that nobody waits for, and so on, until only circles are left.
    let mut waiters = vec![0; dump.len()];
    (0..dump.len()).filter_map(waits_for).for_each(|owner| waiters[owner] += 1);
    let mut free: Vec<_> = (0..dump.len()).filter(|&place| waiters[place] == 0).collect();
    while let Some(place) = free.pop() {
        if let Some(owner) = waits_for(place) {
            waiters[owner] -= 1;
            free.extend((waiters[owner] == 0).then_some(owner));
        }
    }
    let mut circle_from = |first: usize| {
        let places = std::iter::successors(Some(first), |&place| waits_for(place));
        places
            .take_while(|&place| std::mem::take(&mut waiters[place]) > 0)
            .map(|place| &dump[place])
            .collect::<Vec<_>>()
    };
    (0..dump.len()).map(&mut circle_from).filter(|circle| !circle.is_empty()).collect()
}

/// `Thread.dumpThreads`: a trace for each of some threads, null for one that is not alive.
pub fn stack_traces(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let array = args[0].handle();
    let ids: Vec<_> = (0..array.length()).map(|index| id_of(t.element(array, index).obj())).collect();
    let dump = take_by_id(t, &ids);
    let trace = |id| dump.get(&id).map_or(Ok(Handle::NULL), |it| stack_trace::elements(t, &it.frames));
    array_from(t, class::load(t, Handle::NULL, "[Ljava/lang/StackTraceElement;")?, ids, trace).map(Value::Ref)
}

/// One thread's trace, or null if it is not alive.
pub fn stack_trace(t: &'static Thread, thread: Handle) -> JResult<Handle> {
    take_one(t, thread).map_or(Ok(Handle::NULL), |dumped| stack_trace::elements(t, &dumped.frames))
}

/// `ThreadSnapshot.create`, for the dumps that include virtual threads. Null if the thread is not alive.
pub fn snapshot_object(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let Some(dumped) = take_one(t, args[0].handle()) else {
        return Ok(Handle::NULL.into());
    };
    let class = class::load_boot(t, "jdk/internal/vm/ThreadSnapshot")?;
    let object = t.new_instance(class)?;
    // The JDK's numbers for being parked, blocked and waiting.
    let blocker_type = if dumped.is_parked() { 0 } else { 2 - i32::from(dumped.is(Status::Blocked)) };
    object.set_ref(field_named(t, class, "name")?, t.field(dumped.thread, &known::THREAD_NAME));
    object.set(field_named(t, class, "threadStatus")?, dumped.status);
    object.set_ref(field_named(t, class, "stackTrace")?, stack_trace::elements(t, &dumped.frames)?);
    object.set(field_named(t, class, "blockerTypeOrdinal")?, blocker_type);
    object.set_ref(field_named(t, class, "blockerObject")?, dumped.blocker);
    if threads::is_virtual(dumped.thread.obj()) {
        object.set_ref(field_named(t, class, "carrierThread")?, t.field(dumped.thread, &known::VIRTUAL_CARRIER));
    }
    let lock_class = class::load_boot(t, "jdk/internal/vm/ThreadSnapshot$ThreadLock")?;
    let describe = |monitor: Monitor| {
        let lock = class::construct(t, lock_class, "()V", &[])?;
        lock.set(field_named(t, lock_class, "depth")?, monitor.depth.map_or(-1, |depth| depth as i32));
        lock.set_ref(field_named(t, lock_class, "obj")?, monitor.object);
        Ok(lock)
    };
    object.set_ref(field_named(t, class, "locks")?, array_from(t, lock_class, dumped.monitors, describe)?);
    Ok(object.into())
}
