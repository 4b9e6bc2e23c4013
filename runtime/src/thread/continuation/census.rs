//! Where the parked virtual threads are, for the account of a full heap.

use super::walk_parked;
use crate::heap::grouped;
use crate::object::{Method, Obj, known};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::ops::ControlFlow::{Break, Continue};

const LISTED_METHODS: usize = 3;
/// Fewer threads than this are not what has filled a heap.
const FEWEST_NAMED: usize = 100;

/// How many are parked in each method: the youngest outside the JDK, or else their youngest.
#[derive(Default)]
pub(in crate::thread) struct ParkedCensus(FxHashMap<&'static Method, usize>);

/// The continuation of a virtual thread that is on no carrier; none for any other object.
pub(in crate::thread) fn unmounted_continuation(object: Obj) -> Option<Obj> {
    let is_unmounted = known::VIRTUAL_THREAD.is(object.class()) && object.get(&known::VIRTUAL_CARRIER).is_null();
    is_unmounted.then(|| object.get(&known::VIRTUAL_CONTINUATION)).filter(|continuation| !continuation.is_null())
}

impl ParkedCensus {
    /// Counts the object if it is a parked thread. The world is stopped.
    pub fn count(&mut self, object: Obj) {
        let Some(continuation) = unmounted_continuation(object) else { return };
        let mut place = None;
        _ = walk_parked(continuation, &mut |frame| {
            let is_programs = !frame.method.class.is_boot();
            if !frame.method.is_hidden() && (is_programs || place.is_none()) {
                place = Some(frame.method);
                if is_programs {
                    return Break(());
                }
            }
            Continue(())
        });
        place.into_iter().for_each(|method| *self.0.entry(method).or_default() += 1);
    }
}

impl Display for ParkedCensus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.0.values().sum();
        if total < FEWEST_NAMED {
            return Ok(());
        }
        let mut places: Vec<_> = self.0.iter().map(|(method, &count)| (Reverse(count), method.to_string())).collect();
        places.sort();
        writeln!(out, "{} virtual threads are parked, mostly:", grouped(total))?;
        let mut listed = places.into_iter().take(LISTED_METHODS);
        listed.try_for_each(|(Reverse(count), method)| writeln!(out, "\t{} in {method}", grouped(count)))
    }
}
