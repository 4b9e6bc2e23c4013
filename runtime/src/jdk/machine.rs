//! What the JDK asks about the machine: its clocks and its processors.

use crate::container::Container;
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
        let quota = || Container::current().processor_limit().unwrap_or(usize::MAX);
        crate::options::get().processor_count.unwrap_or_else(|| allowed_processors().min(quota()))
    });
    *COUNT as i32
}

fn allowed_processors() -> usize {
    // Room for the most processors that Linux can be built for.
    let mut mask = [0u64; 8192 / 64];
    // SAFETY: the call writes no more than the size that it is given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask.iter().map(|word| word.count_ones() as usize).sum::<usize>().max(1)
}

/// Container engines show a process its own control group as the root, and a real root has no `memory.max`.
pub fn is_containerized() -> bool {
    let container = Container::current();
    let is_limited = container.memory_limit().or_else(|| container.processor_limit()).is_some();
    is_limited || std::path::Path::new("/sys/fs/cgroup/memory.max").exists()
}
