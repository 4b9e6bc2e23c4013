//! The interpreter, and the crossings between it, Rust and compiled code.

mod calls;
mod deoptimize;
mod dispatch;
mod entry;
mod exceptions;
mod link;
mod objects;
pub mod services;
pub mod trace;

pub use entry::{call, call_from_compiled, call_static, call_virtual, construct, prepare};
pub use exceptions::Fault;
