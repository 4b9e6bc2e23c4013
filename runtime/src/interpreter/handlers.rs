//! Threaded dispatch: each form of instruction has a handler, which ends by jumping to the next one's.
//!
//! The jump is a call in tail position, so the [`Machine`] stays in argument registers and each handler has
//! an indirect branch of its own for the processor to predict. Rust does not promise to make such a call a jump.
//! In a build that would not, every handler returns to the driver instead; and since each poll also looks at
//! the stack pointer, a handler that the optimiser missed costs time but cannot fill the stack in a loop.

use super::machine::{Flow, Machine, Stop};
use super::{calls, steps};
use crate::code::{FORM_COUNT, Instruction, with_fusions, with_ops};
use crate::object::{Frame, Method};
use crate::thread::Thread;

type Handler = fn(&'static Instruction, Frame, &'static Thread, Frame) -> Stop;

/// Runs from the frame's pc until something needs the driver. The thread's top frame then says where.
#[inline(always)]
pub(super) fn run(t: &'static Thread, frame: Frame, floor: Frame, profiles: bool) -> Stop {
    handler(frame.instruction(), profiles)(frame.instruction(), frame, t, floor)
}

#[inline(always)]
fn handler(instruction: &Instruction, profiles: bool) -> Handler {
    static PLAIN: [Handler; FORM_COUNT] = table::<false>();
    static PROFILING: [Handler; FORM_COUNT] = table::<true>();
    // SAFETY: an instruction holds only forms below `FORM_COUNT`.
    unsafe { *(if profiles { &PROFILING } else { &PLAIN }).get_unchecked(instruction.form()) }
}

#[inline(always)]
fn dispatch<const PROFILE: bool>(m: Machine<PROFILE>) -> Stop {
    if cfg!(tail_calls) { handler(m.it, PROFILE)(m.it, m.frame, m.t, m.floor) } else { m.stop(Stop::Poll) }
}

/// The one safepoint outside the driver: while a program warms up, most calls that leave the interpreter are these.
#[inline(never)]
fn call_compiled<const PROFILE: bool>(
    it: &'static Instruction,
    frame: Frame,
    t: &'static Thread,
    floor: Frame,
    method: &'static Method,
) -> Stop {
    let mut m = Machine::<PROFILE> { it, frame, t, floor };
    frame.set_instruction(it);
    let Ok(bits) = calls::compiled_simply(t, frame, m.site(), method) else { return Stop::Thrown };
    frame.set(it.a, bits);
    m.advance();
    dispatch(m)
}

/// The handler that runs these steps, for as long as each falls through to the next.
macro_rules! handler {
    ($($step:ident)+) => {{
        fn run<const PROFILE: bool>(it: &'static Instruction, frame: Frame, t: &'static Thread, floor: Frame) -> Stop {
            let mut m = Machine::<PROFILE> { it, frame, t, floor };
            $(match steps::$step(&mut m) {
                Ok(Flow::Next) => m.advance(),
                Ok(Flow::Moved) => return dispatch(m),
                Ok(Flow::Compiled(method)) => return call_compiled::<PROFILE>(m.it, m.frame, m.t, m.floor, method),
                Err(stop) => return m.stop(stop),
            })+
            dispatch(m)
        }
        run::<PROFILE> as Handler
    }};
}

/// In the order of the forms.
const fn table<const PROFILE: bool>() -> [Handler; FORM_COUNT] {
    macro_rules! plain {
        ($($op:ident)*) => { [$(handler!($op)),*] };
    }
    macro_rules! fused {
        (leaders [$($leader:ident)*] followers $followers:tt) => { [$(fused!($leader $followers)),*] };
        ($leader:ident [$($follower:ident)*]) => { [$(handler!($leader $follower)),*] };
    }
    let (plain, fused) = (with_ops!(plain), with_fusions!(fused));
    let mut table = [plain[0]; FORM_COUNT];
    let (first, rest) = table.split_at_mut(plain.len());
    first.copy_from_slice(&plain);
    rest.copy_from_slice(fused.as_flattened());
    table
}
