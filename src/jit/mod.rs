//! The just-in-time compiler.
//!
//! A method's way: [`tiering`] picks it, [`build`] turns its register code into the SSA form of [`ir`],
//! the passes of [`opt`] improve that, [`lower`] turns it into Cranelift IR, and [`tiering`] installs
//! what Cranelift makes of it. Each decision on the way is one of the [`events`], and
//! [`listings`] shows the forms that it took.

// Each module imports only those before it.
pub mod listings;

pub mod events;

pub mod ir;

mod routines;

mod build;

pub mod opt;

mod lower;

mod tiering;

pub use tiering::install;

/// The names that `-XX:DisablePass` takes, in the order in which the passes first run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    let mut seen = rustc_hash::FxHashSet::default();
    opt::PASSES.iter().map(|pass| pass.name).filter(move |&name| seen.insert(name))
}
