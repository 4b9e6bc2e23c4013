//! The table of interned strings, which does not keep them alive.

use crate::heap::{Extent, verdicts};
use crate::object::{Contents, Obj, Root};
use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

struct Entry {
    hash: u64,
    string: Root,
}

const OLD_TABLES: usize = 128;

/// A young collection need not look at the old strings. Those have many tables, so that it takes little time to clean one or
/// to make it larger.
struct Tables {
    old: [HashTable<Entry>; OLD_TABLES],
    young: HashTable<Entry>,
}

crate::saved! {
    static TABLES: Mutex<Tables> = Mutex::new(Tables { old: [const { HashTable::new() }; OLD_TABLES], young: HashTable::new() });
}

/// A table itself goes by the lowest and the highest bits.
fn old_table(hash: u64) -> usize {
    (hash >> 32) as usize % OLD_TABLES
}

impl Tables {
    fn find(&self, hash: u64, contents: &Contents) -> Option<Obj> {
        let matches = |entry: &Entry| {
            entry.hash == hash
                && !verdicts::is_gone(entry.string.get())
                && Contents::of(entry.string.get()) == *contents
        };
        self.old[old_table(hash)]
            .find(hash, matches)
            .or_else(|| self.young.find(hash, matches))
            .map(|entry| entry.string.get())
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
    if extent == Extent::Full {
        old.iter_mut().for_each(|table| visit_table(table, visit));
    }
    visit_table(young, visit);
    for entry in young.extract_if(|entry| !entry.string.get().is_young()) {
        old[old_table(entry.hash)].insert_unique(entry.hash, entry, |entry| entry.hash);
    }
    young.shrink_to(young.len() * 2, |entry| entry.hash);
}

/// Lets it clear those of one old table. False if there is no such table.
pub(crate) fn visit_old(table: usize, visit: &mut dyn FnMut(&Root)) -> bool {
    TABLES.lock().old.get_mut(table).map(|table| visit_table(table, visit)).is_some()
}

fn visit_table(table: &mut HashTable<Entry>, visit: &mut dyn FnMut(&Root)) {
    table.retain(|entry| {
        visit(&entry.string);
        !entry.string.get().is_null()
    });
    table.shrink_to(table.len() * 2, |entry| entry.hash);
}
