//! What `-Xexplain` says, and the JSON that has the same.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Test, Workplace, place_of, shows};
use crate::jvm::{self, Outcome, PROJECT, Result};

pub const TESTS: &[(&str, Test)] = &[
    ("shares", shares),
    ("waiting_is_not_charged", waiting_is_not_charged),
    ("callers_rank_with_their_callees", callers_rank_with_their_callees),
    ("jars_are_libraries", jars_are_libraries),
    ("decisions", decisions),
    ("obstacles_to_vectors", obstacles_to_vectors),
    ("sources", sources),
    ("schema", schema),
];

/// The percentage in a method's heading.
fn share(outcome: &Outcome, method: &str) -> Option<f64> {
    outcome.stderr.split(&format!(" {method}: ")).skip(1).find_map(|rest| rest.split_once('%')?.0.parse().ok())
}

fn shares(place: &Workplace) -> Result {
    let inlining = "-XX:CompileCommand=inline,Split.twenty -XX:CompileCommand=dontinline,Split.ten";
    for (flags, rounds) in [("-Xint", 1_000_000), ("-Xmixed", 2_400_000), (inlining, 2_400_000)] {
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

fn waiting_is_not_charged(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -Xexplain:QueueIsCharged.* QueueIsCharged")?.succeeded()?;
    let [work, waiting] = ["work", "handOver"].map(|name| share(&outcome, &format!("QueueIsCharged.{name}")));
    outcome
        .require(work > Some(75.0) && waiting < Some(10.0), &format!("{work:?} for work, and {waiting:?} for handOver"))
}

fn callers_rank_with_their_callees(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -Xexplain SlowCallerHidden")?.succeeded()?;
    let [load, compute] = ["load", "compute"].map(|name| outcome.stderr.find(name));
    outcome.require(load.is_some() && load < compute, "load does not come first")
}

/// A library's time is its caller's, whether it has a jar of its own or is packed into the program's.
fn jars_are_libraries(place: &Workplace) -> Result {
    let library = "package org.lib; public class Lib { public static long spin(long x) {
        for (int i = 0; i < 40_000_000; i++) x = x * x + i; return x; } }";
    let main = "package com.shop; class Main { public static void main(String[] a) { org.lib.Lib.spin(a.length); } }";
    for (name, text) in [("Lib.java", library), ("Main.java", main)] {
        fs::write(place.path(name), text)?;
        jvm::compile(&place.path(name), &place.path("classes"))?;
    }
    jvm::run(jvm::tool("jar").current_dir(place.path("classes")).args(["cfe", "../all.jar", "com.shop.Main", "."]))?;
    fs::remove_dir_all(place.path("classes/org"))?;
    let cases = [
        ("-cp classes:all.jar com.shop.Main", false),
        ("-jar all.jar", false),
        ("-XX:OwnPackages=org.lib -jar all.jar", true),
    ];
    for (line, is_own) in cases {
        let outcome = jvm::run(jvm::bromo().current_dir(place.path("")).arg("-Xexplain").args(line.split(' ')))?;
        let [caller, callee] =
            ["com.shop.Main.main", "org.lib.Lib.spin"].map(|name| share(&outcome, name) > Some(50.0));
        outcome.require([caller, callee] == [!is_own, is_own], "the wrong method has the time")?;
    }
    Ok(())
}

fn obstacles_to_vectors(place: &Workplace) -> Result {
    let outcome = place.run("-Xbatch -XX:CompileCommand=dontinline,Obstacles.* -Xexplain:Obstacles.work Obstacles")?;
    let reasons = [
        "a call remains in it (Obstacles.opaque(double), at Obstacles.work:10)",
        "from an array in each iteration (rows[i], at Obstacles.work:11)",
        "does not step with the counter (out[order[i]], at Obstacles.work:12)",
    ];
    shows(&outcome, 0, &reasons)
}

fn decisions(place: &Workplace) -> Result {
    let flags = "-Xbatch -XX:CompileCommand=dontinline,Subject.opaque -XX:CompileCommand=dontinline,Subject.work";
    let outcome = place.run(&format!("{flags} -Xexplain:Subject.work Subject return"))?.succeeded()?;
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
        let start = place_of("Subject", comment)?;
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
    shows(&jvm::run(&mut vm)?, 0, &["Main.java is newer than its class file"])?;
    fs::File::options().write(true).open(&file)?.set_modified(std::time::UNIX_EPOCH)?;
    shows(&jvm::run(&mut vm)?, 0, &["Main.java does not match its class file"])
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
    let outcome =
        place.run("-Xcompare:2 -Xversus:-Xss2m -Xbatch -Xmn2m -Xreport:out.json Subject return")?.succeeded()?;
    place.run("-Xreport:locks.json Costs stuck")?.succeeded()?;
    let (report, locks, mut found) = (place.json("out.json")?, place.json("locks.json")?, BTreeSet::new());
    keys(&report, &mut found);
    keys(&locks, &mut found);
    let samples =
        ["machine_code", "cause", "bytes_after", "optimised", "tiered_ms", "path", "estimate", "holder", "objects"];
    let is_full = samples.iter().all(|key| found.contains(key));
    outcome.require(report["schema_version"] == 2 && is_full, &format!("only these fields: {found:?}"))?;
    let manual = fs::read_to_string(Path::new(PROJECT).join("docs/report.md"))?;
    found.retain(|key| !manual.contains(&format!("`{key}`")));
    outcome.require(found.is_empty(), &format!("docs/report.md does not describe {found:?}"))
}
