//! The stream of arguments, with `@files` and option variables split into words as `java` splits them.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::mem;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::{Result, values};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    User,
    /// Words from a file are never expanded again, so files cannot include each other.
    File,
}

pub struct Words {
    queue: VecDeque<(OsString, Origin)>,
    /// Every word that [`Words::next`] has given.
    pub taken: Vec<String>,
}

impl Words {
    pub fn new(words: Vec<OsString>) -> Words {
        Words { queue: words.into_iter().map(|word| (word, Origin::User)).collect(), taken: Vec::new() }
    }

    /// The words of an environment variable: white space separates them, and quotes of either kind protect it.
    pub fn from_variable(name: &str, value: &OsStr) -> Result<Words> {
        let mut words = Vec::new();
        let mut word: Option<Vec<u8>> = None;
        let mut quote = None;
        for &byte in value.as_bytes() {
            match (quote, byte) {
                (None, b'"' | b'\'') => quote = Some(byte),
                (Some(open), _) if open == byte => quote = None,
                (None, _) if byte.is_ascii_whitespace() => words.extend(word.take()),
                _ => word.get_or_insert_default().push(byte),
            }
        }
        if quote.is_some() {
            return Err(format!("{name} has a quote that is never closed"));
        }
        Ok(Words::new(words.into_iter().chain(word).map(OsString::from_vec).collect()))
    }

    /// The next word. If `expand_files`, `@file` stands for that file's words, and `@@word` for `@word`.
    pub fn next(&mut self, expand_files: bool) -> Result<Option<String>> {
        let word = self.expand_next(expand_files)?;
        self.taken.extend(word.clone());
        Ok(word)
    }

    fn expand_next(&mut self, expand_files: bool) -> Result<Option<String>> {
        while let Some((word, origin)) = self.queue.pop_front() {
            let after_at = word.as_bytes().strip_prefix(b"@").filter(|_| expand_files && origin != Origin::File);
            match after_at {
                None | Some([]) => return Ok(Some(word.to_string_lossy().into_owned())),
                Some(escaped @ [b'@', ..]) => return Ok(Some(String::from_utf8_lossy(escaped).into_owned())),
                Some(path) => {
                    for word in read_file(OsStr::from_bytes(path))?.into_iter().rev() {
                        self.queue.push_front((word, Origin::File));
                    }
                }
            }
        }
        Ok(None)
    }

    /// What is left, untouched: the program's own arguments.
    pub fn rest(self) -> Vec<OsString> {
        self.queue.into_iter().map(|(word, _)| word).collect()
    }
}

fn read_file(path: &OsStr) -> Result<Vec<OsString>> {
    let text = values::text_file(path.as_ref());
    Ok(split_file(&text.map_err(|cause| format!("cannot read the argument file {}: {cause}", path.display()))?))
}

/// White space separates words, and `#` starts a comment. Inside quotes, which end with their line at the latest,
/// both are plain characters and a backslash escapes; outside, a backslash is plain.
fn split_file(mut text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut quote = None;
    // How much of `word` there was at its last quote, if it has had one.
    let mut quoted_length = None;
    while let Some(&byte) = text.split_off_first() {
        let ends_word = matches!(byte, b'\n' | b'\r') || (quote.is_none() && byte.is_ascii_whitespace());
        match (quote, byte) {
            _ if ends_word => {
                if quoted_length.take().is_some() || !word.is_empty() {
                    words.push(mem::take(&mut word));
                }
                quote = None;
            }
            (None, b'#') => {
                // As in `java`, a comment also takes the unquoted text that touches it.
                word.truncate(quoted_length.unwrap_or(0));
                let length = text.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
                text = text[length..].trim_ascii_start();
            }
            (None, b'"' | b'\'') => (quote, quoted_length) = (Some(byte), Some(word.len())),
            (Some(open), _) if open == byte => (quote, quoted_length) = (None, Some(word.len())),
            (Some(_), b'\\') => match text.split_off_first() {
                Some(b'\n' | b'\r') | None => text = text.trim_ascii_start(),
                Some(b'n') => word.push(b'\n'),
                Some(b'r') => word.push(b'\r'),
                Some(b't') => word.push(b'\t'),
                Some(b'f') => word.push(b'\x0c'),
                Some(&other) => word.push(other),
            },
            _ => word.push(byte),
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    words.into_iter().map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_split_as_java_splits_them() {
        let check = |text: &str, expected: &[&str]| assert_eq!(split_file(text.as_bytes()), expected, "{text:?}");
        check("a #b\r\n\tc\x0cd\r\n", &["a", "c", "d"]);
        check("\"a b\"c'd e' 'é\"'", &["a bcd e", "é\""]);
        check(r#""a\tb\\c\q" a\tb"#, &["a\tb\\cq", r"a\tb"]);
        check("\"a\\\r\n\r\n  b\"", &["ab"]);
        check("\"a\nb\" c", &["a", "b c"]);
        check("\"\" \"a#b\" @x", &["", "a#b", "@x"]);
        check("a#b c\nd", &["d"]);
    }
}
