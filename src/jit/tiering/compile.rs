//! One compilation, from register code to installed machine code.

use super::backend::Backend;
use super::failure::{self, Failure, is_stress_test};
use super::install::install;
use super::output::{self, PerfMap};
use crate::jit::build::build;
use crate::jit::events::{self, Compilation, Event, Position};
use crate::jit::ir::Graph;
use crate::jit::listings::{Listings, listing};
use crate::jit::opt::{self, Pass};
use bromo_runtime::code::Pc;
use bromo_runtime::object::compiled::CompiledCode;
use bromo_runtime::object::{Code, Method};
use bromo_runtime::options::{self, CommandKind};
use bromo_runtime::thread::Thread;
use bromo_runtime::{hooks, log};
use rustc_hash::FxHashSet;
use std::mem::{Discriminant, discriminant};
use std::sync::atomic::Ordering::Relaxed;

pub struct Compiler {
    passes: &'static [Pass],
    backend: Result<Backend, String>,
    count: u32,
    /// Each kind of failure gets one warning.
    warned: FxHashSet<Discriminant<Failure>>,
    perf_map: PerfMap,
}

/// What a compilation leaves for the events, whether it succeeds or not.
#[derive(Default)]
struct Record {
    events: Vec<Event>,
    listings: Option<Listings>,
}

impl Compiler {
    pub fn new(passes: &'static [Pass]) -> Compiler {
        failure::install_panic_hook();
        let backend = Backend::new().map_err(|error| error.to_string());
        Compiler { passes, backend, count: 0, warned: FxHashSet::default(), perf_map: PerfMap::new() }
    }

    pub fn compile(&mut self, t: &'static Thread, code: &'static Code, loop_entry: Option<Pc>) {
        if self.backend.as_ref().is_ok_and(|backend| backend.cache.is_too_full_for(code.method)) {
            return self.give_up(code, &Failure::CacheFull(String::new()));
        }
        let (started, mut record) = (log::uptime(), Record::default());
        let outcome = self.run_steps(t, code, loop_entry, &mut record);
        let duration = log::uptime() - started;
        hooks::COMPILE_NANOS.fetch_add(duration.as_nanos() as u64, Relaxed);
        self.count += 1;
        match &outcome {
            Ok(new) => {
                output::print_compilation(self.count, started, new);
                self.perf_map.add(new);
            }
            Err(Failure::Outdated) => {}
            Err(failure) => self.give_up(code, failure),
        }
        if events::are_wanted() {
            let (entry, is_osr) = (Position { method: code.method, pc: loop_entry.unwrap_or(0) }, loop_entry.is_some());
            let outcome = outcome.map(|new| new.range.clone()).map_err(|failure| failure.to_string());
            let Record { events, listings } = record;
            Compilation { entry, is_osr, started, duration, outcome, events, listings }.publish();
        }
    }

    fn run_steps(
        &mut self,
        t: &'static Thread,
        code: &'static Code,
        loop_entry: Option<Pc>,
        record: &mut Record,
    ) -> Result<&'static CompiledCode, Failure> {
        let (method, backend) = (code.method, self.backend.as_mut().map_err(|cause| Failure::Refused(cause.clone()))?);
        let prints = options::get().jit.has_command(CommandKind::Print, method.full_name());
        let inspect = |step: &str, graph: &Graph| inspect(method, step, graph, prints);

        let (mut graph, dependencies) =
            failure::contain("building", || Ok(build(t, code, loop_entry, events::are_wanted())))?;
        // Until the code is installed nothing reads the heap, so the collector need not wait.
        let emitted = t.blocking(|| {
            failure::contain("building", || {
                inspect("building", &graph);
                opt::optimize(&mut graph, self.passes, failure::begin, inspect);
                backend.emit(&mut graph, method, prints)
            })
        });
        record.events = graph.events.take().unwrap_or_default();
        // A panic may have left the graph in pieces.
        if loop_entry.is_none() && !matches!(emitted, Err(Failure::Panicked(_))) {
            code.tier.lock().compiled_size = graph.size() as u32;
        }
        let mut emitted = emitted?;
        let listed = emitted.listed.take();
        let installed = install(code, loop_entry, &graph, emitted, dependencies)?;
        record.listings = listed.map(|(function, machine_code)| Listings {
            ssa: listing(graph),
            cranelift: listing(function),
            machine_code: listing(machine_code),
        });
        Ok(installed)
    }

    /// Leaves the method interpreted: for good or, if the cache is full, until its counts have come up again.
    fn give_up(&mut self, code: &Code, failure: &Failure) {
        if matches!(failure, Failure::Panicked(_)) && is_stress_test() {
            eprintln!("Error: cannot compile {}: {failure}", code.method);
            std::process::abort();
        }
        let mut tier = code.tier.lock();
        tier.stays_interpreted = !matches!(failure, Failure::CacheFull(_));
        (tier.calls_before, tier.iterations_before) = (code.calls.load(Relaxed), code.iterations.load(Relaxed));
        if self.warned.insert(discriminant(failure)) {
            eprintln!("Warning: {} stays interpreted: {failure}", code.method);
        }
    }
}

/// Prints the graph that a step has left, if that is asked for, and checks it in a stress test.
fn inspect(method: &Method, step: &str, graph: &Graph, prints: bool) {
    if prints {
        output::print(format_args!("--- {method:?} after {step}\n{graph}"));
    }
    if let Some(Err(fault)) = is_stress_test().then(|| graph.check()) {
        panic!("{fault}:\n{graph}");
    }
}
