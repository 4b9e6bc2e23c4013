//! The kinds of miscompilation that no program's output showed, planted to prove that the checker or
//! `-XX:+RecheckAccesses` catches each.

use std::path::Path;

use bromo::jit::ir::{Access, Alias, Facts, Flow, Graph, Loops, Op, Value};
use bromo::jit::passes::Pass;
use bromo_runtime::object::Kind;
use bromo_runtime::options::MethodPattern;
use libtest_mimic::Trial;

use super::{Impostor, faulty_bromo};
use crate::jvm::{self, PROJECT, Program, Result};

const FLAGS: [&str; 3] = ["-Xmx64m", "-Xbatch", "-XX:+RecheckAccesses"];

/// Does a pass's work, and goes wrong on these nodes.
type Mistake = fn(&mut Graph, &Pass, &[Value]);

struct Relapse {
    name: String,
    pass: &'static str,
    /// In `tests/programs/jit`.
    program: &'static str,
    victim: String,
    picks: fn(Op) -> bool,
    mistake: Mistake,
    /// Part of the message with which the VM must end.
    caught_with: &'static str,
}

const WRONG_CLASS: &str = "found that compiled code reaches into an object of the wrong class";
const OUTSIDE: &str = "found that compiled code reaches outside an array";
const ZERO: &str = "found that compiled code divides by zero";

fn relapses() -> Vec<Relapse> {
    let is_division: fn(Op) -> bool = |op| matches!(op, Op::Binary(binary) if binary.is_division());
    let is_poll: fn(Op) -> bool = |op| op == Op::Poll { is_entry: false };
    // A method of `HiddenChecks`, what must stay behind a test in it, and what happens otherwise.
    let protected = [
        ("widened", is_division, ZERO),
        ("element", |op| matches!(op, Op::Refine(Facts { class: Some(_), .. })), WRONG_CLASS),
        ("cancelled", is_division, ZERO),
        ("pair", |op| op == Op::Load(Access::utf16()), OUTSIDE),
        ("masked", |op| op == Op::Load(Access::element(Kind::Int)), OUTSIDE),
    ];
    let hoisted = |name: &str, method: &str, picks, mistake, caught_with| Relapse {
        name: format!("{method}::{name}"),
        pass: "hoist",
        program: "HiddenChecks",
        victim: format!("HiddenChecks.{method}"),
        picks,
        mistake,
        caught_with,
    };
    let mut all = Vec::new();
    for (method, picks, consequence) in protected {
        all.extend([
            hoisted("proof_stays", method, picks, leave_proofs_behind as Mistake, "where that has no value"),
            hoisted("proof_dropped", method, picks, drop_proofs, "has no proof that it is safe"),
            hoisted("proof_weakened", method, picks, weaken_proofs, consequence),
        ]);
    }
    let is_element = |op| matches!(op, Op::Load(access) if access.alias == Alias::Element(Kind::Reference));
    all.push(hoisted("load_reused", "element", is_element, reuse_across_casts, WRONG_CLASS));
    all.extend([
        Relapse {
            name: "routine_resumes_early".into(),
            pass: "number",
            program: "PartialCopy",
            victim: "PartialCopy.replace".into(),
            picks: |op| matches!(op, Op::Routine(_)),
            mistake: share_an_earlier_state,
            caught_with: "may write, and then resume too early",
        },
        Relapse {
            name: "calling_loop_loses_poll".into(),
            pass: "polls",
            program: "EndlessLoops",
            victim: "EndlessLoops.hashOften".into(),
            picks: is_poll,
            mistake: take_all_loops_for_brief,
            caught_with: "nothing bounds an iteration",
        },
        Relapse {
            name: "two_entries_lose_poll".into(),
            pass: "polls",
            program: "EndlessLoops",
            victim: "*ly.*".into(),
            picks: is_poll,
            mistake: poll_only_in_headers,
            caught_with: "has no poll",
        },
    ]);
    all
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let planted =
        relapses().into_iter().map(|it| Trial::test(format!("faults::{}", it.name), move || Ok(is_caught(&it)?)));
    let sound = ["HiddenChecks", "LostCasts", "PartialCopy"];
    planted.chain(sound.map(|name| Trial::test(format!("faults::none_in::{name}"), move || Ok(passes_unharmed(name)?))))
}

