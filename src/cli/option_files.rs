//! HotSpot's own two kinds of file with flags in them. Their flags apply where the file is named.

use super::settings::Settings;
use super::words::Words;
use super::{Result, flags, values};

/// `-XX:VMOptionsFile`: words as in `JAVA_TOOL_OPTIONS`.
pub fn apply_options(settings: &mut Settings, path: &str) -> Result {
    let words = Words::from_variable("the file", values::utf8_file(path)?.as_ref())?;
    read(settings, words)
}

/// `-XX:Flags`: the same without each `-XX:`, and with comments.
pub fn apply_flags(settings: &mut Settings, path: &str) -> Result {
    let text = values::utf8_file(path)?;
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let mut flags = Vec::new();
    for line in lines {
        let words = Words::from_variable("the file", line.as_ref())?.rest();
        let words = words.iter().map(|word| word.to_string_lossy()).take_while(|word| !word.starts_with('#'));
        flags.extend(words.map(|word| format!("-XX:{word}").into()));
    }
    read(settings, Words::new(flags))
}

fn read(settings: &mut Settings, mut words: Words) -> Result {
    /// An options file may name a flags file. Without a limit, a file could name itself.
    const DEEPEST: usize = 2;
    if settings.open_files == DEEPEST {
        return Err("files of flags are nested too deeply".into());
    }
    settings.open_files += 1;
    flags::read(settings, &mut words)?;
    settings.open_files -= 1;
    if settings.ends_flags() { Err("the file can hold only flags for the VM".into()) } else { Ok(()) }
}
