//! No argument file, and so no flag, makes the launcher panic. Nothing is started.
#![no_main]

#[expect(dead_code, reason = "only the reading of a command line is called")]
#[path = "../../src/cli/mod.rs"]
mod cli;

use std::sync::LazyLock;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&*FILE, bytes).expect("room for the temporary file");
    _ = cli::read(&mut Default::default(), vec![format!("@{}", FILE.path().display()).into()], &|_| None);
});
