//! Code has versions.
//!
//! New calls of a method run its *current* [`Code`]. A debugger or a redefinition may supersede that while the world is
//! stopped, and the next call then translates the method afresh. A frame names its own version, as does each scope of
//! compiled code, so what is running finishes in the code that it began with. Superseded code, and the
//! [`Edition`] that it came from, wait here until nothing names them.
//!
//! Stack traces and debuggers know a frame as a method and a place in its bytecode. So a frame whose method has got
//! another body shows itself as an *obsolete* method, a copy that leads to the old edition.

use super::{Class, Code, Edition, Method};
use crate::code::Instruction;
use crate::saved::arena;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// A method's current code, which is made at the first call.
#[derive(Default)]
#[repr(C)]
pub struct CurrentCode {
    code: AtomicPtr<Code>,
    /// Its first instruction, which a call can then fetch without waiting for the code's header.
    start: AtomicPtr<Instruction>,
}

/// Boxed, since frames and tables point to them.
#[allow(clippy::vec_box)]
struct Kept {
    code: Vec<Box<Code>>,
    /// All but the classes' first ones, the current ones included.
    editions: Vec<Box<Edition>>,
    /// By the address of the real method. Agents and throwables may keep theirs, so they are not freed but used again.
    obsolete: BTreeMap<usize, Vec<Box<Method>>>,
}

static KEPT: Mutex<Kept> = Mutex::new(Kept { code: Vec::new(), editions: Vec::new(), obsolete: BTreeMap::new() });
static CLOCK: AtomicU32 = AtomicU32::new(1);

/// The address in each [`Reserved`].
static RESERVED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Keeps a version that the compiler is working with, for as long as its class is loaded.
pub struct Reserved(usize);

impl Reserved {
    pub fn new(code: &Code) -> Reserved {
        RESERVED.lock().push(from_ref(code).addr());
        Reserved(from_ref(code).addr())
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        let mut all = RESERVED.lock();
        if let Some(place) = all.iter().rposition(|&address| address == self.0) {
            all.swap_remove(place);
        }
    }
}

/// A number that each redefinition raises.
#[inline]
pub fn now() -> u32 {
    CLOCK.load(Relaxed)
}

impl CurrentCode {
    /// It lasts until the next safepoint, or for as long as a frame runs it or it is [`Reserved`].
    #[inline(always)]
    pub fn get(&self) -> Option<&'static Code> {
        // SAFETY: it is null or a box, which is freed only with the world stopped.
        unsafe { self.code.load(Acquire).as_ref() }
    }

    /// # Safety
    /// [`get`](Self::get) has given code, and there has been no safepoint since.
    #[inline(always)]
    pub(crate) unsafe fn start(&self) -> &'static Instruction {
        // SAFETY: it is set before the code is.
        unsafe { &*self.start.load(Relaxed) }
    }

    /// Of threads that race, the first one's code stands.
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> Code) -> &'static Code {
        let _only_writer = KEPT.lock();
        self.get().unwrap_or_else(|| {
            let code = make();
            let code = Box::leak(arena::among_the_written(|| Box::new(code)));
            self.start.store(code.instructions.as_ptr().cast_mut(), Relaxed);
            self.code.store(code, Release);
            code
        })
    }

    fn take(&self) -> Option<Box<Code>> {
        let code = self.code.swap(null_mut(), Relaxed);
        // SAFETY: `get_or_init` made this box, and the swap has made it ours.
        (!code.is_null()).then(|| unsafe { Box::from_raw(code) })
    }
}

impl Drop for CurrentCode {
    fn drop(&mut self) {
        self.take();
    }
}

/// Leaves the method without current code. The world is stopped.
pub(crate) fn supersede(method: &Method) {
    method.getter.forget();
    KEPT.lock().code.extend(method.code.take());
}

