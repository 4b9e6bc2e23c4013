//! The limits that Linux's control groups, of either version, set on the process.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

/// The kernel's lists of the process's groups and of its mounts.
pub struct Container {
    groups: String,
    mounts: String,
}

impl Container {
    pub fn current() -> Container {
        if !crate::options::get().heeds_container {
            return Container { groups: String::new(), mounts: String::new() };
        }
        let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
        Container { groups: read("/proc/self/cgroup"), mounts: read("/proc/self/mountinfo") }
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<usize> {
        let (version, folders) = self.folders("memory")?;
        let file = if version == Version::One { "memory.limit_in_bytes" } else { "memory.max" };
        // The first version says "no limit" with a huge number.
        folders.iter().filter_map(|folder| number_in(&folder.join(file))).filter(|&bytes| bytes < 1 << 60).min()
    }

    /// The quota of processor time as a number of processors, rounded up.
    pub fn processor_limit(&self) -> Option<usize> {
        let (version, folders) = self.folders("cpu")?;
        let limit = |folder: &PathBuf| {
            let (quota, period) = if version == Version::One {
                (number_in(&folder.join("cpu.cfs_quota_us"))?, number_in(&folder.join("cpu.cfs_period_us"))?)
            } else {
                let text = read_to_string(folder.join("cpu.max")).ok()?;
                let (quota, period) = text.trim().split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            };
            (quota > 0 && period > 0).then(|| quota.div_ceil(period))
        };
        folders.iter().filter_map(limit).min()
    }

    /// The folders of the process's group and of the visible groups above it, each of which may set a limit.
    fn folders(&self, controller: &str) -> Option<(Version, Vec<PathBuf>)> {
        // Several controllers may share a hierarchy of the first version, as in `cpu,cpuacct`.
        let is_among = |names: &str| names.split(',').any(|name| name == controller);
        let groups = || self.groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (controllers, group) =
            groups().find(|&(names, _)| is_among(names)).or_else(|| groups().find(|(names, _)| names.is_empty()))?;
        let version = if controllers.is_empty() { Version::Two } else { Version::One };

        // `36 27 0:32 ROOT MOUNT_POINT OPTIONS.. - TYPE SOURCE OPTIONS`, where ROOT is the group that the mount shows.
        let mounts = self.mounts.lines().filter_map(|line| {
            let (place, filesystem) = line.split_once(" - ")?;
            let (mut place, mut filesystem) = (place.split(' ').skip(3), filesystem.split(' '));
            let is_wanted = match version {
                Version::One => filesystem.next()? == "cgroup" && is_among(filesystem.next_back()?),
                Version::Two => filesystem.next()? == "cgroup2",
            };
            let (root, mount_point) = (place.next().filter(|_| is_wanted)?, place.next()?);
            Some((Path::new(group).strip_prefix(unescape(root)).ok(), PathBuf::from(unescape(mount_point))))
        });
        let (below, mount_point) = mounts.min_by_key(|(below, _)| below.is_none())?;
        Some((version, below.unwrap_or(Path::new("")).ancestors().map(|group| mount_point.join(group)).collect()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

fn number_in(file: &Path) -> Option<usize> {
    read_to_string(file).ok()?.trim().parse().ok()
}

/// Honours affinity and a container's quota. Those take several files to read, so it is done once.
pub fn processor_count() -> usize {
    static COUNT: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        let quota = || Container::current().processor_limit().unwrap_or(usize::MAX);
        crate::options::get().processor_count.unwrap_or_else(|| allowed_processors().min(quota()))
    });
    *COUNT
}

fn allowed_processors() -> usize {
    // Room for the most processors that Linux can be built for.
    let mut mask = [0u64; 8192 / 64];
    // SAFETY: the call writes no more than the size that it is given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask.iter().map(|word| word.count_ones() as usize).sum::<usize>().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits on memory and on processors, if one hierarchy with these files is mounted.
    fn limits(name: &str, groups: &str, root: &str, filesystem: &str, files: &[(&str, &str)]) -> [Option<usize>; 2] {
        let folder = std::env::temp_dir().join(format!("bromo {name} {}", std::process::id()));
        for (file, text) in files {
            std::fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
            std::fs::write(folder.join(file), format!("{text}\n")).unwrap();
        }
        let mount_point = folder.to_str().unwrap().replace(' ', "\\040");
        let mounts =
            format!("1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {root} {mount_point} rw shared:1 - {filesystem}\n");
        let container = Container { groups: groups.to_owned(), mounts };
        let limits = [container.memory_limit(), container.processor_limit()];
        std::fs::remove_dir_all(folder).unwrap();
        limits
    }

    #[test]
    fn the_tightest_limit_of_the_groups_above_counts() {
        let files = [
            ("a/b/cpu.max", "max 100000"),
            ("a/cpu.max", "150000 100000"),
            ("cpu.max", "800000 100000"),
            ("a/b/memory.max", "5000"),
            ("a/memory.max", "max"),
        ];
        assert_eq!(limits("two", "0::/a/b\n", "/", "cgroup2 cgroup2 rw", &files), [Some(5000), Some(2)]);
    }

    #[test]
    fn controllers_may_be_mounted_together() {
        let (groups, filesystem) = ("3:cpuset:/\n2:cpu,memory:/box/a\n0::/\n", "cgroup cgroup rw,cpu,memory");
        let mut files =
            [("a/cpu.cfs_quota_us", "50000"), ("a/cpu.cfs_period_us", "100000"), ("memory.limit_in_bytes", "7000")];
        assert_eq!(limits("one", groups, "/box", filesystem, &files), [Some(7000), Some(1)]);
        (files[0].1, files[2].1) = ("-1", "9223372036854771712");
        assert_eq!(limits("one", groups, "/box", filesystem, &files), [None, None]);
    }
}
