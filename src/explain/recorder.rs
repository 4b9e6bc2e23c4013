//! Listening to a running VM, and delivering the report when it ends.

use std::sync::{Once, OnceLock};
use std::time::Duration;

use bromo_runtime::heap::{Collection, Extent};
use bromo_runtime::hooks::{self, Observer};
use bromo_runtime::interpreter::trace;
use bromo_runtime::log;
use bromo_runtime::object::{Class, Method, Unit};
use bromo_runtime::options::{self, Launch};
use bromo_runtime::sampling::{self, Consumer, Sampler};
use parking_lot::{Mutex, MutexGuard};

use super::decisions::{Decisions, MOST_EVENTS};
use super::profile::Profile;
use super::report::{self, Report, SCHEMA_VERSION, milliseconds};
use super::{Result, Tools, bisect, sources, tell, words};
use crate::jit::events::{Compilation, LISTENER, Listener};

/// The mean time between samples. It starts short, for short programs, and grows by that much every so many ticks.
const FIRST_INTERVAL: Duration = Duration::from_millis(1);
const LONGEST_INTERVAL: Duration = Duration::from_millis(4);
const TICKS_PER_GROWTH: usize = 200;
const TICKS_PER_DRAIN: usize = 20;
/// Looking at a thread takes about a microsecond, so with very many threads the samples come less often.
const REST_PER_THREAD: Duration = Duration::from_micros(20);

struct Recorder {
    tools: Tools,
    /// None if the only tool is `-Xtrace`.
    sampler: OnceLock<&'static Sampler>,
    /// No class is unloaded while this is held. Its holder must reach no safepoint.
    state: Mutex<State>,
    delivered: Once,
}

#[derive(Default)]
struct State {
    profile: Profile,
    decisions: Decisions,
}

/// Does nothing unless a tool is wanted.
pub fn install(tools: Tools) -> Result {
    let samples = tools.explain.is_some() || !tools.reports.is_empty();
    match &tools.compiled_methods_file {
        Some(_) if samples => {
            return Err("-XX:CompiledMethodsFile cannot be combined with -Xexplain or -Xreport".into());
        }
        Some(path) => bisect::keep_journal(path)?,
        None => {}
    }
    if !samples && options::get().traced.is_empty() {
        return Ok(());
    }
    let recorder = Recorder { tools, sampler: OnceLock::new(), state: Mutex::default(), delivered: Once::new() };
    let recorder = &*Box::leak(Box::new(recorder));
    hooks::OBSERVER.get_or_init(|| recorder);
    if samples {
        LISTENER.get_or_init(|| recorder);
        let sampler = *recorder.sampler.get_or_init(|| sampling::start(recorder));
        let ticker = std::thread::Builder::new().name("Sampler".into()).spawn(|| recorder.keep_sampling(sampler));
        ticker.map_err(|error| format!("cannot start the sampling thread: {error}"))?;
    }
    Ok(())
}

impl Recorder {
    fn keep_sampling(&self, sampler: &Sampler) {
        let mut random = fastrand::Rng::with_seed(0);
        for tick in 0.. {
            let threads = sampler.tick();
            if tick % TICKS_PER_DRAIN == 0 {
                drop(self.drained());
            }
            let interval = LONGEST_INTERVAL.min(FIRST_INTERVAL.saturating_mul(1 + (tick / TICKS_PER_GROWTH) as u32));
            // It varies by half either way, so that no loop keeps step with it.
            std::thread::sleep(interval.max(REST_PER_THREAD * threads as u32).mul_f32(0.5 + random.f32()));
        }
    }

    /// The state, with every sample so far in it.
    fn drained(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if let Some(sampler) = self.sampler.get() {
            sampler.drain(|sample, frames| state.profile.add(sample, frames));
        }
        state
    }

    fn report(&self, status: i32) -> Report {
        let duration_ms = milliseconds(log::uptime());
        let mut state = self.drained();
        let State { mut profile, decisions } = std::mem::take(&mut *state);
        profile.finish();
        let patterns = self.tools.explain.as_deref().unwrap_or_default();
        if !patterns.is_empty() {
            decisions.name_methods(&mut profile);
        }
        let mut detailed = profile.report.by_heat(|method| patterns.iter().any(|pattern| method.matches(pattern)));
        detailed.extend([true, false].into_iter().flat_map(|of_user| profile.report.hot_methods(of_user)));
        detailed.sort_unstable();
        detailed.dedup();
        detailed.iter().for_each(|&method| profile.add_bytecode(method));
        decisions.annotate(&mut profile, &detailed);
        sources::attach(&mut profile.report, &detailed, &self.tools.source_path);
        Report { schema_version: SCHEMA_VERSION, program: program(), status, duration_ms, ..profile.report }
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
    fn started(&self, main: &Class) {
        let profile = &mut self.drained().profile;
        profile.report.reached_main = true;
        // A source file's "main class" is the compiler's.
        if !matches!(options::get().launch, Launch::Source(_)) {
            profile.main_module.clone_from(&main.module.name);
        }
    }

    fn collected(&self, collection: Collection) {
        let report = &mut self.state.lock().profile.report;
        report.collecting_ms += milliseconds(collection.time);
        if report.collections.len() < MOST_EVENTS {
            report.collections.push(report::Collection {
                is_full: collection.extent == Extent::Full,
                at_ms: milliseconds(log::uptime().saturating_sub(collection.time)),
                duration_ms: milliseconds(collection.time),
                bytes_before: collection.before,
                bytes_after: collection.after,
            });
        }
    }

    fn deoptimized(&self, method: &'static Method, line: u16, cause: &'static str) {
        if self.sampler.get().is_some() {
            let State { profile, decisions } = &mut *self.state.lock();
            let method = profile.index_of(method);
            decisions.deoptimized(profile, method, line, cause);
        }
    }

    /// A second thread that ends the process waits here for the first.
    fn exiting(&self, status: i32) {
        self.delivered.call_once(|| {
            for (_, pattern) in
                options::get().traced.iter().enumerate().filter(|&(index, _)| !trace::has_matched(index))
            {
                tell(&words::unmatched("-Xtrace", pattern, "ran"));
            }
            if let Err(message) = self.tools.deliver(&self.report(status)) {
                tell(&format!("Error: {message}\n"));
            }
        });
    }
}

impl Listener for Recorder {
    fn compiled(&self, compilation: Compilation) {
        let State { profile, decisions } = &mut *self.state.lock();
        decisions.compiled(profile, compilation);
    }

    fn wants_listings(&self) -> bool {
        !self.tools.reports.is_empty() && !self.tools.omits_listings
    }
}

impl Consumer for Recorder {
    fn before_unloading(&self, is_dead: &dyn Fn(&Unit) -> bool) {
        let State { profile, decisions } = &mut *self.drained();
        decisions.let_go_of_classes(profile);
        profile.forget_classes(is_dead);
    }
}
