//! When a method is compiled, on which thread, and where its code goes.
//!
//! [`policy`] finds a method hot, [`queue`] hands it to one of the compiler's threads, and [`compile`] takes it through the steps,
//! within a [`budget`]. Before that, [`reuse`] looks among the [`candidates`] that earlier runs have left in the [`memory`].

mod backend;
mod budget;
mod cache;
mod candidates;
mod compile;
mod failure;
mod install;
mod memory;
mod output;
mod placement;
mod policy;
mod queue;
mod reuse;
mod samples;

use super::passes::Pass;

/// Makes the runtime tier hot methods up through these passes. The compiler starts with the first.
pub fn install(passes: &'static [Pass]) {
    let policy = Box::leak(Box::new(policy::Policy::new(queue::Queue::new(passes))));
    bromo_runtime::hooks::COMPILER.get_or_init(|| policy);
}
