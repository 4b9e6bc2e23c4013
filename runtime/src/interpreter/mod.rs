//! The interpreter, and the crossings between it, Rust and compiled code.

mod calls;
mod deoptimize;
mod dispatch;
mod entry;
mod errands;
mod exceptions;
mod handlers;
mod link;
mod machine;
mod objects;
pub mod services;
mod steps;
pub mod trace;

pub use entry::{call, call_from_compiled, call_static, call_virtual, construct, prepare};
pub use exceptions::Fault;
pub use objects::new_multi_array;
