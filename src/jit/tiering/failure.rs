//! Why a compilation gives no code. A panic is one such cause: it costs a method its code, and no more.

use crate::jit::build::Halt;
use bromo_runtime::options::{self, Mode};
use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

pub enum Failure {
    /// What the code assumes has changed meanwhile, and the next try starts from that.
    Outdated,
    /// A saved compilation relies on something that is not so in this run, or not yet.
    Unfit(Halt),
    /// With the size of the code.
    CacheFull(usize),
    /// A simpler compilation may still succeed.
    OverBudget(&'static str),
    Refused(String),
    /// A bug in the compiler.
    Panicked(String),
}

thread_local! {
    /// What this thread is doing, while its panics are contained.
    static STEP: Cell<Option<&'static str>> = const { Cell::new(None) };
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// In these modes every step is checked, and a panic ends the process.
pub fn is_stress_test() -> bool {
    let options::Options { jit, mode, .. } = options::get();
    jit.deoptimize_a_lot || jit.rechecks_accesses || jit.shuffle_seed.is_some() || *mode == Mode::Eager
}

/// Makes the panics that [`contain`] catches silent, and leaves all others as they are.
pub fn install_panic_hook() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(step) = STEP.get() else { return usual_hook(panic) };
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        LAST_PANIC.set(format!("in the step '{step}', at {place}: {}", panic.payload_as_str().unwrap_or("no message")));
        if is_stress_test() {
            usual_hook(panic);
        }
    }));
}

/// Runs `work`, which starts with `step`, and turns its panic into a failure.
pub fn contain<R>(step: &'static str, work: impl FnOnce() -> Result<R, Failure>) -> Result<R, Failure> {
    begin(step);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    STEP.set(None);
    result.unwrap_or_else(|_| Err(Failure::Panicked(LAST_PANIC.take())))
}

/// Names the next step of the work that is being contained.
pub fn begin(step: &'static str) {
    STEP.set(Some(step));
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Outdated => write!(out, "a class or a call site changed meanwhile"),
            Failure::Unfit(why) => write!(out, "{}", why.words()),
            Failure::CacheFull(_) => write!(out, "the code cache is full; -XX:ReservedCodeCacheSize sets its size"),
            Failure::OverBudget(cause) => write!(out, "{cause}"),
            Failure::Refused(cause) => write!(out, "{cause}"),
            Failure::Panicked(details) => write!(out, "the compiler panicked {details}"),
        }
    }
}
