//! What is installed, which decides the tests that can run: a JDK of some release, and some of Debian's packages.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use crate::jvm::JDK;

/// The JDK's feature release, such as 17.
pub static RELEASE: LazyLock<u32> = LazyLock::new(|| {
    let description = fs::read_to_string(JDK.join("release")).expect("the JDK has no release file");
    let feature = description.split("JAVA_VERSION=\"").nth(1).and_then(|version| version.split(['.', '"']).next());
    feature.and_then(|feature| feature.parse().ok()).expect("the JDK's release file has no version")
});

/// Whether a test that needs `file` is to run. In `.ci/run`, all are.
pub fn provide(file: &str) -> bool {
    let is_there = Path::new(file).exists() || wants_all_tests();
    if !is_there {
        eprintln!("leaving out the tests that need {file}");
    }
    is_there
}

pub fn wants_all_tests() -> bool {
    std::env::var_os("BROMO_ALL_TESTS").is_some()
}
