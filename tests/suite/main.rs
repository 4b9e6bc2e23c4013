//! Every test that runs the `bromo` executable. HotSpot, on the same JDK, says what is right.
//!
//! `docs/testing.md` tells how to choose tests and how to add one.

mod agents;
mod build_tools;
mod cache;
mod continuations;
mod cycles;
mod embedding;
mod explain;
mod faults;
mod fences;
mod generator;
mod heap;
mod jvm;
mod launcher;
mod layering;
mod limits;
mod packages;
mod passes;
mod programs;
mod saved_code;
mod statics;
mod tools;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    if let Some(status) = faults::run_as_vm().or_else(statics::run_as_maker) {
        return status;
    }
    let arguments = Arguments::from_args();
    let has_all_modes = arguments.filter.is_some() || packages::wants_all_tests();
    let mut trials = vec![Trial::test("layering::imports_point_one_way", layering::imports_point_one_way)];
    trials.push(Trial::test("fences::are_in_the_machine_code", fences::are_in_the_machine_code));
    trials.push(Trial::test("statics::are_saved", || Ok(statics::those_that_the_boot_fills_are_saved()?)));
    trials.extend(launcher::trials());
    trials.extend(cache::trials().chain(saved_code::trials()));
    trials.extend(heap::trials().chain(cycles::trials()));
    trials.extend(tools::trials());
    trials.extend(continuations::trials());
    trials.extend(embedding::trials());
    trials.extend(limits::trials());
    trials.extend(agents::trials());
    trials.extend(build_tools::trials());
    trials.extend(explain::trials());
    trials.extend(passes::trials());
    trials.extend(faults::trials());
    trials.extend(programs::trials(has_all_modes));
    trials.extend(generator::trials());
    libtest_mimic::run(&arguments, trials).exit_code()
}
