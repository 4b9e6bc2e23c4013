//! The JVM Tool Interface, through which agents watch and steer the program: debuggers, profilers, `-javaagent`.
//!
//! | Job | Files |
//! |---|---|
//! | Load agents, and tell them of the VM's phases | `loading`, `phase` |
//! | Give each a `jvmtiEnv` | `environment`, `table`, `capabilities`, `error`, `exchange` |
//! | Send events | `events` |
//! | Describe the program | `classes`, `members`, `modules`, `tags`, `heap` |
//! | Change it | `instrument` |
//! | Serve an agent's own needs | `general`, `raw_monitors` |
//!
//! An agent's code is C, so it runs as a native method's does, and uses JNI's references and ids.

mod capabilities;
mod classes;
mod environment;
mod error;
pub mod events;
mod exchange;
mod general;
mod heap;
mod instrument;
mod loading;
mod members;
mod modules;
mod needs;
mod phase;
mod raw_monitors;
mod table;
mod tags;

pub use capabilities::Capabilities;
pub use environment::Environment;
pub use error::{Error, Outcome};
pub use exchange::{Out, allocate, borrow_array, class_of, field_of, give_array, give_text, method_of};
pub use general::added_properties;
pub use instrument::transform;
pub use loading::{allows_snapshot, load_at_start, load_later};
pub(crate) use needs::{NEEDS, Needs};
pub use phase::{Phase, vm_ends, vm_is_initialized, vm_starts};
pub use tags::note_collection;

use needs::needs;

/// Each file's functions, by their numbers in the specification.
const AREAS: &[&[table::Function]] = &[
    capabilities::FUNCTIONS,
    instrument::FUNCTIONS,
    classes::FUNCTIONS,
    heap::FUNCTIONS,
    members::FUNCTIONS,
    modules::FUNCTIONS,
    tags::FUNCTIONS,
    environment::FUNCTIONS,
    events::FUNCTIONS,
    general::FUNCTIONS,
    raw_monitors::FUNCTIONS,
];
