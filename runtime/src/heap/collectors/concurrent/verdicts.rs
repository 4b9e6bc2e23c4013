//! Keeping the program from objects that a cycle has found dead, while the background thread is still clearing the ways
//! to them. However many those are, they then seem to have been cleared all at once, in the pause.

use crate::heap::collectors::references::is_tagged;
use crate::heap::spaces::bitmap::Bitmap;
use crate::object::{Obj, Strength, known};
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// While soft and weak references are being cleared: the marks. It changes only in a pause, so compiled code may load a
/// referent first, and ask [`referent_of`] only if this is not null.
pub static DOOMING: AtomicPtr<Bitmap> = AtomicPtr::new(null_mut());
/// While weak roots are: the words in use.
static FORGETTING: AtomicPtr<Bitmap> = AtomicPtr::new(null_mut());

fn bitmap(holder: &AtomicPtr<Bitmap>) -> Option<&'static Bitmap> {
    // SAFETY: it is null or was such a reference.
    unsafe { holder.load(Acquire).as_ref() }
}

pub(super) fn doom_unmarked_referents(marks: &'static Bitmap) {
    DOOMING.store(from_ref(marks).cast_mut(), Release);
}

pub(super) fn forget_unused(used: &'static Bitmap) {
    FORGETTING.store(from_ref(used).cast_mut(), Release);
}

pub(super) fn lift() {
    [&DOOMING, &FORGETTING].into_iter().for_each(|holder| holder.store(null_mut(), Release));
}

/// What `Reference.get` gives.
#[inline]
pub fn referent_of(reference: Obj) -> Obj {
    let is_weak = || matches!(reference.class().reference_strength, Some(Strength::Soft | Strength::Weak));
    // The tag is read first, as it is removed last.
    let marks = bitmap(&DOOMING).filter(|_| is_weak() && is_tagged(reference));
    let referent = reference.get(&known::REFERENCE_REFERENT);
    if !referent.is_null() && marks.is_some_and(|marks| !marks.is_set(referent.address())) {
        Obj::NULL
    } else {
        referent
    }
}

/// Whether the target of a settled weak root is dead. It must not be read then.
#[inline]
pub fn is_gone(object: Obj) -> bool {
    bitmap(&FORGETTING).is_some_and(|used| used.omits(object))
}