/// Makes `edition` the current one of its class, whose code has been superseded. The world is stopped.
pub(crate) fn publish(edition: Box<Edition>) {
    let (class, now) = (edition.class(), CLOCK.fetch_add(1, Relaxed) + 1);
    let Kept { code, editions, obsolete } = &mut *KEPT.lock();
    for method in class.existing_methods() {
        if class.edition().is_some_and(|old| !old.has_same_body(method, &edition)) {
            method.rewritten_at.store(now, Relaxed);
        }
    }
    for code in code.iter().filter(|code| code.method.class == class && !code.shown_method().is_obsolete()) {
        if !code.edition.has_same_body(code.method, &edition) {
            make_obsolete(code, obsolete.entry(code.method.address()).or_default());
        }
    }
    class.later_edition.store(from_ref(&*edition).cast_mut(), Release);
    editions.push(edition);
}

#[allow(clippy::vec_box)]
fn make_obsolete(code: &Code, copies: &mut Vec<Box<Method>>) {
    let place = copies.iter().position(|copy| copy.edition().is_none()).unwrap_or_else(|| {
        let &Method { class, name, descriptor, access, index, body, hints, .. } = code.method;
        let mut copy = Method::new(class, name, descriptor, access, index, body, hints);
        copy.obsolete = Some(Box::default());
        copies.push(Box::new(copy));
        copies.len() - 1
    });
    let copy = &*copies[place];
    copy.obsolete.iter().for_each(|edition| edition.store(from_ref(code.edition).cast_mut(), Release));
    copy.rewritten_at.store(now(), Relaxed);
    code.obsolete.store(from_ref(copy).cast_mut(), Relaxed);
}

/// Visits the code that is no longer current, and that frames may still run.
pub fn for_each_superseded(mut visit: impl FnMut(&Code)) {
    KEPT.lock().code.iter().for_each(|code| visit(code));
}

/// How much superseded code stays because a parked frame once ran it.
pub(crate) fn count_kept_for_parked_frames() -> usize {
    KEPT.lock().code.iter().filter(|code| code.is_kept.load(Relaxed)).count()
}

/// # Safety
/// The world is stopped, and does not go on before each parked frame has asked to keep its code again.
pub(crate) unsafe fn forget_parked_frames() {
    KEPT.lock().code.iter().for_each(|code| code.is_kept.store(false, Relaxed));
}

/// Frees the superseded code that `is_named` does not claim, and then the editions that nothing needs. Gives what they
/// counted for in the metaspace.
///
/// # Safety
/// The world is stopped, and `is_named` holds of all code that a frame or compiled code names.
pub(crate) unsafe fn free_unnamed(is_named: impl Fn(&Code) -> bool) -> usize {
    let Kept { code, editions, .. } = &mut *KEPT.lock();
    let reserved: FxHashSet<_> = RESERVED.lock().iter().copied().collect();
    let is_used = |code: &Code| {
        is_named(code)
            || code.is_kept.load(Relaxed)
            || code.lasts_with_class.load(Relaxed)
            || reserved.contains(&from_ref(code).addr())
    };
    let mut freed = 0;
    for code in code.extract_if(.., |code| !is_used(code)) {
        code.shown_method().obsolete.iter().for_each(|edition| edition.store(null_mut(), Release));
        freed += code.footprint();
    }
    let running: FxHashSet<_> = code.iter().map(|code| from_ref(code.edition)).collect();
    let is_needed = |it: &Edition| it.is_held() || running.contains(&from_ref(it)) || it.class().edition() == Some(it);
    for edition in editions.extract_if(.., |edition| !is_needed(edition)) {
        let Some(revision) = &edition.revision else { continue };
        // SAFETY: only the edition's pool and its code knew these roots.
        unsafe { edition.class().unit.remove_roots(&revision.roots.lock()) };
        freed += revision.footprint;
    }
    freed
}

/// Frees all that is kept of classes that are being unloaded. Gives what it counted for in the metaspace.
///
/// # Safety
/// Nothing refers to a dead class any more.
pub(crate) unsafe fn free_dead(is_dead: &dyn Fn(&Class) -> bool) -> usize {
    let Kept { code, editions, obsolete } = &mut *KEPT.lock();
    obsolete.retain(|_, copies| copies.iter().all(|copy| !is_dead(copy.class)));
    let code: usize = code.extract_if(.., |code| is_dead(code.method.class)).map(|code| code.footprint()).sum();
    let editions = editions.extract_if(.., |edition| is_dead(edition.class()));
    code + editions.map(|edition| edition.revision.as_ref().map_or(0, |it| it.footprint)).sum::<usize>()
}
