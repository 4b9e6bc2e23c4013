//! The just-in-time compiler.

pub mod events;

pub fn install() {}
