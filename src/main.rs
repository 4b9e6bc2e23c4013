//! `bromo`: reads the command line, installs the compiler and starts the VM.

mod cli;
mod jit;

use std::io::{self, Write};
use std::process::ExitCode;

use bromo_runtime::options::{self, Mode};
use bromo_runtime::saved::arena::Allocator;
use bromo_runtime::{jdk, log};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() -> ExitCode {
    // The first call starts the clock.
    log::uptime();
    // Nothing can be done about a stream that cannot be written, and a closed pipe is no error.
    match cli::prepare() {
        Ok(cli::Request::Run(wanted)) => {
            let snapshot = jdk::cache::prepare(&wanted);
            options::set(*wanted);
            if options::get().mode != Mode::Interpreted {
                jit::install();
            }
            jdk::run(snapshot)
        }
        Ok(cli::Request::Print(text)) => {
            let _ = io::stdout().write_all(text.as_bytes());
            ExitCode::SUCCESS
        }
        Err(message) => {
            let _ = writeln!(io::stderr(), "Error: {message}");
            ExitCode::FAILURE
        }
    }
}
