//! Listening to a running VM, and making a report of what was heard.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};
use std::time::Duration;

use bromo_runtime::heap::{Collection, Collector};
use bromo_runtime::hooks::{self, Observer};
use bromo_runtime::interpreter::trace;
use bromo_runtime::log;
use bromo_runtime::object::{Class, Method, Unit};
use bromo_runtime::options::{self, Launch, MethodPattern};
use bromo_runtime::sampling::{self, Consumer};
use bromo_runtime::thread::Thread;
use parking_lot::{Mutex, MutexGuard};

use super::decisions::{Decisions, MOST_EVENTS};
use super::profile::Profile;
use super::report::{self, MOST_HOT_METHODS, Report, SCHEMA_VERSION, milliseconds};
use super::{Result, Tools, bisect, sources, tell, usage, words};
use crate::jit::events::{Compilation, LISTENER, Listener};

/// The mean time between ticks. It starts short, for short programs, and grows by that much every so many ticks.
const FIRST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(4);
const TICKS_PER_GROWTH: usize = 200;
const TICKS_PER_DRAIN: usize = 20;
/// Looking at a thread takes about a microsecond, so with very many threads the ticks come less often.
const REST_PER_THREAD: Duration = Duration::from_micros(20);

pub struct Recorder {
    /// Those of the command line.
    tools: OnceLock<Tools>,
    /// No class is unloaded while this is held. Its holder must reach no safepoint.
    recording: Mutex<Option<Recording>>,
    is_recording: AtomicBool,
    wants_listings: AtomicBool,
    delivered: Once,
}

pub struct Recording {
    pub profile: Profile,
    pub decisions: Decisions,
}

pub static RECORDER: Recorder = Recorder {
    tools: OnceLock::new(),
    recording: Mutex::new(None),
    is_recording: AtomicBool::new(false),
    wants_listings: AtomicBool::new(false),
    delivered: Once::new(),
};

/// Starts what the command line asks for, which is usually nothing.
pub fn install(tools: Tools) -> Result {
    let tools = RECORDER.tools.get_or_init(|| tools);
    match &tools.compiled_methods_file {
        Some(_) if tools.records() => {
            return Err("-XX:CompiledMethodsFile cannot be combined with -Xexplain or -Xreport".into());
        }
        Some(path) => bisect::keep_journal(path)?,
        None => {}
    }
    if tools.records() {
        RECORDER.begin(Profile::default(), !tools.reports.is_empty());
        sampling::start(None, &RECORDER);
        let ticker = std::thread::Builder::new().name("Sampler".into()).spawn(|| RECORDER.sample_until(|| false));
        ticker.map_err(|error| format!("cannot start the sampling thread: {error}"))?;
    } else if !options::get().traced.is_empty() {
        hooks::OBSERVER.get_or_init(|| &RECORDER);
    }
    Ok(())
}

impl Recorder {
    fn tools(&self) -> &Tools {
        self.tools.get_or_init(Tools::default)
    }

    /// Begins a recording, which has no samples yet. False if one is under way already.
    pub fn begin(&'static self, mut profile: Profile, wants_listings: bool) -> bool {
        if self.is_recording.swap(true, Relaxed) {
            return false;
        }
        profile.ownership.packages.clone_from(&self.tools().own_packages);
        hooks::MAIN_CLASS.get().into_iter().for_each(|main| profile.ownership.set_main_class(main));
        self.wants_listings.store(wants_listings && !self.tools().omits_listings, Relaxed);
        *self.recording.lock() = Some(Recording { profile, decisions: Decisions::default() });
        hooks::OBSERVER.get_or_init(|| self);
        LISTENER.get_or_init(|| self);
        true
    }

    /// The current thread is none of the VM's, or counts as blocked.
    pub fn sample_until(&self, is_over: impl Fn() -> bool) {
        let mut random = fastrand::Rng::with_seed(0);
        for tick in (0..).take_while(|_| !is_over()) {
            let threads = sampling::tick();
            if tick % TICKS_PER_DRAIN == 0 {
                drop(self.drained());
            }
            let interval = LONGEST_INTERVAL.min(FIRST_INTERVAL.saturating_mul(1 + (tick / TICKS_PER_GROWTH) as u32));
            // It varies by half either way, so that no loop keeps step with it.
            std::thread::sleep(interval.max(REST_PER_THREAD * threads as u32).mul_f32(0.5 + random.f32()));
        }
    }

