//! `-Xtrace`: a line on standard error for each bytecode, call, return and throw of a traced method.
//!
//! ```text
//! [main] Sum.java:4 Sum.add @2 iadd  stack=[3, 4] locals=[a=3, b=4]
//! ```

use super::trace_values::value;
use crate::classfile::{Kind, listing, opcode};
use crate::code::{Op, Operand, Pc, Traced};
use crate::object::{Frame, Method, known, string_text};
use crate::options::{self, Tracing};
use crate::thread::Thread;
use std::cmp::Ordering;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// One `-Xtrace` flag, with what has come of it.
struct Flag {
    wanted: &'static Tracing,
    has_matched: AtomicBool,
    printed: AtomicU64,
}

static FLAGS: LazyLock<Vec<Flag>> = LazyLock::new(|| {
    let flag = |wanted| Flag { wanted, has_matched: false.into(), printed: 0.into() };
    options::get().traced.iter().map(flag).collect()
});

/// Whether a method that is about to run for the first time is to be traced.
pub(super) fn is_wanted(method: &Method) -> bool {
    !options::get().traced.is_empty() && flags_for(method).inspect(|it| it.has_matched.store(true, Relaxed)).count() > 0
}

/// Whether this one of the flags has matched a method that ran.
pub fn has_matched(index: usize) -> bool {
    FLAGS[index].has_matched.load(Relaxed)
}

fn flags_for(method: &Method) -> impl Iterator<Item = &'static Flag> {
    let open = FLAGS.iter().filter(|flag| flag.printed.load(Relaxed) <= flag.wanted.limit);
    open.filter(|flag| flag.wanted.pattern.matches(method.full_name()))
}

/// Runs the `Trace` instruction at the frame's pc. A safepoint.
#[cold]
#[inline(never)]
pub(super) fn step(t: &'static Thread, frame: Frame) {
    let flags = || flags_for(frame.code().method);
    let (Some(traced), Some(first)) = (&frame.code().traced, flags().next()) else { return };
    let (code, file) = (frame.code().bytecode(), &frame.code().edition.file);
    let step = frame.instruction().low() as usize;
    if step == 0 {
        return say(t, frame, first, &format!("call ({})", locals(t, frame, traced)));
    }
    let show = |entry: &Option<(Kind, Operand)>| match *entry {
        Some((kind, Operand::Register(register))) => value(t, kind, frame.get(register)),
        Some((kind, Operand::Constant(bits))) => value(t, kind, bits),
        None => "returnAddress".into(),
    };
    let (stack, bci, line) = (&traced.steps[step].stack, bci(frame, frame.pc()), frame.code().line_of(frame.pc()));
    if let Some(flag) = flags().find(|flag| flag.wanted.lines.iter().any(|lines| lines.contains(&line))) {
        let (instruction, stack) =
            (listing::instruction(code.bytecode, &file.pool, bci), Vec::from_iter(stack.iter().map(show)));
        let state = format!("stack=[{}] locals=[{}]", stack.join(", "), locals(t, frame, traced));
        say(t, frame, flag, &format!("@{bci} {instruction}  {state}"));
    }
    match (code.bytecode[bci], stack.last()) {
        (opcode::IRETURN..=opcode::ARETURN, Some(result)) => say(t, frame, first, &format!("return {}", show(result))),
        (opcode::RETURN, _) => say(t, frame, first, "return"),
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
    if let Some(flag) = flags_for(code.method).next() {
        say(t, frame, flag, &format!("throw {}, {fate}", t.pending().class()));
    }
}

fn bci(frame: Frame, pc: Pc) -> usize {
    frame.code().note(pc).bci.into()
}

fn say(t: &'static Thread, frame: Frame, flag: &Flag, text: &str) {
    let method = frame.code().method;
    let file = frame.code().edition.file.source_file().unwrap_or("Unknown");
    let name = Some(t.current.get()).filter(|thread| !thread.is_null());
    let name = name.map(|thread| thread.get(&known::THREAD_NAME)).filter(|name| !name.is_null());
    let name = name.map_or_else(|| "unnamed".into(), |name| t.scope(|| string_text(t.handle(name))));
    let line = format!("[{}] {file}:{} {method} {text}\n", name.escape_debug(), frame.code().line_of(frame.pc()));
    let Tracing { pattern, limit, .. } = flag.wanted;
    let line = match flag.printed.fetch_add(1, Relaxed).cmp(limit) {
        Ordering::Less => line,
        Ordering::Equal => format!("-Xtrace:{pattern} has reached its limit of {limit}, and shows no more lines.\n"),
        Ordering::Greater => return,
    };
    // A closed pipe is no reason to stop the program.
    t.blocking(|| _ = io::stderr().write_all(line.as_bytes()));
}

fn locals(t: &Thread, frame: Frame, traced: &Traced) -> String {
    let (code, pc) = (frame.code(), frame.pc());
    let show = |(index, kind, register)| {
        let name = code.bytecode().local_name(&code.edition.file.pool, index, bci(frame, pc));
        let name = name.map_or_else(|| format!("local{index}"), String::from);
        format!("{name}={}", value(t, kind, frame.get(register)))
    };
    traced.locals.all_at(code, pc).into_iter().map(show).collect::<Vec<_>>().join(", ")
}
