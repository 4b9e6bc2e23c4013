//! Opening a report that was saved earlier, by this release or an older one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use super::{Report, SCHEMA_VERSION};

/// Without a limit, an endless device would fill the memory.
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Deserialize)]
struct Head {
    schema_version: u32,
}

impl Report {
    /// The error says what is wrong with the file, without its name.
    pub fn open(path: &Path) -> Result<Report, String> {
        let mut text = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut text));
        read.map_err(|error| format!("cannot read the file: {error}"))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let damaged = |error| format!("it is damaged, or is not a JSON report of Bromo's: {error}");
        match serde_json::from_slice::<Head>(text).map_err(damaged)?.schema_version {
            1..=SCHEMA_VERSION => {}
            other => return Err(format!("it is of version {other}, and this Bromo reads 1 to {SCHEMA_VERSION}")),
        }
        let report: Report = serde_json::from_slice(text).map_err(damaged)?;
        report.is_whole().then_some(report).ok_or("it is damaged: it names an entry that it does not have".into())
    }

    /// Whether every index leads somewhere.
    fn is_whole(&self) -> bool {
        let lines = self.methods.iter().flat_map(|method| &method.lines);
        let sites = self.allocations.iter().map(|it| it.site).chain(self.blocks.iter().map(|it| it.site));
        let mut methods = (lines.flat_map(|line| &line.callees).map(|it| it.method))
            .chain(sites.chain(self.threads.iter().filter_map(|it| it.waits_at)).map(|it| it.method))
            .chain(self.frames.iter().map(|it| it.method))
            .chain(self.compilations.iter().map(|it| it.method))
            .chain(self.deoptimizations.iter().map(|it| it.method));
        let within = |index: Option<usize>, count: usize| index.is_none_or(|index| index < count);
        methods.all(|index| index < self.methods.len())
            && self.frames.iter().enumerate().all(|(index, frame)| within(frame.parent, index))
            && self.methods.iter().all(|method| {
                within(method.compilation, self.compilations.len()) && within(method.source, self.sources.len())
            })
    }
}
