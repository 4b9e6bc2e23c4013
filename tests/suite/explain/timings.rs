//! `-Xversus` and `-Xbench`. How often their verdicts are right is tested on made-up times, in `src/explain/statistics.rs`.

use std::fs;
use std::path::{Path, PathBuf};

use bromo::explain::report::Report;
use serde_json::Value;

use super::{Test, Workplace, shows};
use crate::jvm::{self, JDK, PROJECT, Result};

pub const TESTS: &[(&str, Test)] = &[
    ("versus_flags", versus_flags),
    ("versus_other_classes", versus_other_classes),
    ("versus_java_and_report", versus_java_and_report),
    ("version_1_opens_whole", version_1_opens_whole),
    ("damaged_reports", damaged_reports),
    ("bench", bench),
    ("harness_class_is_current", harness_class_is_current),
];

/// Of `-Xcompare:2 Split 3000`.
fn version_1() -> PathBuf {
    Path::new(PROJECT).join("tests/explain/version1.json")
}

fn versus_flags(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -Xversus:-XX:CompileCommand=exclude,Split.* -Xreport:out.json Split 10000")?;
    let rows =
        ["Processor time", "Peak memory", "  Split.seventy", "Split.*: faster\n  wall time  ", "Output: identical"];
    shows(&outcome, 0, &rows)?;
    let comparison = &place.json("out.json")?["comparison"];
    let runs = comparison["versus"][0]["times"]["runs_ms"].as_array().map_or(0, Vec::len);
    outcome.require(runs >= 8 && comparison["interpreted"].is_null(), &format!("{comparison}"))
}

fn versus_other_classes(place: &Workplace) -> Result {
    fs::write(
        place.path("Split.java"),
        "class Split { public static void main(String[] a) { System.out.println(0); } }",
    )?;
    jvm::compile(&place.path("Split.java"), &place.path("old classes"))?;
    let run = |what: &str| {
        let mut vm = jvm::bromo();
        vm.arg(format!("-Xversus:{what}"));
        jvm::run(&mut place.command(vm, "-Xcompare:1 Split 10")?)
    };
    shows(
        &run("-cp 'old classes'")?,
        1,
        &["no clear difference", "Output: different at line 1", "classes' run 1: 0\n"],
    )?;
    shows(&run("-cp . Absent")?, 1, &["nothing to compare", "Could not find or load main class Absent"])?;
    shows(&run("-cp absent")?, 1, &["there is no file or folder absent"])
}

fn versus_java_and_report(place: &Workplace) -> Result {
    let line = format!("-Xcompare:2 -Xversus:{} -Xversus:{} Split 3000", JDK.display(), version_1().display());
    let outcome = place.run(&format!("-Xreport:out.json {line}"))?;
    shows(&outcome, 0, &["speed-up", "version1.json: ", "keeps no output to check", "Output: identical"])?;
    let ([ours, saved], hotspot) = ([place.json("out.json")?, serde_json::from_slice(&fs::read(version_1())?)?], 0);
    let times = |column: usize| &ours["comparison"]["versus"][column]["times"];
    outcome.require(times(1)["runs_ms"] == saved["comparison"]["tiered"]["runs_ms"], "the saved times have changed")?;
    outcome.require(times(hotspot)["peak_bytes"].as_u64() > Some(1 << 20), "HotSpot has no peak")?;
    // Today's report opens too.
    shows(&place.run("-Xcompare:1 -Xversus:out.json Split 10")?, 0, &["It is of another run: Split 3000"])
}

fn version_1_opens_whole(_: &Workplace) -> Result {
    fn is_within(old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), _) => old.iter().all(|(key, old)| new.get(key).is_some_and(|new| is_within(old, new))),
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_within(old, new))
            }
            // The parser may be out by the last bit.
            (Value::Number(old), Value::Number(new)) => {
                old.as_f64().zip(new.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9)
            }
            _ => old == new,
        }
    }
    let (report, stored) = (Report::open(&version_1())?, serde_json::from_slice(&fs::read(version_1())?)?);
    let page = bromo::explain::render_page(&report);
    let is_whole = report.schema_version == 1 && is_within(&stored, &serde_json::to_value(&report)?);
    (is_whole && page.contains("<h3>Machine code</h3>")).then_some(()).ok_or("a part of the report was lost".into())
}

fn damaged_reports(place: &Workplace) -> Result {
    let text = fs::read_to_string(version_1())?;
    let cases = [
        (text[..text.len() / 2].to_owned(), "it is damaged"),
        ("{}".into(), "not a JSON report"),
        (text.replace("\"schema_version\":1", "\"schema_version\":9"), "version 9"),
        (text.replace("\"parent\":0", "\"parent\":99999"), "an entry that it does not have"),
    ];
    for (text, cause) in cases {
        fs::write(place.path("old.json"), text)?;
        shows(&place.run("-Xversus:old.json Subject wait")?, 1, &["-Xversus:old.json: ", cause])?;
    }
    Ok(())
}

/// The page's test has a method that throws.
fn bench(place: &Workplace) -> Result {
    let outcome =
        place.run("-Xbench:Timed.arr* -Xbench:Timed.constant -Xbench:Timed.growing -Xreport:out.json Timed")?;
    shows(&outcome, 0, &["Timed.constant was folded to a constant", "Timed.growing never settles", " ns ± "])?;
    let report = place.json("out.json")?;
    let array = &report["benchmarks"][0];
    let bytes = array["compiled"]["bytes"].as_f64().map(f64::round);
    outcome.require(bytes == Some(4016.0) && array["is_folded"] == false, &format!("{array}"))?;
    let manual = fs::read_to_string(Path::new(PROJECT).join("docs/report.md"))?;
    let mut keys = [array, &array["compiled"]].into_iter().flat_map(Value::as_object).flat_map(|fields| fields.keys());
    let missing = keys.find(|key| !manual.contains(&format!("`{key}`")));
    outcome.require(missing.is_none(), &format!("docs/report.md does not describe {missing:?}"))?;
    shows(
        &place.run("-Xbench:Timed.takesOne Timed")?,
        1,
        &["matches no method on the class path that takes no arguments"],
    )?;
    shows(&place.run("-Xbench:*Unmakeable.value Timed")?, 1, &["must be static, or have a constructor"])
}

fn harness_class_is_current(place: &Workplace) -> Result {
    crate::cache::require_current_class(&Path::new(PROJECT).join("src/explain/bench/BromoBench.java"), &place.path(""))
}
