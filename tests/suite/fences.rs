//! The instructions that order memory are in the compiled code. No run shows their absence reliably, least of all one
//! under emulation.

use std::path::Path;

use libtest_mimic::Failed;

use crate::jvm::{self, PROJECT, Program};

/// Methods of `Fences.java`, and the instructions that each must have in this order on x86_64 and on aarch64.
const EXPECTED: [(&str, &[&str], &[&str]); 6] = [
    ("load", &[], &["ldar"]),
    ("store", &["xchg"], &["stlr"]),
    ("allocate", &[], &["str w", "dmb", "str w", "strb"]),
    // Two headers, then the element and the field, and only then the shared reference with its card.
    ("construct", &[], &["dmb", "dmb", "str w", "dmb", "str w", "strb"]),
    // The allocation sinks below the fence, so it needs one of its own after the field.
    ("fenced", &[], &["dmb", "dmb", "str w", "dmb", "str w", "strb"]),
    ("copy", &[], &["dmb", "str w", "dmb", "str w", "strb"]),
];

pub fn are_in_the_machine_code() -> Result<(), Failed> {
    let program = Program::new(&Path::new(PROJECT).join("tests/launcher/Fences.java"))?;
    let mut vm = jvm::bromo();
    vm.args(["-Xbatch", "-XX:CompileCommand=print,Fences.*", "-XX:CompileCommand=exclude,Fences.main"]);
    let outcome = program.run(&mut vm, &[])?.succeeded()?;
    for (method, on_x86_64, on_aarch64) in EXPECTED {
        let mut sections = outcome.stdout.split("--- ");
        sections.find(|it| it.starts_with(&format!("Fences.{method}(")) && it.contains("as Cranelift IR"));
        let code = sections.next().ok_or(format!("{method} was not compiled"))?;
        let wanted = if outcome.stdout.contains("on aarch64") { on_aarch64 } else { on_x86_64 };
        let mut lines = code.lines();
        if !wanted.iter().all(|instruction| lines.any(|line| line.replace("stur", "str").contains(instruction))) {
            return Err(format!("{method} lacks {wanted:?}:\n{code}").into());
        }
    }
    Ok(())
}
