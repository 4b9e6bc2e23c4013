//! How a routine deals with an input that takes too long to go without a safepoint.
//!
//! Called by compiled code, it refuses such an input. That call site is then compiled again, with a way out to the
//! method's *twin*: a native method that runs the same routine. Under a native frame objects may move, so there the
//! routine works in strips, and polls between them.

use super::arrays::Argument;
use super::{DECLINED, TOO_LONG};
use bromo_runtime::classfile::Access;
use bromo_runtime::object::{Body, Hints, JResult, Kind, Method, Obj, Value};
use bromo_runtime::thread::Thread;
use bromo_runtime::{class, jni};
use parking_lot::Mutex;
use std::cell::Cell;
use std::ops::{ControlFlow, Range};

/// In elements. No routine takes much more than a nanosecond for one.
pub const STRIP: usize = 1 << 19;
const MOST_ARGUMENTS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Leaf,
    /// The routine is on its way out, for this reason.
    FoundLong,
    Polling,
}

thread_local! {
    static PACE: Cell<Pace> = const { Cell::new(Pace::Leaf) };
}

/// Gives `body` the strips of `0..count`, with the present addresses of `objects`, until it finds something.
#[inline(always)]
pub fn search<const N: usize, T>(
    objects: [Argument; N],
    count: usize,
    body: impl Fn(&[Argument; N], Range<usize>) -> Option<Option<T>>,
) -> Option<Option<T>> {
    if count <= STRIP { body(&objects, 0..count) } else { search_long(objects, count, body) }
}

/// Gives `body` each strip in the same way, and what it made of those before.
#[inline(always)]
pub fn fold<const N: usize, T: Copy>(
    objects: [Argument; N],
    count: usize,
    initial: T,
    body: impl Fn(&[Argument; N], Range<usize>, T) -> Option<T>,
) -> Option<T> {
    if count <= STRIP {
        return body(&objects, 0..count, initial);
    }
    let mut value = initial;
    search_long::<N, ()>(objects, count, |objects, strip| {
        value = body(objects, strip, value)?;
        Some(None)
    })?;
    Some(value)
}

#[cold]
#[inline(never)]
fn search_long<const N: usize, T>(
    objects: [Argument; N],
    count: usize,
    mut body: impl FnMut(&[Argument; N], Range<usize>) -> Option<Option<T>>,
) -> Option<Option<T>> {
    if PACE.get() != Pace::Polling {
        PACE.set(Pace::FoundLong);
        return None;
    }
    let t = Thread::current();
    let handles = objects.map(|argument| t.handle(argument.object().unwrap_or(Obj::NULL)));
    for start in (0..count).step_by(STRIP) {
        if let Some(found) = body(&handles.map(|handle| Argument::of(handle.obj())), start..count.min(start + STRIP))? {
            return Some(Some(found));
        }
        t.poll();
    }
    Some(None)
}

/// What a routine answers when it has no result.
#[cold]
pub fn refusal() -> i64 {
    if PACE.replace(Pace::Leaf) == Pace::FoundLong { TOO_LONG } else { DECLINED }
}

/// For a method that a routine stands in for. Those are the boot loader's, so their twins never need freeing.
pub fn twin_of(method: &'static Method) -> &'static Method {
    static TWINS: Mutex<Vec<(&Method, &Method)>> = Mutex::new(Vec::new());
    let mut twins = TWINS.lock();
    if let Some(&(_, twin)) = twins.iter().find(|pair| pair.0 == method) {
        return twin;
    }
    let (&Method { class, name, descriptor, index, .. }, access) = (method, method.access | Access::NATIVE);
    let twin = Box::leak(Box::new(Method::new(class, name, descriptor, access, index, Body::Native, Hints::HIDDEN)));
    jni::bind_to_rust(twin, run_twin);
    twins.push((method, twin));
    twin
}

fn run_twin(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let mut own = None;
    t.walk(|frame| {
        own = frame.method.class.declared_method(frame.method.name, frame.method.descriptor);
        ControlFlow::Break(())
    });
    let method = own.expect("the youngest frame is the twin's");
    let routine = super::standing_in_for(method).expect("only such a method has a twin");
    let [a, b, c, d, e, f, g, h, i, j]: [u64; MOST_ARGUMENTS] =
        std::array::from_fn(|place| args.get(place).map_or(0, |arg| arg.bits()));
    type Entry = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> i64;
    // SAFETY: a routine takes its method's arguments as words, and a C function may be given more than it takes.
    let entry = unsafe { std::mem::transmute::<usize, Entry>((routine.address)()) };
    PACE.set(Pace::Polling);
    let answer = entry(a, b, c, d, e, f, g, h, i, j);
    PACE.set(Pace::Leaf);
    match method.result {
        _ if answer == DECLINED => class::call(t, method, args),
        Kind::Reference => Ok(*args.iter().rfind(|arg| matches!(arg, Value::Ref(_))).unwrap_or(&Value::Void)),
        kind => Ok(Value::primitive(kind, answer as u64)),
    }
}
