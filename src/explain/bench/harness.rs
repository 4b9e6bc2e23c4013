//! Running `BromoBench`, and reading its answers.

use std::time::{Duration, Instant};
use std::{fmt, fs};

use bromo_runtime::options::{MethodName, MethodPattern};

use super::Benchmarks;
use crate::explain::report::Report;
use crate::explain::runs::{CommandLine, Ending, Runner};
use crate::explain::words::{count, package_hint, printable};
use crate::explain::{Result, unwritable};

const CLASS_FILE: &[u8] = include_bytes!("BromoBench.class");
const MOST_SUBJECTS: usize = 100;
const LONGEST_PROCESS: Duration = Duration::from_secs(300);

pub struct Harness {
    pub runner: Runner,
    /// The user's flags, and then the class path and the harness's name.
    command: CommandLine,
}

/// A method without parameters.
#[derive(PartialEq)]
pub struct Subject {
    class: String,
    name: String,
    descriptor: String,
    is_in_jar: bool,
    /// It is static, or its class has a constructor without parameters.
    is_callable: bool,
}

/// What one process has found.
pub struct Timing {
    pub has_settled: bool,
    pub nanoseconds: f64,
    pub bytes: f64,
    pub warm_up_calls: f64,
}

impl Harness {
    /// `flags` names no program.
    pub fn new(flags: &CommandLine, wanted: &Benchmarks) -> Result<Harness> {
        let mut runner = Runner::new()?;
        let folder = runner.scratch_file("classes");
        let written = fs::create_dir(&folder).and_then(|()| fs::write(folder.join("BromoBench.class"), CLASS_FILE));
        written.map_err(unwritable(&folder))?;
        let (folder, mut command) = (folder.display().to_string(), flags.clone());
        if let Some(file) = &wanted.source_file {
            let javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main"].map(String::from).into();
            let arguments = ["-g", "-proc:none", "-d", &folder, "-cp", &wanted.class_path, file].map(Into::into).into();
            let run = runner.run(&CommandLine { java: None, words: javac, arguments }, &|| false, "Compiling")?;
            if run.ending != Ending::Exited(0) {
                return Err(format!("cannot compile {}:\n{}", printable(file), run.errors().trim_end()));
            }
            let place = std::path::Path::new(file).with_file_name("");
            command.words.push(format!("-XX:SourcePath={}", place.display()));
        }
        let class_path = format!("{folder}:{}", wanted.class_path);
        let last = [
            "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=blackhole,BromoBench::keep",
            "-cp",
            &class_path,
            "BromoBench",
        ];
        command.words.extend(last.map(String::from));
        Ok(Harness { runner, command })
    }

    /// A jar's methods count only for a pattern that matches none in a folder.
    pub fn subjects(&mut self, patterns: &[MethodPattern]) -> Result<Vec<Subject>> {
        let expression = |it: &MethodPattern| format!("\\Q{}\\E", it.class.replace('/', ".").replace('*', "\\E.*\\Q"));
        let expressions: Vec<String> = patterns.iter().map(expression).collect();
        let listed = self.ask(self.command.clone(), "list", &expressions, "Looking for methods");
        let listed = listed.map_err(|cause| format!("cannot look for the methods to time: {cause}"))?;
        let mut subjects = Vec::new();
        for pattern in patterns {
            let mut found: Vec<Subject> =
                listed.lines().filter_map(Subject::parse).filter(|it| it.matches(pattern)).collect();
            let refusal = |cause: &str| format!("-Xbench:{} {cause}", printable(&pattern.to_string()));
            let Some(first) = found.first().map(Subject::to_string) else {
                let hint = package_hint("-Xbench", pattern);
                return Err(refusal(&format!("matches no method on the class path that takes no arguments.{hint}")));
            };
            let has_own = found.iter().any(|it| it.is_callable && !it.is_in_jar);
            found.retain(|it| it.is_callable && !(has_own && it.is_in_jar));
            if found.is_empty() {
                let first = printable(&first);
                return Err(refusal(&format!(
                    "matches {first}, which must be static, or have a constructor without arguments"
                )));
            }
            found.retain(|it| !subjects.contains(it));
            subjects.extend(found);
        }
        match subjects.len() {
            ..=MOST_SUBJECTS => Ok(subjects),
            many => Err(format!("-Xbench matches {}, and times at most {MOST_SUBJECTS}", count(many, "method"))),
        }
    }

