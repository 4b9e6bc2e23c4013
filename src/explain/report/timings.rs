//! The parts of a report that come from several runs: those of `-Xcompare`, `-Xversus` and `-Xbench`.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The verdict in words, with the first difference if there is one.
    pub finding: String,
    pub speed_up: Option<f64>,
    pub interpreted: Option<ModeTimes>,
    pub tiered: ModeTimes,
    #[serde(default)]
    pub versus: Vec<Versus>,
    pub methods: Vec<ComparedMethod>,
}

/// On the runs' output.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Identical,
    Different,
    NotRepeatable,
    Interrupted,
}

/// The first three are medians. Those that follow are of the median run, and unknown of another `java`.
#[derive(Serialize, Deserialize, Default, Clone)]
pub struct ModeTimes {
    pub runs_ms: Vec<f64>,
    pub median_ms: f64,
    pub processor_ms: Option<f64>,
    pub peak_bytes: Option<u64>,
    pub started_ms: Option<f64>,
    pub warm_up_ms: Option<f64>,
    pub compiling_ms: Option<f64>,
    pub collecting_ms: Option<f64>,
    pub uses_saved_code: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct Versus {
    pub name: String,
    pub times: ModeTimes,
    /// The tiered runs' time as a multiple of this one's. A single run gives none.
    pub wall_ratio: Option<Interval>,
    pub processor_ratio: Option<Interval>,
    pub pace: Pace,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub estimate: f64,
    pub high: f64,
}

/// Of the tiered runs, against another column.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, Debug)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    Faster,
    Slower,
    NoClearDifference,
}

/// Processor times, with callees.
#[derive(Serialize, Deserialize)]
pub struct ComparedMethod {
    pub name: String,
    pub interpreted_ms: Option<f64>,
    pub tiered_ms: f64,
    #[serde(default)]
    pub versus_ms: Vec<Option<f64>>,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Benchmark {
    pub name: String,
    /// Why it could not be timed.
    pub failure: Option<String>,
    pub interpreted: Option<CallTimes>,
    pub compiled: Option<CallTimes>,
    pub speed_up: Option<f64>,
    /// The compiler has left nothing of it but a constant result, if any.
    pub is_folded: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CallTimes {
    /// The wall time of a warm call in each process.
    pub processes_ns: Vec<f64>,
    pub call_ns: Interval,
    pub bytes: f64,
    pub warm_up_calls: u64,
    pub has_settled: bool,
}

impl Pace {
    pub fn of(ratio: Option<Interval>) -> Pace {
        match ratio {
            Some(Interval { high: ..1.0, .. }) => Pace::Faster,
            Some(Interval { low, .. }) if low > 1.0 => Pace::Slower,
            _ => Pace::NoClearDifference,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Pace::Faster => "faster",
            Pace::Slower => "slower",
            Pace::NoClearDifference => "no clear difference",
        }
    }
}
