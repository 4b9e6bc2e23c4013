//! Soft, weak, final and phantom references.
//!
//! A collector that meets a `Reference` notes it here instead of following its referent. Once everything strongly
//! reachable is known, [`process`] settles them in the order that `java.lang.ref` specifies, and chains those that
//! need attention through their `discovered` fields for the JDK's reference handler thread.

use crate::heap::shape::Slot;
use crate::object::{self, Obj, Root, Strength, known};

/// The head of that chain.
pub static PENDING_REFERENCES: Root = Root::new(Obj::NULL);

/// The references whose referents have not been followed, by strength.
#[derive(Default)]
pub struct Discovered([Vec<Obj>; 4]);

impl Discovered {
    /// False if the referent must be followed after all: it is already waiting to be finalised.
    pub fn add(&mut self, reference: Obj, strength: Strength) -> bool {
        let is_active = strength != Strength::Final || reference.get(&known::REFERENCE_NEXT).is_null();
        if is_active {
            self.0[strength as usize].push(reference);
        }
        is_active
    }
}

/// A collection that has found what is strongly reachable.
pub trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    /// Where the object is now; null if it has not been reached.
    fn survivor(&self, object: Obj) -> Obj;
    /// Traces from these slots.
    fn keep_alive(&mut self, slots: &[Slot]);
}

pub fn process(tracer: &mut impl Tracer) {
    loop {
        settle(tracer, Strength::Soft);
        settle(tracer, Strength::Weak);
        let to_finalize = settle(tracer, Strength::Final);
        if to_finalize.is_empty() {
            break;
        }
        // This may discover more references.
        tracer.keep_alive(&to_finalize);
    }
    settle(tracer, Strength::Phantom);
}

/// Makes pending each reference of this strength whose referent is unreached. Returns the referents to finalise.
fn settle(tracer: &mut impl Tracer, strength: Strength) -> Vec<Slot> {
    let mut to_finalize = Vec::new();
    for reference in std::mem::take(&mut tracer.discovered().0[strength as usize]) {
        let slot = reference.slot(&known::REFERENCE_REFERENT);
        let referent = tracer.survivor(slot.get());
        if referent.is_null() {
            reference.set(&known::REFERENCE_DISCOVERED, PENDING_REFERENCES.get());
            PENDING_REFERENCES.set(reference);
        }
        if referent.is_null() && strength == Strength::Final {
            reference.set(&known::REFERENCE_NEXT, reference);
            to_finalize.push(slot);
        } else {
            slot.set(referent);
        }
    }
    to_finalize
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
