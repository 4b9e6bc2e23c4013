//! Names for classes and methods that mean the same in every run, and that give nothing of them away.

use super::Class;
use crate::object::Method;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A hash of a class's own file, without its supertypes. Classes of different loaders may share one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Fingerprint(pub u64);

crate::saved! {
    /// The class that has had each most recently.
    static CLASSES: Mutex<FxHashMap<Fingerprint, &'static Class>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
}

impl Fingerprint {
    /// Good until the next safepoint.
    pub fn class(self) -> Option<&'static Class> {
        CLASSES.lock().get(&self).copied()
    }

    fn and(self, bytes: &[u8]) -> Fingerprint {
        Fingerprint(xxh3_64_with_seed(bytes, self.0))
    }

    pub(crate) fn of(class: &Class) -> Fingerprint {
        match (class.component, class.first_edition.as_ref().filter(|edition| edition.bytes.is_some())) {
            (Some(component), _) => component.fingerprint.and(b"["),
            // Within one JDK, the name says all of a class in its image, whose pages can then stay unread.
            (_, None) => Fingerprint(xxh3_64(class.name.as_bytes())),
            (_, Some(edition)) => {
                let (bytes, name) = (edition.file.bytes, edition.file.name().as_bytes());
                // The JDK numbers the names of its lambdas in the order in which it makes them.
                let start = name.first().and_then(|first| bytes.element_offset(first)).filter(|_| class.is_hidden);
                let (before, after) = match start {
                    Some(start) => (&bytes[..start - size_of::<u16>()], &bytes[start + name.len()..]),
                    None => (bytes, &[][..]),
                };
                Fingerprint::default().and(before).and(after)
            }
        }
    }
}

impl Class {
    /// Lets its fingerprint lead to it.
    pub(crate) fn list_fingerprint(&'static self) {
        CLASSES.lock().insert(self.fingerprint, self);
    }

    /// Of two classes with one name and loader, the fingerprint should lead to the one that stands. Gives that one.
    pub(crate) fn give_way_to(&self, standing: &'static Class) -> &'static Class {
        (standing != self).then(|| standing.list_fingerprint());
        standing
    }

    pub(crate) fn unlist_fingerprint(&self) {
        let mut classes = CLASSES.lock();
        if classes.get(&self.fingerprint).is_some_and(|&listed| listed == self) {
            classes.remove(&self.fingerprint);
        }
    }
}

impl Method {
    pub fn fingerprint(&self) -> Fingerprint {
        self.class.fingerprint.and(&self.index.to_le_bytes())
    }
}
