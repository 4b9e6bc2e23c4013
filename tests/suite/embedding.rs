//! A C program that loads a made home's `libjvm.so`.

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, JDK, Outcome, PROJECT, Program, Result};

pub fn trials() -> [Trial; 2] {
    [
        Trial::test("embedding::a_host_sees_what_it_would_of_hotspot", || Ok(a_host_sees_what_it_would_of_hotspot()?)),
        Trial::test("embedding::the_host_outlives_a_failed_boot", || Ok(the_host_outlives_a_failed_boot()?)),
    ]
}

/// `tests/embedding/host.c`, built beside a made home.
struct Host {
    folder: TempDir,
    classes: PathBuf,
}

impl Host {
    fn new() -> Result<Host> {
        let (folder, sources) = (tempfile::tempdir()?, Path::new(PROJECT).join("tests/embedding"));
        let mut cc = jvm::command("cc".as_ref());
        cc.args(["include", "include/linux"].map(|headers| format!("-I{}", JDK.join(headers).display())));
        jvm::run(cc.current_dir(&folder).arg(sources.join("host.c")).args(["-pthread", "-ldl", "-o", "host"]))?
            .succeeded()?;
        jvm::run(jvm::bromo().current_dir(&folder).arg("--make-home=first"))?.succeeded()?;
        // A home's own `java` hands its library on.
        let mut java = jvm::command(&folder.path().join("first/bin/java"));
        jvm::run(java.current_dir(&folder).arg("--make-home=home"))?.succeeded()?;
        Ok(Host { folder, classes: Program::new(&sources.join("Guest.java"))?.classes })
    }

    fn run(&self, home: &Path, line: &str) -> Result<Outcome> {
        let mut host = jvm::command(&self.folder.path().join("host"));
        host.current_dir(&self.folder).env_remove("JAVA_HOME").arg(home.join("lib/server/libjvm.so"));
        jvm::run(host.args(line.split(' ')).arg(format!("-Djava.class.path={}", self.classes.display())))
    }
}

fn a_host_sees_what_it_would_of_hotspot() -> Result {
    let host = Host::new()?;
    for ending in ["destroy", "exit"] {
        // HotSpot takes the host's SIGINT unless it is told not to.
        let expected = host.run(&JDK, &format!("{ending} -Xmx64m -Dcolour=teal -Xrs"))?;
        let outcome = host.run("home".as_ref(), &format!("{ending} -Xmx64m -Dcolour=teal -Xbatch -Xexplain"))?;
        outcome.agrees_with(&expected)?;
        outcome.require(outcome.stdout.contains("hook"), "no hook has run")?;
        let is_compiled = outcome.stderr.lines().any(|line| line.contains("Guest.sum") && line.contains("compiled"));
        outcome.require(is_compiled, "expected an account of the compiled loop")?;
    }
    Ok(())
}

fn the_host_outlives_a_failed_boot() -> Result {
    let host = Host::new()?;
    let retried = host.run("home".as_ref(), "retry -Xmx64m")?.succeeded()?;
    let texts = ["refused -6\n0 VMs, 1 messages\ncreated 0\n", "destroyed 0\n"];
    retried.require(texts.iter().all(|text| retried.stdout.contains(text)), &retried.stdout)?;
    let failures =
        [("-Xmx900g", "-1", "heap"), ("--add-modules=absent", "-1", "module"), ("-version", "-6", "embedded")];
    failures.into_iter().try_for_each(|(option, status, cause)| {
        let outcome = host.run("home".as_ref(), &format!("destroy {option}"))?.succeeded()?;
        outcome
            .require(outcome.stdout.ends_with(&format!("created {status}\n")) && outcome.stderr.contains(cause), option)
    })
}
