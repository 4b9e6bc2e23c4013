//! `-Xlog`: lines in HotSpot's unified format, such as `[0.012s][info][gc] GC(0) Pause Young ...`.
//!
//! Write one with `log!(GC, Info, "format", ..)`. While nobody listens to that tag set, it costs one load.

use std::fmt::{self, Write as _};
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, Once, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

/// Logs one line under a [`Tags`] constant at a [`Level`]. The arguments are evaluated only if it is wanted.
#[macro_export]
macro_rules! log {
    ($tags:ident, $level:ident, $($message:tt)+) => {
        if $crate::log::enabled($crate::log::Tags::$tags, $crate::log::Level::$level) {
            $crate::log::write($crate::log::Tags::$tags, $crate::log::Level::$level, format_args!($($message)+));
        }
    };
}

/// A set of tags under which the VM logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tags(usize);

impl Tags {
    pub const JIT: Tags = Tags(0);
    pub const GC: Tags = Tags(1);
    pub const GC_START: Tags = Tags(2);
    pub const GC_HEAP: Tags = Tags(3);
    pub const GC_INIT: Tags = Tags(4);
    pub const GC_METASPACE: Tags = Tags(5);
    pub const CLASS_LOAD: Tags = Tags(6);
    pub const CLASS_INIT: Tags = Tags(7);
    pub const CLASS_UNLOAD: Tags = Tags(8);
    pub const STARTUP: Tags = Tags(9);

    /// The name of each set above, in the same order. [`Output::levels`] follows it too.
    pub const NAMES: &[&str] = &[
        "jit",
        "gc",
        "gc,start",
        "gc,heap",
        "gc,init",
        "gc,metaspace",
        "class,load",
        "class,init",
        "class,unload",
        "startup",
    ];
}

/// From the least talkative to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Off,
    Error,
    Warning,
    Info,
    Debug,
    Trace,
}

impl Level {
    pub const ALL: [Level; 6] = [Level::Off, Level::Error, Level::Warning, Level::Info, Level::Debug, Level::Trace];

    pub fn name(self) -> &'static str {
        ["off", "error", "warning", "info", "debug", "trace"][self as usize]
    }
}

/// One bracketed prefix of a line. They appear in this order, whatever the order on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    StandardOutput,
    StandardError,
    /// A file's name, in which `%p` is the process id and `%t` the time.
    File(String),
}

/// What the user wants written to one destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub destination: Destination,
    /// The most talkative level wanted, for each of [`Tags::NAMES`].
    pub levels: [Level; Tags::NAMES.len()],
    pub decorators: Vec<Decorator>,
    /// How many earlier files are kept, as `NAME.0`, `NAME.1` and so on. With none, one file grows without end.
    pub archive_count: usize,
    /// The size at which a file is archived; 0 for never.
    pub archive_size: usize,
}

impl Output {
    /// An output that wants nothing yet, with HotSpot's defaults.
    pub fn new(destination: Destination) -> Output {
        Output {
            destination,
            levels: [Level::Off; Tags::NAMES.len()],
            decorators: vec![Decorator::Uptime, Decorator::Level, Decorator::Tags],
            archive_count: 5,
            archive_size: 20 << 20,
        }
    }
}

struct OpenOutput {
    wanted: Output,
    /// Those of `wanted` at first; a program may change them.
    levels: [AtomicU8; Tags::NAMES.len()],
    file: Option<Mutex<LogFile>>,
}

struct LogFile {
    path: String,
    /// `None` once a write has failed, so that the user is told once.
    file: Option<File>,
    size: usize,
}

impl LogFile {
    /// Starts an empty file. What it held replaces the oldest archive, unless it is a link, a device or a pipe.
    fn start(&mut self, wanted: &Output) -> io::Result<()> {
        let archives = (0..wanted.archive_count).map(|number| format!("{}.{number}", self.path));
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.is_file())
            && let Some(oldest) = archives.min_by_key(|path| fs::metadata(path).and_then(|found| found.modified()).ok())
        {
            fs::rename(&self.path, oldest)?;
        }
        (self.file, self.size) = (Some(File::create(&self.path)?), 0);
        Ok(())
    }

    fn append(&mut self, line: &str, wanted: &Output) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.write_all(line.as_bytes())?;
        self.size += line.len();
        let is_full = wanted.archive_count > 0 && (1..=self.size).contains(&wanted.archive_size);
        if is_full && !fs::symlink_metadata(&self.path).is_ok_and(|found| found.is_symlink()) {
            self.start(wanted)?;
        }
        Ok(())
    }

    fn complaint(&self, error: io::Error) -> String {
        format!("cannot write the log file {}: {error}", self.path)
    }
}

/// For each tag set, the most talkative level that any output wants.
static LEVELS: [AtomicU8; Tags::NAMES.len()] = [const { AtomicU8::new(Level::Off as u8) }; Tags::NAMES.len()];
static OUTPUTS: OnceLock<Vec<OpenOutput>> = OnceLock::new();
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Time since the first call, which the launcher makes as it starts.
pub fn uptime() -> Duration {
    START.elapsed()
}

