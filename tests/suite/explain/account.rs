//! What `-Xexplain` says, and the JSON that has the same.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Test, Workplace, shows};
use crate::jvm::{self, Outcome, PROJECT, Result};

pub const TESTS: &[(&str, Test)] =
    &[("shares", shares), ("decisions", decisions), ("sources", sources), ("schema", schema)];

/// The percentage in a method's heading.
fn share(outcome: &Outcome, method: &str) -> Option<f64> {
    outcome.stderr.split_once(&format!(" {method}: "))?.1.split_once('%')?.0.parse().ok()
}

fn shares(place: &Workplace) -> Result {
    let inlining = "-XX:CompileCommand=inline,Split.twenty -XX:CompileCommand=dontinline,Split.ten";
    for (flags, rounds) in [("-Xint", 200_000), ("-Xmixed", 800_000), (inlining, 800_000)] {
        let outcome = place.run(&format!("{flags} -Xbatch -Xexplain Split {rounds}"))?.succeeded()?;
        for (method, expected) in [("Split.seventy", 70.0), ("Split.twenty", 20.0), ("Split.ten", 10.0)] {
            let is_near = share(&outcome, method).is_some_and(|share| (share - expected).abs() <= 5.0);
            outcome.require(is_near, &format!("{method} should have {expected}%"))?;
        }
        if flags == inlining {
            shows(&outcome, 0, &["  inlined Split.twenty", "compiled as part of Split.ten"])?;
        }
    }
    Ok(())
}

fn decisions(place: &Workplace) -> Result {
    let flags = "-Xbatch -XX:CompileCommand=dontinline,Subject.opaque -XX:CompileCommand=dontinline,Subject.work";
    let outcome = place.run(&format!("{flags} -Xexplain:Subject.work Subject return"))?.succeeded()?;
    let source = fs::read_to_string(Path::new(PROJECT).join("tests/explain/Subject.java"))?;
    let expected = [
        ("call", "inlined Subject$Square.area for Subject$Square"),
        ("call", "inlined Subject$Strip.area for Subject$Strip"),
        ("call", "deoptimized once: met a new receiver class"),
        ("removed", "allocation of Subject$Pair removed"),
        ("loop", "bounds check"),
        ("loop", "loop not vectorised"),
        ("loop", "sum = sum * 31 + data[i];"),
        ("kept", "allocation of int[] kept"),
        ("opaque", "not inlined Subject.opaque"),
    ];
    for (comment, text) in expected {
        let index = source.lines().position(|line| line.ends_with(&format!("// {comment}"))).ok_or(comment)?;
        let start = format!("Subject.java:{} ", index + 1);
        let count = outcome.stderr.lines().filter(|line| line.starts_with(&start) && line.contains(text)).count();
        outcome.require(count == 1, &format!("{count} lines start with '{start}' and say '{text}'"))?;
    }
    let others = outcome.stderr.lines().filter(|line| !line.is_empty() && !line.starts_with("Subject.java:"));
    outcome.require(
        others.filter(|line| !line.starts_with("Warning: ")).count() == 1,
        "a line other than the heading does not start with its place",
    )
}

/// Sources are found in a Maven project's layout, and read as Windows saves them.
fn sources(place: &Workplace) -> Result {
    let file = place.path("src/main/java/app/Main.java");
    fs::create_dir_all(file.with_file_name(""))?;
    let lines = [
        "package app;",
        "class Main { public static void main(String[] args) { long x = 1;",
        "\tfor (int i = 0; i < 100_000_000; i++) x = x * x + i; // déjà vu",
        "System.out.println(x); } }",
    ];
    fs::write(&file, lines.join("\r\n"))?;
    jvm::compile(&file, &place.path("target/classes"))?;
    let mut vm = jvm::bromo();
    vm.current_dir(place.path("target")).arg("-cp").arg(place.path("target/classes")).args(["-Xexplain", "app.Main"]);
    let outcome = jvm::run(&mut vm)?;
    shows(&outcome, 0, &["\nMain.java:3 ", &format!("%  {}\n", lines[2].trim())])?;
    outcome.require(!outcome.stderr.contains("Warning"), "a needless warning")?;
    fs::write(&file, lines.join("\n\n"))?;
    shows(&jvm::run(&mut vm)?, 0, &["Main.java is newer than its class file"])
}

/// The manual names every field.
fn schema(place: &Workplace) -> Result {
    fn keys<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
        value.as_array().into_iter().flatten().for_each(|element| keys(element, found));
        for (key, field) in value.as_object().into_iter().flatten() {
            found.insert(key);
            keys(field, found);
        }
    }
    let outcome = place.run("-Xcompare:1 -Xbatch -Xmn2m -Xreport:out.json Subject return")?.succeeded()?;
    let (report, mut found) = (place.json("out.json")?, BTreeSet::new());
    keys(&report, &mut found);
    let is_full =
        ["machine_code", "cause", "bytes_after", "optimised", "tiered_ms", "path"].map(|key| found.contains(key));
    outcome.require(report["schema_version"] == 1 && is_full == [true; 6], &format!("only these fields: {found:?}"))?;
    let manual = fs::read_to_string(Path::new(PROJECT).join("docs/report.md"))?;
    found.retain(|key| !manual.contains(&format!("`{key}`")));
    outcome.require(found.is_empty(), &format!("docs/report.md does not describe {found:?}"))
}
