//! A C program that loads a made home's `libjvm.so`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, JDK, Outcome, PROJECT, Program, Result};

pub fn trials() -> [Trial; 3] {
    [
        Trial::test("embedding::a_host_sees_what_it_would_of_hotspot", || Ok(a_host_sees_what_it_would_of_hotspot()?)),
        Trial::test("embedding::the_host_outlives_a_failed_boot", || Ok(the_host_outlives_a_failed_boot()?)),
        Trial::test("embedding::an_old_home_gains_the_library", || Ok(an_old_home_gains_the_library()?)),
    ]
}

/// `tests/embedding/host.c`, built beside a made home.
struct Host {
    folder: TempDir,
    classes: PathBuf,
}

/// A program for the processor that Bromo was built for.
fn foreign(program: &Path) -> Command {
    let Some(emulator) = env::var_os("BROMO_EMULATOR") else { return jvm::command(program) };
    let mut command = jvm::command(emulator.as_ref());
    command.arg(program);
    command
}

impl Host {
    fn new() -> Result<Host> {
        let (folder, sources) = (tempfile::tempdir()?, Path::new(PROJECT).join("tests/embedding"));
        for (compiler, name) in [("cc".into(), "oracle"), (env::var("BROMO_CC").unwrap_or("cc".into()), "host")] {
            let mut cc = jvm::command(compiler.as_ref());
            cc.args(["include", "include/linux"].map(|headers| format!("-I{}", JDK.join(headers).display())));
            jvm::run(cc.current_dir(&folder).arg(sources.join("host.c")).args(["-pthread", "-ldl", "-o", name]))?
                .succeeded()?;
        }
        jvm::run(jvm::bromo().current_dir(&folder).arg("--make-home=first"))?.succeeded()?;
        // A home's own `java` hands its library on.
        let mut java = foreign(&folder.path().join("first/bin/java"));
        jvm::run(java.current_dir(&folder).arg("--make-home=home"))?.succeeded()?;
        Ok(Host { folder, classes: Program::new(&sources.join("Guest.java"))?.classes })
    }

    fn run(&self, line: &str) -> Result<Outcome> {
        self.run_with(foreign(&self.folder.path().join("host")), "home".as_ref(), line)
    }

    fn run_hotspot(&self, line: &str) -> Result<Outcome> {
        self.run_with(jvm::command(&self.folder.path().join("oracle")), &JDK, line)
    }

    fn run_with(&self, mut host: Command, home: &Path, line: &str) -> Result<Outcome> {
        host.current_dir(&self.folder).env_remove("JAVA_HOME").arg(home.join("lib/server/libjvm.so"));
        jvm::run(host.args(line.split(' ')).arg(format!("-Djava.class.path={}", self.classes.display())))
    }
}

fn a_host_sees_what_it_would_of_hotspot() -> Result {
    let host = Host::new()?;
    for ending in ["destroy", "exit"] {
        // HotSpot takes the host's SIGINT unless it is told not to.
        let expected = host.run_hotspot(&format!("{ending} -Xmx64m -Dcolour=teal -Xrs"))?;
        let outcome = host.run(&format!("{ending} -Xmx64m -Dcolour=teal -Xbatch -Xexplain"))?;
        outcome.agrees_with(&expected)?;
        outcome.require(outcome.stdout.contains("hook"), "no hook has run")?;
        let is_compiled = outcome.stderr.lines().any(|line| line.contains("Guest.sum") && line.contains("compiled"));
        outcome.require(is_compiled, "expected an account of the compiled loop")?;
    }
    Ok(())
}

fn the_host_outlives_a_failed_boot() -> Result {
    let host = Host::new()?;
    let retried = host.run("retry -Xmx64m")?.succeeded()?;
    let texts = ["refused -6\n0 VMs, 1 messages\ncreated 0\n", "destroyed 0\n"];
    retried.require(texts.iter().all(|text| retried.stdout.contains(text)), &retried.stdout)?;
    let failures =
        [("-Xmx17t", "-1", "heap"), ("--add-modules=absent", "-1", "module"), ("-version", "-6", "embedded")];
    failures.into_iter().try_for_each(|(option, status, cause)| {
        let outcome = host.run(&format!("destroy {option}"))?.succeeded()?;
        outcome
            .require(outcome.stdout.ends_with(&format!("created {status}\n")) && outcome.stderr.contains(cause), option)
    })
}

/// The first release's homes have fewer commands, and no `lib/server`.
fn an_old_home_gains_the_library() -> Result {
    let host = Host::new()?;
    let [home, first] = ["home", "first"].map(|name| host.folder.path().join(name));
    ["lib/server", "bin"].iter().try_for_each(|folder| fs::remove_dir_all(home.join(folder)))?;
    fs::create_dir(home.join("bin"))?;
    fs::write(home.join("bin/java"), "an earlier build")?;
    fs::hard_link(home.join("bin/java"), home.join("bin/javac"))?;
    jvm::run(jvm::bromo().arg("--make-home").arg(&home))?.succeeded()?;
    let outcome = host.run("destroy -Xmx64m")?.succeeded()?;
    outcome.require(outcome.stdout.contains("destroyed 0"), &outcome.stdout)?;
    outcome.require(fs::read(home.join("bin/java"))? == fs::read(first.join("bin/java"))?, "the old command is left")
}
