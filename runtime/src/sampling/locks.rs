//! Naming locks, and finding who is to blame for a wait on one.
//!
//! A monitor does not know its owner, but the owner is who wakes the next in the queue. That thread may only just have
//! got the lock, after waiting for it too. So it picks a random moment of the sleeper's wait: if it was still waiting
//! itself then, it passes on the name that it was given, and otherwise it gives its own. `java.util.concurrent`'s locks
//! wake their queues in the same way.

use super::name_of;
use super::numbers::Numbers;
use super::thinning::random;
use crate::object::{Class, Kind, Obj, TypedField, known};
use crate::thread::Thread;
use crate::thread::activity::now;
use crate::thread::stack::JavaFrame;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::ops::ControlFlow;

/// A lock's name is looked for in the classes of so many frames.
const NAMING_FRAMES: usize = 16;
const MOST_VIRTUAL_NAMES: usize = 10_000;

pub struct Lock {
    /// The static field that has it, or else its class and a number.
    pub name: String,
    /// A thread that held it during the wait.
    pub holder: Option<Holder>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Holder {
    /// With its id.
    Platform(i64),
    /// With its name, which may be empty.
    Virtual(String),
}

/// The id of a `java.lang.Thread`, negated if that is virtual. Zero is nobody.
pub(super) type Who = i64;

/// The end of a wait for a lock.
#[derive(Clone, Copy)]
struct Grant {
    lock_address: usize,
    at: u64,
    holder: Who,
}

thread_local! {
    static LAST_GRANT: Cell<Grant> = const { Cell::new(Grant { lock_address: 0, at: 0, holder: 0 }) };
}

static NUMBERS: Mutex<Numbers> = Mutex::new(Numbers::new());
/// A virtual thread is not watched, so its name is noted when it is blamed.
static VIRTUAL_NAMES: Mutex<FxHashMap<Who, String>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn who(thread: Obj) -> Who {
    thread.get(&known::THREAD_ID) * if known::VIRTUAL_THREAD.is(thread.class()) { -1 } else { 1 }
}

pub(super) fn blame(thread: Obj) -> Who {
    let who = who(thread);
    if who < 0
        && let mut names = VIRTUAL_NAMES.lock()
        && names.len() < MOST_VIRTUAL_NAMES
    {
        names.entry(who).or_insert_with(|| name_of(thread));
    }
    who
}

pub(super) fn forget_names() {
    *VIRTUAL_NAMES.lock() = FxHashMap::default();
}

/// The current thread has got this lock after a wait.
pub(super) fn note_grant(lock: Obj, holder: Who) {
    LAST_GRANT.set(Grant { lock_address: lock.address(), at: now(), holder });
}

/// Whom `sleeper` is to blame, whom the current thread is about to wake. It has wanted the lock `since` then, and has
/// been told already for the time until `offered_at`.
pub(super) fn holder_for(sleeper: Obj, lock: Obj, [since, offered_at]: [u64; 2]) -> Option<Who> {
    let waker = Thread::try_current().map(|t| t.current.get()).filter(|waker| !waker.is_null())?;
    let (moment, grant) = (since + (now().saturating_sub(since) as f64 * random()) as u64, LAST_GRANT.get());
    let was_waiting = grant.lock_address == lock.address() && moment < grant.at;
    let passes_on = was_waiting && ![0, who(sleeper)].contains(&grant.holder);
    (moment >= offered_at).then(|| if passes_on { grant.holder } else { blame(waker) })
}

/// The lock that a thread is parked for. A latch or a condition is none.
pub(super) fn parked_for(thread: Obj) -> Option<Obj> {
    let not_null = |object: Obj| Some(object).filter(|object| !object.is_null());
    not_null(not_null(thread)?.get(&known::THREAD_PARK_BLOCKER)).filter(|blocker| {
        let class = blocker.class();
        known::SYNCHRONIZER.is_supertype_of(class) && class.name != "java/util/concurrent/CountDownLatch$Sync"
            || class.name == "java/util/concurrent/locks/StampedLock"
    })
}

/// Of one of `java.util.concurrent`'s locks, unless that is the waiter itself.
pub(super) fn present_owner(waiter: Obj, lock: Obj) -> Option<Who> {
    let owner = known::SYNCHRONIZER.is_supertype_of(lock.class()).then(|| lock.get(&known::SYNCHRONIZER_OWNER))?;
    (!owner.is_null() && owner != waiter).then(|| blame(owner))
}

type Visit<'a> = &'a mut dyn FnMut(JavaFrame) -> ControlFlow<()>;

/// `walk` visits the waiter's frames.
pub(super) fn describe(t: &Thread, lock: Obj, holder: Who, walk: impl FnOnce(Visit)) -> Box<Lock> {
    let holder = match holder {
        0 => None,
        1.. => Some(Holder::Platform(holder)),
        _ => Some(Holder::Virtual(VIRTUAL_NAMES.lock().get(&holder).cloned().unwrap_or_default())),
    };
    Box::new(Lock { name: name(t, lock, walk), holder })
}

fn name(t: &Thread, lock: Obj, walk: impl FnOnce(Visit)) -> String {
    if known::CLASS.is(lock.class()) {
        return format!("{}.class", Class::of_mirror(lock));
    }
    let class = lock.class().to_string();
    // Threads park for an object inside the lock that the program knows.
    let class = class.split_once('$').filter(|_| class.starts_with("java.util.concurrent.")).map_or(&*class, |it| it.0);
    let (mut field, mut frames) = (None, 0);
    walk(&mut |frame| {
        (field, frames) = (static_field_of(frame.method.class, lock), frames + 1);
        if field.is_some() || frames == NAMING_FRAMES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    field.map_or_else(|| format!("{class}#{}", NUMBERS.lock().of(t, lock)), |field| format!("{field} ({class})"))
}

fn static_field_of(class: &'static Class, lock: Obj) -> Option<String> {
    let sync = |class: &'static Class| TypedField::<Obj>::new(class.field_named("sync").filter(|it| !it.is_static())?);
    let inside = |outer: Obj| sync(outer.class()).map(|field| outer.get(field));
    let is_lock =
        |value: Obj| value == lock || !value.is_null() && value.class().is_boot() && inside(value) == Some(lock);
    let mut statics = class.fields().iter().filter(|field| field.is_static() && field.kind == Kind::Reference);
    let value = |field| TypedField::<Obj>::new(field).map(|field| class.mirror().obj().get(field));
    statics.find(|&field| value(field).is_some_and(is_lock)).map(|field| format!("{class}.{}", field.name))
}
