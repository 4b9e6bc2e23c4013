//! Every decision on when a method is compiled, what its code may guess, and when that code is given up.
//!
//! The runtime reports what happens, and obeys. A method is compiled when its counts have come up. They start again
//! whenever its code is given up, so that the profile learns what was missing.
//!
//! Recompilation ends, and not in code that keeps exiting. Each *setback* is put down to one kind of guess, and a kind
//! that has used up its allowance is not made again in that method. So the last compilation guesses nothing that can
//! fail. Code that would otherwise exit at an instruction that has never run has the runtime run it, as an errand. That
//! is replaced once its errands have cost about as much as a compilation, which can happen once for each of them.
//!
//! Code that turns out to make millions of calls which it took for rare is compiled again while it goes on running.

use super::cache::CodeCache;
use super::candidates::Candidates;
use super::failure::Failure;
use super::install::Installed;
use super::queue::{LONG_QUEUE, Queue};
use crate::jit::build::{Effort, Guess, HotCall, Terms};
use crate::jit::saved::{Store, Version};
use bromo_runtime::class;
use bromo_runtime::code::Pc;
use bromo_runtime::hooks::{Compiler, HeldArrays};
use bromo_runtime::log;
use bromo_runtime::object::Code;
use bromo_runtime::object::compiled::{self, CompiledCode, Invalidation, Reason, SampledCall};
use bromo_runtime::options::{self, Mode};
use bromo_runtime::thread::{self, Thread};
use parking_lot::{Mutex, MutexGuard};
use std::fmt::Display;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Enough calls for a profile that seldom misleads.
const CALLS: u32 = 600;
/// Compiling a method costs about as much as interpreting ten thousand calls of it. A small program's hot methods soon make that
/// many, but most of a large one's never do. So after this many compilations, the threshold rises by a step...
const EAGER_COMPILATIONS: u32 = 2500;
/// ...for each so many more, up to this many times [`CALLS`].
const COMPILATIONS_PER_STEP: u32 = 500;
const MOST_STEPS: u32 = 8;
/// This many iterations of a method's loops count as one call.
const ITERATIONS_PER_CALL: u32 = 8;
/// A frame that is stuck in a loop is replaced after this many times the usual work.
const LOOP_PATIENCE: u32 = 3;
/// A rare path costs less to interpret now and then than to compile for. So code outlives two exits, and twice as many
/// for each setback, up to this many doublings.
const MOST_DOUBLINGS: u32 = 12;
/// While other methods wait, a compilation costs the program more. Such code outlives as many exits as take about that long.
const HURRIED_EXITS_PER_NODE: u32 = 2;
/// After this many setbacks of any kind, a method's profile of its branches is not worth trusting.
const SETBACKS_BEFORE_ALL_BRANCHES: u32 = 3;
/// The setbacks that each other kind of guess may cause. The world changes in bursts, so those about it get more.
const ALLOWANCE: u32 = 8;
const ALLOWANCE_OF_ASSUMPTIONS: u32 = 12;
/// Compiling a node takes about as long as this many errands.
const ERRANDS_PER_NODE: usize = 64;
/// Between this many watched calls and twice as many pass between two samples, so that no pattern of calls hides one.
const SAMPLE_PERIOD: u32 = 4096;
/// Compiling a node takes about as long as this many calls.
const CALLS_PER_NODE: usize = 4096;
/// Small code waits for this many hot calls all the same, to be sure that they last.
const FEWEST_HOT_CALLS: usize = 4_000_000;
/// A compiler at leisure takes calls for hot that are so many times rarer, and waits for so many times fewer.
const EAGERNESS_AT_LEISURE: usize = 8;
/// How often a method is compiled again for that. Each time may uncover more calls, or the program may move on again.
const MOST_MEASUREMENTS: u32 = 4;
/// A program that has run fewer methods than this is not worth a thread that looks for its saved code.
const NOTICES_BEFORE_MEMORY: u32 = 40;
/// With so many compiled methods, a program would gain more from saving them all than from its own numbers in a few.
const LARGE_PROGRAM: usize = 200;
/// Under `-XX:+DeoptimizeALot`, one method in this many guesses nothing, and one keeps its registers in arrays.
const STRESS_PERIOD: usize = 8;
/// A cache that has turned this many methods away, with nothing dead in it, may be full of code that is no longer hot.
const REFUSALS_BEFORE_FLUSH: u32 = 1 << 12;
/// The share of the cache that makes a sweep worth its while.
const MUCH: f32 = 0.25;

