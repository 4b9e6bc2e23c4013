//! What the tool interface needs of the code that knows the JDK's classes. `jdk/wiring.rs` supplies it.

use std::sync::OnceLock;

pub(crate) struct Needs {
    /// The properties that the VM gives the JDK: alternating keys and values, of which the later counts.
    pub properties: fn() -> Vec<String>,
    pub processor_count: fn() -> i32,
    pub monotonic_nanos: fn() -> i64,
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

pub(super) fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}
