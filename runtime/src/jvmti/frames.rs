//! A thread's stack, as methods and places in them.

use super::exchange::allocate;
use super::table::{Function, functions};
use super::threads::{self, Held};
use super::{Environment, Error, Out, Outcome, borrow_array};
use crate::interpreter::inspect::Activation;
use crate::object::compiled::Invalidation;
use crate::object::{Handle, Method};
use crate::thread::{self, Thread};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;

pub(super) const FUNCTIONS: &[Function] =
    functions![16 => count, 19 => location, 100 => all_traces, 101 => listed_traces, 104 => trace];

/// The activation that has `depth` younger ones, and its height.
pub(super) fn activation_at(held: Held, depth: i32) -> Outcome<(Activation, usize)> {
    let (depth, all) = (usize::try_from(depth).map_err(|_| Error::ILLEGAL_ARGUMENT)?, held.activations(usize::MAX));
    Ok((*all.get(depth).ok_or(Error::NO_MORE_FRAMES)?, all.len() - depth))
}

/// Has activations that stand still go on in the interpreter. A safepoint.
pub(super) fn leave_compiled_code(t: &Thread, activations: &[Activation]) {
    if activations.iter().any(|it| it.compiled_code().is_some_and(|code| !code.invalid.load(Relaxed))) {
        thread::stop_the_world(t, |threads| invalidate_code_of(threads, activations));
    }
}

/// The same with the world stopped.
pub(super) fn invalidate_code_of(threads: &[&Thread], activations: &[Activation]) {
    let running: FxHashSet<_> = activations.iter().filter_map(|it| Some(it.compiled_code()?.range.start)).collect();
    thread::invalidate(threads, |code| running.contains(&code.range.start), Invalidation::Replaced);
}

#[derive(Clone, Copy)]
#[repr(C)]
struct FrameInfo {
    method: &'static Method,
    location: i64,
}

fn describe(activation: &Activation) -> FrameInfo {
    FrameInfo { method: activation.method, location: activation.bci() }
}

extern "C" fn count(env: &Environment, thread: Handle, out: Out<i32>) -> Outcome {
    env.enter(|t| threads::holding(t, thread, |held| out.set(held.activations(usize::MAX).len() as i32)))
}

extern "C" fn location(env: &Environment, thread: Handle, depth: i32, method: Out<&Method>, at: Out<i64>) -> Outcome {
    env.enter(|t| {
        threads::holding(t, thread, |held| {
            let depth = usize::try_from(depth).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
            let info = describe(held.activations(depth + 1).get(depth).ok_or(Error::NO_MORE_FRAMES)?);
            method.set(info.method).and(at.set(info.location))
        })
    })
}

/// A negative `start` counts from the oldest frame.
unsafe extern "C" fn trace(
    env: &Environment,
    thread: Handle,
    start: i32,
    most: i32,
    frames: Out<FrameInfo>,
    count: Out<i32>,
) -> Outcome {
    env.enter(|t| {
        let most = usize::try_from(most).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
        threads::holding(t, thread, |held| {
            let all = held.activations(usize::try_from(start).map_or(usize::MAX, |start| start + most.max(1)));
            let first = match start {
                0 => Some(0),
                1.. => Some(start as usize).filter(|&first| first < all.len()),
                _ => all.len().checked_sub(start.unsigned_abs() as usize),
            };
            let wanted = all[first.ok_or(Error::ILLEGAL_ARGUMENT)?..].iter().take(most);
            count.set(wanted.len() as i32)?;
            // SAFETY: the agent has room for `most`.
            unsafe { frames.fill(wanted.map(describe)) }
        })
    })
}

#[repr(C)]
struct StackInfo {
    thread: Handle,
    state: i32,
    frames: *mut FrameInfo,
    count: i32,
}

/// The frames follow the list in one piece of memory.
fn give_traces(t: &'static Thread, objects: &[Handle], most: i32, out: Out<*mut StackInfo>) -> Outcome {
    let most = usize::try_from(most).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    Error::NULL_POINTER.unless(out.is_wanted())?;
    Error::INVALID_THREAD.unless(objects.iter().all(|&object| threads::is_thread(object)))?;
    let traces: Vec<(i32, Vec<FrameInfo>)> = thread::stop_the_world(t, |all| {
        let trace = |&object: &Handle| {
            let held = Held::among(all, object);
            let frames = held.map_or(Vec::new(), |held| held.activations(most).iter().map(describe).collect());
            (threads::state_of(object, held), frames)
        };
        objects.iter().map(trace).collect()
    });
    let frame_count: usize = traces.iter().map(|trace| trace.1.len()).sum();
    let infos =
        allocate(objects.len() * size_of::<StackInfo>() + frame_count * size_of::<FrameInfo>())?.cast::<StackInfo>();
    let mut frames = infos.wrapping_add(objects.len()).cast::<FrameInfo>();
    for (index, (&thread, (state, trace))) in objects.iter().zip(traces).enumerate() {
        // SAFETY: the memory was measured for all of these.
        unsafe {
            infos.add(index).write(StackInfo { thread, state, frames, count: trace.len() as i32 });
            frames.copy_from(trace.as_ptr(), trace.len());
            frames = frames.add(trace.len());
        }
    }
    out.set(infos)
}

extern "C" fn all_traces(env: &Environment, most: i32, out: Out<*mut StackInfo>, count: Out<i32>) -> Outcome {
    env.enter(|t| {
        let objects = threads::all(t);
        count.set(objects.len() as i32)?;
        give_traces(t, &objects, most, out)
    })
}

unsafe extern "C" fn listed_traces(
    env: &Environment,
    count: i32,
    list: *const Handle,
    most: i32,
    out: Out<*mut StackInfo>,
) -> Outcome {
    // SAFETY: the agent passes that many.
    env.enter(|t| give_traces(t, unsafe { borrow_array(list, count) }?, most, out))
}
