//! What `-XX:+PrintCompilation` and the map for `perf` say of new code.

use crate::jit::events::Position;
use bromo_runtime::object::compiled::CompiledCode;
use bromo_runtime::options;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

/// In one piece, among the program's own output. A closed pipe is not the compiler's concern.
pub fn print(text: std::fmt::Arguments) {
    bromo_runtime::console::write(&text.to_string());
}

pub fn print_compilation(
    number: u64,
    started: Duration,
    &CompiledCode { method, source, loop_entry, .. }: &CompiledCode,
) {
    if options::get().jit.print_compilation {
        let (mark, at) =
            loop_entry.map_or((' ', String::new()), |pc| ('%', format!(" @ {}", Position { code: source, pc }.bci())));
        let (time, size) = (started.as_millis(), source.bytecode().bytecode.len());
        print(format_args!("{time:7} {number:4} {mark}     {}::{}{at} ({size} bytes)\n", method.class, method.name));
    }
}

pub struct PerfMap(Option<File>);

impl PerfMap {
    pub fn new() -> PerfMap {
        let file = options::get().jit.perf_map.then(|| File::create(format!("/tmp/perf-{}.map", std::process::id())));
        PerfMap(file.and_then(|file| file.inspect_err(|error| eprintln!("Warning: no perf map: {error}")).ok()))
    }

    pub fn add(&self, CompiledCode { method, loop_entry, range, .. }: &CompiledCode) {
        if let Some(mut file) = self.0.as_ref() {
            let mark = if loop_entry.is_some() { "%" } else { "" };
            let _ = file.write_all(format!("{:x} {:x} {method}{mark}\n", range.start, range.len()).as_bytes());
        }
    }
}
