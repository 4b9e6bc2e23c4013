//! The names in `hotspot_names.txt`: what HotSpot takes, and Bromo accepts without acting on it.

const TEXT: &str = include_str!("hotspot_names.txt");

/// A section of the file.
#[derive(Clone, Copy)]
pub struct Names(&'static str);

pub const TUNING_SWITCHES: Names = Names("[tuning switches]");
pub const TUNING_VALUES: Names = Names("[tuning values]");
pub const UNMET_IF_ON: Names = Names("[unmet if on]");
pub const UNMET_IF_OFF: Names = Names("[unmet if off]");
pub const UNMET_IF_SET: Names = Names("[unmet if set]");
pub const UNMET_COMMANDS: Names = Names("[unmet commands]");
pub const TUNING_COMMANDS: Names = Names("[tuning commands]");
pub const LOG_TAGS: Names = Names("[log tags]");

/// The sections that hold `-XX:` flags.
pub const FLAGS: [Names; 5] = [TUNING_SWITCHES, TUNING_VALUES, UNMET_IF_ON, UNMET_IF_OFF, UNMET_IF_SET];

impl Names {
    pub fn all(self) -> impl Iterator<Item = &'static str> {
        self.lines().flat_map(str::split_ascii_whitespace)
    }

    pub fn has(self, name: &str) -> bool {
        // Names are in order, so one line at most is split. Real scripts give dozens of flags.
        let line = self.lines().take_while(|line| line.split(' ').next() <= Some(name)).last();
        line.is_some_and(|line| line.split(' ').any(|known| known == name))
    }

    fn lines(self) -> impl Iterator<Item = &'static str> {
        TEXT.lines().skip_while(move |&line| line != self.0).skip(1).take_while(|line| !line.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_section_is_there_and_in_order() {
        for names in FLAGS.into_iter().chain([UNMET_COMMANDS, TUNING_COMMANDS, LOG_TAGS]) {
            assert!(names.all().count() > 1 && names.all().is_sorted(), "{}", names.0);
            assert!(names.all().all(|name| names.has(name)) && !names.has(""), "{}", names.0);
        }
    }
}