pub struct Policy {
    queue: Queue,
    /// If a flag has fixed it.
    threshold: Option<u32>,
    /// Counted from the start of `main` until the compiler's memory is open.
    notices: AtomicU32,
}

/// Where a method stands with the compiler.
#[derive(Default)]
struct History {
    /// The entries that are waiting to be compiled: a loop's header, or `None` for the start.
    requested: Vec<Option<Pc>>,
    /// The counts when they last started again.
    calls_before: u32,
    iterations_before: u32,
    /// The count of calls when one of its loops was last compiled, since the counts started again.
    calls_when_looping: Option<u32>,
    setbacks: u32,
    setbacks_by_guess: [u32; Guess::ALL.len()],
    /// The setbacks that no guess was to blame for, so that compiling again may change nothing.
    unexplained_setbacks: u32,
    effort: Effort,
    /// The compiler has failed on it, or has been told to leave it.
    stays_interpreted: bool,
    nodes_when_compiled: usize,
    hot_calls: Vec<HotCall>,
    measurements: u32,
    /// What the frame held that last asked for a loop to be compiled.
    arrays_at: Option<(Pc, HeldArrays)>,
    /// A request is for code that will take the place of code in use.
    is_replacing: bool,
    /// The size of its newest code, if that found no room.
    turned_away: Option<usize>,
    saved: Candidates,
}

fn history(code: &Code) -> MutexGuard<'_, History> {
    let history = code.history.get_or_init(|| Box::new(Mutex::new(History::default())));
    history.downcast_ref::<Mutex<History>>().expect("only this file fills it").lock()
}

fn history_of(code: &CompiledCode) -> (&'static Code, MutexGuard<'static, History>) {
    (code.source, history(code.source))
}

/// What the interpreter has done of a method, in calls.
#[derive(Clone, Copy)]
struct Work {
    calls: u32,
    looping: u32,
}

impl Work {
    fn total(self) -> u32 {
        self.calls.saturating_add(self.looping)
    }
}

impl History {
    /// Since the counts last started again.
    fn work(&self, code: &Code) -> Work {
        let iterations = code.iterations.load(Relaxed).wrapping_sub(self.iterations_before);
        Work {
            calls: code.calls.load(Relaxed).wrapping_sub(self.calls_before),
            looping: iterations / ITERATIONS_PER_CALL,
        }
    }

    fn restart_counts(&mut self, code: &Code) {
        (self.calls_before, self.iterations_before) = (code.calls.load(Relaxed), code.iterations.load(Relaxed));
        self.calls_when_looping = None;
        self.saved.restart();
    }

    fn allows(&self, guess: Guess) -> bool {
        match guess {
            Guess::Branches => self.setbacks < SETBACKS_BEFORE_ALL_BRANCHES,
            Guess::Hierarchy | Guess::CallSites => self.setbacks_by_guess[guess as usize] < ALLOWANCE_OF_ASSUMPTIONS,
            _ => self.setbacks_by_guess[guess as usize] < ALLOWANCE,
        }
    }

    /// Says whether any of it is news.
    fn learn(&mut self, calls: Vec<HotCall>) -> bool {
        let mut has_news = false;
        for call in calls {
            let Some(known) = self.hot_calls.iter_mut().find(|known| known.place == call.place) else {
                self.hot_calls.push(call);
                has_news = true;
                continue;
            };
            let new: Vec<_> = call.receivers.into_iter().filter(|class| !known.receivers.contains(class)).collect();
            has_news |= !new.is_empty() || call.is_underrated && !known.is_underrated;
            known.is_underrated |= call.is_underrated;
            known.receivers.extend(new);
        }
        has_news
    }

