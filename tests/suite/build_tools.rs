//! Debian's Ant and Maven, with `JAVA_HOME` set to a made home, compile `tests/project` and run its tests.

use std::path::Path;

use libtest_mimic::Trial;

use crate::jvm::{self, PROJECT, Result};
use crate::packages;

const REPOSITORY: &str = "/usr/share/maven-repo";

pub fn trials() -> impl Iterator<Item = Trial> {
    let plugins = ["resources", "compiler", "surefire"];
    let plugins = plugins.map(|name| format!("{REPOSITORY}/org/apache/maven/plugins/maven-{name}-plugin"));
    let tools = [
        ("ant", "-Dbuild.compiler=modern", vec!["/usr/share/java/ant-junit4.jar".into()]),
        ("mvn", "--batch-mode --offline -Dmaven.repo.local=repository", plugins.into()),
    ];
    let available = tools.into_iter().filter(|(tool, _, files)| {
        let common = [format!("/usr/bin/{tool}"), "/usr/share/java/junit4.jar".into()];
        common.iter().chain(files).all(|file| packages::provide(file))
    });
    available.map(|(tool, flags, _)| Trial::test(format!("build_tools::{tool}"), move || Ok(builds(tool, flags)?)))
}

fn builds(tool: &str, flags: &str) -> Result {
    let folder = tempfile::tempdir()?;
    let copy = |arguments: &[&str]| jvm::run(jvm::command("cp".as_ref()).current_dir(&folder).args(arguments));
    copy(&["--recursive", &format!("{PROJECT}/tests/project/."), "."])?.succeeded()?;
    if tool == "mvn" {
        copy(&["--recursive", "--symbolic-link", REPOSITORY, "repository"])?.succeeded()?;
    }
    let home = folder.path().join("home");
    jvm::run(jvm::bromo().arg("--make-home").arg(&home))?.succeeded()?;
    let mut command = jvm::command(&Path::new("/usr/bin").join(tool));
    let outcome = jvm::run(command.current_dir(&folder).env("JAVA_HOME", home).args(flags.split(' ')).arg("test"))?;
    let passed = ["forked on Bromo", "Tests run: 2, Failures: 0, Errors: 0"].map(|text| outcome.stdout.contains(text));
    outcome.require(outcome.status == Some(0) && passed == [true; 2], &outcome.stdout)
}
