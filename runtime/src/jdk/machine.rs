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
