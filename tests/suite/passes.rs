//! Each pass, on the SSA form of the small methods in `tests/passes/Passes.java`, as the compiler dumps it.

use std::path::Path;

use bromo::jit::pass_names;
use libtest_mimic::Trial;

use crate::jvm::{self, PROJECT, Program, Result};

pub fn trials() -> impl Iterator<Item = Trial> {
    pass_names().map(|pass| Trial::test(format!("passes::{pass}"), move || Ok(check(pass)?)))
}

fn check(pass: &str) -> Result {
    let program = Program::new(&Path::new(PROJECT).join("tests/passes/Passes.java"))?;
    let mut vm = jvm::bromo();
    vm.args(["-Xbatch", "-XX:CompileCommand=print,Passes.*", "-XX:CompileCommand=exclude,Passes.main"]);
    vm.args((pass == "fold").then_some("-XX:DisablePass=number"));
    let dump = program.run(&mut vm, &[])?.succeeded()?.stdout;
    let mut has_changed_something = false;
    for (start, label) in program.source.match_indices(&format!("// {pass}: ")) {
        let rest = &program.source[start + label.len()..];
        let (expectation, after) = rest.split_once('\n').ok_or("a comment at the end")?;
        let method =
            after.split_once("static ").and_then(|(_, head)| head.split([' ', '(']).nth(1)).ok_or("no method")?;
        let text = expectation.splitn(4, ' ').nth(3).ok_or("expected BEFORE -> AFTER TEXT")?;
        let heading = format!("Passes.{method}(");
        let steps: Vec<&str> = dump.split("--- ").filter(|step| step.starts_with(&heading)).collect();
        let is_pass = |step: &str| step.lines().next().is_some_and(|line| line.ends_with(&format!(" after {pass}")));
        let count = |step: &str| step.lines().skip(1).filter(|line| line.contains(text)).count();
        // Some passes run more than once. The first run that makes a difference is the one that counts.
        let mut runs = steps.windows(2).filter(|pair| is_pass(pair[1]));
        let run = runs.clone().find(|pair| count(pair[0]) != count(pair[1])).or(runs.next());
        let run = run.ok_or(format!("{method} was not compiled"))?;
        let (before, after) = (count(run[0]), count(run[1]));
        let found = format!("{before} -> {} {text}", if after > before { "more".into() } else { after.to_string() });
        if found != expectation {
            return Err(format!("expected {expectation}, but found {found}:\n{}{}", run[0], run[1]).into());
        }
        has_changed_something |= before != after;
    }
    has_changed_something.then_some(()).ok_or("tests/passes/Passes.java has no method that this pass changes".into())
}
