//! The just-in-time compiler.

pub mod events;

pub fn install() {}

/// The names that `-XX:DisablePass` takes, in the order in which the passes run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}
