//! The JVM Tool Interface, through which agents watch and steer the program: debuggers, profilers, `-javaagent`.
//!
//! | Job | Files |
//! |---|---|
//! | Load agents, and tell them of the VM's phases | `loading`, `phase` |
//! | Give each a `jvmtiEnv` | `environment`, `table`, `capabilities`, `error`, `exchange` |
//! | Send events | `events`, `notices` |
//! | Look at threads | `threads`, `virtual_threads`, `frames`, `locals`, `monitors` |
//! | Stop and steer them | `debugger`, `state`, `suspension`, `breakpoints`, `steering` |
//! | Describe the program | `classes`, `members`, `modules`, `tags`, `heap` |
//! | Change it | `instrument` |
//! | Serve an agent's own needs | `general`, `raw_monitors` |
//!
//! An agent's code is C, so it runs as a native method's does, and uses JNI's references and ids.

mod breakpoints;
mod capabilities;
mod classes;
mod debugger;
mod environment;
mod error;
pub mod events;
mod exchange;
mod frames;
mod general;
mod heap;
mod instrument;
mod loading;
mod locals;
mod members;
mod modules;
mod monitors;
mod needs;
mod notices;
mod phase;
mod raw_monitors;
mod state;
mod steering;
mod suspension;
mod table;
mod tags;
mod threads;
mod virtual_threads;

pub use capabilities::Capabilities;
pub use environment::Environment;
pub use error::{Error, Outcome};
pub use exchange::{Out, allocate, borrow_array, class_of, field_of, give_array, give_text, method_of};
pub use general::added_properties;
pub use instrument::transform;
pub use loading::{adapt_snapshot, allows_snapshot, find_in_agents, load_at_start, load_later};
pub use monitors::met_monitor;
pub use needs::ThreadBody;
pub(crate) use needs::{NEEDS, Needs};
pub use notices::{class_loaded, class_prepared, collection_ends, collection_starts, field_touched};
pub use phase::{Phase, vm_ends, vm_is_initialized, vm_starts};
pub use tags::note_collection;
pub use threads::{thread_ends, thread_starts};
pub use virtual_threads::{virtual_thread_ends, virtual_thread_starts};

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
    breakpoints::FUNCTIONS,
    frames::FUNCTIONS,
    locals::FUNCTIONS,
    monitors::FUNCTIONS,
    steering::FUNCTIONS,
    suspension::FUNCTIONS,
    threads::FUNCTIONS,
    virtual_threads::FUNCTIONS,
];
