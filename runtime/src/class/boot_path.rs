//! Where the boot loader finds class files: `--patch-module`, the JDK's image, then `-Xbootclasspath/a`.

use super::image::Image;
use super::unpack::inflate;
use crate::object::Module;
use crate::options;
use libdeflater::Decompressor;
use memmap2::Mmap;
use parking_lot::Mutex;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

static IMAGE: OnceLock<Image<'static>> = OnceLock::new();
static APPENDED: LazyLock<Vec<Entry>> = LazyLock::new(|| Entry::open_all(&options::get().boot_append));
/// What agents have added after those.
static ADDED: Mutex<Vec<&'static Entry>> = Mutex::new(Vec::new());
static PATCHES: LazyLock<Vec<(&str, Vec<Entry>)>> = LazyLock::new(|| {
    options::get().patch_modules.iter().map(|(module, paths)| (module.as_str(), Entry::open_all(paths))).collect()
});

pub struct Found {
    /// Borrowed only from the image.
    pub bytes: Cow<'static, [u8]>,
    /// The folder or jar; none for the image.
    pub path: Option<&'static Path>,
}

pub fn open_image() -> Result<(), String> {
    let path = options::get().java_home.join("lib/modules");
    let bytes = File::open(&path).and_then(|file| crate::saved::map_library(&file));
    let bytes = bytes.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let image = Image::new(bytes).filter(|image| image.class("java.base", "java/lang/Object").is_some());
    let image =
        image.ok_or_else(|| format!("{} is damaged, or is not in a format that Bromo reads", path.display()))?;
    IMAGE.get_or_init(|| image);
    Ok(())
}

/// All of `lib/modules`.
pub fn image_bytes() -> &'static [u8] {
    IMAGE.get().map_or(&[], |image| image.bytes)
}

pub fn find_in_image(module: &str, name: &str) -> Option<Cow<'static, [u8]>> {
    IMAGE.get()?.class(module, name)
}

pub fn append_to_boot_path(path: &Path) {
    ADDED.lock().push(Box::leak(Box::new(Entry { path: path.into(), jar: Jar::open(path) })));
}

pub(super) fn has_appended() -> bool {
    !options::get().boot_append.is_empty() || !ADDED.lock().is_empty()
}

pub fn is_jar(path: &Path) -> bool {
    map(path).is_ok_and(|bytes| ZipArchive::from_slice(bytes).is_ok())
}

/// Finds a class whose package belongs to `module`, one of the boot loader's.
pub fn find(module: &Module, name: &str) -> Option<Found> {
    let read = |entry: &'static Entry| Some(Found { bytes: entry.read(name)?.into(), path: Some(&entry.path) });
    let Some(module) = module.name.as_deref() else {
        let added = ADDED.lock().clone();
        return APPENDED.iter().chain(added).find_map(read);
    };
    let patched = PATCHES.iter().filter(|patch| patch.0 == module).find_map(|patch| patch.1.iter().find_map(read));
    patched.or_else(|| Some(Found { bytes: find_in_image(module, name)?, path: None }))
}

fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: as with any JVM, the class library must not be rewritten in place while it runs.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// A folder, or a jar with its index.
struct Entry {
    path: PathBuf,
    jar: Option<Jar>,
}

struct Jar {
    archive: ZipSliceArchive<Mmap>,
    files: FxHashMap<Box<[u8]>, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Entry {
    /// As on the class path, an entry that is missing or unreadable has no classes.
    fn open_all(paths: &[PathBuf]) -> Vec<Entry> {
        paths.iter().map(|path| Entry { path: path.clone(), jar: Jar::open(path) }).collect()
    }

    fn read(&self, class: &str) -> Option<Vec<u8>> {
        let file = format!("{class}.class");
        let Some(jar) = &self.jar else { return std::fs::read(self.path.join(file)).ok() };
        let &(place, method) = jar.files.get(file.as_bytes())?;
        let entry = jar.archive.get_entry(place).ok()?;
        match method {
            CompressionMethod::STORE => Some(entry.data().to_vec()),
            _ => inflate(Decompressor::deflate_decompress, entry.data(), place.uncompressed_size_hint() as usize),
        }
    }
}

impl Jar {
    fn open(path: &Path) -> Option<Jar> {
        let archive = ZipArchive::from_slice(map(path).ok()?).ok()?;
        let mut files = FxHashMap::default();
        let mut entries = archive.entries();
        while let Some(entry) = entries.next_entry().ok()? {
            files.insert(entry.file_path().as_bytes().into(), (entry.wayfinder(), entry.compression_method()));
        }
        Some(Jar { archive, files })
    }
}
