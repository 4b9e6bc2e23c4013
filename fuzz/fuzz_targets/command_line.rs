//! No argument file, and so no flag, makes the launcher panic. Nothing is started.
#![no_main]

use std::sync::LazyLock;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(&*FILE, bytes).expect("room for the temporary file");
    _ = bromo::cli::check(vec![format!("@{}", FILE.path().display()).into()]);
});
