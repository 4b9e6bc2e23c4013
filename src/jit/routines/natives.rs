//! Short native methods, which need no frame, handles or safepoint.

use super::arrays::Argument;
use super::{StandIn, routine};
use crate::jit::ir::Alias;
use bromo_runtime::arch;
use bromo_runtime::jdk::machine;
use bromo_runtime::jdk::strips::LONGEST_COPY;
use bromo_runtime::object::known;
use bromo_runtime::thread::Thread;

const UNSAFE: &str = "jdk/internal/misc/Unsafe";
const CONTINUATION: &str = "jdk/internal/vm/Continuation";
const ANY: Option<Alias> = Some(Alias::Any);

pub static STAND_INS: &[StandIn] = &[
    (
        UNSAFE,
        "copyMemory0",
        "(Ljava/lang/Object;JLjava/lang/Object;JJ)V",
        routine!(copy_memory(a, b, c, d, e, f), writes ANY),
    ),
    (
        UNSAFE,
        "copySwapMemory0",
        "(Ljava/lang/Object;JLjava/lang/Object;JJJ)V",
        routine!(copy_swapped(a, b, c, d, e, f, g), writes ANY),
    ),
    (UNSAFE, "setMemory0", "(Ljava/lang/Object;JJB)V", routine!(set_memory(a, b, c, d, e), writes ANY)),
    ("java/lang/Thread", "holdsLock", "(Ljava/lang/Object;)Z", routine!(holds_lock(monitor), writes ANY)),
    ("java/lang/Thread", "setCurrentThread", "(Ljava/lang/Thread;)V", routine!(set_current(a, b), writes ANY)),
    ("java/lang/Thread", "setScopedValueCache", "([Ljava/lang/Object;)V", routine!(set_scoped_values(a), writes ANY)),
    (CONTINUATION, "pin", "()V", routine!(pin(), writes ANY)),
    (CONTINUATION, "unpin", "()V", routine!(unpin(), writes ANY)),
    // As far as the optimiser knows, these write memory too, so that no work moves across a reading of the clock.
    ("java/lang/System", "nanoTime", "()J", routine!(nano_time(), writes ANY)),
    ("java/lang/System", "currentTimeMillis", "()J", routine!(current_time_millis(), writes ANY)),
    // Programs spin on plain fields around it, and count on seeing them change.
    ("java/lang/Thread", "onSpinWait", "()V", routine!(spin(), writes ANY)),
    ("java/lang/Object", "notify", "()V", routine!(notify(monitor), writes ANY)),
    ("java/lang/Object", "notifyAll", "()V", routine!(notify_all(monitor), writes ANY)),
];

// The native methods do longer copies in strips.
fn copy_memory(
    _this: Argument,
    source: Argument,
    from: usize,
    target: Argument,
    to: usize,
    size: usize,
) -> Option<i64> {
    (size <= LONGEST_COPY).then(|| {
        // SAFETY: the JDK vouches for both ranges.
        unsafe { arch::move_elements(source.address().wrapping_add(from), target.address().wrapping_add(to), size) };
        0
    })
}

fn copy_swapped(
    _this: Argument,
    source: Argument,
    from: usize,
    target: Argument,
    to: usize,
    size: usize,
    each: usize,
) -> Option<i64> {
    (size <= LONGEST_COPY).then(|| {
        // SAFETY: the JDK vouches for both ranges, and for the elements' size.
        unsafe {
            arch::move_swapped(source.address().wrapping_add(from), target.address().wrapping_add(to), size, each)
        };
        0
    })
}

fn set_memory(_this: Argument, target: Argument, to: usize, size: usize, byte: u8) -> Option<i64> {
    (size <= LONGEST_COPY).then(|| {
        // SAFETY: the JDK vouches for the range.
        unsafe { arch::fill_elements(target.address().wrapping_add(to), size, byte) };
        0
    })
}

fn holds_lock(monitor: Argument) -> Option<i64> {
    Some(Thread::current().holds_lock(monitor.object()?).into())
}

fn set_current(_carrier: Argument, thread: Argument) -> Option<i64> {
    Thread::current().current.set(thread.object()?);
    Some(0)
}

fn set_scoped_values(cache: Argument) -> Option<i64> {
    Thread::current().object.get().set(&known::THREAD_SCOPED_VALUES, cache.object().unwrap_or_default());
    Some(0)
}

fn pin() -> Option<i64> {
    Thread::current().count_pin(1).then_some(0)
}

fn unpin() -> Option<i64> {
    Thread::current().count_pin(-1).then_some(0)
}

/// The library counts its spins, so they must take as long as it expects, or its threads go to sleep too soon.
fn spin() -> Option<i64> {
    std::hint::spin_loop();
    Some(0)
}

fn nano_time() -> Option<i64> {
    Some(machine::monotonic_nanos())
}

fn current_time_millis() -> Option<i64> {
    Some(machine::epoch_millis())
}

fn notify(monitor: Argument) -> Option<i64> {
    Thread::current().try_notify(monitor.object()?, false).then_some(0)
}

fn notify_all(monitor: Argument) -> Option<i64> {
    Thread::current().try_notify(monitor.object()?, true).then_some(0)
}
