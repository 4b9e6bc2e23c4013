//! The stack that a throwable remembers, in `Throwable.backtrace`.
//!
//! It is a `long[]`: a header, then one word per frame, with the method's address above a 16-bit bytecode index. If
//! any of those methods could be unloaded, it is instead an `Object[]` of that array and the mirrors that prevent it.

use super::array_of;
use crate::object::{Class, Elements, Handle, JResult, Kind, Method, Obj, known, versions};
use crate::options;
use crate::thread::Thread;
use smallvec::SmallVec;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

const BCI_BITS: u32 = 16;
/// The header is the number of frames, with this bit set if the youngest frame was a hidden one.
const TOP_IS_HIDDEN: u64 = 1 << 32;
/// Above that bit is the time by [`versions::now`].
const TIME_SHIFT: u32 = 33;

struct Captured {
    /// The header, then the frames.
    words: SmallVec<[u64; 64]>,
    /// A class from each unit that is not permanent.
    unloadable: SmallVec<[&'static Class; 8]>,
}

/// Leaves out hidden frames, and the frames that are constructing a `throwable`.
fn capture(t: &'static Thread, throwable: &Class, limit: usize) -> Captured {
    let mut captured = Captured {
        words: SmallVec::from_slice(&[u64::from(versions::now()) << TIME_SHIFT]),
        unloadable: SmallVec::new(),
    };
    let mut skipping = ["fillInStackTrace", "<init>"].as_slice();
    let shows_carrier = options::get().shows_carrier_frames;
    t.walk_until(
        |entry| entry.is_virtual && !shows_carrier,
        |frame| {
            let method = frame.method;
            while let Some((&name, rest)) = skipping.split_first() {
                if method.name == name && throwable.is_subtype_of(method.class) {
                    return ControlFlow::Continue(());
                }
                skipping = rest;
            }
            if captured.words.len() > limit {
                return ControlFlow::Break(());
            }
            if method.is_hidden() {
                captured.words[0] |= if captured.words.len() == 1 { TOP_IS_HIDDEN } else { 0 };
                return ControlFlow::Continue(());
            }
            captured.words[0] += 1;
            captured.words.push((method.address() as u64) << BCI_BITS | u64::from(frame.bci as u16));
            let unit = method.class.unit;
            if !unit.is_permanent && captured.unloadable.iter().all(|class| class.unit != unit) {
                captured.unloadable.push(method.class);
            }
            ControlFlow::Continue(())
        },
    );
    captured
}

/// Room for a backtrace of so many frames, in so many units that are not permanent.
pub fn allocate(t: &'static Thread, frames: usize, units: usize) -> JResult<Handle> {
    let words = t.new_array(Class::primitive_array(Kind::Long), frames as i32 + 1)?;
    if units == 0 {
        return Ok(words);
    }
    let holder = t.new_array(array_of(t, known::OBJECT.get())?, units as i32 + 1)?;
    holder.set_element(0, words);
    Ok(holder)
}

fn words_of(backtrace: Obj) -> Elements<u64> {
    backtrace.try_elements().unwrap_or_else(|| backtrace.elements::<Obj>().get(0).elements())
}

fn store(throwable: Handle, backtrace: Handle, captured: &Captured) {
    words_of(backtrace.obj()).fill_from(0, &captured.words);
    for (index, class) in captured.unloadable.iter().enumerate() {
        backtrace.set_element(index + 1, class.mirror());
    }
    throwable.set_ref(&known::THROWABLE_BACKTRACE, backtrace);
    throwable.set(&known::THROWABLE_DEPTH, captured.words.len() as u32 - 1);
}

/// Records the current stack in `throwable`. With no memory for that, it goes without.
pub fn fill_in_stack_trace(t: &'static Thread, throwable: Handle) {
    let captured = capture(t, throwable.class(), options::get().max_stack_trace_depth);
    t.scope(|| match allocate(t, captured.words.len() - 1, captured.unloadable.len()) {
        Ok(backtrace) => store(throwable, backtrace, &captured),
        Err(_) => {
            t.take_pending();
            throwable.set_ref(&known::THROWABLE_BACKTRACE, Handle::NULL);
            throwable.set(&known::THROWABLE_DEPTH, 0u32);
        }
    });
}

/// Records the current stack in a backtrace from `allocate(t, frames, frames)`.
pub fn fill_in_place(t: &'static Thread, throwable: Handle, backtrace: Handle) {
    let limit = (backtrace.length() - 1).min(options::get().max_stack_trace_depth);
    store(throwable, backtrace, &capture(t, throwable.class(), limit));
}

/// The methods and bytecode indices that a throwable remembers, youngest first.
pub fn backtrace(throwable: Handle) -> Vec<(&'static Method, u32)> {
    frames(throwable.obj().get(&known::THROWABLE_BACKTRACE)).collect()
}

/// The same, from the value of `Throwable.backtrace`.
pub fn backtrace_frames(backtrace: Handle) -> Vec<(&'static Method, u32)> {
    frames(backtrace.obj()).collect()
}

/// Where the throwable was made, unless that was in a hidden frame.
pub fn top_frame(throwable: Handle) -> Option<(&'static Method, u32)> {
    let backtrace = throwable.obj().get(&known::THROWABLE_BACKTRACE);
    frames(backtrace).next().filter(|&(_, bci)| header(backtrace) & TOP_IS_HIDDEN == 0 && bci != Method::LOST_BCI)
}

fn header(backtrace: Obj) -> u64 {
    if backtrace.is_null() { 0 } else { words_of(backtrace).get(0) }
}

fn frames(backtrace: Obj) -> impl Iterator<Item = (&'static Method, u32)> {
    (1..=header(backtrace) as u32 as usize).map(move |index| {
        let word = words_of(backtrace).get(index);
        // SAFETY: `capture` put a method's address there, and the backtrace keeps that method loaded.
        let method = unsafe { &*((word >> BCI_BITS) as *const Method) };
        let is_stale = u64::from(method.rewritten_at.load(Relaxed)) > header(backtrace) >> TIME_SHIFT;
        (method, if is_stale { Method::LOST_BCI } else { u32::from(word as u16) })
    })
}
