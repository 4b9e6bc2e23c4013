//! Java's monitors: who holds them, who waits, and their events.

use super::table::{Function, functions};
use super::threads::{self, Held};
use super::{Capabilities, Environment, Error, Out, Outcome, events, give_array};
use crate::interpreter::inspect::Stack;
use crate::jni::Env as Jni;
use crate::object::{Handle, Obj};
use crate::release;
use crate::thread::{self, MonitorEvent, Status, Thread, continuation};

pub(super) const FUNCTIONS: &[Function] =
    functions![10 => owned, 11 => contended, 59 => usage, 153 => owned_with_depths];

pub fn met_monitor(t: &'static Thread, object: Handle, event: MonitorEvent) {
    if !Capabilities::ever_taken().contains(Capabilities::GENERATE_MONITOR_EVENTS) || t.object.get().is_null() {
        return;
    }
    t.scope(|| {
        let (jni, thread, object) = (Jni::of(t), threads::current(t), t.handle(object.obj()));
        match event {
            MonitorEvent::Contended => events::MONITOR_CONTENDED_ENTER.post(t, |env, it| it(env, jni, thread, object)),
            MonitorEvent::Entered => events::MONITOR_CONTENDED_ENTERED.post(t, |env, it| it(env, jni, thread, object)),
            MonitorEvent::Wait { millis } => {
                events::MONITOR_WAIT.post(t, |env, it| it(env, jni, thread, object, millis))
            }
            MonitorEvent::Waited { has_timed_out } => {
                events::MONITOR_WAITED.post(t, |env, it| it(env, jni, thread, object, has_timed_out))
            }
        }
    });
}

/// How many entries of the current thread's lock list its youngest activation has made.
pub(super) fn held_by_youngest(t: &Thread) -> usize {
    t.monitors_by_frame().into_iter().filter(|it| it.depth == Some(0)).count()
}

#[repr(C)]
struct Owned {
    monitor: Handle,
    /// -1 for one that JNI has entered.
    depth: i32,
}

fn awaited_by(held: Held) -> Obj {
    match (held.runner(), held.stack()) {
        (Some(runner), _) => runner.blocked_on.get(),
        (_, Stack::Parked(parked)) => continuation::awaited_monitor(parked),
        _ => Obj::NULL,
    }
}

/// From the youngest frame on, in the order in which each took them, and each once. A thread does not own the monitor that it waits on.
fn owned_by(t: &Thread, held: Held) -> Vec<Owned> {
    let mut owned: Vec<Owned> = Vec::new();
    let mut entries = match (held.runner(), held.stack()) {
        (Some(runner), _) => runner.monitors_by_frame(),
        (_, Stack::Parked(parked)) => thread::parked_monitors_by_frame(parked),
        _ => Vec::new(),
    };
    entries.reverse();
    entries.sort_by_key(|it| it.depth.unwrap_or(usize::MAX));
    for it in entries {
        if it.object != awaited_by(held) && owned.iter().all(|known| known.monitor.obj() != it.object) {
            owned.push(Owned { monitor: t.handle(it.object), depth: it.depth.map_or(-1, |depth| depth as i32) });
        }
    }
    owned
}

extern "C" fn owned(env: &Environment, thread: Handle, count: Out<i32>, out: Out<*mut Handle>) -> Outcome {
    env.enter_with(Capabilities::GET_OWNED_MONITOR_INFO, |t| {
        threads::holding(t, thread, |held| {
            out.set_array(&count, owned_by(t, held).iter().map(|it| it.monitor).collect())
        })
    })
}

extern "C" fn owned_with_depths(env: &Environment, thread: Handle, count: Out<i32>, out: Out<*mut Owned>) -> Outcome {
    env.enter_with(Capabilities::GET_OWNED_MONITOR_STACK_DEPTH_INFO, |t| {
        threads::holding(t, thread, |held| out.set_array(&count, owned_by(t, held)))
    })
}

/// Whether a thread that is blocked on a monitor has yet to be notified.
fn awaits_notice(thread: Obj) -> bool {
    [Status::Waiting as i32, Status::TimedWaiting as i32].contains(&threads::status_of(thread))
}

fn contends(thread: Obj) -> bool {
    release::current().waiting_is_contending || !awaits_notice(thread)
}

extern "C" fn contended(env: &Environment, thread: Handle, out: Out<Handle>) -> Outcome {
    env.enter_with(Capabilities::GET_CURRENT_CONTENDED_MONITOR, |t| {
        threads::holding(t, thread, |held| {
            let has_status = held.runner().map_or(held.object.obj(), |runner| runner.object.get());
            out.set(t.handle(if contends(has_status) { awaited_by(held) } else { Obj::NULL }))
        })
    })
}

#[repr(C)]
struct Usage {
    owner: Handle,
    entries: i32,
    contender_count: i32,
    contenders: *mut Handle,
    waiter_count: i32,
    waiters: *mut Handle,
}

extern "C" fn usage(env: &Environment, object: Handle, out: Out<Usage>) -> Outcome {
    env.enter_with(Capabilities::GET_MONITOR_INFO, |t| {
        Error::INVALID_OBJECT.unless(!object.is_null())?;
        thread::stop_the_world(t, |all| {
            let all = all.iter().filter(|it| !it.object.get().is_null());
            let (blocked, others): (Vec<&Thread>, Vec<&Thread>) =
                all.partition(|it| it.blocked_on.get() == object.obj());
            let owner = others.into_iter().find(|it| it.locks.contains(object.obj()));
            let those = |picks: fn(Obj) -> bool| -> Vec<Handle> {
                blocked.iter().filter(|it| picks(it.object.get())).map(|it| t.handle(threads::running_on(it))).collect()
            };
            let (contenders, waiters) = (those(contends), those(awaits_notice));
            out.set(Usage {
                owner: owner.map_or(Handle::NULL, |owner| t.handle(threads::running_on(owner))),
                entries: owner
                    .map_or(0, |it| it.locks.objects().iter().filter(|&&it| it == object.obj()).count() as i32),
                contender_count: contenders.len() as i32,
                contenders: give_array(contenders)?,
                waiter_count: waiters.len() as i32,
                waiters: give_array(waiters)?,
            })
        })
    })
}
