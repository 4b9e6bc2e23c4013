//! The JIT compiler.

pub fn install() {}