    /// The recording, with every sample so far in it.
    pub fn drained(&self) -> MutexGuard<'_, Option<Recording>> {
        let mut recording = self.recording.lock();
        sampling::drain(|event, frames| {
            if let Some(recording) = &mut *recording {
                recording.profile.add(event, frames);
            }
        });
        recording
    }

    /// Ends the recording, once sampling has stopped. `dispose` gets the compiler's graphs, which take long to free.
    pub fn finish(&self, patterns: &[MethodPattern], dispose: fn(Decisions)) -> Option<Report> {
        let (now, usage) = (log::uptime(), usage::of_this_process());
        let mut recording = self.drained();
        let Recording { mut profile, mut decisions } = recording.take()?;
        profile.finish();
        if !patterns.is_empty() {
            decisions.name_methods(&mut profile);
        }
        let report = &profile.report;
        let mut detailed = report.by_heat(|method| patterns.iter().any(|pattern| method.matches(pattern)));
        detailed.extend(report.ranked(MOST_HOT_METHODS, MOST_HOT_METHODS));
        detailed.extend(report.hot_methods(false));
        detailed.extend(report.costly_sites().iter().map(|site| site.method));
        detailed.sort_unstable();
        detailed.dedup();
        detailed.iter().for_each(|&method| profile.add_bytecode(method));
        decisions.annotate(&mut profile, &detailed, patterns);
        dispose(decisions);
        self.is_recording.store(false, Relaxed);
        drop(recording);
        sources::attach(&mut profile.report, &detailed, &self.tools().source_path);
        let is_whole_run = profile.report.attached_ms.is_none();
        Some(Report {
            schema_version: SCHEMA_VERSION,
            program: program(),
            duration_ms: profile.moment(now),
            processor_ms: is_whole_run.then_some(usage.processor_ms),
            peak_bytes: Some(usage.peak_bytes),
            ..profile.report
        })
    }

    fn deliver(&self, status: i32) {
        for (index, tracing) in options::get().traced.iter().enumerate() {
            if !trace::has_matched(index) {
                tell(&words::unmatched("-Xtrace", &tracing.pattern, "ran"));
            }
        }
        let (tools, patterns) = (self.tools(), self.tools().explain.as_deref().unwrap_or_default());
        let report = tools.records().then(|| self.finish(patterns, std::mem::forget)).flatten();
        if let Some(Err(message)) = report.map(|report| tools.deliver(&Report { status, ..report })) {
            tell(&format!("Error: {message}\n"));
        }
    }
}

/// The program and its arguments, as the user named them.
fn program() -> String {
    let options = options::get();
    let name = match &options.launch {
        Launch::Class(name) | Launch::Jar(name) | Launch::Module(name) | Launch::Source(name) => name,
        _ => "bromo",
    };
    options.arguments.iter().fold(name.into(), |line, argument| line + " " + &argument.to_string_lossy())
}

impl Observer for Recorder {
    fn started(&self, main: Option<&'static Class>) {
        if let Some(Recording { profile, .. }) = &mut *self.drained() {
            profile.report.reached_main = true;
            if let Some(main) = main {
                profile.ownership.set_main_class(main);
            }
            // A source file has yet to be compiled.
            if !matches!(options::get().launch, Launch::Source(_)) && profile.report.attached_ms.is_none() {
                profile.report.started_ms = Some(profile.moment(log::uptime()));
            }
        }
    }

    fn collected(&self, collection: Collection) {
        let Some(Recording { profile, .. }) = &mut *self.recording.lock() else { return };
        let is_concurrent = collection.collector == Collector::Concurrent;
        profile.report.collecting_ms += if is_concurrent { 0.0 } else { milliseconds(collection.time) };
        let at_ms = profile.moment(log::uptime().saturating_sub(collection.time));
        let events =
            if is_concurrent { &mut profile.report.concurrent_cycles } else { &mut profile.report.collections };
        if events.len() < MOST_EVENTS {
            events.push(report::Collection {
                is_full: collection.collector == Collector::Full,
                at_ms,
                duration_ms: milliseconds(collection.time),
                bytes_before: collection.before,
                bytes_after: collection.after,
            });
        }
    }

    fn deoptimized(&self, method: &'static Method, line: u16, cause: &'static str) {
        if let Some(Recording { profile, decisions }) = &mut *self.recording.lock() {
            let method = profile.index_of(method);
            decisions.deoptimized(profile, method, line, cause);
        }
    }

    /// A second thread that ends the process waits here for the first.
    fn exiting(&self, status: i32) {
        if let Some(t) = Thread::try_current().filter(|t| t.is_running() && self.tools().records()) {
            sampling::stop(t);
        }
        self.delivered.call_once(|| self.deliver(status));
    }
}

impl Listener for Recorder {
    fn compiled(&self, compilation: Compilation) {
        if let Some(Recording { profile, decisions }) = &mut *self.recording.lock() {
            decisions.compiled(profile, compilation);
        }
    }

    fn wants_listings(&self) -> bool {
        self.wants_listings.load(Relaxed)
    }

    fn is_listening(&self) -> bool {
        self.is_recording.load(Relaxed)
    }
}

impl Consumer for Recorder {
    fn before_unloading(&self, is_dead: &dyn Fn(&Unit) -> bool) {
        if let Some(Recording { profile, decisions }) = &mut *self.drained() {
            decisions.let_go_of_classes(profile);
            profile.forget_classes(is_dead);
        }
    }
}
