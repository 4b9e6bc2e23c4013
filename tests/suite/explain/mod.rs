//! The tools that explain a run, on the programs in `tests/explain`.

mod account;
mod costs;
mod drivers;
mod habits;
mod page;
mod timings;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use libtest_mimic::Trial;
use serde_json::Value;
use tempfile::TempDir;

use crate::jvm::{self, Outcome, PROJECT, Program, Result};
use crate::packages;

type Test = fn(&Workplace) -> Result;

const TESTS: &[(&str, Test)] =
    &[("every_ending", every_ending), ("bad_flags", bad_flags), ("unmatched_patterns", unmatched_patterns)];

pub fn trials() -> impl Iterator<Item = Trial> {
    let in_browser = if packages::provide(&page::chromium().to_string_lossy()) { page::TESTS } else { &[] };
    let tests = [TESTS, account::TESTS, costs::TESTS, drivers::TESTS, habits::TESTS, timings::TESTS, trace::TESTS];
    let tests = tests.into_iter().chain([costs::virtual_tests(), in_browser]).flatten();
    tests.map(|&(name, test)| {
        Trial::test(format!("explain::{name}"), move || Ok(test(&Workplace(tempfile::tempdir()?))?))
    })
}

/// An empty working folder. Command lines are split at spaces, and one of their words is a program of `tests/explain`.
struct Workplace(TempDir);

impl Workplace {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, mut vm: Command, line: &str) -> Result<Command> {
        let sources = Path::new(PROJECT).join("tests/explain");
        let mut files = line.split(' ').map(|word| sources.join(format!("{word}.java")));
        let program = Program::new(&files.find(|file| file.exists()).ok_or("no such program")?)?;
        vm.current_dir(&self.0).arg(format!("-XX:SourcePath={}", sources.display())).arg("-cp").arg(program.classes);
        vm.args(line.split(' '));
        Ok(vm)
    }

    fn run(&self, line: &str) -> Result<Outcome> {
        jvm::run(&mut self.command(jvm::bromo(), line)?)
    }

    /// Runs `Subject wait`, and presses Ctrl-C once it is waiting.
    fn interrupt(&self, flags: &str) -> Result<Outcome> {
        let (file, is_over) = (self.path("waiting"), AtomicBool::new(false));
        let waiting_process = || fs::read_to_string(&file).ok()?.strip_suffix('\n')?.parse().ok();
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    if let Some(process) = waiting_process() {
                        fs::remove_file(&file).unwrap();
                        // SAFETY: plain system calls. `jvm::command` gives each run a process group of its own.
                        unsafe {
                            let group = libc::getpgid(process);
                            assert!(group > 1 && group != libc::getpgrp());
                            libc::killpg(group, libc::SIGINT);
                        }
                    }
                    thread::sleep(Duration::from_millis(10));
                }
            });
            let outcome = self.run(&format!("{flags} Subject wait"));
            is_over.store(true, Relaxed);
            outcome
        })
    }

    fn json(&self, name: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&fs::read(self.path(name))?)?)
    }
}

/// `File.java:LINE` and a space, for the line of a program that ends with this comment.
fn place_of(program: &str, comment: &str) -> Result<String> {
    let source = fs::read_to_string(Path::new(PROJECT).join(format!("tests/explain/{program}.java")))?;
    let index = source.lines().position(|line| line.ends_with(&format!("// {comment}"))).ok_or(comment)?;
    Ok(format!("{program}.java:{} ", index + 1))
}

/// Requires this status, and each of these texts in standard output or standard error.
fn shows(outcome: &Outcome, status: i32, texts: &[&str]) -> Result {
    let all = format!("{}{}", outcome.stdout, outcome.stderr);
    outcome.require(outcome.status == Some(status), &format!("expected status {status}, after:\n{all}"))?;
    texts.iter().try_for_each(|text| outcome.require(all.contains(text), &format!("no '{text}' in:\n{all}")))
}

fn every_ending(place: &Workplace) -> Result {
    const FLAGS: &str = "-Xexplain -Xreport:out.json -Xreport:out.HTML -Xtrace:Absent.method";
    for (ending, status) in [("return", 0), ("exit", 7), ("throw", 1), ("wait", 130)] {
        let outcome = match ending {
            "wait" => place.interrupt(FLAGS)?,
            _ => place.run(&format!("{FLAGS} Subject {ending}"))?,
        };
        shows(&outcome, status, &["\nSubject.java:", "-Xtrace:Absent.method matched no method"])?;
        outcome.require(outcome.stdout.lines().count() == 1, "a tool wrote to standard output")?;
        outcome.require(place.json("out.json")?["status"] == status, "the report has another status")?;
        let page = fs::read_to_string(place.path("out.HTML"))?;
        outcome.require(page.contains(&format!("exit status {status}<")), "the page has another status")?;
    }
    Ok(())
}

fn bad_flags(place: &Workplace) -> Result {
    fs::create_dir(place.path("folder.json"))?;
    let refusals = [
        ("-Xexplain:work", "expected Class.method"),
        ("-Xexplain=A.b", "expected -Xexplain or -Xexplain:Class.method"),
        ("-Xtrace", "expected -Xtrace:Class.method"),
        ("-Xreport:out.txt", "ends in .html or .json"),
        ("-Xreport:absent/out.html", "cannot write absent/out.html"),
        ("-Xcompare -Xreport:folder.json", "cannot write folder.json"),
        ("-Xcompare:0", "from 1 to 100"),
        ("-Xcompare -Xint", "needs the compiler"),
        ("-Xcompare -Xbisect", "choose one"),
        ("-Xbench:A.b -Xversus:-Xint", "choose one"),
        ("-Xbench:work", "expected Class.method"),
        ("-Xversus:", "expected -Xversus:'FLAGS'"),
        ("-Xversus:-Xnothing", "unrecognized option -Xnothing"),
        ("-Xversus:-Xexplain", "no tool"),
        ("-Xversus:absent.json", "cannot find absent.json"),
        ("-Xversus:folder.json", "-Xversus:'-cp FOLDER'"),
        ("-Xtrace:A.b,line=3", "Did you mean lines?"),
        ("-Xtrace:A.b,lines=9-3", "expected a line or a range"),
        ("-Xbisect -Xexplain", "cannot be combined"),
    ];
    for (flags, cause) in refusals {
        let outcome = place.run(&format!("{flags} Subject return"))?;
        shows(&outcome, 1, &[cause])?;
        outcome.require(outcome.stdout.is_empty(), "the program ran")?;
    }
    let mut inherited = place.command(jvm::bromo(), "Subject return")?;
    shows(&jvm::run(inherited.env("JAVA_TOOL_OPTIONS", "-Xcompare"))?, 1, &["belongs on the command line"])
}

fn unmatched_patterns(place: &Workplace) -> Result {
    let outcome = place.run("-Xexplain:Subject.wrok -Xexplain:Subject.work -Xtrace:Subject.traced Subject return")?;
    shows(&outcome, 0, &["-Xexplain:Subject.wrok matched no method", "-Xtrace:Subject.traced matched no method"])?;
    outcome.require(!outcome.stderr.contains("Subject.work matched"), "a pattern that matched is reported")
}
