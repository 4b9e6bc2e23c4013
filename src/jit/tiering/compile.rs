//! One compilation, from register code to installed machine code.

use super::cache::CodeCache;
use crate::jit::build::{self, Dependencies};
use crate::jit::events::{self, Compilation, Event, LISTENER, Position};
use crate::jit::ir::{Graph, Op};
use crate::jit::listings::{Listings, MachineCode, listing};
use crate::jit::lower;
use crate::jit::opt::{self, Pass};
use bromo_runtime::code::Pc;
use bromo_runtime::object::compiled::{self, CompiledCode};
use bromo_runtime::object::{Class, Code, Root, known};
use bromo_runtime::options::{self, CommandKind, Mode};
use bromo_runtime::thread::Thread;
use bromo_runtime::{hooks, log};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, Release};

/// A frame may overrun the stack's limit before it is checked, so it must fit the reserve beyond.
const LARGEST_FRAME: usize = 32 << 10;

thread_local! {
    /// While this thread compiles, the last step that it has finished.
    static STEP: Cell<Option<&'static str>> = const { Cell::new(None) };
}

pub struct Compiler {
    passes: &'static [Pass],
    backend: Result<(OwnedTargetIsa, &'static CodeCache), String>,
    context: Context,
    count: u32,
    has_warned: bool,
    perf_map: Option<File>,
}

enum Failure {
    /// Another try may succeed.
    Outdated,
    CacheFull(String),
    Refused(String),
}

/// What a compilation leaves for the events, whether it succeeds or not.
#[derive(Default)]
struct Record {
    events: Vec<Event>,
    /// Cranelift's input and output.
    lowered: Option<(Function, MachineCode)>,
    listings: Option<Listings>,
}

fn is_stress_test() -> bool {
    options::get().jit.deoptimize_a_lot || options::get().mode == Mode::Eager
}

fn host_isa() -> Result<OwnedTargetIsa, Box<dyn std::error::Error>> {
    let mut flags = settings::builder();
    flags.set("opt_level", "none")?;
    flags.set("enable_verifier", if is_stress_test() { "true" } else { "false" })?;
    flags.set("unwind_info", "false")?;
    flags.enable("enable_pinned_reg")?;
    flags.enable("preserve_frame_pointers")?;
    let mut host = isa::lookup(target_lexicon::Triple::host())?;
    cranelift_native::infer_native_flags(&mut host)?;
    Ok(host.finish(settings::Flags::new(flags))?)
}

impl Compiler {
    pub fn new(passes: &'static [Pass]) -> Compiler {
        let backend = host_isa().and_then(|isa| Ok((isa, CodeCache::new()?))).map_err(|error| error.to_string());
        let perf_map =
            options::get().jit.perf_map.then(|| File::create(format!("/tmp/perf-{}.map", std::process::id())));
        let perf_map = perf_map.and_then(|file| file.inspect_err(|it| eprintln!("Warning: no perf map: {it}")).ok());
        let usual_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if STEP.get().is_none() || is_stress_test() {
                usual_hook(panic);
            }
        }));
        Compiler { passes, backend, context: Context::new(), count: 0, has_warned: false, perf_map }
    }

    pub fn compile(&mut self, t: &'static Thread, code: &'static Code, loop_entry: Option<Pc>) {
        let (method, started, mut record) = (code.method, log::uptime(), Record::default());
        self.count += 1;
        let outcome = guarded(|| self.translate(t, code, loop_entry, &mut record))
            .and_then(|translated| install(code, translated?));
        let duration = log::uptime() - started;
        hooks::COMPILE_NANOS.fetch_add(duration.as_nanos() as u64, Relaxed);
        let outcome = outcome.map(|installed| installed.range.clone()).map_err(|failure| self.give_up(code, failure));
        let entry = Position { method, pc: loop_entry.unwrap_or(0) };
        if let Ok(range) = &outcome {
            let (mark, size) =
                (if loop_entry.is_some() { '%' } else { ' ' }, method.bytecode().map_or(0, |it| it.bytecode.len()));
            if options::get().jit.print_compilation {
                let at = loop_entry.map_or(String::new(), |_| format!(" @ {}", entry.bci()));
                let line = format!(
                    "{:7} {:4} {mark}     {}::{}{at} ({size} bytes)\n",
                    started.as_millis(),
                    self.count,
                    method.class,
                    method.name
                );
                let _ = std::io::stdout().write_all(line.as_bytes());
            }
            if let Some(file) = &mut self.perf_map {
                let _ = file.write_all(
                    format!("{:x} {:x} {method}{}\n", range.start, range.len(), mark.to_string().trim()).as_bytes(),
                );
            }
        }
        if events::are_wanted() {
            let (is_osr, Record { events, listings, .. }) = (loop_entry.is_some(), record);
            let listings = listings.filter(|_| outcome.is_ok());
            Compilation { entry, is_osr, started, duration, outcome, events, listings }.publish();
        }
    }

    /// Gives the cause.
    fn give_up(&mut self, code: &Code, failure: Failure) -> String {
        let (cause, is_final) = match failure {
            Failure::Outdated => return "a class or a call site changed meanwhile".into(),
            Failure::CacheFull(cause) => (cause, false),
            Failure::Refused(cause) => (cause, true),
        };
        let mut tier = code.tier.lock();
        (tier.stays_interpreted, tier.calls_before) = (is_final, code.calls.load(Relaxed));
        tier.iterations_before = code.iterations.load(Relaxed);
        if !std::mem::replace(&mut self.has_warned, true) {
            eprintln!("Warning: {} stays interpreted: {cause}", code.method);
        }
        cause
    }

    fn translate(
        &mut self,
        t: &'static Thread,
        code: &'static Code,
        loop_entry: Option<Pc>,
        record: &mut Record,
    ) -> Result<Translated, Failure> {
        let (mut graph, dependencies) = build::build(t, code, loop_entry, events::are_wanted());
        // From here on nothing reads the heap, so the collector need not wait.
        let translated = t.blocking(|| guarded(|| self.optimize_and_emit(&mut graph, code, loop_entry, record)));
        record.events = graph.events.take().unwrap_or_default();
        if loop_entry.is_none() {
            code.tier.lock().compiled_size = graph.size() as u32;
        }
        if let Some((function, machine_code)) = record.lowered.take() {
            record.listings = Some(Listings {
                ssa: listing(graph),
                cranelift: listing(function),
                machine_code: listing(machine_code),
            });
        }
        Ok((translated??, dependencies))
    }

    fn optimize_and_emit(
        &mut self,
        graph: &mut Graph,
        code: &Code,
        loop_entry: Option<Pc>,
        record: &mut Record,
    ) -> Result<CompiledCode, Failure> {
        let (method, (isa, cache)) = (code.method, self.backend.clone().map_err(Failure::Refused)?);
        let prints = options::get().jit.has_command(CommandKind::Print, method.class.name, method.name);
        let finish_step = |step: &'static str, graph: &Graph| {
            STEP.set(Some(step));
            if prints {
                print(format_args!("--- {method:?} after {step}\n{graph}"));
            }
            if let Some(Err(fault)) = is_stress_test().then(|| graph.check()) {
                panic!("in {method:?} after {step}, {fault}:\n{graph}");
            }
        };
        finish_step("building", graph);
        opt::optimize(graph, self.passes, finish_step);

        let (listener, context) = (LISTENER.get(), &mut self.context);
        let constants: Box<[Root]> = graph.objects.iter().map(|_| Root::default()).collect();
        context.clear();
        let lowered = lower::lower(graph, method, &constants, &*isa, &mut context.func, listener.is_some());
        STEP.set(Some("lowering"));
        if prints {
            print(format_args!("--- {method:?} as Cranelift IR\n{}", context.func));
        }
        context.set_disasm(prints);
        let emitted = context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| match error.inner {
            cranelift_codegen::CodegenError::Verifier(faults) => panic!("in {method:?}, {faults}\n{}", error.func),
            other => Failure::Refused(other.to_string()),
        })?;
        if let Some(machine_code) = &emitted.vcode {
            print(format_args!("--- and as machine code\n{machine_code}"));
        }
        let (tables, slots_below_frame) = lower::finish_tables(lowered, emitted, listener.is_some());
        if emitted.buffer.frame_layout().is_some_and(|layout| layout.frame_to_fp_offset as usize > LARGEST_FRAME) {
            return Err(Failure::Refused("its frame would be too large".into()));
        } else if !emitted.buffer.relocs().is_empty() {
            return Err(Failure::Refused("this processor lacks an instruction that it needs".into()));
        }
        let piece = cache.install(isa.clone(), emitted.code_buffer()).map_err(Failure::CacheFull)?;
        if listener.is_some_and(|it| it.wants_listings()) {
            let machine_code = MachineCode(emitted.code_buffer().to_vec());
            record.lowered = Some((std::mem::replace(&mut context.func, Function::new()), machine_code));
        }
        let (retired, invalid, failures, faults, hidden_frames, assumptions, call_site_targets) = Default::default();
        let (range, classes) = (piece.range.clone(), named_classes(graph));
        let memory = Box::new(piece);
        Ok(CompiledCode {
            method,
            loop_entry,
            range,
            memory,
            constants,
            classes,
            assumptions,
            call_site_targets,
            slots_below_frame,
            tables,
            retired,
            invalid,
            failures,
            faults,
            hidden_frames,
        })
    }
}

