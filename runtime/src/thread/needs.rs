//! What threads need of the layers above. `jdk/wiring.rs` supplies it.

use super::{MonitorEvent, Status, Thread};
use crate::heap::{Collection, Extent};
use crate::object::compiled::{CompiledCode, Invalidation};
use crate::object::{Class, Handle, JResult, Obj, Root, Thrown, Unit};
use std::sync::OnceLock;

type Visit<'a> = &'a mut dyn FnMut(&Root);
type Picks<'a> = &'a dyn Fn(&Unit) -> bool;

pub(crate) struct Needs {
    /// Throws a new instance of the named boot class, with a message or without.
    pub throw: fn(&'static Thread, &str, Option<&str>) -> Thrown,
    /// Works however full the heap is.
    pub throw_out_of_memory: fn(&'static Thread, &str) -> Thrown,
    pub throw_stack_overflow: fn(&'static Thread) -> Thrown,
    pub register_finalizer: fn(&'static Thread, Handle) -> JResult<()>,

    /// The weak roots that are neither a thread's nor JNI's, as [`World`](crate::heap::World) asks for them.
    pub visit_weak_roots: fn(Extent, Visit),
    /// As [`Background::visit_settled_weak_roots`](crate::heap::Background::visit_settled_weak_roots).
    pub visit_settled_weak_roots: fn(usize, Visit) -> bool,
    /// As [`World::unload`](crate::heap::World::unload).
    pub unload: unsafe fn(Picks),

    /// Whether the thread is in a fault's handler, and cannot reach a safepoint until all others have stopped.
    pub is_stuck_in_fault: fn(&Thread) -> bool,
    /// Lets those threads go on. It is given a function that waits until they have stopped too.
    pub finish_faults: fn(&dyn Fn()),
    /// Whether the current thread must throw at its next poll in Java code.
    pub is_error_due: fn() -> bool,

    /// Told on the thread itself.
    pub started: fn(&'static Thread),
    pub ending: fn(&Thread),
    /// May be a safepoint, and run any Java code.
    pub met_monitor: fn(&'static Thread, Handle, MonitorEvent),
    /// Told only while the profiler watches, and no safepoints: a thread has taken the memory for an object on the slow
    /// path; its status is about to change; the current thread is about to wake it.
    pub allocated: fn(&Thread, &'static Class, usize),
    pub changing_status: fn(&Thread, Status),
    pub waking: fn(&Thread),
    pub waking_unmounted: fn(Obj),
    /// Told while the world is stopped.
    pub collection_starts: fn(),
    pub collection_ends: fn(),
    pub invalidated: fn(&CompiledCode, Invalidation),
    /// So is this, but for the end of a concurrent cycle.
    pub collected: fn(Collection),
    /// Told the status with which the process is about to end.
    pub exiting: fn(i32),
}

pub(crate) static NEEDS: OnceLock<Needs> = OnceLock::new();

pub(super) fn needs() -> &'static Needs {
    NEEDS.get().expect("the layers are wired before the first thread starts")
}
