//! Turns what the interpreter reports into events, and carries out what agents have ordered meanwhile.

use super::state::{self, Order, State};
use super::{breakpoints, events, steering, threads};
use crate::class;
use crate::code::{Op, Probes};
use crate::interpreter::debugger::Debugger;
use crate::interpreter::inspect::{self, Rewrite, Stack};
use crate::jni::Env as Jni;
use crate::object::{Code, Frame, Handle, JResult, Kind, Method, Obj, Value};
use crate::thread::Thread;

pub(super) struct Agents;

/// The method and the bytecode's index, as events have them.
pub(super) fn location(frame: Frame) -> (&'static Method, i64) {
    (frame.code().shown_method(), frame.code().note(frame.pc()).bci.into())
}

/// A `jvalue`.
pub(super) fn for_c(value: Value) -> u64 {
    if let Value::Ref(handle) = value { handle.address() as u64 } else { value.bits() }
}

fn has_order(t: &Thread) -> bool {
    state::of(t, |state| state.order.is_some()) == Some(true)
}

impl Debugger for Agents {
    fn translated(&self, code: &Code) {
        breakpoints::arm(code);
    }

    fn probed(&self, t: &'static Thread, frame: Frame) -> JResult<Option<u64>> {
        let (own, (method, bci), jni) = (frame.instruction().probes(), location(frame), Jni::of(t));
        let is_due = |kind| (own & (t.debugged.watched() | Probes::ARMED)).contains(kind) && !has_order(t);
        t.scope(|| {
            let thread = threads::current(t);
            if is_due(Probes::ENTRY) {
                events::METHOD_ENTRY.post(t, |env, callback| callback(env, jni, thread, method));
            }
            if is_due(Probes::STEP) {
                events::SINGLE_STEP.post(t, |env, callback| callback(env, jni, thread, method, bci));
            }
            if is_due(Probes::ARMED) {
                breakpoints::reached(t, frame);
            }
            // No handler covers a return, not even the one that unlocks a synchronized method.
            if own - Probes::ARMED == Probes::STEP && !has_order(t) {
                steering::throw_if_stopped(t)?;
            }
            if is_due(Probes::ARMED) {
                breakpoints::report_access(t, frame)?;
            }
            let has_told_of_exit = is_due(Probes::EXIT);
            if has_told_of_exit {
                // SAFETY: the probe names the register that is about to be returned.
                leaves(t, method, Some(unsafe { t.value(method.result, frame.get(frame.instruction().a)) }));
            }
            Ok(steering::obey(t, frame, has_told_of_exit).unwrap_or_else(|| {
                frame.set_pc(frame.pc() + 1);
                None
            }))
        })
    }

    fn keeps(&self, t: &'static Thread, frame: Frame) -> bool {
        t.debugged.interprets() || steering::is_pop_awaited(t, frame.code().method)
    }

    fn thrown(&self, t: &'static Thread, frame: Frame) -> bool {
        let (code, pc) = (frame.code(), frame.pc());
        if frame.instruction().op() == Op::Throw {
            // The handler that unlocks a synchronized method throws too, but is no bytecode.
            if matches!(code.instruction(pc - 1).op(), Op::MonitorExit | Op::CheckLocks) {
                return false;
            }
            t.debugged.reported.set(Obj::NULL);
        }
        report_throw(t, location(frame));
        let ends_here = |state: &mut State| match state.order {
            Some((height, Order::Pop | Order::Return(_))) => height == inspect::depth(t),
            _ => false,
        };
        if !t.debugged.interprets() || state::of(t, ends_here) != Some(true) {
            return false;
        }
        let Some(probe) = (0..=pc).rev().find(|&it| code.instruction(it).op() == Op::Probe) else { return false };
        t.take_pending();
        frame.set_pc(probe);
        true
    }

    fn caught(&self, t: &'static Thread, frame: Frame) {
        if frame.instruction().op() != Op::Probe && frame.instruction().op() != Op::Trace {
            return;
        }
        t.debugged.reported.set(Obj::NULL);
        if events::EXCEPTION_CATCH.is_enabled() {
            t.scope(|| {
                let (thread, (method, bci)) = (threads::current(t), location(frame));
                let exception = t.handle(frame.obj(frame.code().first_stack_register));
                events::EXCEPTION_CATCH
                    .post(t, |env, callback| callback(env, Jni::of(t), thread, method, bci, exception));
            });
        }
    }

