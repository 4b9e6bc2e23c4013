//! Faults planted in the compiler's passes, to prove that `-Xbisect` and the generated programs find such things,
//! and that a panic does no harm.
//!
//! With `BROMO_FAULT=NAME,Class.method` this test executable is `bromo` itself, but for one pass that also
//! miscompiles the matching methods. So the real executable holds none of this. The faults here are named after their
//! passes, and [`relapses`] has more.

mod relapses;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use bromo::jit::ir::{Graph, Op, Type, Value};
use bromo::jit::passes::{PASSES, Pass};
use bromo_runtime::code::Binary;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::options::MethodPattern;
use libtest_mimic::Trial;

use crate::jvm::{self, PROJECT, Program, Result};

const VARIABLE: &str = "BROMO_FAULT";

/// Takes the graph and the nodes of one block that came from the victim.
type Fault = fn(&mut Graph, &[Value]);

pub const FAULTS: [(&str, Fault); 3] =
    [("fold", shift_in_the_sign), ("number", reuse_loads_across_stores), ("ranges", trust_every_index)];
const PANIC: (&str, Fault) = ("select", |_, nodes| assert!(nodes.is_empty(), "planted"));

/// Runs in place of the pass that it is given.
type Impostor = Box<dyn Fn(&mut Graph, &Pass) + Send + Sync>;

static PLANTED: LazyLock<Option<(&Pass, Impostor)>> = LazyLock::new(|| {
    let wanted = env::var(VARIABLE).ok()?;
    let (name, victim) = wanted.split_once(',').expect("BROMO_FAULT is NAME,Class.method");
    let victim = MethodPattern::parse(victim).expect("a bad pattern");
    let (pass, impostor): (_, Impostor) = match FAULTS.into_iter().chain([PANIC]).find(|fault| fault.0 == name) {
        Some((pass, fault)) => (pass, Box::new(move |graph, pass| run_and_damage(graph, pass, fault, &victim))),
        None => relapses::impostor(name, victim).expect("no such fault"),
    };
    Some((PASSES.iter().find(|it| it.name == pass).expect("no such pass"), impostor))
});

pub fn trials() -> impl Iterator<Item = Trial> {
    relapses::trials().chain([Trial::test("faults::a_panic_costs_one_method", || Ok(a_panic_costs_one_method()?))])
}

/// A `bromo` with this fault in the `victim` methods.
pub fn faulty_bromo(fault: &str, victim: &str) -> Command {
    let mut command = jvm::command(&env::current_exe().expect("the tests' own executable"));
    command.env(VARIABLE, format!("{fault},{victim}")).arg("-Xshare:off");
    command
}

/// Runs as `bromo`, if this process is one that [`faulty_bromo`] has started.
pub fn run_as_vm() -> Option<ExitCode> {
    let (faulty, ..) = PLANTED.as_ref()?;
    let plant = |pass: &Pass| Pass { run: if pass.name == faulty.name { run_faulty } else { pass.run }, ..*pass };
    Some(bromo::main(Vec::from_iter(PASSES.iter().map(plant)).leak()))
}

fn a_panic_costs_one_method() -> Result {
    let program = Program::new(&Path::new(PROJECT).join("tests/passes/Passes.java"))?;
    let vm = |flag: &str| {
        let mut vm = faulty_bromo(PANIC.0, "Passes.unused*");
        vm.args([flag, "-Xbatch", "-Xlog:jit::none", "-XX:CompileCommand=exclude,Passes.main", "-cp"]);
        vm.arg(&program.classes).arg("Passes");
        vm
    };
    let outcome = jvm::run_unchecked(&mut vm("-Xmixed"))?.succeeded()?;
    let warning = "Warning: Passes.unused stays interpreted: the compiler panicked in the step 'select', at ";
    let is_one_warning = outcome.stderr.starts_with(warning) && outcome.stderr.lines().count() == 1;
    outcome.require(is_one_warning && outcome.stderr.ends_with(": planted\n"), "expected one warning")?;
    for (method, has_failed) in [("unused", true), ("unusedButMayThrow", true), ("sameProduct", false)] {
        let attempts = outcome.stdout.lines().filter(|line| line.starts_with(&format!("compile Passes.{method}:")));
        let failures: Vec<bool> = attempts.map(|line| line.contains(" failed: ")).collect();
        outcome.require(failures == [has_failed], &format!("the attempts at {method} failed so: {failures:?}"))?;
    }
    outcome.require(jvm::run(&mut vm("-Xmixed")).is_err(), "a test would not notice the panic")?;
    for stress in ["-Xcomp", "-XX:+DeoptimizeALot"] {
        let outcome = jvm::run_unchecked(&mut vm(stress))?;
        let is_named = outcome.stderr.contains("compile Passes.unused: the compiler panicked in the step 'select'");
        outcome.require(is_named && outcome.status == Some(-libc::SIGABRT), "expected the process to end")?;
    }
    Ok(())
}

fn run_faulty(graph: &mut Graph) {
    if let Some((pass, impostor)) = &*PLANTED {
        impostor(graph, pass);
    }
}

/// The victims suffer also where they are inlined.
fn run_and_damage(graph: &mut Graph, pass: &Pass, fault: Fault, victim: &MethodPattern) {
    (pass.run)(graph);
    graph.apply_replacements();
    for block in graph.blocks.keys() {
        let mut nodes = graph[block].nodes.clone();
        nodes.retain(|&node| {
            let method = graph.sites[graph[node].site].code.method;
            victim.matches(method.full_name())
        });
        fault(graph, &nodes);
    }
}

fn shift_in_the_sign(graph: &mut Graph, nodes: &[Value]) {
    for &node in nodes {
        if graph[node].op == Op::Binary(Binary::LUshr) {
            graph[node].op = Op::Binary(Binary::LShr);
        }
    }
}

fn reuse_loads_across_stores(graph: &mut Graph, nodes: &[Value]) {
    for (index, &node) in nodes.iter().enumerate() {
        let is_same_load =
            |&&earlier: &&Value| matches!(graph[node].op, Op::Load(_)) && graph.parts(earlier) == graph.parts(node);
        if let Some(&earlier) = nodes[..index].iter().find(is_same_load) {
            graph.replace(node, earlier);
        }
    }
}

fn trust_every_index(graph: &mut Graph, nodes: &[Value]) {
    for &node in nodes {
        if graph[node].op == Op::Guard(Reason::Bounds) {
            graph[node].inputs[0] = graph.constant(Op::Const(1), Type::Int);
        }
    }
}
