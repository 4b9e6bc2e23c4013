//! Reading `-Xlog[:SELECTIONS[:OUTPUT[:DECORATORS[:OPTIONS]]]]`.

use bromo_runtime::log::{Decorator, Destination, Level, Output, Tags};

use super::hotspot_names::LOG_TAGS;
use super::settings::Settings;
use super::{Result, suggestion, values};

pub const GC_DETAILS: &[&str] = &["gc", "gc,start", "gc,heap", "gc,init", "gc,metaspace"];

const DECORATORS: &[(&str, &str, Decorator)] = &[
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("hostname", "hn", Decorator::Hostname),
    ("pid", "p", Decorator::Pid),
    ("tid", "ti", Decorator::Tid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

/// Applies what follows `-Xlog`.
pub fn apply(settings: &mut Settings, text: &str) -> Result {
    match text {
        ":help" => settings.text_to_print = Some(help()),
        ":disable" => settings.logs.clear(),
        // Lines are always written at once.
        ":async" | ":async:drop" | ":async:stall" => {}
        _ => configure(settings, text)?,
    }
    Ok(())
}

/// Sends these tag sets to standard output, as `-verbose` does.
pub fn print(settings: &mut Settings, tag_sets: &[&str]) {
    let output = output_for(&mut settings.logs, Destination::StandardOutput);
    for (level, name) in output.levels.iter_mut().zip(Tags::NAMES) {
        if tag_sets.contains(name) {
            *level = Level::Info.max(*level);
        }
    }
}

fn configure(settings: &mut Settings, text: &str) -> Result {
    // A colon inside double quotes belongs to a file's name.
    let mut quoted = false;
    let mut parts = text.split(|c| {
        quoted ^= c == '"';
        c == ':' && !quoted
    });
    let [before, selections, destination, decorators, options] = std::array::from_fn(|_| parts.next().unwrap_or(""));
    if !before.is_empty() || parts.next().is_some() {
        return Err("expected -Xlog[:SELECTIONS[:OUTPUT[:DECORATORS[:OPTIONS]]]]".into());
    }
    let output = output_for(&mut settings.logs, parse_destination(destination));
    for selection in if selections.is_empty() { "all" } else { selections }.split(',').filter(|it| !it.is_empty()) {
        if !select(output, selection)? {
            settings.unmet.push(format!("-Xlog:{selection}"));
        }
    }
    if !decorators.is_empty() {
        let names = decorators.split(',').filter(|&name| !name.is_empty() && !name.eq_ignore_ascii_case("none"));
        output.decorators = names.map(parse_decorator).collect::<Result<_>>()?;
        output.decorators.sort();
        output.decorators.dedup();
    }
    for option in options.split(',').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("filecount", count)) => output.archive_count = values::integer(count, 0..=1000)?,
            Some(("filesize", size)) => output.archive_size = values::size(size)?,
            // No message has more than one line.
            Some(("foldmultilines", _)) => {}
            _ => return Err(format!("'{option}' is neither filecount=NUMBER nor filesize=SIZE")),
        }
    }
    Ok(())
}

fn output_for(outputs: &mut Vec<Output>, destination: Destination) -> &mut Output {
    let index = outputs.iter().position(|output| output.destination == destination).unwrap_or_else(|| {
        outputs.push(Output::new(destination));
        outputs.len() - 1
    });
    &mut outputs[index]
}

fn parse_destination(text: &str) -> Destination {
    match text {
        "" | "stdout" | "#0" => Destination::StandardOutput,
        "stderr" | "#1" => Destination::StandardError,
        _ => Destination::File(text.strip_prefix("file=").unwrap_or(text).trim_matches('"').into()),
    }
}

/// Applies `TAG[+TAG..][*][=LEVEL]`. Returns false if it asks for lines that Bromo never writes.
fn select(output: &mut Output, selection: &str) -> Result<bool> {
    let selection = selection.to_ascii_lowercase();
    let (tags, level) = selection.split_once('=').unwrap_or((&selection, "info"));
    let Some(level) = Level::ALL.into_iter().find(|known| known.name() == level) else {
        return Err(format!("'{level}' is not one of the levels {}", Level::ALL.map(Level::name).join(", ")));
    };
    let allows_more = tags == "all" || tags.ends_with('*');
    let tags: Vec<&str> = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").collect();
    let known = || Tags::NAMES.iter().flat_map(|set| set.split(',')).chain(LOG_TAGS.all());
    if let Some(tag) = tags.iter().find(|&&tag| !known().any(|known| known == tag)) {
        return Err(format!("there is no tag '{tag}'; -Xlog:help lists them.{}", suggestion(tag, known(), "")));
    }
    let mut is_served = level < Level::Info;
    for (slot, set) in output.levels.iter_mut().zip(Tags::NAMES) {
        let has_all = tags.iter().all(|&tag| set.split(',').any(|member| member == tag));
        if has_all && (allows_more || set.split(',').count() == tags.len()) {
            *slot = level;
            is_served = true;
        }
    }
    Ok(is_served)
}

fn parse_decorator(name: &str) -> Result<Decorator> {
    let found = DECORATORS.iter().find(|(long, short, _)| name.eq_ignore_ascii_case(long) || name == *short);
    found.map(|&(_, _, decorator)| decorator).ok_or_else(|| {
        format!("there is no decorator '{name}'.{}", suggestion(name, DECORATORS.iter().map(|row| row.0), ""))
    })
}

fn help() -> String {
    let decorators: Vec<&str> = DECORATORS.iter().map(|row| row.0).collect();
    format!(
        "-Xlog[:SELECTIONS[:OUTPUT[:DECORATORS[:OPTIONS]]]]\n\n\
         SELECTIONS  TAG[+TAG..][*][=LEVEL],..  or all. With *, larger tag sets match too.\n\
         \x20 tag sets  {}\n\
         \x20 levels    {}\n\
         OUTPUT      stdout, stderr or [file=]FILE, in which %p is the process id and %t the time\n\
         DECORATORS  none, or any of {}\n\
         OPTIONS     filecount=5,filesize=20m: how many full files are kept, and when a file is full\n\n\
         Examples: -Xlog:jit  -Xlog:gc*:gc.log:time  -Xlog:gc+heap=debug  -Xlog:disable\n",
        Tags::NAMES.join(" ").replace(',', "+"),
        Level::ALL.map(Level::name).join(" "),
        decorators.join(" "),
    )
}