    fn unwound(&self, t: &'static Thread, frame: Frame) {
        if t.debugged.watched().contains(Probes::EXIT) {
            t.scope(|| leaves(t, frame.code().shown_method(), None));
        }
    }

    fn call_native(
        &self,
        t: &'static Thread,
        method: &'static Method,
        arguments: &[Value],
        call: &dyn Fn() -> JResult<Value>,
    ) -> JResult<Value> {
        let (receiver, outer) = (&t.debugged.native_receiver, t.handle(t.debugged.native_receiver.get()));
        receiver.set(if method.is_static() { Obj::NULL } else { arguments[0].handle().obj() });
        if t.debugged.watched().contains(Probes::ENTRY) {
            let thread = threads::current(t);
            events::METHOD_ENTRY.post(t, |env, callback| callback(env, Jni::of(t), thread, method));
        }
        let mut result = call();
        if t.debugged.interprets() {
            result = steering::throw_if_stopped(t).and(result);
        }
        if result.is_err() {
            report_throw(t, (method, -1));
        }
        if t.debugged.watched().contains(Probes::EXIT) {
            leaves(t, method, result.ok());
        }
        receiver.set(outer.obj());
        result
    }

    fn wants_exception(&self, t: &Thread) -> bool {
        let is_news = events::EXCEPTION.is_enabled() && t.pending() != t.debugged.reported.get();
        let awaits_catch = || events::enabled_in(t) & events::EXCEPTION_CATCH.bit() != 0;
        is_news || !t.debugged.watched().is_empty() || events::EXCEPTION_CATCH.is_enabled() && awaits_catch()
    }

    fn take_rewrite(&self, t: &'static Thread) -> Option<Rewrite> {
        state::of(t, |state| (!state.rewrites.is_empty()).then(|| state.rewrites.remove(&inspect::depth(t))))??
    }
}

/// The thread's youngest activation ends: with this result, or else by an exception.
pub(super) fn leaves(t: &'static Thread, method: &'static Method, result: Option<Value>) {
    let (jni, thread, is_abrupt) = (Jni::of(t), threads::current(t), result.is_none());
    let value = result.filter(|_| method.result != Kind::Void).map_or(0, for_c);
    events::METHOD_EXIT.post(t, |env, callback| callback(env, jni, thread, method, is_abrupt, value));
    for env in steering::take_awaited_pops(t, method) {
        events::FRAME_POP.post_to(t, env, |callback| callback(env, jni, thread, method, is_abrupt));
    }
}

/// Tells of the pending exception, once.
fn report_throw(t: &'static Thread, (method, bci): (&'static Method, i64)) {
    if !events::EXCEPTION.is_enabled() || t.pending() == t.debugged.reported.get() {
        return;
    }
    t.scope(|| {
        let (thread, exception) = (threads::current(t), t.handle(t.take_pending()));
        let (catcher, at) = t.debugged.without_steps(|| find_handler(t, exception)).unzip();
        t.set_pending(exception.obj());
        let at = at.unwrap_or(0);
        events::EXCEPTION
            .post(t, |env, callback| callback(env, Jni::of(t), thread, method, bci, exception, catcher, at));
        t.debugged.reported.set(exception.obj());
    });
}

/// Where the exception will be caught, unless native code does that first.
fn find_handler(t: &'static Thread, exception: Handle) -> Option<(&'static Method, i64)> {
    Stack::Running(t).activations(usize::MAX).into_iter().find_map(|activation| {
        let (code, bci) = (activation.place?.0, activation.bci());
        let catches = |entry| {
            let caught = class::resolve_class(t, code.edition, entry).inspect_err(|_| _ = t.take_pending());
            caught.is_ok_and(|caught| exception.class().is_subtype_of(caught))
        };
        let mut covering = code.bytecode().handlers().filter(|it| (it.start.into()..it.end.into()).contains(&bci));
        let handler = covering.find(|it| it.catch_type == 0 || catches(it.catch_type))?;
        Some((activation.method, handler.handler.into()))
    })
}
