//! The ways in which a Java agent gets into a run, and two agents that people use. HotSpot says what is right.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::jvm::{self, PROJECT, Program, Result};
use crate::packages::{self, RELEASE};

type Test = fn(&Path) -> Result;

const JACOCO: &str = "/usr/share/java/org.jacoco.agent.jar";
const MOCKITO: &str = "/usr/share/java/mockito-core.jar";

pub fn trials() -> impl Iterator<Item = Trial> {
    // Debian's builds of these do not read the class files of later releases.
    let has = |jar| *RELEASE == 17 && packages::provide(jar);
    let tests: [(_, Test, _); 5] = [
        ("from_a_jar_and_by_attaching", from_a_jar_and_by_attaching, true),
        ("without_a_program", without_a_program, true),
        ("classes_defined_during_the_boot", classes_defined_during_the_boot, true),
        ("jacoco", jacoco, has(JACOCO)),
        ("mockito", mockito, has(MOCKITO)),
    ];
    let available = tests.into_iter().filter(|test| test.2);
    available
        .map(|(name, test, _)| Trial::test(format!("agents::{name}"), move || Ok(test(tempfile::tempdir()?.path())?)))
}

fn program(name: &str) -> Result<Program> {
    Program::new(&Path::new(PROJECT).join(format!("tests/agents/{name}.java")))
}

fn jar(folder: &Path, arguments: &[&str]) -> Result {
    jvm::run(jvm::tool("jar").current_dir(folder).args(arguments))?.succeeded().map(drop)
}

fn from_a_jar_and_by_attaching(folder: &Path) -> Result {
    let classes = program("Late")?.classes.display().to_string();
    let entries = ["Main-Class", "Launcher-Agent-Class", "Agent-Class"].map(|key| format!("{key}: Late\n")).concat();
    fs::write(folder.join("manifest"), entries + "Can-Retransform-Classes: true\nBoot-Class-Path: boot.jar\n")?;
    jar(folder, &["cfm", "late.jar", "manifest", "-C", &classes, "."])?;
    jar(folder, &["cf", "boot.jar", "-C", &classes, "ForBoot.class"])?;
    let line = ["-Djdk.attach.allowAttachSelf=true", "-jar", "late.jar"];
    let expected = jvm::run(jvm::hotspot().current_dir(folder).args(line))?.succeeded()?;
    jvm::run(jvm::bromo().current_dir(folder).args(line))?.agrees_with(&expected)
}

/// The agent has its say before the launcher misses the program.
fn without_a_program(_: &Path) -> Result {
    let help = "-agentlib:jdwp=help";
    let expected = jvm::run(jvm::hotspot().arg(help))?.succeeded()?;
    jvm::run(jvm::bromo().arg(help))?.agrees_with(&expected)?;
    let run = jvm::run(jvm::bromo().arg("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=localhost:0"))?;
    let has_both = run.stdout.starts_with("Listening") && run.stderr.starts_with("Error: no program to run");
    run.require(has_both && run.status == Some(1), "the agent starts, and then the launcher complains")
}

/// The JDK's reference handler does the same, with one class. Each run is one chance to meet the main thread.
fn classes_defined_during_the_boot(_: &Path) -> Result {
    let program = program("BusyBoot")?;
    (0..40).try_for_each(|_| program.run(&mut jvm::bromo(), &[])?.succeeded().map(drop))
}

fn jacoco(folder: &Path) -> Result {
    jar(folder, &["xf", JACOCO, "jacocoagent.jar"])?;
    let flag = format!("-javaagent:{}/jacocoagent.jar=output=none,includes=Covered*", folder.display());
    let program = program("Covered")?;
    let expected = program.run(jvm::hotspot().arg(&flag), &[])?.succeeded()?;
    expected.require(expected.stdout.contains("Covered$Shape [true"), "the agent has seen nothing")?;
    program.run(jvm::bromo().arg(&flag), &[])?.agrees_with(&expected)
}

fn mockito(folder: &Path) -> Result {
    let home = folder.join("home");
    jvm::run(jvm::bromo().arg("--make-home").arg(&home))?.succeeded()?;
    // Byte Buddy attaches from a second JVM, which it takes from `java.home`.
    let program = program("Mocks")?;
    let expected = program.run(&mut jvm::hotspot(), &[])?.succeeded()?;
    program.run(&mut jvm::command(&home.join("bin/java")), &[])?.agrees_with(&expected)
}