fn program(name: &str) -> Result<Program> {
    Program::new(&Path::new(PROJECT).join(format!("tests/programs/jit/{name}.java")))
}

fn is_caught(relapse: &Relapse) -> Result {
    let (program, mut vm) = (program(relapse.program)?, faulty_bromo(&relapse.name, &relapse.victim));
    vm.args(FLAGS).args(program.directives("flags").into_iter().flat_map(str::split_whitespace));
    let outcome = jvm::run_unchecked(vm.arg("-cp").arg(&program.classes).arg(&program.name))?;
    let is_caught = outcome.status == Some(-libc::SIGABRT) && outcome.stderr.contains(relapse.caught_with);
    outcome.require(is_caught, &format!("expected the VM to end with: {}", relapse.caught_with))
}

fn passes_unharmed(name: &str) -> Result {
    program(name)?.run(jvm::bromo().args(FLAGS), &[])?.succeeded().map(drop)
}

/// The name of the pass that this fault is in, and what runs in its place.
pub fn impostor(name: &str, victim: MethodPattern) -> Option<(&'static str, Impostor)> {
    let Relapse { pass, picks, mistake, .. } = relapses().into_iter().find(|it| it.name == name)?;
    let impostor = move |graph: &mut Graph, pass: &Pass| {
        if victim.matches(graph.sites[Graph::ROOT].code.method.full_name()) {
            let picked = Vec::from_iter(nodes(graph).into_iter().filter(|&node| picks(graph[node].op)));
            mistake(graph, pass, &picked);
        } else {
            (pass.run)(graph);
        }
    };
    Some((pass, Box::new(impostor)))
}

fn nodes(graph: &Graph) -> Vec<Value> {
    Flow::of(graph).order.iter().flat_map(|&block| graph[block].nodes.clone()).collect()
}

fn leave_proofs_behind(graph: &mut Graph, pass: &Pass, picked: &[Value]) {
    let proofs = Vec::from_iter(picked.iter().map(|&node| graph[node].proof));
    drop_proofs(graph, pass, picked);
    picked.iter().zip(proofs).for_each(|(&node, proof)| graph[node].proof = proof);
}

fn drop_proofs(graph: &mut Graph, pass: &Pass, picked: &[Value]) {
    picked.iter().for_each(|&node| graph[node].proof = None);
    (pass.run)(graph);
}

/// Gives each node the proof of what holds where the method starts.
fn weaken_proofs(graph: &mut Graph, pass: &Pass, picked: &[Value]) {
    let start = graph.anchor(Graph::ENTRY, 0, Graph::ROOT);
    picked.iter().for_each(|&node| graph[node].proof = Some(start));
    (pass.run)(graph);
}

/// Takes loads of one element for the same, whichever views of the array they go through.
fn reuse_across_casts(graph: &mut Graph, pass: &Pass, picked: &[Value]) {
    for &load in picked {
        let place = |load: Value| Vec::from_iter(graph[load].inputs.iter().map(|&input| graph.root(input)));
        let first = picked.iter().copied().find(|&other| place(other) == place(load));
        graph.replace(load, first.unwrap_or(load));
    }
    graph.apply_replacements();
    (pass.run)(graph);
}

fn share_an_earlier_state(graph: &mut Graph, pass: &Pass, picked: &[Value]) {
    (pass.run)(graph);
    let first = nodes(graph).into_iter().find_map(|node| graph[node].state);
    picked.iter().for_each(|&node| graph[node].state = graph[node].state.and(first));
}

fn take_all_loops_for_brief(graph: &mut Graph, pass: &Pass, polls: &[Value]) {
    (pass.run)(graph);
    for looped in Loops::of(graph, &Flow::of(graph)).all {
        graph[looped.header].is_brief = true;
        graph[looped.header].nodes.retain(|node| !polls.contains(node));
    }
}

/// Where a loop has two entries, the block that an edge comes back to need not be the one that polls.
fn poll_only_in_headers(graph: &mut Graph, pass: &Pass, polls: &[Value]) {
    (pass.run)(graph);
    let flow = Flow::of(graph);
    for &block in flow.order.iter().filter(|&&block| !flow.is_header(block)) {
        graph[block].nodes.retain(|node| !polls.contains(node));
    }
}
