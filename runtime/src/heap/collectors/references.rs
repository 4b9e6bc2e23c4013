//! Soft, weak, final and phantom references.
//!
//! A collector that meets a `Reference` notes it here instead of following its referent. Once everything strongly
//! reachable is known, they are settled in the order that `java.lang.ref` specifies. Those that need attention are
//! chained through their `discovered` fields for the JDK's reference handler thread.
//!
//! Between its discovery and its settling, a reference is *tagged*: that field holds the reference itself.

use crate::heap::shape::Slot;
use crate::object::{self, Obj, Root, Strength, known};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::fence;

/// The head of that chain.
pub static PENDING_REFERENCES: Root = Root::new(Obj::NULL);
/// Held by a thread that changes it while the world runs.
static CHAINING: Mutex<()> = Mutex::new(());

/// The references whose referents have not been followed, by strength.
#[derive(Default)]
pub struct Discovered([Vec<Obj>; 4]);

impl Discovered {
    /// False if the referent must be followed after all, as when it is already waiting to be finalised.
    pub fn add(&mut self, reference: Obj, strength: Strength) -> bool {
        if strength == Strength::Final && !reference.get(&known::REFERENCE_NEXT).is_null() {
            return false;
        }
        match reference.slot(&known::REFERENCE_DISCOVERED).redirect_if(Obj::NULL, reference) {
            Ok(_) => self.0[strength as usize].push(reference),
            Err(found) => return found == reference,
        }
        true
    }

    pub fn append(&mut self, other: Discovered) {
        for (all, more) in self.0.iter_mut().zip(other.0) {
            if all.is_empty() { *all = more } else { all.extend(more) }
        }
    }

    pub fn has(&self, strength: Strength) -> bool {
        !self.0[strength as usize].is_empty()
    }

    /// Up to `most` of one strength.
    pub fn take(&mut self, strength: Strength, most: usize) -> Vec<Obj> {
        let all = &mut self.0[strength as usize];
        if all.len() <= most { std::mem::take(all) } else { all.split_off(all.len() - most) }
    }

    /// Leaves them all as they were before they were found.
    pub fn forget(self) {
        self.0.into_iter().flatten().for_each(untag);
    }
}

pub fn is_tagged(reference: Obj) -> bool {
    let is_tagged = reference.get(&known::REFERENCE_DISCOVERED) == reference;
    fence(Acquire);
    is_tagged
}

fn untag(reference: Obj) {
    reference.slot(&known::REFERENCE_DISCOVERED).redirect(Obj::NULL);
}

/// A collection that has found what is strongly reachable.
pub trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    /// Where the object is now; null if it has not been reached.
    fn survivor(&self, object: Obj) -> Obj;
    /// Traces from these slots.
    fn keep_alive(&mut self, slots: &[Slot]);
}

/// Settles them all, with the world stopped.
pub fn process(tracer: &mut impl Tracer) {
    loop {
        settle_all(tracer, Strength::Soft);
        settle_all(tracer, Strength::Weak);
        let to_finalize = settle_all(tracer, Strength::Final);
        if to_finalize.is_empty() {
            break;
        }
        // This may discover more references.
        tracer.keep_alive(&to_finalize);
    }
    settle_all(tracer, Strength::Phantom);
}

fn settle_all(tracer: &mut impl Tracer, strength: Strength) -> Vec<Slot> {
    let references = tracer.discovered().take(strength, usize::MAX);
    settle(references, strength, |referent| tracer.survivor(referent), |_| true)
}

/// Makes pending each reference whose referent has no survivor. Returns the referents to finalise. `needs_barrier` says
/// whether the next collection must see a link to this reference.
#[inline(never)]
pub fn settle(
    references: Vec<Obj>,
    strength: Strength,
    survivor: impl Fn(Obj) -> Obj,
    needs_barrier: impl Fn(Obj) -> bool,
) -> Vec<Slot> {
    let (mut to_finalize, _chaining) = (Vec::new(), CHAINING.lock());
    for reference in references {
        let slot = reference.slot(&known::REFERENCE_REFERENT);
        let (referent, now) = (slot.get(), survivor(slot.get()));
        // The program may clear a reference at any time, so a referent that stays where it is must not be written.
        if referent.is_null() || !now.is_null() {
            if now != referent && !now.is_null() {
                slot.set(now);
            }
            untag(reference);
            continue;
        }
        if strength == Strength::Final {
            reference.set(&known::REFERENCE_NEXT, reference);
            to_finalize.push(slot);
        } else {
            slot.redirect(Obj::NULL);
        }
        // Whoever sees that the tag is gone must see that the referent is.
        fence(Release);
        let (link, next) = (reference.slot(&known::REFERENCE_DISCOVERED), PENDING_REFERENCES.get());
        if needs_barrier(next) {
            link.set(next)
        } else {
            link.redirect(next)
        }
        PENDING_REFERENCES.set(reference);
    }
    to_finalize
}

/// The first of some pending references, which are the caller's from now on, and how many of them are old: `most` at most.
pub fn take_pending(most: usize) -> (Obj, usize) {
    let (_chaining, first) = (CHAINING.lock(), PENDING_REFERENCES.get());
    let (mut last, mut rest, mut old) = (Obj::NULL, first, 0);
    // The thread must not be long in reaching a safepoint.
    for _ in 0..4 * most {
        if rest.is_null() || old == most {
            break;
        }
        (last, rest, old) = (rest, rest.get(&known::REFERENCE_DISCOVERED), old + usize::from(!rest.is_young()));
    }
    if !last.is_null() {
        last.slot(&known::REFERENCE_DISCOVERED).redirect(Obj::NULL);
    }
    PENDING_REFERENCES.set(rest);
    (first, old)
}

/// The JDK stamps a soft reference with this clock at each use.
fn soft_clock() -> Option<object::Slot<i64>> {
    Some(known::SOFT_REFERENCE.try_get()?.mirror().obj().slot(&known::SOFT_REFERENCE_CLOCK))
}

/// The stamp of a soft reference that was last used `millis` before the previous collection.
pub fn soft_stamp_before(millis: u64) -> i64 {
    soft_clock().map_or(0, |clock| clock.get().saturating_sub_unsigned(millis))
}

pub fn advance_soft_clock() {
    if let Some(clock) = soft_clock() {
        clock.set(crate::log::uptime().as_millis() as i64);
    }
}
