//! One class file of a class, with what its constant pool has resolved to.
//!
//! A class starts with one edition, which it keeps for good, since the names of its members point into that file. Each
//! redefinition adds another, and makes it the current one. A [`Method`] stays the same throughout, so that dispatch
//! tables, inline caches, method handles and JNI's IDs need not change. Only its [code](super::versions) does.

use super::literals::Literals;
use super::{Class, Method, Obj, ResolvedPool, Root};
use crate::classfile::{ClassFile, Member, TwoFiles};
use parking_lot::Mutex;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct Edition {
    pub pool: ResolvedPool,
    pub file: ClassFile<'static>,
    /// The class's word, once it has one.
    pub(crate) owner: u32,
    /// Those of [`HeldEdition`].
    pub(super) holds: AtomicU32,
    /// What `file` borrows from, unless that is the JDK's image.
    pub(crate) bytes: Option<Vec<u8>>,
    /// What a retransformation starts from, if that is not `file`.
    pub(crate) before_retransformation: Option<Box<[u8]>>,
    /// Whether an agent changed the file on its way here.
    pub(crate) is_transformed: bool,
    /// None in the first edition.
    pub(crate) revision: Option<Box<Revision>>,
}

pub(crate) struct Revision {
    /// For each method's [`index`](Method::index), its place in this file; none if this file has dropped it.
    pub places: Box<[Option<u16>]>,
    /// Each method that a redefinition has ever added. Their indices follow those of the first file's methods.
    pub added: Vec<&'static Method>,
    pub literals: Arc<Literals>,
    /// The roots in the class's unit that go when the edition does.
    pub roots: Mutex<Vec<&'static Root>>,
    /// What it counts for in the metaspace.
    pub footprint: usize,
}

impl Edition {
    pub(crate) fn new(file: ClassFile<'static>, bytes: Option<Vec<u8>>) -> Edition {
        let (pool, holds) = (ResolvedPool::new(file.pool.len()), AtomicU32::new(0));
        Edition {
            pool,
            file,
            owner: 0,
            holds,
            bytes,
            before_retransformation: None,
            is_transformed: false,
            revision: None,
        }
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: an edition gets its owner before anything can find it, and is freed no later than that class.
        unsafe { Class::from_word(self.owner) }
    }

    /// What this file says of one of the class's own methods.
    pub fn member(&self, method: &Method) -> Option<&Member<'static>> {
        let place = match &self.revision {
            Some(revision) => (*revision.places.get(usize::from(method.index))?)?,
            None => method.index,
        };
        self.file.methods.get(usize::from(place))
    }

    /// Whether the method would do the same in both editions.
    pub(super) fn has_same_body(&self, method: &Method, other: &Edition) -> bool {
        match [self, other].map(|edition| edition.member(method).and_then(Member::code)) {
            [Some(one), Some(another)] => TwoFiles(&self.file, &other.file).have_same_body(one, another),
            [one, another] => one.is_none() && another.is_none(),
        }
    }

    /// Keeps `object` alive for as long as the edition.
    pub fn add_root(&self, object: Obj) -> &'static Root {
        let root = self.class().unit.add_root(object);
        self.revision.iter().for_each(|revision| revision.roots.lock().push(root));
        root
    }

    pub fn hold(&'static self) -> HeldEdition {
        // A first edition lasts anyway, and may lie in a page that processes share.
        if self.revision.is_some() {
            self.holds.fetch_add(1, Relaxed);
        }
        HeldEdition(self)
    }

    pub(super) fn is_held(&self) -> bool {
        self.holds.load(Acquire) > 0
    }
}

impl PartialEq for Edition {
    fn eq(&self, other: &Edition) -> bool {
        std::ptr::eq(self, other)
    }
}

/// An edition that outlasts safepoints, even if its class is redefined meanwhile. The class must stay loaded.
pub struct HeldEdition(&'static Edition);

impl Deref for HeldEdition {
    type Target = Edition;

    fn deref(&self) -> &Edition {
        self.0
    }
}

impl Drop for HeldEdition {
    fn drop(&mut self) {
        if self.0.revision.is_some() {
            self.0.holds.fetch_sub(1, Release);
        }
    }
}
