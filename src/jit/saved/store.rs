//! One program's file in the cache folder.
//!
//! A run appends each compilation as it ends, in one write, so nothing is left to do at exit and any number of runs may
//! share the file. A record that a kill has cut short fails its checksum. The file is open only for a moment at a time,
//! since a program may close descriptors that are not its own, and a user may remove the folder.

use super::bounds::{self, EXTENSION, LARGEST_FILE};
use super::format::{self, Version};
use bromo_runtime::code::Pc;
use bromo_runtime::jdk::cache::{Folder, is_private};
use bromo_runtime::object::Fingerprint;
use rustc_hash::FxHashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Store {
    folder: Folder,
    pub path: PathBuf,
    key: u64,
    /// Those that earlier runs have saved, the best first.
    versions: FxHashMap<Fingerprint, Vec<Version>>,
    has_room: OnceLock<Result<(), String>>,
}

impl Store {
    /// `key` is a hash of all that two runs must have in common to share compilations.
    pub fn open(key: u64) -> Result<Store, String> {
        let folder = Folder::open()?;
        let path = folder.root().join(format!("{key:016x}.{EXTENSION}"));
        let records = match tidy(&path, key) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| format!("{}: {error}", path.display()))?,
        };
        let mut versions = FxHashMap::<_, Vec<_>>::default();
        records.into_iter().for_each(|(method, version)| versions.entry(method).or_default().push(version));
        versions.values_mut().for_each(|versions| versions.sort_unstable_by(|a, b| b.cmp(a)));
        Ok(Store { folder, path, key, versions, has_room: OnceLock::new() })
    }

    /// How many methods earlier runs have compiled.
    pub fn method_count(&self) -> usize {
        self.versions.len()
    }

    pub fn versions(&self, method: Fingerprint) -> &[Version] {
        self.versions.get(&method).map_or(&[], Vec::as_slice)
    }

    /// None if it is damaged, or has gone since the file was listed.
    pub fn read<'a>(&self, method: Fingerprint, version: Version, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        buffer.resize(version.length, 0);
        File::open(&self.path).ok()?.read_exact_at(buffer, version.offset).ok()?;
        format::contents(buffer, self.key, (method, version))
    }

    pub fn add(&self, method: Fingerprint, loop_entry: Option<Pc>, progress: u32, contents: &[u8]) -> io::Result<()> {
        let has_room = self.has_room.get_or_init(|| {
            bounds::make_room(self.folder.root());
            self.folder.check_limits().map_err(|error| error.to_string())
        });
        has_room.clone().map_err(io::Error::other)?;
        let record = format::record(self.key, method, loop_entry, progress, contents);
        let mut file = File::options().append(true).create(true).mode(0o600).open(&self.path)?;
        let has_room = file.metadata()?.len() < LARGEST_FILE;
        file.write_all(&record.filter(|_| has_room).ok_or(io::ErrorKind::FileTooLarge)?)
    }
}

/// Lists the records that are worth keeping. Writes the file afresh if it ends in damage, or if many of them are not.
fn tidy(path: &Path, key: u64) -> io::Result<Vec<(Fingerprint, Version)>> {
    let state = path.symlink_metadata()?;
    if !state.is_file() || !is_private(&state) {
        return fs::remove_file(path).map(|()| Vec::new());
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let bytes_of = |records: &[(_, Version)]| records.iter().map(|record| record.1.length as u64).sum::<u64>();
    let all = format::list(&file, size, key);
    let (is_whole, mut records) = (bytes_of(&all) == size, bounds::worth_keeping(all, size));
    if is_whole && bytes_of(&records) >= size / 4 * 3 {
        return Ok(records);
    }
    // With this name, what a kill leaves of it is removed in time like any other file.
    let name = format!(".{EXTENSION}");
    let fresh = tempfile::Builder::new().suffix(&name).tempfile_in(path.parent().unwrap_or(path))?;
    let (mut output, mut record, mut offset) = (BufWriter::new(fresh), Vec::new(), 0);
    for (_, version) in &mut records {
        record.resize(version.length, 0);
        file.read_exact_at(&mut record, std::mem::replace(&mut version.offset, offset))?;
        output.write_all(&record)?;
        offset += record.len() as u64;
    }
    output.into_inner()?.persist(path)?;
    Ok(records)
}
