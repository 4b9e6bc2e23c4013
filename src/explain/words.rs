//! Numbers and other people's text, as the tools show them.

use bromo_runtime::options::MethodPattern;

/// Three significant digits, or so.
pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..9.95 => format!("{milliseconds:.1} ms"),
        ..999.5 => format!("{milliseconds:.0} ms"),
        ..9995.0 => format!("{:.2} s", milliseconds / 1e3),
        _ => format!("{:.1} s", milliseconds / 1e3),
    }
}

/// For the time of one call.
pub fn short_duration(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1e3, &["ns", "µs", "ms", "s"])
}

pub fn size(bytes: f64) -> String {
    if bytes < 999.5 { format!("{bytes:.0} B") } else { scaled(bytes / 1024.0, 1024.0, &["KiB", "MiB", "GiB", "TiB"]) }
}

/// Three significant digits, in the first unit in which they suffice.
fn scaled(number: f64, step: f64, units: &[&str]) -> String {
    match (number, units) {
        (999.5.., [_, larger @ ..]) if !larger.is_empty() => scaled(number / step, step, larger),
        (..9.995, _) => format!("{number:.2} {}", units[0]),
        (..99.95, _) => format!("{number:.1} {}", units[0]),
        _ => format!("{number:.0} {}", units[0]),
    }
}

/// Lines of columns, the first set to the left and the others to the right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let cell = |(column, text): (usize, &String)| match width(column) {
        width if column == 0 => format!("{text:width$}"),
        width => format!("   {text:>width$}"),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned() + "\n").collect()
}

pub fn percentage(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// To two significant digits.
pub fn roughly(number: u64, noun: &str) -> String {
    let unit = 10u64.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(1));
    match number.saturating_add(unit / 2) / unit * unit {
        small @ ..1_000_000 => count(small as usize, noun),
        large => format!("{} million {noun}s", large as f64 / 1e6),
    }
}

pub fn without_package(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

/// Text that stays on its line and sends the terminal no commands.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

pub fn shortened(text: &str, most_characters: usize) -> String {
    text.char_indices().nth(most_characters).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// Says that a flag's pattern matched nothing, with the likeliest cause.
pub fn unmatched(flag: &str, pattern: &MethodPattern, what: &str) -> String {
    let (written, hint) = (printable(&pattern.to_string()), package_hint(flag, pattern));
    format!("Warning: {flag}:{written} matched no method that {what}.{hint}\n")
}

pub fn package_hint(flag: &str, pattern: &MethodPattern) -> String {
    match pattern.class.contains(['/', '*']) {
        true => String::new(),
        false => format!(" If the class is in a package, try '{flag}:*.{}'.", printable(&pattern.to_string())),
    }
}
