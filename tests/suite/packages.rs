//! Some tests need programs from Debian's packages. Without those they are left out, except in `.ci/run`.

use std::path::Path;

/// Whether a test that needs `file` is to run.
pub fn provide(file: &str) -> bool {
    let is_there = Path::new(file).exists() || std::env::var_os("BROMO_ALL_TESTS").is_some();
    if !is_there {
        eprintln!("leaving out the tests that need {file}");
    }
    is_there
}