    /// How many exits the method's code outlives.
    fn patience(&self, installed: &Installed) -> u32 {
        let least = if installed.terms.is_hurried { installed.nodes as u32 * HURRIED_EXITS_PER_NODE } else { 0 };
        match self.setbacks {
            ..SETBACKS_BEFORE_ALL_BRANCHES if options::get().jit.batch => 0,
            setbacks => 2u32.saturating_pow(1 + setbacks.min(MOST_DOUBLINGS) + self.unexplained_setbacks).max(least),
        }
    }
}

/// Books the retirement of `code`, which `guess` has caused.
fn set_back(code: &CompiledCode, guess: Option<Guess>, why: impl Display) {
    log!(JIT, Info, "invalidate {} {why}", code.place());
    let (own, mut history) = history_of(code);
    history.setbacks += 1;
    if let Some(guess) = guess {
        history.setbacks_by_guess[guess as usize] += 1;
    }
    history.restart_counts(own);
}

fn guess_behind(reason: Reason) -> Option<Guess> {
    use Reason::*;
    Some(match reason {
        Unreached => Guess::Branches,
        Unlinked | Uninitialized => Guess::Links,
        Receiver | Class => Guess::Classes,
        Handler | Null | Bounds | ZeroDivisor | Cast | ArrayStore => Guess::Checks,
        Intrinsic => Guess::Intrinsics,
        HoistedCheck | LoopBounds | LongLoop => Guess::Loops,
        AfterCall | AfterPause | AfterAllocation | Unbalanced | Watched => return None,
    })
}

/// Whether earlier runs have shown the program to be so.
pub fn is_large(store: &Store) -> bool {
    store.method_count() >= LARGE_PROGRAM
}

fn threshold_after(compilations: u32) -> u32 {
    CALLS * (1 + compilations.saturating_sub(EAGER_COMPILATIONS) / COMPILATIONS_PER_STEP).min(MOST_STEPS)
}

impl Policy {
    pub fn new(queue: Queue) -> Policy {
        let options = options::get();
        let threshold = options.jit.threshold.or((options.mode == Mode::Eager).then_some(0));
        Policy { queue, threshold, notices: AtomicU32::new(0) }
    }

    /// Whether to look for saved code now, of a method that has drawn attention to itself.
    fn wants_saved_code(&self, code: &Code, includes_loops: bool) -> bool {
        let Some(store) = self.queue.store() else {
            let is_first =
                self.queue.has_memory_to_open() && self.notices.fetch_add(1, Relaxed) == NOTICES_BEFORE_MEMORY;
            return is_first && !std::mem::replace(&mut history(code).saved.is_requested, true);
        };
        let versions = store.versions(code.method.fingerprint());
        !versions.is_empty() && {
            let mut history = history(code);
            history.saved.fill(versions);
            history.saved.request(includes_loops)
        }
    }

    /// Whether saved code has left the compiler with nothing to do. What it compiles then serves later runs too.
    fn has_leisure(&self) -> bool {
        self.queue.store().is_some_and(is_large) && self.queue.is_short()
    }

    /// No safepoint.
    fn look_for_better(&'static self, code: &CompiledCode) {
        if self.queue.store().is_some() && self.wants_saved_code(code.source, code.loop_entry.is_some()) {
            self.queue.recall(code.source, code.loop_entry.is_some());
        }
    }

