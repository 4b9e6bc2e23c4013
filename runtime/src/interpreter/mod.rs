//! The interpreter, and the crossings between it, Rust and compiled code.

mod calls;
pub mod debugger;
mod deoptimize;
mod dispatch;
mod entry;
mod errands;
mod exceptions;
mod handlers;
pub(crate) mod inspect;
mod link;
mod machine;
pub(crate) mod natives;
mod objects;
mod resume;
pub mod services;
mod steps;
pub mod trace;
mod trace_values;

pub(crate) use entry::{call, call_privileged};
pub use entry::{prepare, translated};
pub use exceptions::Fault;
pub use link::link_ahead;
pub use objects::new_multi_array;
pub(crate) use resume::run_continuation;
