//! The table of interned strings, which does not keep them alive.

use crate::heap::Extent;
use crate::object::{Contents, Obj, Root};
use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

struct Entry {
    hash: u64,
    string: Root,
}

/// Two tables, so that a young collection need not look at old strings.
struct Tables {
    old: HashTable<Entry>,
    young: HashTable<Entry>,
}

crate::saved! {
    static TABLES: Mutex<Tables> = Mutex::new(Tables { old: HashTable::new(), young: HashTable::new() });
}

impl Tables {
    fn find(&self, hash: u64, contents: &Contents) -> Option<Obj> {
        let matches = |entry: &Entry| entry.hash == hash && Contents::of(entry.string.get()) == *contents;
        self.old.find(hash, matches).or_else(|| self.young.find(hash, matches)).map(|entry| entry.string.get())
    }
}

pub(super) fn find(contents: &Contents) -> Option<Obj> {
    let hash = FxBuildHasher.hash_one(contents);
    TABLES.lock().find(hash, contents)
}

pub(super) fn find_or_add(string: Obj) -> Obj {
    let contents = Contents::of(string);
    let hash = FxBuildHasher.hash_one(&contents);
    let mut tables = TABLES.lock();
    tables.find(hash, &contents).unwrap_or_else(|| {
        tables.young.insert_unique(hash, Entry { hash, string: Root::new(string) }, |entry| entry.hash);
        string
    })
}

/// Lets the collector move or clear each entry.
pub(crate) fn visit(extent: Extent, visit: &mut dyn FnMut(&Root)) {
    let Tables { old, young } = &mut *TABLES.lock();
    let mut survives = |entry: &Entry| {
        visit(&entry.string);
        !entry.string.get().is_null()
    };
    if extent == Extent::Full {
        old.retain(|entry| survives(entry));
        old.shrink_to(old.len() * 2, |entry| entry.hash);
    }
    young.retain(|entry| survives(entry));
    for entry in young.extract_if(|entry| !entry.string.get().is_young()) {
        old.insert_unique(entry.hash, entry, |entry| entry.hash);
    }
    young.shrink_to(young.len() * 2, |entry| entry.hash);
}
