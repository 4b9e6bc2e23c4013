//! Sampling allocation.
//!
//! Points fall at random among the bytes that a thread allocates, and the objects that they fall in are sampled. The
//! thread's buffer is made to end at the next point, so compiled code and the interpreter come to their usual slow path
//! there, and have no test of their own. An allocation that the compiler has removed is rightly never seen.

use super::thinning::{BYTES, random};
use super::{What, record};
use crate::object::Class;
use crate::thread::Thread;
use std::cell::Cell;

#[derive(Clone, Copy)]
struct Point {
    /// Counted among all the thread's bytes. It is odd, and so inside an object.
    place: usize,
    /// The mean distance with which it was drawn.
    distance: f64,
}

thread_local! {
    static NEXT: Cell<Point> = const { Cell::new(Point { place: 0, distance: 0.0 }) };
}

pub fn note(t: &Thread, class: &'static Class, size: usize) {
    let end = t.tlab.allocated();
    let start = end - size;
    let mut point = Some(NEXT.get()).filter(|point| point.place > start).unwrap_or_else(|| Point::after(start));
    if point.place < end {
        let chance = -(-(size as f64) / point.distance).exp_m1();
        let bytes = size as f64 / chance;
        BYTES.add(bytes as u64);
        record(t, What::Allocated { class, size, bytes });
        point = Point::after(end);
    }
    NEXT.set(point);
    t.tlab.curb(point.place - end);
}

impl Point {
    /// The distances are exponential, so that every byte has the same chance whatever came before it.
    fn after(place: usize) -> Point {
        let distance = BYTES.distance() as f64;
        Point { place: (place + (-random().ln() * distance) as usize) | 1, distance }
    }
}