    /// The entry to compile now, if any. It is then marked as requested.
    fn choose(&self, code: &Code, loop_header: Option<Pc>) -> Option<Option<Pc>> {
        let usual = || if self.has_leisure() { CALLS / 2 } else { threshold_after(self.queue.compilations()) };
        let threshold = self.threshold.unwrap_or_else(usual);
        // Most methods that are reported never get hot, and need no history.
        if code.history.get().is_none() && History::default().work(code).total() < threshold {
            return None;
        }
        let (method, mut history) = (code.method, history(code));
        let work @ Work { calls, looping } = history.work(code);
        // A loop's code counts nothing, and knows less of the method's variables than code from its start would.
        let is_back = history.calls_when_looping.is_some_and(|before| before != code.calls.load(Relaxed));
        if history.stays_interpreted || code.is_armed() || work.total() < threshold && !is_back {
            return None;
        }
        let is_stuck = |&header: &Pc| {
            looping >= threshold.saturating_mul(LOOP_PATIENCE)
                && history.requested.is_empty()
                && code.loop_entry(header).is_none()
        };
        // A method that has been called once may never be called again.
        let is_called_again = (loop_header.is_none() || calls > 1) && code.is_current();
        let entry = match loop_header.filter(is_stuck) {
            _ if is_called_again && !method.is_compiled() && !history.requested.contains(&None) => None,
            Some(header) => Some(header),
            None => return None,
        };
        history.stays_interpreted = !options::get().jit.may_compile(method.full_name());
        (!history.stays_interpreted).then(|| history.requested.push(entry)).map(|()| entry)
    }

    fn compile_again(&'static self, t: &'static Thread, old: &CompiledCode, hot_calls: Vec<HotCall>) {
        let mut history = history_of(old).1;
        let may_ask =
            history.requested.is_empty() && history.measurements < MOST_MEASUREMENTS && !history.stays_interpreted;
        if may_ask && history.learn(hot_calls) {
            history.measurements += 1;
            drop(history);
            log!(JIT, Info, "invalidate {} calls that seemed rare were measured again, and are hot", old.place());
            self.replace(t, old);
        }
    }
}

impl Compiler for Policy {
    fn notice(
        &'static self,
        t: &'static Thread,
        code: &'static Code,
        loop_header: Option<Pc>,
        arrays: &dyn Fn() -> HeldArrays,
    ) {
        if self.wants_saved_code(code, loop_header.is_some()) {
            self.queue.recall_from(t, code, loop_header.is_some());
        }
        if let Some(entry) = self.choose(code, loop_header) {
            if entry.is_some() {
                history(code).arrays_at = entry.map(|header| (header, arrays()));
            }
            self.queue.submit(t, code, entry);
        }
    }

    fn exited(&'static self, code: &CompiledCode, reason: Reason) {
        self.look_for_better(code);
        let installed = Installed::of(code);
        let patience = history_of(code).1.patience(installed);
        if installed.exits.fetch_add(1, Relaxed) >= patience && code.retire() {
            let guess = guess_behind(reason).filter(|&guess| installed.terms.allow(guess));
            history_of(code).1.unexplained_setbacks += u32::from(guess.is_none());
            set_back(code, guess, format_args!("its guesses keep failing: {}", reason.words()));
        }
    }

    fn invalidated(&self, code: &CompiledCode, cause: Invalidation) {
        let guess = match cause {
            Invalidation::Hierarchy => Some(Guess::Hierarchy),
            Invalidation::CallSite => Some(Guess::CallSites),
            Invalidation::Collected => None,
            // The code was not at fault.
            Invalidation::Replaced => return log!(JIT, Info, "invalidate {} {}", code.place(), cause.words()),
        };
        set_back(code, guess, cause.words());
    }

    fn replace(&'static self, t: &'static Thread, old: &CompiledCode) {
        let (own, mut history) = history_of(old);
        if !history.stays_interpreted && !history.requested.contains(&old.loop_entry) {
            history.is_replacing = true;
            history.requested.push(old.loop_entry);
            drop(history);
            self.queue.submit(t, own, old.loop_entry);
        }
    }

    fn ran_errands(&self, t: &'static Thread, code: &CompiledCode, count: u32) {
        let installed = Installed::of(code);
        let errands = installed.errands.fetch_add(count as usize, Relaxed);
        if errands >= installed.nodes * ERRANDS_PER_NODE && !code.invalid.load(Relaxed) {
            log!(JIT, Info, "invalidate {} instructions that had never run are hot now", code.place());
            let (own, mut history) = history_of(code);
            history.restart_counts(own);
            drop(history);
            thread::abandon_code(t, |other| std::ptr::eq(other, code));
        }
    }

