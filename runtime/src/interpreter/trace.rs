//! `-Xtrace`: a line on standard error for each bytecode, call, return and throw of a traced method.
//!
//! ```text
//! [main] Sum.java:4 Sum.add @2 iadd  stack=[3, 4] locals=[a=3, b=4]
//! ```
//! Showing a value runs no Java code and asks for no identity hash, so the program cannot tell.

use crate::classfile::{Kind, descriptor, listing, opcode};
use crate::code::{Op, Operand, Pc, Traced};
use crate::object::string_start;
use crate::object::{Frame, Method, Obj, known, string_text};
use crate::options;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::io::{self, Write};

/// A longer string is cut short.
const MOST_CHARACTERS: usize = 40;

/// The indices of the patterns that have matched a method.
static MATCHED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Whether a method that is about to run for the first time is to be traced.
pub(super) fn is_wanted(method: &Method) -> bool {
    let patterns = options::get().traced.iter().enumerate();
    let mut matching = patterns.filter(|(_, pattern)| pattern.matches(method.full_name())).peekable();
    matching.peek().is_some() && {
        MATCHED.lock().extend(matching.map(|(index, _)| index));
        true
    }
}

/// Whether this one of the traced patterns has matched a method that ran.
pub fn has_matched(index: usize) -> bool {
    MATCHED.lock().contains(&index)
}

/// Runs the `Trace` instruction at the frame's pc. A safepoint.
#[cold]
#[inline(never)]
pub(super) fn step(t: &'static Thread, frame: Frame) {
    let Some(traced) = &frame.code().traced else { return };
    let (code, file) = (frame.code().bytecode(), &frame.code().edition.file);
    let step = frame.instruction().low() as usize;
    if step == 0 {
        return say(t, frame, &format!("call ({})", locals(frame, traced)));
    }
    let show = |entry: &Option<(Kind, Operand)>| match *entry {
        Some((kind, Operand::Register(register))) => value(kind, frame.get(register)),
        Some((kind, Operand::Constant(bits))) => value(kind, bits),
        None => "returnAddress".into(),
    };
    let stack: Vec<String> = traced.steps[step].stack.iter().map(show).collect();
    let bci = bci(frame, frame.pc());
    let instruction = listing::instruction(code.bytecode, &file.pool, bci);
    let state = format!("stack=[{}] locals=[{}]", stack.join(", "), locals(frame, traced));
    say(t, frame, &format!("@{bci} {instruction}  {state}"));
    match (code.bytecode[bci], stack.last()) {
        (opcode::IRETURN..=opcode::ARETURN, Some(result)) => say(t, frame, &format!("return {result}")),
        (opcode::RETURN, _) => say(t, frame, "return"),
        _ => {}
    }
}

/// Says what becomes of the pending exception in a traced frame. A safepoint.
#[cold]
pub(super) fn thrown(t: &'static Thread, frame: Frame, handler: Option<Pc>) {
    let code = frame.code();
    // A synchronized method has a handler that is no bytecode. It unlocks and throws again, which is no news.
    let is_bytecode = |pc: Pc| code.instruction(pc).op() == Op::Trace;
    if frame.instruction().op() == Op::Throw
        && matches!(code.instruction(frame.pc() - 1).op(), Op::MonitorExit | Op::CheckLocks)
    {
        return;
    }
    let fate = handler.filter(|&pc| is_bytecode(pc));
    let fate = fate.map_or_else(|| "to the caller".into(), |pc| format!("caught at @{}", bci(frame, pc)));
    say(t, frame, &format!("throw {}, {fate}", t.pending().class()));
}

fn bci(frame: Frame, pc: Pc) -> usize {
    frame.code().note(pc).bci.into()
}

fn say(t: &'static Thread, frame: Frame, text: &str) {
    let method = frame.code().method;
    let file = frame.code().edition.file.source_file().unwrap_or("Unknown");
    let name = Some(t.current.get()).filter(|thread| !thread.is_null());
    let name = name.map(|thread| thread.get(&known::THREAD_NAME)).filter(|name| !name.is_null());
    let name = name.map_or_else(|| "unnamed".into(), |name| t.scope(|| string_text(t.handle(name))));
    let line = format!("[{}] {file}:{} {method} {text}\n", name.escape_debug(), frame.code().line_of(frame.pc()));
    // A closed pipe is no reason to stop the program.
    t.blocking(|| _ = io::stderr().write_all(line.as_bytes()));
}

fn locals(frame: Frame, traced: &Traced) -> String {
    let (code, pc) = (frame.code(), frame.pc());
    let show = |(index, kind, register)| {
        let name = code.bytecode().local_name(&code.edition.file.pool, index, bci(frame, pc));
        let name = name.map_or_else(|| format!("local{index}"), String::from);
        format!("{name}={}", value(kind, frame.get(register)))
    };
    traced.locals.all_at(code, pc).into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn value(kind: Kind, bits: u64) -> String {
    match kind {
        Kind::Long => format!("{}L", bits as i64),
        Kind::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Kind::Double => format!("{:?}", f64::from_bits(bits)),
        // SAFETY: the register holds a reference on every path, so the collector keeps it up to date.
        Kind::Reference => object(unsafe { Obj::at(bits as usize) }),
        _ => (bits as i32).to_string(),
    }
}

fn object(object: Obj) -> String {
    if object.is_null() {
        return "null".into();
    }
    let class = object.class();
    if class.is_array() {
        let name = descriptor::java_name(class.name);
        name.replacen("[]", &format!("[{}]", object.length()), 1)
    } else if class.name == known::STRING.name {
        // Enough to tell whether there is more, even if every character takes two units.
        let text = string_start(object, 2 * MOST_CHARACTERS + 1);
        match text.char_indices().nth(MOST_CHARACTERS) {
            Some((end, _)) => format!("{:?}...", &text[..end]),
            None => format!("{text:?}"),
        }
    } else {
        class.to_string()
    }
}
