//! The values that flags take. An error says what was expected; the caller adds the flag.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bromo_runtime::options::MethodPattern;

use super::Result;

/// A class path of a hundred thousand jars is a fifth of this. Without a limit, an endless pipe would fill the memory.
const LARGEST_FILE: usize = 64 << 20;

/// A decimal or `0x` number, with an optional `k`, `m`, `g` or `t` for a power of 1024.
pub fn size(text: &str) -> Result<usize> {
    let units = [('k', 10), ('m', 20), ('g', 30), ('t', 40)];
    let lower = text.to_ascii_lowercase();
    let with_unit = units.into_iter().find_map(|(letter, shift)| Some((lower.strip_suffix(letter)?, shift)));
    let (digits, shift) = with_unit.unwrap_or((&lower, 0));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err("expected a whole number with an optional k, m, g or t, such as 512m".into());
    }
    let bytes = usize::from_str_radix(digits, radix).ok().and_then(|number| number.checked_mul(1 << shift));
    bytes.ok_or_else(|| "the size is too large".into())
}

/// A number in `range`, whole or not as `T` is.
pub fn number<T: std::str::FromStr + PartialOrd + Display>(text: &str, range: RangeInclusive<T>) -> Result<T> {
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
}

/// A whole number in `range`, written as a size may be, or with a minus sign.
pub fn integer<T: TryFrom<i128> + PartialOrd + Display>(text: &str, range: RangeInclusive<T>) -> Result<T> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    let value = size(digits).ok().and_then(|size| T::try_from(sign * size as i128).ok());
    let value = value.filter(|value| range.contains(value));
    value.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
}

pub fn paths(text: &str) -> Vec<PathBuf> {
    text.split(':').filter(|path| !path.is_empty()).map(PathBuf::from).collect()
}

/// The bytes of a file of flags or commands, without a byte order mark.
pub fn text_file(path: &Path) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut text));
    if read.map_err(|error| error.to_string())? > LARGEST_FILE {
        return Err(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
    } else if text.contains(&0) {
        return Err("it has zero bytes in it; save it as UTF-8 text".into());
    }
    Ok(text.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(text))
}

/// The text of the file that a flag names.
pub fn utf8_file(path: &str) -> Result<String> {
    let bytes = text_file(path.as_ref()).map_err(|cause| format!("cannot read the file: {cause}"))?;
    String::from_utf8(bytes).map_err(|_| "cannot read the file: save it as UTF-8 text".into())
}

pub fn method_pattern(text: &str) -> Result<MethodPattern> {
    MethodPattern::parse(text).ok_or_else(|| "expected Class.method or Class::method, in which * is any text".into())
}
