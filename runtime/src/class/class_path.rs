//! The VM's own index of the folders and jars that the application loader has opened, for `shortcut`.
//!
//! It answers only where the answer is plain. Signed jars, versioned or repeated entries, damaged data and
//! anything else unusual are left to the JDK's code.

use super::unpack::inflate;
use libdeflater::Decompressor;
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipLocator};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// A jar may claim any size for an entry. Real classes are far smaller than this.
const LARGEST_CLASS: u64 = 16 << 20;
/// Holds a directory record whose name, extra field and comment all have the greatest length.
const BUFFER_SIZE: usize = 256 << 10;

/// One entry of the class path.
pub enum Opened {
    Folder(PathBuf),
    /// The JDK's own descriptor, so that both read the same file even if its name now leads to another.
    Jar(RawFd, PathBuf),
    Unknown,
}

#[derive(Default)]
pub struct ClassPath {
    paths: Vec<PathBuf>,
    /// The numbers of the entries that are folders.
    folders: Vec<usize>,
    /// By class name, the first jar that has the class.
    classes: FxHashMap<Box<[u8]>, InJar>,
    jars: FxHashMap<usize, ZipArchive<Borrowed>>,
    /// The first entry that cannot be read here, and so may hide any class of a later one.
    first_unknown: Option<usize>,
}

struct InJar {
    entry: usize,
    /// None if it is for the JDK to read.
    stored: Option<Stored>,
}

struct Stored {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    checksum: u32,
}

struct Borrowed(ManuallyDrop<File>);

impl ReaderAt for Borrowed {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }
}

impl ClassPath {
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn push(&mut self, opened: Opened) {
        let entry = self.paths.len();
        let path = match opened {
            Opened::Folder(path) => {
                self.folders.push(entry);
                Some(path)
            }
            Opened::Jar(file, path) if self.first_unknown.is_none() => self.index(entry, file).map(|()| path),
            _ => None,
        };
        self.first_unknown = self.first_unknown.or(path.is_none().then_some(entry));
        self.paths.push(path.unwrap_or_default());
    }

    fn index(&mut self, entry: usize, file: RawFd) -> Option<()> {
        // SAFETY: the application loader never closes its jars, and neither does this.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(file) });
        let (length, mut buffer) = (file.metadata().ok()?.len(), vec![0; BUFFER_SIZE]);
        let jar = ZipLocator::new().locate_in_reader(Borrowed(file), &mut buffer[..4096], length).ok()?;
        let (mut records, mut is_signed) = (jar.entries(&mut buffer), false);
        while let Some(record) = records.next_entry().ok()? {
            let path = record.file_path();
            let (mut name, mut is_plain) = (path.as_bytes(), true);
            if name.get(..9).is_some_and(|folder| folder.eq_ignore_ascii_case(b"META-INF/")) {
                let upper = name[9..].to_ascii_uppercase();
                // On release 17, this file sends the search on to other jars.
                if upper == b"INDEX.LIST" {
                    return None;
                }
                is_signed |= upper.ends_with(b".SF");
                if upper.starts_with(b"VERSIONS/") {
                    (name, is_plain) = (name.splitn(4, |&byte| byte == b'/').last()?, false);
                }
            }
            let Some(class) = name.strip_suffix(b".class") else { continue };
            let stored =
                Stored { place: record.wayfinder(), method: record.compression_method(), checksum: record.crc32() };
            let repeated = |first: &mut InJar| _ = first.stored.take_if(|_| first.entry == entry);
            self.classes
                .entry(class.into())
                .and_modify(repeated)
                .or_insert(InJar { entry, stored: is_plain.then_some(stored) });
        }
        if is_signed {
            self.classes.values_mut().filter(|class| class.entry == entry).for_each(|class| class.stored = None);
        }
        self.jars.insert(entry, jar);
        Some(())
    }

    /// The number of the first entry that has the class, and its bytes. The name is ASCII and has no dots.
    pub fn read(&self, class: &str) -> Option<(usize, Vec<u8>)> {
        let end = self.first_unknown.unwrap_or(usize::MAX);
        let in_jar = self.classes.get(class.as_bytes()).filter(|found| found.entry < end);
        for &entry in self.folders.iter().take_while(|&&entry| entry < in_jar.map_or(end, |found| found.entry)) {
            match std::fs::read(self.paths[entry].join(format!("{class}.class"))) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                read => return Some((entry, read.ok()?)),
            }
        }
        let InJar { entry, stored } = in_jar?;
        Some((*entry, extract(self.jars.get(entry)?, stored.as_ref()?)?))
    }
}

fn extract(jar: &ZipArchive<Borrowed>, stored: &Stored) -> Option<Vec<u8>> {
    let sizes = [stored.place.compressed_size_hint(), stored.place.uncompressed_size_hint()];
    let [packed_size, size] = sizes.map(|size| (size <= LARGEST_CLASS).then_some(size as usize));
    let mut bytes = vec![0; packed_size?];
    jar.get_entry(stored.place).ok()?.reader().read_exact(&mut bytes).ok()?;
    if stored.method == CompressionMethod::DEFLATE {
        bytes = inflate(Decompressor::deflate_decompress, &bytes, size?)?;
    }
    (Some(bytes.len()) == size && libdeflater::crc32(&bytes) == stored.checksum).then_some(bytes)
}
