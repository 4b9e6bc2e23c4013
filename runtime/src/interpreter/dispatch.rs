//! The interpreter's driver. It lets the handlers run, and does what they cannot: whatever may throw or reach
//! a safepoint. A call between interpreted methods pushes a frame, and never recurses in Rust.

use super::calls::{self, Called};
use super::exceptions::{self, Fault};
use super::machine::{ITERATION_BATCH, Stop, count_call};
use super::{debugger, handlers, link, objects};
use crate::code::{Op, Pc};
use crate::hooks::{COMPILER, HeldArrays};
use crate::object::{Frame, JResult, Kind, Thrown};
use crate::options::{self, Mode};
use crate::thread::Thread;
use crate::thread::stack::Run;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// The frame is new, and its call is still to be counted.
    Call,
    /// At the frame's pc.
    Resume,
    /// By throwing the pending exception at the frame's pc.
    Throw,
}

/// Runs `frame` and its callers until the one above `floor` returns or throws.
#[inline]
pub(super) fn run(t: &'static Thread, frame: Frame, floor: Frame, start: Start) -> JResult<u64> {
    t.stack.publish(frame);
    let result = t.anchored(Run::Interpreted(floor), || drive(t, floor, start));
    t.stack.top.set(floor);
    result
}

#[inline(always)]
fn drive(t: &'static Thread, floor: Frame, start: Start) -> JResult<u64> {
    let profiles = COMPILER.get().is_some();
    // What a call from the top frame has returned, if anything; or that the top frame has an exception.
    let mut outcome = match start {
        Start::Call => begin(t, t.stack.top.get(), profiles),
        Start::Resume => Ok(None),
        Start::Throw => Err(Thrown),
    };
    loop {
        let frame = t.stack.top.get();
        let frame = match outcome {
            Ok(None) => frame,
            Ok(Some(bits)) if frame == floor => return Ok(bits),
            Ok(Some(bits)) => {
                frame.set(frame.instruction().a, bits);
                advance(frame)
            }
            Err(Thrown) => exceptions::unwind(t, floor).ok_or(Thrown)?,
        };
        // The handlers that do not profile never call compiled code.
        let stop = handlers::run(t, frame, floor, profiles && !t.debugged.interprets());
        let frame = t.stack.top.get();
        outcome = match stop {
            // `ReturnVoid` names register 0, which every frame has.
            Stop::Return => return Ok(frame.get(frame.instruction().b)),
            Stop::Call => match calls::general(t, frame, profiles) {
                Ok(Called::Returned(bits)) => Ok(Some(bits)),
                Ok(Called::Pushed(callee)) => begin(t, callee, profiles),
                Err(thrown) => Err(thrown),
            },
            _ => attend(t, frame, stop),
        };
    }
}

#[inline(always)]
fn advance(frame: Frame) -> Frame {
    frame.set_instruction(std::ptr::from_ref(frame.instruction()).wrapping_add(1));
    frame
}

/// Makes a new frame the top one, counts its call and polls.
#[inline(always)]
fn begin(t: &'static Thread, frame: Frame, profiles: bool) -> JResult<Option<u64>> {
    t.stack.publish(frame);
    t.poll();
    if profiles && count_call(frame.code()) { tier_up(t, frame, None).transpose() } else { Ok(None) }
}

/// The rarer reasons to stop.
#[inline(never)]
fn attend(t: &'static Thread, frame: Frame, stop: Stop) -> JResult<Option<u64>> {
    let it = frame.instruction();
    let fault = match stop {
        Stop::Null => Fault::Null,
        Stop::Bounds => Fault::Bounds { index: frame.int(it.c), length: frame.obj(it.b).length() as i32 },
        Stop::ZeroDivisor => Fault::ZeroDivisor,
        Stop::Thrown => return Err(Thrown),
        Stop::Probe => return debugger::get().expect("only a debugger wants probes").probed(t, frame),
        Stop::Slow => return run_slowly(t, frame).map(|()| None),
        _ => {
            t.poll();
            t.check_lost_pages()?;
            return match stop {
                Stop::HotCall => tier_up(t, frame, None).transpose(),
                Stop::HotLoop => tier_up(t, frame, Some(frame.pc())).transpose(),
                _ => Ok(None),
            };
        }
    };
    Err(fault.throw(t))
}

fn run_slowly(t: &'static Thread, frame: Frame) -> JResult<()> {
    let it = frame.instruction();
    if !it.is_linked() {
        // Thrown any later, the error would be some class's failure to load or to initialise.
        t.check_lost_pages()?;
        t.debugged.without_steps(|| link::link(t, frame.code(), frame.pc()))?;
    } else if it.op() == Op::Throw {
        let exception = frame.obj(it.b);
        return Err(if exception.is_null() { Fault::Null.throw(t) } else { t.set_pending(exception) });
    } else if objects::execute(t, frame)? {
        advance(frame);
    }
    Ok(())
}

/// Lets the compiler hear of a method's call or loop. If there is machine code for that place,
/// replaces the frame by it, and gives what the method returns.
#[cold]
#[inline(never)]
fn tier_up(t: &'static Thread, frame: Frame, loop_header: Option<Pc>) -> Option<JResult<u64>> {
    let (code, method) = (frame.code(), frame.code().method);
    if loop_header.is_some() {
        code.iterations.store(code.iterations.load(Relaxed).saturating_add(ITERATION_BATCH), Relaxed);
    } else if code.calls.load(Relaxed) == 1 && options::get().mode != Mode::Eager {
        return None;
    }
    COMPILER.get()?.notice(t, code, loop_header, &|| loop_header.map_or_else(Vec::new, |pc| held_arrays(frame, pc)));
    if debugger::get().is_some_and(|debugger| debugger.keeps(t, frame)) {
        return None;
    }
    // The code reads the registers before its first safepoint, so the frame can go at once.
    let Some(header) = loop_header else {
        return method.is_compiled().then(|| {
            t.stack.top.set(frame.caller());
            calls::compiled(t, method, (0..).map(|register| frame.get(register)))
        });
    };
    let entry = code.loop_entry(header)?.range.start;
    let caller = frame.caller();
    t.stack.top.set(caller);
    let result = calls::enter(t, method, entry, [(Kind::Long, frame.registers() as u64)].into_iter());
    // Deoptimization may have given the frame back.
    (result.is_err() || t.stack.top.get() == caller).then_some(result)
}

fn held_arrays(frame: Frame, pc: Pc) -> HeldArrays {
    let (live, references) = (frame.code().live_before(pc), frame.code().references_before(pc));
    let objects = live.iter().filter(|&register| references.contains(register) && !frame.obj(register).is_null());
    let classes = objects.map(|register| (register, frame.obj(register).class()));
    classes.filter(|(_, class)| class.is_array() && class.unit.is_permanent).collect()
}
