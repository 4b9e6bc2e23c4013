//! Closing a shared arena, whose memory other threads may be using.
//!
//! Each access first checks that the arena is alive, and the JDK has just marked it dead. Before the memory is freed,
//! no thread may still rely on a check that it made earlier.

use crate::jni::Natives;
use crate::object::{JResult, Value};
use crate::thread::{self, Thread};
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::Ordering::Relaxed;

const ACCESS: &str = "jdk/internal/misc/ScopedMemoryAccess";

pub const NATIVES: &[Natives] = &[Natives { class: ACCESS, methods: &[("closeScope0", "", close)] }];

fn close(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let mut awaited: Vec<usize> = thread::stop_the_world(t, |threads| {
        threads.iter().for_each(|other| forget_checks(other));
        threads.iter().filter(|other| is_accessing(other)).map(|other| other.address()).collect()
    });
    // Each need only be seen outside an access once. Busy threads may never all be outside at the same moment.
    while !awaited.is_empty() {
        t.blocking(std::thread::yield_now);
        awaited = thread::stop_the_world(t, |threads| {
            let is_awaited = |other: &&&Thread| awaited.contains(&other.address()) && is_accessing(other);
            threads.iter().filter(is_awaited).map(|other| other.address()).collect()
        });
    }
    Ok(true.into())
}

/// Compiled code may check once for a whole loop, so such a frame goes on in the interpreter. Older frames are in
/// calls, after which they check again.
fn forget_checks(stopped: &Thread) {
    stopped.walk(|youngest| {
        if youngest.compiled {
            stopped.watermark.store(0, Relaxed);
        }
        Break(())
    });
}

/// Whether the thread may be between a check and its access.
fn is_accessing(stopped: &Thread) -> bool {
    let mut found = false;
    stopped.walk(|frame| {
        found = frame.method.class.name == ACCESS && frame.method.name.ends_with("Internal");
        if found { Break(()) } else { Continue(()) }
    });
    found
}