    pub fn time(&mut self, subject: &Subject, interprets: bool, number: usize) -> Result<Timing> {
        let (command, mode) = match interprets {
            true => (self.command.interpreted(), "interpreted"),
            false => (self.command.clone(), "compiled"),
        };
        let answer = self.ask_about(subject, &command, &format!("{mode}, process {number}"))?;
        let read = || {
            let (has_settled, figures) = answer.split_once(' ')?;
            let figures: Vec<f64> = figures.split(' ').flat_map(str::parse).collect();
            let [nanoseconds, bytes, warm_up_calls] = figures.try_into().ok()?;
            Some(Timing { has_settled: has_settled.parse().ok()?, nanoseconds, bytes, warm_up_calls })
        };
        read().ok_or_else(|| format!("the harness answered {answer}"))
    }

    /// A report of one more process, with all that the compiler decided about the method.
    pub fn profile(&mut self, subject: &Subject) -> Option<Report> {
        let file = self.runner.scratch_file("profile.json");
        let flags = [
            format!("-Xreport:{}", file.display()),
            format!("-Xexplain:{}", subject.pattern()),
            "-XX:-ReportListings".into(),
            // Only code of its own shows what is left of the method.
            format!("-XX:CompileCommand=dontinline,{}", subject.pattern()),
        ];
        self.ask_about(subject, &self.command.with(&flags), "profiled").ok()?;
        Report::open(&file).ok()
    }

    fn ask_about(&mut self, subject: &Subject, command: &CommandLine, activity: &str) -> Result<String> {
        let command = command.with(&[format!("-XX:CompileCommand=inline,{}", subject.pattern())]);
        let activity = format!("{}, {activity}", printable(&subject.to_string()));
        self.ask(command, "time", &[subject.class.clone(), subject.name.clone()], &activity)
    }

    fn ask(&mut self, mut command: CommandLine, question: &str, about: &[String], activity: &str) -> Result<String> {
        if self.runner.interruption().is_some() {
            return Err("it was interrupted".into());
        }
        let (file, start) = (self.runner.scratch_file("answer"), Instant::now());
        command.arguments =
            [question.into(), file.clone().into()].into_iter().chain(about.iter().map(Into::into)).collect();
        let run = self.runner.run(&command, &|| start.elapsed() > LONGEST_PROCESS, activity)?;
        match (fs::read_to_string(file), run.ending) {
            (Ok(answer), _) if answer.starts_with("threw ") => Err(format!("it {}", printable(&answer))),
            (Ok(answer), _) => Ok(answer),
            (_, Ending::TimedOut) => Err(format!("it was still running after {} s", LONGEST_PROCESS.as_secs())),
            (_, ending) => Err(format!("it ended the process: {ending}\n{}", run.errors()).trim_end().into()),
        }
    }
}

impl Subject {
    fn parse(line: &str) -> Option<Subject> {
        let [class, name, descriptor, is_in_jar, is_callable] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [class, name, descriptor] = [class, name, descriptor].map(String::from);
        Some(Subject { class, name, descriptor, is_in_jar: is_in_jar == "true", is_callable: is_callable == "true" })
    }

    fn matches(&self, pattern: &MethodPattern) -> bool {
        pattern.matches(MethodName {
            class: &self.class.replace('.', "/"),
            name: &self.name,
            descriptor: &self.descriptor,
        })
    }

    pub fn pattern(&self) -> MethodPattern {
        let [class, method] = [&self.class.replace('.', "/"), &self.name].map(|name| MethodPattern::writable(name));
        MethodPattern { class, method, signature: "()".into() }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.class, self.name)
    }
}
