//! One compilation, from register code to installed machine code.

use super::backend::Backend;
use super::budget;
use super::cache::CodeCache;
use super::failure::{self, Failure, is_stress_test};
use super::install::install;
use super::output::{self, PerfMap};
use super::policy::{self, Sweeper};
use crate::jit::build::{Effort, Terms, build};
use crate::jit::events::{self, Compilation, Decision, Event, Position};
use crate::jit::ir::{End, Graph, Op};
use crate::jit::listings::{Listings, listing};
use crate::jit::passes::{self, Pass};
use bromo_runtime::code::Pc;
use bromo_runtime::hooks::Ending;
use bromo_runtime::object::compiled::CompiledCode;
use bromo_runtime::object::versions::Reserved;
use bromo_runtime::object::{Code, Method};
use bromo_runtime::options::{self, CommandKind};
use bromo_runtime::thread::Thread;
use bromo_runtime::{hooks, log};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::mem::{Discriminant, discriminant};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// What the compiler's threads have in common.
pub struct Shared {
    passes: &'static [Pass],
    cache: Result<&'static CodeCache, String>,
    count: AtomicU32,
    /// Each kind of failure gets one warning.
    warned: Mutex<FxHashSet<Discriminant<Failure>>>,
    perf_map: PerfMap,
}

/// One thread's.
pub struct Compiler {
    shared: &'static Shared,
    backend: Result<Backend, String>,
    sweeper: Sweeper,
}

/// What a compilation leaves for the events, whether it succeeds or not.
#[derive(Default)]
struct Record {
    events: Vec<Event>,
    listings: Option<Listings>,
    /// The graph and the events point into this code.
    reserved: Vec<Reserved>,
}

impl Shared {
    /// There is one in a process.
    pub fn new(passes: &'static [Pass]) -> Shared {
        failure::install_panic_hook();
        let (cache, (count, warned)) = (CodeCache::new().map_err(|error| error.to_string()), Default::default());
        Shared { passes, cache, count, warned, perf_map: PerfMap::new() }
    }

    /// Of the compilations so far, whether they have succeeded or not.
    pub fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }
}

impl Compiler {
    pub fn new(shared: &'static Shared) -> Compiler {
        let backend = shared.cache.clone().and_then(|cache| Backend::new(cache).map_err(|error| error.to_string()));
        Compiler { shared, backend, sweeper: Sweeper::default() }
    }

    /// Tries again for as long as a simpler compilation, or a sweep of the cache, may help.
    pub fn compile(&mut self, t: &'static Thread, code: &'static Code, loop_entry: Option<Pc>, waiting: usize) {
        let mut has_found_no_room = false;
        let failure = loop {
            if let (Ok(backend), Some(size)) = (&self.backend, policy::room_needed(code))
                && !self.sweeper.make_room(t, backend.cache, size)
            {
                break Failure::CacheFull(size);
            }
            let terms = policy::terms(code, waiting);
            match t.scope(|| self.attempt(t, code, loop_entry, &terms)) {
                Ok(()) | Err(Failure::Outdated) => return,
                Err(Failure::OverBudget(_)) if policy::lower_effort(code, terms.effort) => {}
                Err(failure @ Failure::CacheFull(_)) if !std::mem::replace(&mut has_found_no_room, true) => {
                    policy::note_failure(code, &failure);
                }
                Err(failure) => break failure,
            }
        };
        self.give_up(code, &failure);
    }

    pub fn release_memory(&mut self) {
        self.backend.iter_mut().for_each(Backend::release_memory);
    }

