//! The numbers that agents attach to objects, and telling them when such an object has died.

use super::table::{Function, functions};
use super::{Capabilities, Environment, Error, Out, Outcome, borrow_array, events, give_array};
use crate::heap;
use crate::object::layout::HASH_SHIFT;
use crate::object::{Handle, Obj};
use crate::thread::{self, Thread, Weak, identity_hash};
use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard, Once};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

pub(super) const FUNCTIONS: &[Function] =
    functions![58 => hash_code, 106 => get, 107 => set, 108 => collect, 114 => objects_with, 154 => size];

const SWEEPER_STACK: usize = 1 << 20;

/// One agent's tags, by the identity hashes of their objects, which collections do not change.
#[derive(Default)]
pub(super) struct Tags(FxHashMap<i32, SmallVec<[(Weak, i64); 1]>>);

/// By the environment's address. Its holder reaches no safepoint.
static TABLES: Mutex<BTreeMap<usize, Tags>> = Mutex::new(BTreeMap::new());
static HAS_COLLECTED: Mutex<bool> = Mutex::new(false);
static COLLECTED: Condvar = Condvar::new();

impl Tags {
    pub fn of(env: &Environment) -> MappedMutexGuard<'static, Tags> {
        MutexGuard::map(TABLES.lock(), |tables| tables.entry(env.address()).or_default())
    }

    /// Zero for none. It does not give the object a hash.
    pub fn get(&self, object: Obj) -> i64 {
        let hash = (object.mark().load(Relaxed) >> HASH_SHIFT) as i32;
        let mut entries = self.0.get(&hash).into_iter().flatten();
        entries.find(|(known, _)| known.handle().obj() == object).map_or(0, |&(_, tag)| tag)
    }

    pub fn set(&mut self, t: &Thread, object: Obj, tag: i64) {
        if tag == self.get(object) {
            return;
        }
        let hash = identity_hash(t, object);
        let entries = self.0.entry(hash).or_default();
        entries.retain(|(known, _)| known.handle().obj() != object);
        if tag != 0 {
            entries.push((t.scope(|| Weak::new(t.handle(object))), tag));
        } else if entries.is_empty() {
            self.0.remove(&hash);
        }
    }

    /// Forgets the dead objects, and gives their tags.
    fn sweep(&mut self) -> Vec<i64> {
        let mut freed = Vec::new();
        self.0.retain(|_, entries| {
            freed.extend(entries.iter().filter(|(object, _)| object.handle().is_null()).map(|&(_, tag)| tag));
            entries.retain(|(object, _)| !object.handle().is_null());
            !entries.is_empty()
        });
        freed
    }
}

/// Enters the VM for a function that may set tags.
pub(super) fn enter(env: &Environment, body: impl FnOnce(&'static Thread) -> Outcome) -> Outcome {
    static SWEEPER: Once = Once::new();
    env.require(Capabilities::TAG_OBJECTS)?;
    // The JDK's debugger agent uses JNI when it hears of a dead class, so the collector itself cannot tell it.
    SWEEPER.call_once(|| _ = thread::spawn("Bromo tag sweeper", SWEEPER_STACK, sweep_after_collections));
    env.enter(body)
}

/// The world is still stopped.
pub fn note_collection() {
    if Capabilities::ever_taken().contains(Capabilities::TAG_OBJECTS) {
        *HAS_COLLECTED.lock() = true;
        COLLECTED.notify_one();
    }
}

fn sweep_after_collections(t: &'static Thread) {
    loop {
        t.blocking(|| {
            let mut has_collected = HAS_COLLECTED.lock();
            COLLECTED.wait_while(&mut has_collected, |has_collected| !*has_collected);
            *has_collected = false;
        });
        report_freed(t);
    }
}

/// When this returns, the agents have heard of every tagged object that had died. A safepoint.
pub(super) fn report_freed(t: &'static Thread) {
    static REPORTING: parking_lot::ReentrantMutex<()> = parking_lot::ReentrantMutex::new(());
    let _one_at_a_time = t.blocking(|| REPORTING.lock());
    let all = Environment::all();
    TABLES.lock().retain(|&address, _| all.iter().any(|env| env.address() == address));
    for env in all {
        let freed = Tags::of(env).sweep();
        freed.into_iter().for_each(|tag| events::OBJECT_FREE.post_to(t, env, |callback| callback(env, tag)));
    }
}

fn object_of(handle: Handle) -> Outcome<Obj> {
    Some(handle.obj()).filter(|object| !object.is_null()).ok_or(Error::INVALID_OBJECT)
}

extern "C" fn get(env: &Environment, object: Handle, out: Out<i64>) -> Outcome {
    enter(env, |_| out.set(Tags::of(env).get(object_of(object)?)))
}

extern "C" fn set(env: &Environment, object: Handle, tag: i64) -> Outcome {
    enter(env, |t| object_of(object).map(|object| Tags::of(env).set(t, object, tag)))
}

unsafe extern "C" fn objects_with(
    env: &Environment,
    wanted_count: i32,
    wanted: *const i64,
    count: Out<i32>,
    objects: Out<*mut Handle>,
    tags: Out<*mut i64>,
) -> Outcome {
    enter(env, |t| {
        // SAFETY: the agent passes that many.
        let wanted: FxHashSet<i64> = unsafe { borrow_array(wanted, wanted_count) }?.iter().copied().collect();
        Error::ILLEGAL_ARGUMENT.unless(!wanted.contains(&0))?;
        let table = Tags::of(env);
        let all = table.0.values().flatten().map(|(object, tag)| (object.handle().obj(), *tag));
        let found: Vec<_> = all.filter(|(object, tag)| !object.is_null() && wanted.contains(tag)).collect();
        count.set(found.len() as i32)?;
        if objects.is_wanted() {
            objects.set(give_array(found.iter().map(|&(object, _)| t.local(object)).collect())?)?;
        }
        if tags.is_wanted() {
            tags.set(give_array(found.iter().map(|&(_, tag)| tag).collect())?)?;
        }
        Ok(())
    })
}

extern "C" fn collect(env: &Environment) -> Outcome {
    env.enter(|t| {
        t.collect_fully("JvmtiEnv ForceGarbageCollection");
        report_freed(t);
        Ok(())
    })
}

extern "C" fn hash_code(env: &Environment, object: Handle, out: Out<i32>) -> Outcome {
    env.enter(|t| out.set(identity_hash(t, object_of(object)?)))
}

extern "C" fn size(env: &Environment, object: Handle, out: Out<i64>) -> Outcome {
    env.enter(|_| out.set(heap::size_of(object_of(object)?) as i64))
}
