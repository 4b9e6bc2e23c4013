//! Changing a thread's course: popping a frame, returning early, throwing into it, and waiting for a frame to end.
//!
//! An agent only leaves an order. The thread is interpreted from then on, and obeys at its next probe.

use super::frames::{activation_at, leave_compiled_code};
use super::locals::{FromAgent, is_instance};
use super::state::{self, AwaitedPop, Order};
use super::table::{Function, functions};
use super::threads::{self, Held};
use super::{Capabilities, Environment, Error, Outcome, debugger};
use crate::classfile::descriptor;
use crate::code::{Operation, Probes};
use crate::interpreter::inspect::{self, Activation, Kept};
use crate::object::{Body, Frame, Handle, JResult, Kind, Method, Value, known};
use crate::thread::{Global, Thread};

pub(super) const FUNCTIONS: &[Function] = functions![
    7 => stop_thread, 20 => notify_frame_pop, 67 => clear_frame_pops, 80 => pop_frame,
    81 => return_early::<Handle>, 82 => return_early::<i32>, 83 => return_early::<i64>, 84 => return_early::<f32>,
    85 => return_early::<f64>, 86 => return_nothing_early,
];

extern "C" fn notify_frame_pop(env: &'static Environment, thread: Handle, depth: i32) -> Outcome {
    env.enter_with(Capabilities::GENERATE_FRAME_POP_EVENTS, |t| {
        threads::holding_suspended(t, thread, |held| {
            let (activation, height) = activation_at(held, depth)?;
            activation.place.ok_or(Error::OPAQUE_FRAME)?;
            state::with(held.object, |state| {
                let is_new = !state.awaited_pops.iter().any(|it| it.height == height && std::ptr::eq(it.env, env));
                state.awaited_pops.extend(is_new.then_some(AwaitedPop { height, method: activation.method, env }));
                Error::DUPLICATE.unless(is_new)
            })?;
            held.refresh();
            leave_compiled_code(t, &[activation]);
            Ok(())
        })
    })
}

extern "C" fn clear_frame_pops(env: &Environment, thread: Handle) -> Outcome {
    env.enter_with(Capabilities::GENERATE_FRAME_POP_EVENTS, |t| {
        threads::holding_suspended(t, thread, |held| {
            state::with(held.object, |state| state.awaited_pops.retain(|it| !std::ptr::eq(it.env, env)));
            held.refresh();
            Ok(())
        })
    })
}

/// Whether an agent waits for the end of the thread's youngest activation, which is of `method`.
pub(super) fn is_pop_awaited(t: &Thread, method: &Method) -> bool {
    // Counting the frames is slow, so the name comes first. The method itself changes if it becomes obsolete.
    let find =
        |pops: &[AwaitedPop]| pops.iter().any(|it| it.method.name == method.name && it.height == inspect::depth(t));
    t.debugged.watched().contains(Probes::EXIT) && state::of(t, |state| find(&state.awaited_pops)) == Some(true)
}

/// Those agents, which wait no longer.
pub(super) fn take_awaited_pops(t: &Thread, method: &Method) -> Vec<&'static Environment> {
    if !is_pop_awaited(t, method) {
        return Vec::new();
    }
    let height = inspect::depth(t);
    let taken =
        state::of(t, |state| state.awaited_pops.extract_if(.., |it| it.height >= height).map(|it| it.env).collect());
    state::refresh(t);
    taken.unwrap_or_default()
}

fn give_order(t: &Thread, held: Held, height: usize, order: Order) -> Outcome {
    held.runner().ok_or(Error::OPAQUE_FRAME)?;
    state::with(held.object, |state| {
        Error::INTERNAL.unless(state.order.is_none()).map(|()| state.order = Some((height, order)))
    })?;
    state::refresh_all(t);
    Ok(())
}

/// Whether `caller` is at a plain call of `callee`, and so can make it again.
fn can_call_again(caller: &Activation, callee: &Activation) -> bool {
    let site = caller.place.and_then(|(code, pc)| code.call_site(pc));
    let is_direct = site.is_some_and(|site| {
        matches!(site.method.body, Body::Bytecode | Body::Abstract)
            && site.appendix.is_none()
            && (site.method.name, site.method.descriptor) == (callee.method.name, callee.method.descriptor)
    });
    is_direct
        && callee.place.is_some_and(|(code, pc)| {
            let mut slots = parameter_slots(callee.method);
            let locals = code.probed.as_ref().map(|probed| &probed.locals);
            locals.is_some_and(|it| {
                slots.all(|(slot, kind)| it.find(code, pc, slot).is_some_and(|found| found.0 == kind))
            })
        })
}

fn parameter_slots(method: &Method) -> impl Iterator<Item = (usize, Kind)> {
    method
        .parameters
        .iter()
        .scan(0, |next, kind| Some((std::mem::replace(next, *next + 1 + usize::from(kind.is_wide())), kind.on_stack())))
}

