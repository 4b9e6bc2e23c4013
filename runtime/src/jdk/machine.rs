//! What the JDK asks about the machine: its clocks and its processors.

use std::time::{Duration, SystemTime};

pub fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is there to be written.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0)
        .then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

pub fn monotonic_nanos() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default().as_nanos() as i64
}

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn epoch_millis() -> i64 {
    since_epoch().as_millis() as i64
}

/// Honours affinity and a container's quota. Those take several files to read, so it is done once.
pub fn processor_count() -> i32 {
    static COUNT: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
        crate::options::get()
            .processor_count
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    });
    *COUNT as i32
}

/// Container engines show a process its own control group as the root, and a real root has no limits.
pub fn is_containerized() -> bool {
    let read = |name: &str| std::fs::read_to_string(format!("/sys/fs/cgroup/{name}")).ok();
    // The first version of control groups has the file everywhere, with a huge number for no limit.
    let old_limit = read("memory/memory.limit_in_bytes").and_then(|text| text.trim().parse::<u64>().ok());
    read("memory.max").is_some() || old_limit.is_some_and(|bytes| bytes < 1 << 60)
}
