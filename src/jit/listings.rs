//! The forms of one compilation, as text for people.
//!
//! Printing is slow and few listings are ever read, so each waits until it is.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use capstone::arch::{self, BuildsCapstone};
use capstone::{Capstone, CsResult};

/// Few read this far, and a run should not wait for the rest to be printed.
const MOST_BYTES: usize = 100_000;

pub type Listing = LazyLock<String, Box<dyn FnOnce() -> String + Send>>;

pub struct Listings {
    /// After the last pass. It holds the addresses of classes, so it must be read before any is unloaded, or never.
    pub ssa: Listing,
    pub cranelift: Listing,
    pub machine_code: Listing,
}

pub fn listing(form: impl fmt::Display + Send + 'static) -> Listing {
    LazyLock::new(Box::new(move || {
        let mut text = Limited(String::new());
        let is_whole = write!(text, "{form:#}").is_ok();
        if is_whole { text.0 } else { text.0 + "...\n(-XX:CompileCommand=print shows all of it)" }
    }))
}

/// Fails when it is full, which ends the printing.
struct Limited(String);

impl Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        (self.0.len() + text.len() <= MOST_BYTES).then(|| self.0.push_str(text)).ok_or(fmt::Error)
    }
}

/// Displays as instructions, each with its offset.
pub struct MachineCode(pub Vec<u8>);

impl fmt::Display for MachineCode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut disassembler = disassembler().map_err(|_| fmt::Error)?;
        // Jump tables and constants lie among the instructions.
        disassembler.set_skipdata(true).map_err(|_| fmt::Error)?;
        let mut instructions = disassembler.disasm_iter(&self.0, 0).map_err(|_| fmt::Error)?;
        while let Some(it) = instructions.next() {
            let [mnemonic, operands] = [it.mnemonic(), it.op_str()].map(Option::unwrap_or_default);
            writeln!(out, "{:#6x}  {mnemonic} {operands}", it.address())?;
        }
        Ok(())
    }
}

#[cfg(target_arch = "x86_64")]
fn disassembler() -> CsResult<Capstone> {
    Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).build()
}

#[cfg(target_arch = "aarch64")]
fn disassembler() -> CsResult<Capstone> {
    Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).build()
}
