//! What keeps a program's file, and all such files together, from growing without end.

use super::Version;
use bromo_runtime::object::Fingerprint;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub const EXTENSION: &str = "code";
/// A run adds nothing to a file of this size, and the next one drops its older half.
pub const LARGEST_FILE: u64 = 64 << 20;
const MOST_BYTES: u64 = 4 * LARGEST_FILE;
const MOST_FILES: usize = 200;
/// For each entry to a method. It needs one for each phase of the program, and older ones are of older programs.
const MOST_VERSIONS: usize = 6;

/// The newest records, which are the last, in their order.
pub fn worth_keeping(mut records: Vec<(Fingerprint, Version)>, size: u64) -> Vec<(Fingerprint, Version)> {
    let mut counts = FxHashMap::<_, usize>::default();
    let oldest = if size >= LARGEST_FILE { size - LARGEST_FILE / 2 } else { 0 };
    records.reverse();
    records.retain(|&(method, version)| {
        let count = counts.entry((method, version.loop_entry)).or_default();
        *count += 1;
        *count <= MOST_VERSIONS && version.offset >= oldest
    });
    records.reverse();
    records
}

/// Leaves room for one file to grow, by removing those that were used longest ago.
pub fn make_room(folder: &Path) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    let mut files = Vec::from_iter(paths.filter_map(|path| Some((path.symlink_metadata().ok()?, path))));
    files.sort_by_key(|(file, _)| Reverse((file.atime(), file.atime_nsec()).max((file.mtime(), file.mtime_nsec()))));
    let mut bytes = 0;
    for (count, (file, path)) in (1..).zip(files) {
        bytes += file.size();
        if count >= MOST_FILES || bytes > MOST_BYTES - LARGEST_FILE {
            _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::{File, FileTimes};
    use std::time::{Duration, SystemTime};

    #[test]
    fn the_newest_versions_stay() {
        let record =
            |method, offset| (Fingerprint(method), Version { progress: 0, offset, length: 1, loop_entry: None });
        let offsets = |records: Vec<(_, Version)>| Vec::from_iter(records.iter().map(|record| record.1.offset));
        let records = Vec::from_iter((0..10).map(|offset| record(offset.min(1), offset)));
        assert_eq!(offsets(worth_keeping(records, 10)), [0, 4, 5, 6, 7, 8, 9]);
        let records = Vec::from_iter((0..4).map(|part| record(part, part * LARGEST_FILE / 4)));
        assert_eq!(offsets(worth_keeping(records, LARGEST_FILE)), [LARGEST_FILE / 2, LARGEST_FILE / 4 * 3]);
    }

    #[test]
    fn the_files_that_were_used_longest_ago_go() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a.snapshot", "b.code", "c.code", "d.code", "e.code"];
        for (seconds, name) in (1..).zip(names) {
            let file = File::create(folder.path().join(name)).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            file.set_len(LARGEST_FILE).unwrap();
            file.set_times(FileTimes::new().set_accessed(time).set_modified(time)).unwrap();
        }
        make_room(folder.path());
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true, true]);
    }
}
