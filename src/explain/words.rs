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

pub fn percentage(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
    let written = printable(&format!("{}.{}{}", pattern.class.replace('/', "."), pattern.method, pattern.signature));
    let hint = match pattern.class.contains(['/', '*']) {
        true => String::new(),
        false => format!(" If the class is in a package, try '{flag}:*.{written}'."),
    };
    format!("Warning: {flag}:{written} matched no method that {what}.{hint}\n")
}
