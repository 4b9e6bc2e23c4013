//! `-XX:CompileCommand`, `-XX:CompileCommandFile` and `-XX:CompileOnly`.

use std::path::Path;

use bromo_runtime::options::{CommandKind, CompileCommand, MethodPattern};

use super::hotspot_names::{TUNING_COMMANDS, UNMET_COMMANDS};
use super::settings::Settings;
use super::{Result, suggestion, values};

const KINDS: [(&str, CommandKind); 6] = [
    ("exclude", CommandKind::Exclude),
    ("compileonly", CommandKind::CompileOnly),
    ("dontinline", CommandKind::DontInline),
    ("inline", CommandKind::Inline),
    ("print", CommandKind::Print),
    // A call that stays a call needs its arguments computed, and lets the objects among them escape.
    ("blackhole", CommandKind::DontInline),
];

/// `KIND,PATTERN[,true|false]`, or `option,PATTERN,[TYPE,]KIND[,VALUE]`. White space may stand for the commas.
pub fn apply(settings: &mut Settings, text: &str) -> Result {
    let words: Vec<&str> = text.split([',', ' ', '\t']).filter(|word| !word.is_empty()).collect();
    let (name, rest) = words.split_first().map_or(("", &[][..]), |(name, rest)| (*name, rest));
    match name.to_ascii_lowercase().as_str() {
        "" => Ok(()),
        "quiet" => {
            settings.omits_echo = true;
            Ok(())
        }
        "option" => {
            let (pattern, options) = pattern(rest)?;
            let mut named = options.iter().enumerate().filter(|(_, word)| is_kind(word));
            named.try_for_each(|(index, name)| add(settings, name, || Ok((pattern.clone(), &options[index + 1..]))))
        }
        _ => add(settings, name, || pattern(rest)),
    }
}

/// A pattern, and the words that follow it.
type Operands<'a> = (MethodPattern, &'a [&'a str]);

fn add<'a>(settings: &mut Settings, name: &str, operands: impl FnOnce() -> Result<Operands<'a>>) -> Result {
    if !is_kind(name) {
        let ours = KINDS.map(|(name, _)| name).join(", ");
        return Err(format!("'{name}' is not one of {ours}.{}", suggestion(name, all_kinds(), "")));
    }
    if let Some(&(_, kind)) = KINDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        let (pattern, values) = operands()?;
        // HotSpot echoes every command. Harnesses look for this one, to learn whether a VM has blackholes.
        if name.eq_ignore_ascii_case("blackhole") && !settings.omits_echo {
            settings.notes.push(format!("CompileCommand: blackhole {pattern}"));
        }
        let commands = &mut settings.options.jit.commands;
        match values.first() {
            Some(&"false") => commands.retain(|command| command.kind != kind || command.pattern != pattern),
            _ => commands.push(CompileCommand { kind, pattern }),
        }
    } else if let Some(known) = UNMET_COMMANDS.all().find(|known| known.eq_ignore_ascii_case(name)) {
        settings.leave_unmet(format!("-XX:CompileCommand={known}"));
    }
    Ok(())
}

fn all_kinds() -> impl Iterator<Item = &'static str> {
    KINDS.into_iter().map(|(name, _)| name).chain(UNMET_COMMANDS.all()).chain(TUNING_COMMANDS.all())
}

fn is_kind(word: &str) -> bool {
    all_kinds().any(|known| known.eq_ignore_ascii_case(word))
}

/// The class, the method and the signature may each be a word of their own.
fn pattern<'a>(mut words: &'a [&'a str]) -> Result<Operands<'a>> {
    let mut text = words.split_off_first().copied().unwrap_or_default().to_owned();
    let is_value = |word: &str| word.starts_with('(') || ["true", "false"].contains(&word);
    if !text.contains(['.', ':', '(']) && words.first().is_some_and(|word| !is_value(word)) {
        text.extend(words.split_off_first().map(|method| format!("::{method}")));
    }
    if words.first().is_some_and(|word| word.starts_with('(')) {
        text.extend(words.split_off_first().copied());
    }
    Ok((values::method_pattern(&text)?, words))
}

/// One command a line, as benchmark harnesses write them. HotSpot starts without the file, and scripts rely on that.
pub fn apply_file(settings: &mut Settings, path: &str) -> Result {
    if !Path::new(path).exists() {
        settings.warnings.push(format!("-XX:CompileCommandFile={path}: there is no such file"));
        return Ok(());
    }
    let text = values::utf8_file(path)?;
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or(line).trim()).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty()) {
        apply(settings, line).map_err(|cause| format!("line {number}: {cause}"))?;
    }
    Ok(())
}

/// Here a pattern may leave out the class, as in `.run`, or the method, as in `java/lang/String`.
pub fn compile_only(settings: &mut Settings, patterns: &str) -> Result {
    for text in patterns.split(',').filter(|text| !text.is_empty()) {
        let completions = [format!("*{text}"), format!("{text}*"), format!("{text}.*")];
        let completed = || completions.iter().find_map(|text| MethodPattern::parse(text));
        let pattern = values::method_pattern(text).or_else(|cause| completed().ok_or(cause))?;
        settings.options.jit.commands.push(CompileCommand { kind: CommandKind::CompileOnly, pattern });
    }
    Ok(())
}
