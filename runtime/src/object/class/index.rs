//! Searching a class's lists. A short list is scanned. A long one, as in generated code, gets a sorted index when
//! it is first searched, so that linking all of its entries does not take the square of their number.

use super::Class;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

/// Up to this length, the few scans that most lists get cost less than an index.
const LONGEST_SCANNED: usize = 128;

#[derive(Clone, Copy)]
pub(crate) enum List {
    Fields,
    Methods,
    /// The vtable.
    Slots,
    /// `all_interfaces`, each under the key of every method that it declares.
    Interfaces,
    NestMembers,
    PermittedSubclasses,
}

/// For each [`List`], sorted pairs of a key and a place.
pub(super) type Indexes = [OnceLock<Box<[(u32, u32)]>>; List::PermittedSubclasses as usize + 1];

pub(crate) fn key_of(name: impl Hash) -> u32 {
    rustc_hash::FxBuildHasher.hash_one(name) as u32
}

impl Class {
    /// The places in a list of `length` entries that may have `key`, ascending. `entries` gives each key with its place.
    #[inline]
    pub(crate) fn candidates<Entries: Iterator<Item = (u32, u32)>>(
        &self,
        list: List,
        length: usize,
        key: impl FnOnce() -> u32,
        entries: impl FnOnce() -> Entries,
    ) -> impl Iterator<Item = usize> {
        let (scanned, indexed) =
            if length <= LONGEST_SCANNED { (length, &[][..]) } else { (0, self.look_up(list, key(), entries)) };
        (0..scanned).chain(indexed.iter().map(|&(_, place)| place as usize))
    }

    /// The same for a list that keeps its `keys`, and without the places that have another.
    #[inline]
    pub(crate) fn places_of_key(&self, list: List, keys: &[u32], key: u32) -> impl Iterator<Item = usize> {
        // Most searches find nothing, which this tells several keys at a time.
        let length = if keys.len() > LONGEST_SCANNED || keys.contains(&key) { keys.len() } else { 0 };
        let places = self.candidates(list, length, move || key, || keys.iter().copied().zip(0..));
        places.filter(move |&place| keys[place] == key)
    }

    /// Whether `list`, which is these `Class` entries of the pool, has `name`.
    pub(crate) fn lists_class(&self, list: List, entries: crate::classfile::Indices, name: &str) -> bool {
        let Some(file) = self.first_file() else { return false };
        let keys = || entries.clone().map(|entry| (key_of(file.pool.class_name(entry)), entry.into()));
        let is_named = |entry: u16| file.pool.class_name(entry) == name;
        match entries.len() <= LONGEST_SCANNED {
            true => entries.clone().any(is_named),
            false => self.look_up(list, key_of(name), keys).iter().any(|&(_, entry)| is_named(entry as u16)),
        }
    }

    #[cold]
    fn look_up<Entries: Iterator<Item = (u32, u32)>>(
        &self,
        list: List,
        key: u32,
        entries: impl FnOnce() -> Entries,
    ) -> &[(u32, u32)] {
        let index = self.indexes.get_or_init(Box::default)[list as usize].get_or_init(|| {
            let mut index: Vec<_> = entries().collect();
            index.sort_unstable();
            index.dedup();
            index.into()
        });
        let from_key = &index[index.partition_point(|entry| entry.0 < key)..];
        &from_key[..from_key.iter().take_while(|entry| entry.0 == key).count()]
    }
}
