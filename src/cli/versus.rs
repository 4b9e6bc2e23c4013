//! What `-Xversus` names: other flags, another `java`, or a saved report.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bromo_runtime::options::{Launch, Options};

use super::settings::Settings;
use super::words::Words;
use super::{Result, flags};
use crate::explain::report::Report;
use crate::explain::{CommandLine, Rival};

/// They are for the tools, and another `java` would refuse them.
const OWN_FLAGS: [&str; 4] = ["-XX:SourcePath", "-XX:OwnPackages", "-XX:-ReportListings", "-XX:+ReportListings"];

/// `command` and `options` are those of the runs that it is compared with.
pub fn read(what: &str, command: &CommandLine, options: &Options) -> Result<Rival> {
    if what.starts_with(['-', '@']) {
        return with_flags(what, command, options).map(Rival::Command);
    } else if what.to_lowercase().ends_with(".html") {
        return Err("a page cannot be read back; save the report with -Xreport:FILE.json".into());
    }
    let (name, flags) = what.split_once(" -").filter(|_| !in_home(what).exists()).unzip();
    let path = in_home(name.unwrap_or(what).trim_end());
    let on_path = || env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&path)).find(|it| it.is_file());
    let path = Some(path.join("bin/java"))
        .filter(|java| java.exists())
        .or_else(|| (!path.exists()).then(on_path)?)
        .unwrap_or(path);
    let file = path.metadata().map_err(|error| format!("cannot find {}: {error}", path.display()))?;
    if file.is_dir() {
        return Err("it is a folder with no bin/java in it; for other classes, write -Xversus:'-cp FOLDER'".into());
    } else if file.permissions().mode() & 0o111 == 0 || what.to_lowercase().ends_with(".json") {
        return saved(&path);
    }
    let (mut words, launch) =
        split(&command.without(|word| OWN_FLAGS.iter().any(|it| word.starts_with(it))).words, &options.launch);
    let flags = Words::from_variable("it", flags.map(|flags| format!("-{flags}")).unwrap_or_default().as_ref())?.rest();
    words.extend(flags.iter().map(|word| word.to_string_lossy().into_owned()).chain(launch));
    Ok(Rival::Command(CommandLine {
        java: Some(Path::new(".").join(path)),
        words,
        arguments: command.arguments.clone(),
    }))
}

/// A shell leaves a `~` alone in the middle of a word.
fn in_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

fn saved(path: &Path) -> Result<Rival> {
    let report = Report::open(path)?;
    if !report.reached_main || report.attached_ms.is_some() {
        return Err("it is not the report of a whole run of a program".into());
    }
    let runs = report.comparison.as_ref().map_or(std::slice::from_ref(&report.duration_ms), |it| &it.tiered.runs_ms);
    match !runs.is_empty() && runs.iter().all(|&time| time > 0.0) {
        true => Ok(Rival::Saved(report.into())),
        false => Err("it is damaged: it has no time for the run".into()),
    }
}

/// The flags come after the user's own, so that they win. They may end with another program, and other arguments.
fn with_flags(what: &str, command: &CommandLine, options: &Options) -> Result<CommandLine> {
    let (mut given, mut words) = (Settings::default(), Words::from_variable("it", what.as_ref())?);
    flags::read(&mut given, &mut words)?;
    let (tools, is_query) = (&given.tools, given.query.is_some() || matches!(given.launch, Some(Launch::Version(_))));
    if tools.driver.is_some() || tools.explain.is_some() || !tools.reports.is_empty() || is_query || given.needs_no_vm()
    {
        return Err("expected flags with which to run the program, and no tool".into());
    } else if given.launch.is_none() && given.options.class_path.is_some() && matches!(options.launch, Launch::Jar(_)) {
        return Err("-jar ignores the class path; write -Xversus:'-jar OTHER.jar'".into());
    }
    let own_entries = || options.class_path.iter().flat_map(|path| path.split(':'));
    let entries = given.options.class_path.iter().flat_map(|path| path.split(':'));
    let mut files = entries.chain(if let Some(Launch::Jar(jar)) = &given.launch { Some(&**jar) } else { None });
    if let Some(file) =
        files.find(|&it| !it.is_empty() && !Path::new(it).exists() && own_entries().all(|own| own != it))
    {
        return Err(format!("there is no file or folder {file}"));
    }
    let (own_flags, launch) = split(&command.words, &options.launch);
    let taken = std::mem::take(&mut words.taken);
    let arguments = Some(words.rest()).filter(|rest| !rest.is_empty()).unwrap_or_else(|| command.arguments.clone());
    let words = [own_flags, taken, if given.launch.is_none() { launch } else { Vec::new() }].concat();
    let command = CommandLine { java: None, words, arguments };
    super::check(command.all_words().collect()).map(|()| command)
}

/// A command's flags, and the words that name its program.
pub fn split(words: &[String], launch: &Launch) -> (Vec<String>, Vec<String>) {
    let length = match launch {
        Launch::Module(name) if words.last() == Some(name) => 2,
        Launch::Class(_) | Launch::Jar(_) | Launch::Source(_) | Launch::Module(_) | Launch::Version(_) => 1,
        Launch::ListModules | Launch::DescribeModule(_) | Launch::Refusal(_) | Launch::Nothing => 0,
    };
    let (flags, program) = words.split_at(words.len().saturating_sub(length));
    let (jar, flags): (Vec<_>, Vec<_>) = flags.iter().cloned().partition(|word| word == "-jar");
    (flags, [&jar, program].concat())
}
