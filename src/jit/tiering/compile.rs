//! One compilation, from register code to installed machine code.

use super::backend::{Backend, Emitted};
use super::budget;
use super::cache::CodeCache;
use super::failure::{self, Failure, is_stress_test};
use super::install::install;
use super::memory::Memory;
use super::output::{self, PerfMap};
use super::policy::{self, Sweeper};
use super::reuse::saveable;
use crate::jit::build::{Built, Dependencies, Effort, Tape, Terms, build};
use crate::jit::events::{self, Compilation, Decision, Event, Position};
use crate::jit::ir::{End, Graph, Inventory, Op};
use crate::jit::listings::{Listings, MachineCode, listing};
use crate::jit::passes::{self, Pass};
use crate::jit::saved::Image;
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
use std::time::Duration;

/// What the compiler's threads have in common.
pub struct Shared {
    passes: &'static [Pass],
    cache: Result<&'static CodeCache, String>,
    count: AtomicU32,
    /// Each kind of failure gets one warning.
    warned: Mutex<FxHashSet<Discriminant<Failure>>>,
    perf_map: PerfMap,
    pub memory: Memory,
}

/// One thread's.
pub struct Compiler {
    pub(super) shared: &'static Shared,
    pub(super) backend: Result<Backend, String>,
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
        let (cache, (count, warned, memory)) =
            (CodeCache::new().map_err(|error| error.to_string()), Default::default());
        Shared { passes, cache, count, warned, perf_map: PerfMap::new(), memory }
    }

    /// Of the compilations so far, whether they have succeeded or not. Reusing saved code is none.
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
        if !policy::is_replacing(code) && (self.reuse(t, code, loop_entry) || policy::has_code(code, loop_entry)) {
            return;
        }
        let mut has_found_no_room = false;
        let failure = loop {
            if let (Ok(backend), Some(size)) = (&self.backend, policy::room_needed(code))
                && !self.sweeper.make_room(t, backend.cache, size)
            {
                break Failure::CacheFull(size);
            }
            let terms = policy::terms(
                code,
                waiting,
                self.shared.memory.store().map(|it| it.method_count() + self.shared.count() as usize),
            );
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

    pub fn release_memory(&mut self, is_idle: bool) {
        self.backend.iter_mut().for_each(|backend| backend.release_memory(is_idle));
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
        self.shared.count.fetch_add(1, Relaxed);
        self.announce(code, loop_entry, started, &outcome);
        if events::are_wanted() {
            let (entry, is_osr) = (Position { code, pc: loop_entry.unwrap_or(0) }, loop_entry.is_some());
            let outcome = outcome.as_ref().map(|new| new.range.clone()).map_err(|failure| failure.to_string());
            let Record { events, listings, .. } = record;
            Compilation { entry, is_osr, started, duration, outcome, events, listings }.publish();
        }
        outcome.map(|new| policy::is_replacing(code).then(|| policy::replace_older_code(t, new))).map(drop)
    }

    pub(super) fn announce(
        &self,
        code: &Code,
        loop_entry: Option<Pc>,
        started: Duration,
        outcome: &Result<&'static CompiledCode, Failure>,
    ) {
        let ending = match outcome {
            Ok(_) => Ending::Finished,
            Err(Failure::Outdated) => Ending::Outdated,
            Err(_) => Ending::Failed,
        };
        let number = hooks::COMPILATIONS.lock().add(code, loop_entry.is_some(), log::uptime() - started, ending);
        if let Ok(new) = outcome {
            policy::note_compiled(new);
            output::print_compilation(number, started, new);
            self.shared.perf_map.add(new);
        }
    }

    fn run_steps(
        &mut self,
        t: &'static Thread,
        code: &'static Code,
        loop_entry: Option<Pc>,
        terms: &Terms,
        record: &mut Record,
    ) -> Result<&'static CompiledCode, Failure> {
        let records = self.shared.memory.store().is_some();
        let Built { mut graph, mut dependencies, tape } = failure::contain("building", || {
            if terms.effort < Effort::RegistersInArrays && budget::has_too_many_registers(code, loop_entry, terms) {
                return Err(Failure::OverBudget(budget::TOO_MANY_VALUES));
            }
            build(t, code, loop_entry, terms, Tape::new(records), events::are_wanted()).map_err(Failure::Unfit)
        })?;
        record.reserved = std::mem::take(&mut dependencies.reserved);
        let inventory = records.then(|| Inventory::of(&graph)).flatten();
        let emitted = self.emit(t, code, loop_entry, &mut graph);
        if graph.events.is_some() && loop_entry.is_none() && only_returns_constant(&graph) {
            graph.report(Graph::ROOT, || Decision::Folded);
        }
        if events::listener().is_some() {
            // It keeps the events and the graph, which name this code, beyond any redefinition.
            graph.sites.values().for_each(|site| site.code.keep_with_class());
        }
        record.events = graph.events.take().unwrap_or_default();
        let mut emitted = emitted?;
        let progress = policy::outrank_saved_code(code, loop_entry);
        if let Some(inventory) = inventory {
            let image = saveable(&emitted, &dependencies, &inventory);
            t.blocking(|| self.save(code, loop_entry, progress, terms, &tape, image));
        }
        let (listed, mut machine_code) = (emitted.listed.take(), None);
        let prints = cfg!(target_arch = "x86_64") && is_printed(code.method);
        let installed = self.install(code, loop_entry, terms, emitted.image, dependencies, |bytes| {
            machine_code = (prints || listed.is_some()).then(|| MachineCode(bytes.to_vec()));
        })?;
        if let Some(machine_code) = machine_code.as_ref().filter(|_| prints) {
            output::print(format_args!("--- and as it is installed\n{machine_code}"));
        }
        record.listings = listed.zip(machine_code).map(|(function, machine_code)| Listings {
            ssa: listing(graph),
            cranelift: listing(function),
            machine_code: listing(machine_code),
        });
        Ok(installed)
    }

    /// Takes a graph that has just been built through the passes and Cranelift.
    pub(super) fn emit(
        &mut self,
        t: &Thread,
        code: &Code,
        loop_entry: Option<Pc>,
        graph: &mut Graph,
    ) -> Result<Emitted, Failure> {
        let (method, backend) = (code.method, self.backend.as_mut().map_err(|cause| Failure::Refused(cause.clone()))?);
        let prints = is_printed(method);
        let inspect = |step: &str, graph: &Graph| inspect(method, step, graph, prints);
        // Until the code is installed nothing reads the heap, so the collector need not wait.
        t.blocking(|| {
            failure::contain("building", || {
                inspect("building", graph);
                let salt = FxBuildHasher.hash_one((method.class.name, method.name, loop_entry));
                passes::run(graph, self.shared.passes, salt, failure::begin, inspect);
                backend.emit(graph, method, prints)
            })
        })
    }

    /// `look` sees the machine code as it will run.
    pub(super) fn install(
        &self,
        code: &'static Code,
        loop_entry: Option<Pc>,
        terms: &Terms,
        image: Image,
        dependencies: Dependencies,
        look: impl FnOnce(&[u8]),
    ) -> Result<&'static CompiledCode, Failure> {
        let backend = self.backend.as_ref().map_err(|cause| Failure::Refused(cause.clone()))?;
        let placed = failure::contain("installing", || backend.place(image, dependencies.objects.len()))?;
        look(&placed.image.bytes);
        install(code, loop_entry, terms, placed, dependencies)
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

fn is_printed(method: &Method) -> bool {
    options::get().jit.has_command(CommandKind::Print, method.full_name())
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