type Translated = (CompiledCode, Dependencies);

fn print(text: std::fmt::Arguments) {
    let _ = std::io::stdout().write_all(text.to_string().as_bytes());
}

/// A fault in the compiler costs one method its code. In a stress test it ends the process.
fn guarded<R>(work: impl FnOnce() -> R) -> Result<R, Failure> {
    let outer = STEP.replace(Some("starting"));
    let result = catch_unwind(AssertUnwindSafe(work));
    let step = STEP.replace(outer).unwrap_or_default();
    result.map_err(|panic| {
        if is_stress_test() {
            std::process::abort();
        }
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Failure::Refused(format!("the compiler failed in the step after {step}: {}", message.unwrap_or("no message")))
    })
}

/// The classes that may be unloaded, and whose addresses or methods' the code or its tables hold.
fn named_classes(graph: &Graph) -> Box<[&'static Class]> {
    let in_nodes = graph.nodes.values().filter_map(|node| match node.op {
        Op::Class(class) | Op::New(class) | Op::IsInitialized(class) => Some(class),
        Op::Method(method) | Op::Dispatch(method) => Some(method.class),
        Op::Removed => node.facts.class,
        _ => None,
    });
    let all = in_nodes.chain(graph.sites.values().map(|site| site.method.class));
    all.filter(|class| !class.unit.is_boot()).collect::<FxHashSet<_>>().into_iter().collect()
}

/// Reaches no safepoint, so nothing that the code assumes can change between the checks and its first use.
fn install(code: &Code, (mut new, dependencies): Translated) -> Result<&'static CompiledCode, Failure> {
    let Dependencies { objects, assumptions, call_site_targets, .. } = dependencies;
    let has_target = |&[site, target]: &[u32; 2]| {
        objects[site as usize].obj().get_ref(known::CALL_SITE_TARGET.offset()) == objects[target as usize].obj()
    };
    if !assumptions.iter().all(|assumption| assumption.rely()) || !call_site_targets.iter().all(has_target) {
        return Err(Failure::Outdated);
    }
    new.constants.iter().zip(&objects).for_each(|(root, object)| root.set(object.obj()));
    (new.assumptions, new.call_site_targets) = (assumptions.into(), call_site_targets.into());
    let new = compiled::register(new);
    bromo_runtime::arch::code_written(new.range.clone());
    let mut tier = code.tier.lock();
    tier.iterations_before = code.iterations.load(Relaxed);
    match new.loop_entry {
        Some(header) => tier.loop_entries.push((header, new)),
        None => code.method.entry.store(new.range.start, Release),
    }
    Ok(new)
}
