//! `bromo`: reads the command line, installs the compiler and starts the VM.
//!
//! **This crate is internal.** It is a library only so that tests can link it, and its interface changes in any release.

pub mod cli;
mod embedding;
pub mod explain;
pub mod jit;

use std::io::{self, Write};
use std::process::ExitCode;

use bromo_runtime::options::{self, Mode, Options};
use bromo_runtime::saved::arena::Allocator;
use bromo_runtime::{jdk, log};
use jit::passes::Pass;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The executable passes [`jit::passes::PASSES`].
pub fn main(passes: &'static [Pass]) -> ExitCode {
    // The first call starts the clock.
    log::uptime();
    // Nothing can be done about a stream that cannot be written, and a closed pipe is no error.
    run(passes).unwrap_or_else(|message| {
        let _ = writeln!(io::stderr(), "Error: {message}");
        ExitCode::FAILURE
    })
}

fn run(passes: &'static [Pass]) -> Result<ExitCode, String> {
    match cli::prepare()? {
        cli::Request::Run(wanted, tools) => {
            if let Some(status) = tools.drive()? {
                return Ok(status);
            }
            if wanted.raises_file_limit {
                jdk::raise_file_limit();
            }
            let snapshot = jdk::cache::prepare(&wanted);
            configure(*wanted, *tools, passes)?;
            jdk::run(snapshot)
        }
        cli::Request::Print(text) => {
            let _ = io::stdout().write_all(text.as_bytes());
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Fixes the options, and installs the tools and the compiler that they ask for.
fn configure(wanted: Options, tools: explain::Tools, passes: &'static [Pass]) -> Result<(), String> {
    options::set(wanted);
    tools.watch()?;
    if options::get().mode != Mode::Interpreted {
        jit::install(passes);
    }
    Ok(())
}