    fn attempt(
        &mut self,
        t: &'static Thread,
        code: &'static Code,
        loop_entry: Option<Pc>,
        terms: &Terms,
    ) -> Result<(), Failure> {
        let (started, mut record) = (log::uptime(), Record::default());
        let outcome = self.run_steps(t, code, loop_entry, terms, &mut record);
        let duration = log::uptime() - started;
        hooks::COMPILATIONS.lock().add(
            code,
            loop_entry.is_some(),
            duration,
            match &outcome {
                Ok(_) => Ending::Finished,
                Err(Failure::Outdated) => Ending::Outdated,
                Err(_) => Ending::Failed,
            },
        );
        let number = self.shared.count.fetch_add(1, Relaxed) + 1;
        if let Ok(new) = outcome {
            policy::note_compiled(new);
            output::print_compilation(number, started, new);
            self.shared.perf_map.add(new);
        }
        if events::are_wanted() {
            let (entry, is_osr) = (Position { code, pc: loop_entry.unwrap_or(0) }, loop_entry.is_some());
            let outcome = outcome.as_ref().map(|new| new.range.clone()).map_err(|failure| failure.to_string());
            let Record { events, listings, .. } = record;
            Compilation { entry, is_osr, started, duration, outcome, events, listings }.publish();
        }
        outcome.map(|new| policy::replace_older_code(t, new))
    }

    fn run_steps(
        &mut self,
        t: &'static Thread,
        code: &'static Code,
        loop_entry: Option<Pc>,
        terms: &Terms,
        record: &mut Record,
    ) -> Result<&'static CompiledCode, Failure> {
        let (method, backend) = (code.method, self.backend.as_mut().map_err(|cause| Failure::Refused(cause.clone()))?);
        let prints = options::get().jit.has_command(CommandKind::Print, method.full_name());
        let inspect = |step: &str, graph: &Graph| inspect(method, step, graph, prints);

        let (mut graph, mut dependencies) = failure::contain("building", || {
            if terms.effort < Effort::RegistersInArrays && budget::has_too_many_registers(code, loop_entry, terms) {
                return Err(Failure::OverBudget(budget::TOO_MANY_VALUES));
            }
            Ok(build(t, code, loop_entry, terms, events::are_wanted()))
        })?;
        record.reserved = std::mem::take(&mut dependencies.reserved);
        // Until the code is installed nothing reads the heap, so the collector need not wait.
        let emitted = t.blocking(|| {
            failure::contain("building", || {
                inspect("building", &graph);
                let salt = FxBuildHasher.hash_one((method.class.name, method.name, loop_entry));
                passes::run(&mut graph, self.shared.passes, salt, failure::begin, inspect);
                backend.emit(&graph, method, prints)
            })
        });
        if graph.events.is_some() && loop_entry.is_none() && only_returns_constant(&graph) {
            graph.report(Graph::ROOT, || Decision::Folded);
        }
        if events::listener().is_some() {
            // It keeps the events and the graph, which name this code, beyond any redefinition.
            graph.sites.values().for_each(|site| site.code.keep_with_class());
        }
        record.events = graph.events.take().unwrap_or_default();
        let mut emitted = emitted?;
        let listed = emitted.listed.take();
        let installed = install(code, loop_entry, terms, &graph, emitted, dependencies)?;
        record.listings = listed.map(|(function, machine_code)| Listings {
            ssa: listing(graph),
            cranelift: listing(function),
            machine_code: listing(machine_code),
        });
        Ok(installed)
    }

    fn give_up(&mut self, code: &Code, failure: &Failure) {
        if matches!(failure, Failure::Panicked(_)) && is_stress_test() {
            eprintln!("Error: cannot compile {}: {failure}", code.method);
            std::process::abort();
        }
        policy::note_failure(code, failure);
        if self.shared.warned.lock().insert(discriminant(failure)) {
            eprintln!("Warning: {} stays interpreted: {failure}", code.method);
        }
    }
}

fn only_returns_constant(graph: &Graph) -> bool {
    let (entry, is_idle) = (&graph[Graph::ENTRY], |op: Op| op.is_pure() || matches!(op, Op::Poll { .. } | Op::Anchor));
    matches!(entry.end, End::Return(result) if result.is_none_or(|it| graph[it].op.is_constant()))
        && entry.nodes.iter().all(|&node| is_idle(graph[node].op))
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
