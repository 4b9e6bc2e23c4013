//! What the tool interface needs of the code that knows the JDK's classes. `jdk/wiring.rs` supplies it.

use crate::object::{Handle, JResult, Unit};
use crate::thread::Thread;
use std::sync::OnceLock;

pub type ThreadBody = Box<dyn FnOnce(&'static Thread) + Send>;

pub(crate) struct Needs {
    /// The properties that the VM gives the JDK: alternating keys and values, of which the later counts.
    pub properties: fn() -> Vec<String>,
    pub processor_count: fn() -> i32,
    pub monotonic_nanos: fn() -> i64,
    /// In nanoseconds.
    pub processor_time: fn(&Thread) -> i64,
    /// Whether a unit belongs to the start-up cache, and agents should not hear of it.
    pub is_leftover: fn(&'static Unit) -> bool,
    pub main_group: fn() -> Handle,
    /// Takes a new `java.lang.Thread`, its priority, and what it is to run.
    pub start_agent_thread: fn(&'static Thread, Handle, i32, ThreadBody) -> JResult<()>,
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

pub(super) fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}