    fn sampled(&'static self, t: &'static Thread, code: &CompiledCode, call: SampledCall) -> i32 {
        self.look_for_better(code);
        let (installed, is_stressed) = (Installed::of(code), options::get().jit.deoptimize_a_lot);
        let eagerness = if self.has_leisure() { EAGERNESS_AT_LEISURE } else { 1 };
        let due = if is_stressed {
            0
        } else {
            (installed.nodes * CALLS_PER_NODE).max(FEWEST_HOT_CALLS / eagerness) / eagerness
        };
        let mut samples = installed.samples.lock();
        let is_due = samples.add(&call, SAMPLE_PERIOD * 3 / 2, eagerness).is_some_and(|hot_calls| hot_calls >= due);
        let hot_calls = if is_due { samples.take_hot_calls(code) } else { Vec::new() };
        drop(samples);
        if !hot_calls.is_empty() && !code.retired.load(Relaxed) {
            self.compile_again(t, code, hot_calls);
        }
        let period = if is_stressed { SAMPLE_PERIOD / 64 } else { SAMPLE_PERIOD };
        (period + log::uptime().subsec_nanos() % period) as i32
    }

    fn exiting(&self) {
        self.queue.log_summary();
    }
}

/// The terms of the method's next compilation, while so many others wait. `saved_methods` is none if none are saved.
pub fn terms(code: &Code, waiting: usize, saved_methods: Option<usize>) -> Terms {
    let history = history(code);
    let stress = options::get().jit.deoptimize_a_lot.then_some(code.instructions.len() % STRESS_PERIOD);
    Terms {
        may_guess: Guess::ALL.map(|guess| history.allows(guess) && stress != Some(0)),
        effort: if stress == Some(1) { Effort::RegistersInArrays } else { history.effort },
        nodes_when_compiled: Some(|code| code.history.get().map_or(0, |_| self::history(code).nodes_when_compiled)),
        hot_calls: history.hot_calls.clone(),
        arrays_at: history.arrays_at.clone(),
        watches_calls: history.measurements < MOST_MEASUREMENTS && history.effort == Effort::Full,
        is_hurried: waiting >= LONG_QUEUE && history.hot_calls.is_empty(),
        is_discreet: saved_methods.is_some_and(|count| count >= LARGE_PROGRAM),
    }
}

/// A compilation with this effort was over budget. Says whether a simpler one is left to try.
pub fn lower_effort(code: &Code, tried: Effort) -> bool {
    let simpler = match tried {
        Effort::Full => Effort::FewCalls,
        Effort::FewCalls => Effort::RegistersInArrays,
        Effort::RegistersInArrays => return false,
    };
    history(code).effort = simpler;
    true
}

pub fn note_compiled(new: &CompiledCode) {
    let (own, mut history) = history_of(new);
    history.iterations_before = own.iterations.load(Relaxed);
    history.turned_away = None;
    if new.loop_entry.is_none() {
        history.nodes_when_compiled = Installed::of(new).nodes;
    }
    history.calls_when_looping = new.loop_entry.map(|_| own.calls.load(Relaxed));
}

pub fn is_replacing(code: &Code) -> bool {
    history(code).is_replacing
}

/// Has the frames that run an earlier compilation of the same entry move on. A safepoint.
pub fn replace_older_code(t: &Thread, new: &CompiledCode) {
    let (source, entry, start) = (new.source, new.loop_entry, new.range.start);
    thread::abandon_code(t, |old| {
        std::ptr::eq(old.source, source) && old.loop_entry == entry && old.range.start != start
    });
}

pub fn has_code(code: &Code, entry: Option<Pc>) -> bool {
    entry.map_or_else(|| code.method.is_compiled(), |header| code.loop_entry(header).is_some())
}

