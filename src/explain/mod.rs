//! The tools that explain a run.
//!
//! Inside a VM, `recorder` gathers samples and the compiler's events into one [`Report`], which
//! `account` prints and `page` draws. `attached` does that for `jcmd`.
//! `compare`, `bench` and `bisect` start no VM of their own: they run this executable again with other flags, and read what it
//! records.

mod account;
mod attached;
mod bench;
mod bisect;
mod compare;
mod decisions;
mod input;
mod page;
mod profile;
mod recorder;
pub mod report;
mod runs;
mod sources;
mod statistics;
mod usage;
mod words;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bromo_runtime::options::MethodPattern;

pub use bench::Benchmarks;
pub use compare::{Rival, Rivalry};
pub use page::render as render_page;
use report::Report;
pub use runs::CommandLine;

/// The error is a sentence for the user.
type Result<T = ()> = std::result::Result<T, String>;

/// The tools that the command line asks for. `-Xtrace` is an option of the runtime's.
#[derive(Default)]
pub struct Tools {
    pub driver: Option<Driver>,
    /// `-Xexplain`, with its patterns if it has any.
    pub explain: Option<Vec<MethodPattern>>,
    pub reports: Vec<ReportFile>,
    /// `-XX:-ReportListings`.
    pub omits_listings: bool,
    /// `-XX:SourcePath`.
    pub source_path: Vec<PathBuf>,
    /// `-XX:OwnPackages`, in internal form.
    pub own_packages: Vec<String>,
    /// `-XX:CompiledMethodsFile`.
    pub compiled_methods_file: Option<PathBuf>,
    /// The user's command without these tools' flags, for a driver to run.
    pub command: CommandLine,
}

/// A tool that runs the program several times.
pub enum Driver {
    Compare(Rivalry),
    Bench(Benchmarks),
    Bisect,
}

pub struct ReportFile {
    path: PathBuf,
    is_page: bool,
}

impl ReportFile {
    pub fn new(path: &str) -> Result<ReportFile> {
        let is_page = match path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).as_deref() {
            Some("html" | "htm") => true,
            Some("json") => false,
            _ => return Err("expected a file name that ends in .html or .json".into()),
        };
        Ok(ReportFile { path: path.into(), is_page })
    }

    /// An earlier report stays until the new one is ready.
    fn check(&self) -> Result {
        File::options().append(true).create(true).open(&self.path).map(drop).map_err(unwritable(&self.path))
    }

    fn write(&self, report: &Report) -> Result {
        let text = if self.is_page { Ok(page::render(report)) } else { serde_json::to_string(report) };
        text.map_err(io::Error::from).and_then(|text| fs::write(&self.path, text)).map_err(unwritable(&self.path))
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write {}: {error}", path.display())
}

impl Tools {
    /// Refuses a report that could not be written. Then does all of a driver's work, if there is one,
    /// and gives its exit status.
    pub fn drive(&self) -> Result<Option<ExitCode>> {
        self.reports.iter().try_for_each(ReportFile::check)?;
        let drive = |driver: &Driver| match driver {
            Driver::Compare(rivalry) => compare::run(self, rivalry),
            Driver::Bench(benchmarks) => bench::run(self, benchmarks),
            Driver::Bisect => bisect::run(&self.command),
        };
        self.driver.as_ref().map(drive).transpose()
    }

    fn records(&self) -> bool {
        self.explain.is_some() || !self.reports.is_empty()
    }

    /// Prepares to watch the VM that is about to start, if any tool wants to.
    pub fn watch(self) -> Result {
        attached::offer_commands();
        recorder::install(self)
    }

    /// Prints and writes what was asked for.
    fn deliver(&self, report: &Report) -> Result {
        if let Some(patterns) = &self.explain {
            tell(&account::render(report, patterns));
        }
        self.write_reports(report)
    }

    fn write_reports(&self, report: &Report) -> Result {
        self.reports.iter().map(|file| file.write(report)).fold(Ok(()), Result::and)
    }
}

/// Standard output is the program's. Nothing can be done about a closed standard error.
fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
