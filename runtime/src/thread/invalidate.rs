//! Giving up compiled code whose assumptions no longer hold.
//!
//! New calls are easy to turn away: the method's entry word changes. The hard part is the frames that are running the
//! code already, perhaps deep in another thread's stack. None of them may run on past the safepoint where it now waits.
//! Bromo patches neither code nor return addresses for that. Each thread has a *watermark*, an address in its stack, and
//! after every safepoint compiled code asks: is my stack pointer at or above it? If so, the frame leaves its fast path.
//!
//! ```text
//! high addresses   main     valid      at or above the watermark, but cannot run yet
//!                  parse    invalid    <- the watermark is this frame's stack pointer
//! low addresses    read     valid      below it, and so runs on at full speed
//! ```
//!
//! Normally the watermark is the largest address, and no frame meets it. With the world stopped, [`invalidate`] marks the
//! code, and lowers each thread's watermark to its youngest frame of such code. Younger frames, present and future, lie
//! below. So the first frame to meet the watermark is that very one, as soon as it runs again, and it leaves for the
//! interpreter. On its way out it looks for the next invalid frame, and raises the watermark to that or away. Hence
//! `main` above is never disturbed.
//!
//! Exceptions use the same comparison, so a call is followed by one test and not two. A pending exception sets the
//! watermark to zero, which every frame meets in turn, until one takes the exception and puts the watermark back.
//!
//! Installing code is no safepoint, so it happens wholly before an invalidation or wholly after.

use super::stack::JavaFrame;
use super::{Thread, collect, continuation, needs, stop_the_world};
use crate::heap::{self, metaspace};
use crate::object::compiled::{self, CompiledCode, Invalidation};
use crate::object::{Assumption, Code, Handle, Method, known, versions};
use rustc_hash::FxHashSet;
use std::ops::ControlFlow;
use std::ptr::from_ref;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

/// Makes `assumption` false. When this returns, no thread can still act on it.
pub fn break_assumption(t: &Thread, assumption: &Assumption) {
    if !assumption.break_if_unused() {
        stop_the_world(t, |threads| {
            let relies = |code: &CompiledCode| code.assumptions.iter().any(|&other| std::ptr::eq(other, assumption));
            invalidate(threads, relies, Invalidation::Hierarchy);
            assumption.set_broken();
        });
    }
}

/// Sets a `CallSite`'s target, and gives up the code that has the old one built in.
pub fn retarget_call_site(t: &Thread, site: Handle, target: Handle) {
    let relied = &known::CALL_SITE_VM_RELIED;
    fence(SeqCst);
    site.set_ref(&known::CALL_SITE_TARGET, target);
    // The compiler sets the flag, fences and reads the target again, so one of us sees the other.
    fence(SeqCst);
    if site.get::<i32>(relied) != 0 {
        stop_the_world(t, |threads| {
            let now = site.obj().get(&known::CALL_SITE_TARGET);
            let is_stale = |code: &CompiledCode| {
                let constant = |index: u32| code.constants[index as usize].get();
                code.call_site_targets
                    .iter()
                    .any(|&[of, built_in]| constant(of) == site.obj() && constant(built_in) != now)
            };
            invalidate(threads, is_stale, Invalidation::CallSite);
        });
    }
}

/// Retires the code that `picks` picks and makes its frames leave it, though it is still right. A safepoint.
pub fn abandon_code(t: &Thread, picks: impl Fn(&CompiledCode) -> bool) {
    stop_the_world(t, |threads| {
        compiled::for_each(|code| {
            if picks(code) {
                code.invalid.store(true, Relaxed);
                code.retire();
            }
        });
        threads.iter().for_each(|thread| thread.find_invalid_frames());
    });
}

/// With the world stopped: gives up all compiled code that does the work of one of `methods`.
pub fn invalidate_containing(threads: &[&Thread], methods: &[&Method]) {
    let addresses: FxHashSet<_> = methods.iter().map(|method| method.address()).collect();
    invalidate(threads, |code| code.contents.iter().any(|it| addresses.contains(it)), Invalidation::Replaced);
}

/// With the world stopped: has each method translated afresh at its next call. Frames finish in the code that they have.
pub fn replace_code(threads: &[&Thread], methods: &[&Method]) {
    invalidate_containing(threads, methods);
    methods.iter().for_each(|method| versions::supersede(method));
}

/// With the world stopped: frees the superseded code and class files that nothing needs.
pub fn free_old_versions(threads: &[&Thread]) {
    discard_code(threads, |_| false);
    let mut named = FxHashSet::default();
    for thread in threads {
        thread.walk_all(|frame| {
            named.extend(frame.code.map(from_ref));
            ControlFlow::Continue(())
        });
    }
    compiled::for_each(|code| {
        named.insert(from_ref(code.source));
        named.extend(code.tables.scopes.iter().map(|scope| from_ref(scope.code)));
    });
    // SAFETY: the world is stopped, and every stack and all compiled code have been searched.
    metaspace::release(unsafe { versions::free_unnamed(|code| named.contains(&from_ref(code))) });
}

/// Parking a frame only sets a flag in its code. Once that keeps many old versions, this takes a full collection to find
/// out which are parked still. A safepoint.
pub fn recount_parked_frames(t: &Thread) {
    const FEWEST: usize = 256;
    static THRESHOLD: AtomicUsize = AtomicUsize::new(FEWEST);
    if versions::count_kept_for_parked_frames() < THRESHOLD.load(Relaxed) {
        return;
    }
    let mut keep = |frame: JavaFrame| {
        frame.code.into_iter().for_each(Code::keep_for_parked_frame);
        ControlFlow::Continue(())
    };
    stop_the_world(t, |threads| {
        collect::collecting(threads, |world| heap::collect_fully(world, "Metadata GC Threshold", false));
        // SAFETY: the next lines visit every continuation.
        unsafe { versions::forget_parked_frames() };
        let continuations = heap::objects().filter(|object| known::CONTINUATION.is_supertype_of(object.class()));
        continuations.for_each(|it| _ = continuation::walk_parked(it, &mut keep));
    });
    THRESHOLD.store(2 * versions::count_kept_for_parked_frames() + FEWEST, Relaxed);
}

/// Frees the retired code that no frame runs. A safepoint.
pub fn free_retired_code(t: &Thread) {
    stop_the_world(t, |threads| discard_code(threads, |_| false));
}

/// With the world stopped: gives up the code that `is_dead` picks, and frees all that no frame runs.
pub(super) fn discard_code(threads: &[&Thread], is_dead: impl Fn(&CompiledCode) -> bool) {
    invalidate(threads, is_dead, Invalidation::Collected);
    let mut running = FxHashSet::default();
    for thread in threads {
        thread.visit_running_code(&mut |code| _ = running.insert(code.range.start));
    }
    // SAFETY: the world is stopped, and every stack has been searched.
    unsafe { compiled::free_retired(|code| running.contains(&code.range.start)) };
}

/// With the world stopped: gives up the code that `picks` picks, and makes its frames leave it.
pub fn invalidate(threads: &[&Thread], picks: impl Fn(&CompiledCode) -> bool, cause: Invalidation) {
    let mut any = false;
    compiled::for_each(|code| {
        if !code.invalid.load(Relaxed) && picks(code) {
            code.invalid.store(true, Relaxed);
            any = true;
            if code.retire() {
                crate::recent::remember(format!("{} {}", code.place(), cause.words()));
                (needs().invalidated)(code, cause);
            }
        }
    });
    if any {
        threads.iter().for_each(|thread| thread.find_invalid_frames());
    }
}
