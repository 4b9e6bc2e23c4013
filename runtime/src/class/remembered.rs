//! A failure to resolve is final: every later attempt throws the same error (JVMS 5.4.3).
//!
//! What is kept is a summary. The error itself would keep alive the classes in its stack trace, and whatever its
//! causes and its catchers have put in it.

use super::exceptions;
use crate::object::{Class, Edition, Handle, JResult, Root, Site, Thrown, known};
use crate::thread::Thread;

/// Runs `resolve` unless the site has failed before with a `LinkageError`.
pub(super) fn attempt<T>(
    t: &'static Thread,
    from: &Edition,
    site: Site,
    resolve: impl FnOnce() -> JResult<T>,
) -> JResult<T> {
    let earlier_error = || from.pool.outcomes.lock().get(&site).and_then(|outcome| outcome.err());
    if let Some(error) = earlier_error() {
        return Err(throw_again(t, from, error));
    }
    match resolve() {
        Ok(resolved) => earlier_error().map_or(Ok(resolved), |error| Err(throw_again(t, from, error))),
        Err(_) if exceptions::pending_is(t, &known::LINKAGE_ERROR) => Err(remember_pending(t, from, site)),
        Err(thrown) => Err(thrown),
    }
}

/// With no memory for the summary, that error is thrown instead, and the site may be tried again.
#[cold]
fn remember_pending(t: &'static Thread, from: &Edition, site: Site) -> Thrown {
    t.scope(|| {
        let error = t.handle(t.take_pending());
        // As on HotSpot, a call site forgets the cause.
        let summary = summarize(t, from, error, matches!(site, Site::Entry(_)));
        summary.map_or(Thrown, |summary| {
            from.pool.outcomes.lock().entry(site).or_insert_with(|| Err(from.add_root(summary.obj())));
            t.set_pending(error.obj())
        })
    })
}

/// Throws a copy, with the present stack trace.
#[cold]
pub(super) fn throw_again(t: &'static Thread, from: &Edition, summary: &'static Root) -> Thrown {
    t.scope(|| {
        let copy = summarize(t, from, summary.handle(), true).and_then(|copy| {
            for throwable in [copy].into_iter().chain(cause_of(t, copy)) {
                super::call_virtual(t, "fillInStackTrace", "()Ljava/lang/Throwable;", &[throwable.into()])?;
            }
            Ok(copy)
        });
        copy.map_or(Thrown, |copy| t.set_pending(copy.obj()))
    })
}

fn cause_of(t: &'static Thread, error: Handle) -> Option<Handle> {
    Some(t.field(error, &known::THROWABLE_CAUSE)).filter(|cause| !cause.is_null() && !cause.same(error))
}

/// A new throwable with the same message. Its class is the nearest one that `from` may keep, and that needs no more.
fn summarize(t: &'static Thread, from: &Edition, error: Handle, with_cause: bool) -> JResult<Handle> {
    let is_plain = |class: &'static Class| {
        let outlives = class.unit.is_permanent || class.unit == from.class().unit;
        class.is_boot() || outlives && class.fields().iter().all(|field| field.is_static())
    };
    let class = error.class().ancestry().find(|class| !class.is_abstract() && class.ancestry().all(is_plain));
    let summary = t.new_instance(class.unwrap_or(known::THROWABLE.get()))?;
    let cause = match cause_of(t, error).filter(|_| with_cause) {
        Some(cause) => summarize(t, from, cause, false)?,
        None => summary,
    };
    let no_trace = t.field(known::THROWABLE.get().mirror(), &known::THROWABLE_UNASSIGNED_STACK);
    summary.set_ref(&known::THROWABLE_MESSAGE, t.field(error, &known::THROWABLE_MESSAGE));
    summary.set_ref(&known::THROWABLE_CAUSE, cause);
    summary.set_ref(&known::THROWABLE_STACK_TRACE, no_trace);
    exceptions::reset_suppressed(summary);
    Ok(summary)
}