extern "C" fn pop_frame(env: &Environment, thread: Handle) -> Outcome {
    env.enter_with(Capabilities::POP_FRAME, |t| {
        threads::holding_suspended(t, thread, |held| {
            let ((callee, height), (caller, _)) = (activation_at(held, 0)?, activation_at(held, 1)?);
            Error::OPAQUE_FRAME.unless(can_call_again(&caller, &callee))?;
            give_order(t, held, height, Order::Pop)
        })
    })
}

fn order_return(env: &Environment, thread: Handle, value: Value, kind: Kind) -> Outcome {
    env.enter_with(Capabilities::FORCE_EARLY_RETURN, |t| {
        threads::holding_suspended(t, thread, |held| {
            let (Activation { method, place, .. }, height) = activation_at(held, 0)?;
            place.ok_or(Error::OPAQUE_FRAME)?;
            Error::TYPE_MISMATCH.unless(method.result.on_stack() == kind)?;
            let value = match (method.result, value) {
                (_, Value::Ref(object)) if !is_instance(object, descriptor::result(method.descriptor)) => {
                    return Err(Error::TYPE_MISMATCH);
                }
                (Kind::Boolean, Value::Int(number)) => Value::Int(number & 1),
                (Kind::Byte, Value::Int(number)) => Value::Int((number as i8).into()),
                (Kind::Char, Value::Int(number)) => Value::Int((number as u16).into()),
                (Kind::Short, Value::Int(number)) => Value::Int((number as i16).into()),
                _ => value,
            };
            give_order(t, held, height, Order::Return(Kept::new(value)))
        })
    })
}

extern "C" fn return_early<V: FromAgent>(env: &Environment, thread: Handle, value: V) -> Outcome {
    order_return(env, thread, value.into(), V::KIND)
}

extern "C" fn return_nothing_early(env: &Environment, thread: Handle) -> Outcome {
    order_return(env, thread, Value::Void, Kind::Void)
}

/// Carries out the order for `frame`, which is at a probe, if there is one. Gives the frame's result if it has been
/// popped; otherwise it is set to go on.
pub(super) fn obey(t: &'static Thread, frame: Frame, has_told_of_exit: bool) -> Option<Option<u64>> {
    let (method, height) = (frame.code().shown_method(), state::of(t, |state| state.order.as_ref().map(|it| it.0))??);
    // The frame may have been on its way into a call when it got the order. That runs to its end first.
    if inspect::depth(t) > height {
        return None;
    }
    let order = state::of(t, |state| state.order.take())??.1;
    state::refresh(t);
    let result = match order {
        _ if inspect::depth(t) < height => return None,
        Order::CallAgain(arguments) => {
            let call = frame.pc() - 1;
            let Operation::Invoke(registers) = frame.code().operation(call) else { return None };
            registers.iter().zip(arguments).for_each(|(&register, argument)| frame.set(register, argument.bits()));
            frame.set_pc(call - 1);
            return Some(None);
        }
        Order::Return(result) if has_told_of_exit => result,
        Order::Return(result) => {
            debugger::leaves(t, method, Some(result.value(t, method.result)));
            result
        }
        Order::Pop => {
            take_awaited_pops(t, method);
            // SAFETY: `can_call_again` has found the parameters' registers to be of their kinds.
            let argument = |(register, &kind)| Kept::new(unsafe { t.value(kind, frame.get(register)) });
            let arguments = (0..).zip(&method.parameters).map(argument).collect();
            state::of(t, |state| state.order = Some((height - 1, Order::CallAgain(arguments))));
            state::refresh(t);
            Kept::Bits(0)
        }
    };
    t.unlock_since(t.locks.count() - super::monitors::held_by_youngest(t));
    t.stack.top.set(frame.caller());
    Some(Some(result.bits()))
}

extern "C" fn stop_thread(env: &Environment, thread: Handle, exception: Handle) -> Outcome {
    env.enter_with(Capabilities::SIGNAL_THREAD, |t| {
        Error::INVALID_THREAD.unless(!thread.is_null())?;
        Error::INVALID_OBJECT.unless(!exception.is_null() && known::THROWABLE.is_supertype_of(exception.class()))?;
        threads::holding(t, thread, |held| {
            held.runner().ok_or(Error::OPAQUE_FRAME)?;
            state::with(held.object, |state| state.exception = Some(Global::new(exception)));
            state::refresh_all(t);
            // That ends a sleep or a wait, whose own exception gives way.
            held.interrupt();
            Ok(())
        })
    })
}

/// Throws what `StopThread` has left for the thread.
pub(super) fn throw_if_stopped(t: &'static Thread) -> JResult<()> {
    let Some(exception) = state::of(t, |state| state.exception.take()).flatten() else { return Ok(()) };
    state::refresh(t);
    t.take_interrupt();
    Err(t.set_pending(exception.handle().obj()))
}
