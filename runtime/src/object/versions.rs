//! Code has versions.
//!
//! New calls of a method run its *current* [`Code`]. A debugger or a redefinition may supersede that while the world is
//! stopped, and the next call then translates the method afresh. A frame names its own version, as does each scope of
//! compiled code, so what is running finishes in the code that it began with. Superseded code, and the
//! [`Edition`] that it came from, wait here until nothing names them.

use super::{Class, Code, Edition, Method};
use crate::code::Instruction;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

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
}

static KEPT: Mutex<Kept> = Mutex::new(Kept { code: Vec::new(), editions: Vec::new() });

impl CurrentCode {
    /// It lasts until the next safepoint, or for as long as a frame or the compiler works with it.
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
            let code = Box::leak(Box::new(make()));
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

/// Makes `edition` the current one of its class. The world is stopped.
pub fn publish(edition: Box<Edition>) {
    edition.class().later_edition.store(from_ref(&*edition).cast_mut(), Release);
    KEPT.lock().editions.push(edition);
}

/// Visits the code that is no longer current, and that frames may still run.
pub fn for_each_superseded(mut visit: impl FnMut(&Code)) {
    KEPT.lock().code.iter().for_each(|code| visit(code));
}

/// Frees the superseded code that `is_named` does not claim, and then the editions that nothing needs. Gives what they
/// counted for in the metaspace.
///
/// # Safety
/// The world is stopped, and `is_named` holds of all code that a frame, compiled code or a compilation names.
pub(crate) unsafe fn free_unnamed(is_named: impl Fn(&Code) -> bool) -> usize {
    let Kept { code, editions } = &mut *KEPT.lock();
    let is_used = |code: &Code| is_named(code) || code.is_kept.load(Relaxed);
    let mut freed = code.extract_if(.., |code| !is_used(code)).map(|code| code.footprint()).sum();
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
    let Kept { code, editions } = &mut *KEPT.lock();
    let code: usize = code.extract_if(.., |code| is_dead(code.method.class)).map(|code| code.footprint()).sum();
    let editions = editions.extract_if(.., |edition| is_dead(edition.class()));
    code + editions.map(|edition| edition.revision.as_ref().map_or(0, |it| it.footprint)).sum::<usize>()
}
