//! The just-in-time compiler.
//!
//! A method's way: [`tiering`] picks it, [`build`] turns its register code into the SSA form of [`ir`],
//! the passes of [`opt`] improve that, [`lower`] turns it into Cranelift IR, and [`tiering`] installs
//! what Cranelift and [`polish`] make of it. [`passes`] orders the steps in between. Each decision on the way is one of the [`events`], and
//! [`listings`] shows the forms that it took. [`saved`] keeps compilations for later runs.

// Each module imports only those before it.
pub mod listings;

pub mod events;

pub mod ir;

mod routines;

mod build;

mod opt;

mod polish;

mod lower;

pub mod passes;

pub mod saved;

mod tiering;

pub use passes::{optional_steps, pass_names};
pub use tiering::install;