/// Those that are better than any code that the method has had in this run, the best first.
pub fn saved_versions(code: &Code, store: &Store) -> Vec<Version> {
    let mut history = history(code);
    history.saved.fill(store.versions(code.method.fingerprint()));
    history.saved.versions().to_vec()
}

pub fn give_up_version(code: &Code, version: Version) {
    history(code).saved.remove(version);
}

/// Setbacks are not carried from run to run, so that a method's guesses have their whole allowance in each.
pub fn note_reused(code: &Code, version: Version, terms: Terms) {
    let mut history = history(code);
    history.saved.outrank(version.loop_entry, version.progress, version.offset);
    (history.hot_calls, history.effort) = (terms.hot_calls, terms.effort);
}

/// The entry has just been compiled afresh. Gives the [progress](Version::progress) to save that with.
pub fn outrank_saved_code(code: &Code, entry: Option<Pc>) -> u32 {
    let mut history = history(code);
    let progress = history.saved.progress.max(class::totals().loaded_by_others as u32);
    history.saved.outrank(entry, progress, u64::MAX);
    progress
}

pub fn is_recalled(code: &Code) -> bool {
    history(code).saved.is_requested
}

pub fn end_recall(code: &Code) {
    history(code).saved.is_requested = false;
}

/// Leaves the method interpreted: for good or, if the cache is full, until its counts have come up again.
pub fn note_failure(code: &Code, failure: &Failure) {
    let mut history = history(code);
    match *failure {
        Failure::CacheFull(size) => history.turned_away = Some(size),
        _ => history.stays_interpreted = true,
    }
    history.restart_counts(code);
}

/// The room without which compiling the method again would be a waste.
pub fn room_needed(code: &Code) -> Option<usize> {
    history(code).turned_away
}

pub fn is_requested(code: &Code, entry: Option<Pc>) -> bool {
    history(code).requested.contains(&entry)
}

pub fn end_request(code: &Code, entry: Option<Pc>) {
    let mut history = history(code);
    history.requested.retain(|&other| other != entry);
    history.is_replacing &= !history.requested.is_empty();
}

/// Empties a full code cache of what nobody needs, by the cheapest step that will do.
#[derive(Default)]
pub struct Sweeper {
    /// The methods that have found no room since a sweep last freed much. The dear steps wait for this to double.
    refusals: u32,
}

impl Sweeper {
    /// Says whether there is room for `size` bytes now. A safepoint.
    pub fn make_room(&mut self, t: &Thread, cache: &CodeCache, size: usize) -> bool {
        let (has_room, free_share) = (|| cache.has_room_for(size), || cache.free_share());
        if has_room() {
            return true;
        }
        let any_code = |test: fn(&CompiledCode) -> bool| {
            let mut found = false;
            compiled::for_each(|code| found |= test(code));
            found
        };
        self.refusals = self.refusals.saturating_add(1);
        if !self.refusals.is_power_of_two() {
            return false;
        }
        let free_before = free_share();
        if any_code(|code| code.retired.load(Relaxed)) {
            thread::free_retired_code(t);
        }
        if free_share() < MUCH && any_code(|code| code.classes.iter().any(|class| !class.unit.is_permanent)) {
            t.collect_fully("CodeCache GC Threshold");
        }
        if has_room() {
            self.refusals = if free_share() - free_before >= MUCH { 0 } else { self.refusals / 2 };
        } else if self.refusals >= REFUSALS_BEFORE_FLUSH {
            // Whatever is still hot will ask again.
            compiled::for_each(|code| {
                if code.retire() {
                    log!(JIT, Info, "invalidate {} the code cache is full", code.place());
                    let (own, mut history) = history_of(code);
                    history.restart_counts(own);
                }
            });
            thread::free_retired_code(t);
        }
        has_room()
    }
}

#[cfg(test)]
mod tests {
    use super::threshold_after;

    #[test]
    fn the_threshold_rises_in_large_programs_only_and_not_for_ever() {
        assert_eq!([0, 2999, 3000, 4000, u32::MAX].map(threshold_after), [600, 600, 1200, 2400, 4800]);
    }
}
