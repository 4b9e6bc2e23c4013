//! What the collectors need of the threads.

use crate::heap::diagnostics::report::Collection;
use crate::object::compiled::CompiledCode;
use crate::object::{Class, Obj, Root, Unit};
use std::sync::atomic::AtomicU32;
use std::time::Instant;

pub type Visit<'a> = &'a mut dyn FnMut(&Root);

/// Which roots are wanted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extent {
    /// At least those that hold a young object, or have been set since the last collection.
    Young,
    Full,
}

/// The stopped threads. They have retired their allocation buffers.
pub trait World: Sync {
    fn threads(&self) -> Vec<&dyn Mutator>;
    /// Shows once each strong root that is not a thread's, a unit's or compiled code's.
    fn visit_shared_roots(&self, extent: Extent, visit: Visit);
    /// Shows once each root that keeps nothing alive.
    fn visit_weak_roots(&self, extent: Extent, visit: Visit);
    /// Also frees the code that has been given up for other reasons, unless it is running.
    fn discard_code(&self, is_dead: &dyn Fn(&CompiledCode) -> bool);
    /// Frees the dead units with their classes.
    ///
    /// # Safety
    /// No object, frame, cache, compiled code or live unit refers to one of them any more.
    unsafe fn unload(&self, is_dead: &dyn Fn(&Unit) -> bool);
    /// Hears of each collection as it ends.
    fn collected(&self, collection: Collection);
    /// The primitive arrays that C code is working on, which must live and stay where they are.
    fn pinned_arrays(&self) -> Vec<Obj>;
    /// Waits for the threads in C to release their pinned arrays, unless they take very long.
    fn await_unpinning(&self);
    /// When the threads began to wait for the collection that starts now. The time that they took to stop counts.
    fn pause_start(&self) -> Instant;
    /// Starts the thread that serves concurrent cycles, unless it runs already. False if the system refuses.
    fn start_background(&self) -> bool;

    /// Shows each strong root once, apart from those of units and compiled code.
    fn visit_roots(&self, visit: Visit) {
        for thread in self.threads() {
            thread.visit_frames(visit);
            thread.visit_other_roots(visit);
        }
        self.visit_shared_roots(Extent::Full, visit);
    }
}

/// One stopped thread. Its methods must read no object, since other workers may be moving them.
pub trait Mutator: Sync {
    fn visit_frames(&self, visit: Visit);
    fn visit_other_roots(&self, visit: Visit);
    /// Shows the class of each method on its stack.
    fn visit_running_classes(&self, visit: &mut dyn FnMut(&Class));
    fn visit_running_code(&self, visit: &mut dyn FnMut(&CompiledCode));
    /// A number for the collector's use, which becomes zero whenever the frames may change.
    fn stamp(&self) -> &AtomicU32;
}

/// What the background thread needs while the others run.
pub trait Background: Sync {
    /// Whether it is asked to stop. It then returns from the heap's code, and polls.
    fn should_yield(&self) -> bool;
    /// Shows one part of the strong roots that [`Extent::Young`] leaves out. False if there is no such part.
    fn visit_settled_roots(&self, part: usize, visit: Visit) -> bool;
    /// The same for the weak ones, which `visit` may clear.
    fn visit_settled_weak_roots(&self, part: usize, visit: Visit) -> bool;
}