/// Opens the outputs, once, before the VM starts. The error names a file that cannot be written.
pub fn configure(mut outputs: Vec<Output>) -> Result<(), String> {
    if outputs.iter().all(|output| output.destination != Destination::StandardOutput) {
        outputs.push(Output::new(Destination::StandardOutput));
    }
    let mut opened = Vec::new();
    for wanted in outputs {
        let file = match &wanted.destination {
            Destination::File(name) => {
                let now = chrono::Local::now().format("%Y-%m-%d_%H-%M-%S").to_string();
                let path = name.replace("%p", &std::process::id().to_string()).replace("%t", &now);
                let mut file = LogFile { path, file: None, size: 0 };
                file.start(&wanted).map_err(|error| file.complaint(error))?;
                Some(Mutex::new(file))
            }
            _ => None,
        };
        for (any, &level) in LEVELS.iter().zip(&wanted.levels) {
            any.fetch_max(level as u8, Relaxed);
        }
        opened.push(OpenOutput { levels: wanted.levels.map(|level| AtomicU8::new(level as u8)), wanted, file });
    }
    OUTPUTS.set(opened).map_err(|_| "logging is already configured".to_owned())
}

fn outputs() -> impl Iterator<Item = &'static OpenOutput> {
    OUTPUTS.get().into_iter().flatten()
}

fn levels_on_standard_output(tags: Tags) -> impl Iterator<Item = &'static AtomicU8> {
    let chosen = outputs().filter(|output| output.wanted.destination == Destination::StandardOutput);
    chosen.map(move |output| &output.levels[tags.0])
}

/// Whether these lines go to standard output, as with `-verbose`.
pub fn is_verbose(tags: Tags) -> bool {
    levels_on_standard_output(tags).any(|level| level.load(Relaxed) >= Level::Info as u8)
}

pub fn set_verbose(tags: Tags, wanted: bool) {
    let level = if wanted { Level::Info } else { Level::Off } as u8;
    levels_on_standard_output(tags).for_each(|current| current.store(level, Relaxed));
    LEVELS[tags.0].fetch_max(level, Relaxed);
}

/// Stops all logging, in a forked process that no longer has the outputs.
pub fn silence() {
    LEVELS.iter().for_each(|level| level.store(Level::Off as u8, Relaxed));
}

#[inline]
pub fn enabled(tags: Tags, level: Level) -> bool {
    LEVELS[tags.0].load(Relaxed) >= level as u8
}

/// Writes a line to each output that wants it, in one system call, so that threads never mix their lines.
#[cold]
pub fn write(tags: Tags, level: Level, message: fmt::Arguments) {
    for output in outputs().filter(|output| output.levels[tags.0].load(Relaxed) >= level as u8) {
        let mut line = String::new();
        for &decorator in &output.wanted.decorators {
            let _ = write!(line, "[{}]", decoration(decorator, tags, level));
        }
        let _ = writeln!(line, "{}{message}", if line.is_empty() { "" } else { " " });
        if let Some(mut file) = output.file.as_ref().map(Mutex::lock) {
            if let Err(error) = file.append(&line, &output.wanted) {
                file.file = None;
                let _ = writeln!(io::stderr(), "Warning: {}", file.complaint(error));
            }
        } else if output.wanted.destination == Destination::StandardError {
            let _ = crate::host::print(true, &line);
        } else if let Err(error) = crate::host::print(false, &line)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            static WARNING: Once = Once::new();
            WARNING
                .call_once(|| _ = writeln!(io::stderr(), "Warning: cannot write the log to standard output: {error}"));
        }
    }
}

fn decoration(decorator: Decorator, tags: Tags, level: Level) -> String {
    const ISO_8601: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";
    let since_epoch = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match decorator {
        Decorator::Time => chrono::Local::now().format(ISO_8601).to_string(),
        Decorator::UtcTime => chrono::Utc::now().format(ISO_8601).to_string(),
        Decorator::Uptime => format!("{:.3}s", uptime().as_secs_f64()),
        Decorator::TimeMillis => format!("{}ms", since_epoch().as_millis()),
        Decorator::UptimeMillis => format!("{}ms", uptime().as_millis()),
        Decorator::TimeNanos => format!("{}ns", since_epoch().as_nanos()),
        Decorator::UptimeNanos => format!("{}ns", uptime().as_nanos()),
        Decorator::Hostname => {
            fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim_end().to_owned()
        }
        Decorator::Pid => std::process::id().to_string(),
        // SAFETY: `gettid` takes nothing and cannot fail.
        Decorator::Tid => unsafe { libc::gettid() }.to_string(),
        Decorator::Level => level.name().to_owned(),
        Decorator::Tags => Tags::NAMES[tags.0].to_owned(),
    }
}
