//! Suspending, resuming and interrupting threads.

use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Out, Outcome, borrow_array, threads, virtual_threads};
use crate::class;
use crate::object::Handle;
use crate::thread::{self, Thread};

pub(super) const FUNCTIONS: &[Function] =
    functions![5 => one::<true>, 6 => one::<false>, 8 => interrupt, 92 => listed::<true>, 93 => listed::<false>];

/// A thread that suspends itself goes on until its next poll.
fn change(t: &'static Thread, thread: Handle, suspends: bool) -> Outcome {
    let object = threads::living(t, thread)?;
    let is_news = match suspends {
        _ if virtual_threads::is_virtual(object.obj()) => Some(virtual_threads::set_suspended(t, object, suspends)),
        true => t.holding(object, |held| t.suspend(held)),
        false => thread::with_thread(object.obj(), |other| other.debugged.resume()),
    };
    let no_news = if suspends { Error::THREAD_SUSPENDED } else { Error::THREAD_NOT_SUSPENDED };
    no_news.unless(is_news.ok_or(Error::THREAD_NOT_ALIVE)?)
}

extern "C" fn one<const SUSPENDS: bool>(env: &Environment, thread: Handle) -> Outcome {
    env.enter_with(Capabilities::SUSPEND, |t| change(t, thread, SUSPENDS).map(|()| t.poll()))
}

unsafe extern "C" fn listed<const SUSPENDS: bool>(
    env: &Environment,
    count: i32,
    list: *const Handle,
    results: Out<Outcome>,
) -> Outcome {
    env.enter_with(Capabilities::SUSPEND, |t| {
        // SAFETY: the agent passes that many.
        let list = unsafe { borrow_array(list, count) }?;
        Error::NULL_POINTER.unless(results.is_wanted())?;
        let mut outcomes = vec![Err(Error::INVALID_THREAD); list.len()];
        // The current thread comes last.
        let mut order: Vec<_> = (0..list.len()).filter(|&index| !list[index].is_null()).collect();
        order.sort_by_key(|&index| list[index].obj() == threads::running_on(t));
        order.into_iter().for_each(|index| outcomes[index] = change(t, list[index], SUSPENDS));
        t.poll();
        // SAFETY: the agent has room for a result for each.
        unsafe { results.fill(outcomes) }
    })
}

extern "C" fn interrupt(env: &Environment, thread: Handle) -> Outcome {
    env.enter_with(Capabilities::SIGNAL_THREAD, |t| {
        let object = threads::living(t, thread)?;
        // Only its scheduler can wake a virtual thread.
        if virtual_threads::is_virtual(object.obj()) {
            return Ok(t.scope(|| class::call_virtual(t, "interrupt", "()V", &[object.into()]).map(drop))?);
        }
        threads::holding(t, thread, |held| {
            held.interrupt();
            Ok(())
        })
    })
}
