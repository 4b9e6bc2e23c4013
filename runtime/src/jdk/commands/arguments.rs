//! What a command takes, and reading that from its line.

use super::Source;

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    /// An option is given by its name, as `-all` or `-gz=1`. The others are given in order.
    pub is_option: bool,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Switch,
    /// Not negative.
    Number,
    Text,
}

impl Kind {
    /// As clients of the bean know it.
    pub fn name(self) -> &'static str {
        ["BOOLEAN", "INT", "STRING"][self as usize]
    }
}

impl Parameter {
    pub const fn option(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
        Parameter { name, description, kind, is_option: true, is_required: false }
    }

    pub const fn switch(name: &'static str, description: &'static str) -> Parameter {
        Parameter::option(name, Kind::Switch, description)
    }

    pub const fn optional(name: &'static str, description: &'static str) -> Parameter {
        Parameter { name, description, kind: Kind::Text, is_option: false, is_required: false }
    }

    pub const fn required(name: &'static str, description: &'static str) -> Parameter {
        Parameter { is_required: true, ..Parameter::optional(name, description) }
    }

    /// The value to keep, of what followed the name.
    fn check(&self, value: Option<&str>) -> Result<String, String> {
        let wanted = match (self.kind, value) {
            (Kind::Switch, None) => return Ok("true".into()),
            (Kind::Switch, Some(word)) if word.to_lowercase().parse::<bool>().is_ok() => return Ok(word.to_lowercase()),
            (Kind::Number, Some(number)) if number.parse::<u32>().is_ok() => return Ok(number.into()),
            (Kind::Text, Some(text)) => return Ok(text.into()),
            (Kind::Switch, _) => "true or false",
            (Kind::Number, _) => "a whole number",
            (Kind::Text, _) => "a value",
        };
        Err(format!("{} needs {wanted} after an equals sign", self.name))
    }
}

/// The checked arguments of one run of a command.
pub struct Arguments {
    /// By the parameter's name. Of two values the later counts.
    pub given: Vec<(&'static str, String)>,
    pub source: Source,
}

impl Arguments {
    pub(super) fn parse(parameters: &[Parameter], line: &str, source: Source) -> Result<Arguments, String> {
        let mut arguments = Arguments { given: Vec::new(), source };
        for word in words(line)? {
            let (key, value) = word.split_once('=').map_or((&*word, None), |(key, value)| (key, Some(value)));
            let named = parameters.iter().find(|it| it.name == key && (it.is_option || value.is_some()));
            let looks_like_option = key.strip_prefix('-').is_some_and(|rest| !rest.starts_with(char::is_numeric));
            let next = parameters.iter().find(|it| !it.is_option && arguments.text(it.name).is_none());
            arguments.given.push(match (named, next) {
                (Some(parameter), _) => (parameter.name, parameter.check(value)?),
                (None, Some(parameter)) if !looks_like_option => (parameter.name, word),
                _ => return Err(format!("Unknown argument '{key}' in diagnostic command.")),
            });
        }
        match parameters.iter().find(|it| it.is_required && arguments.text(it.name).is_none()) {
            Some(missing) => Err(format!("The argument '{}' is mandatory.", missing.name)),
            None => Ok(arguments),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|(given, _)| *given == name).map(|(_, value)| value.as_str())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name) == Some("true")
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.text(name)?.parse().ok()
    }
}

/// Splits at spaces. A word, or its part after an equals sign, may be in quotes of either kind.
fn words(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while !rest.is_empty() {
        let mut word = String::new();
        while let Some(first) = rest.chars().next().filter(|first| !first.is_whitespace()) {
            rest = &rest[first.len_utf8()..];
            if matches!(first, '"' | '\'') && (word.is_empty() || word.ends_with('=')) {
                let (quoted, after) = rest.split_once(first).ok_or(format!("The quote {first} is not closed."))?;
                word += quoted;
                rest = after;
            } else {
                word.push(first);
            }
        }
        words.push(word);
        rest = rest.trim_start();
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<String, String> {
        let parameters = [
            Parameter::required("file", ""),
            Parameter::switch("-all", ""),
            Parameter::option("-gz", Kind::Number, ""),
        ];
        let given = Arguments::parse(&parameters, line, Source::Attach)?.given;
        Ok(given.iter().map(|(name, value)| format!("{name}:{value};")).collect())
    }

    #[test]
    fn arguments_are_read_as_people_type_them() {
        assert_eq!(parse("  -all\t\"a b/é\" -gz=3 ").unwrap(), "-all:true;file:a b/é;-gz:3;");
        assert_eq!(parse("file='x y' -all=FALSE").unwrap(), "file:x y;-all:false;");
        assert_eq!(parse("it's=here").unwrap(), "file:it's=here;");
        let refused = [("", "mandatory"), ("a b", "'b'"), ("-x", "'-x'"), ("a -gz=x", "number"), ("'a", "closed")];
        for (line, cause) in refused {
            assert!(parse(line).unwrap_err().contains(cause), "{line}");
        }
    }
}
