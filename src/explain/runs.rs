//! Running the user's command again in a fresh process, and comparing what two runs did.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use tempfile::{NamedTempFile, TempDir, TempPath};

use super::input::Input;
use super::usage::{self, Usage};
use super::words::{printable, shortened};
use super::{Result, tell};

const COLD: &str = "-XX:-UseSavedCode";
const WARM: &str = "-XX:+UseSavedCode";
const POLL: Duration = Duration::from_millis(50);
const POLLS_PER_PROGRESS: u32 = 4;
/// How long a run has for its shutdown hooks after a signal.
const GRACE: Duration = Duration::from_secs(10);
/// Of a differing line, this much is shown before and from the difference.
const CONTEXT: [usize; 2] = [40, 60];
const ERROR_LINES: usize = 8;

#[derive(Default, Clone)]
pub struct CommandLine {
    /// Another `java` than this executable.
    pub java: Option<PathBuf>,
    /// Everything before the program's arguments, with argument files expanded.
    pub words: Vec<String>,
    pub arguments: Vec<OsString>,
}

impl CommandLine {
    pub fn without(&self, is_dropped: impl Fn(&str) -> bool) -> CommandLine {
        let words = self.words.iter().filter(|word| !is_dropped(word)).cloned().collect();
        CommandLine { words, ..self.clone() }
    }

    pub fn with(&self, flags: &[impl AsRef<str>]) -> CommandLine {
        let words = flags.iter().map(|flag| flag.as_ref().into()).chain(self.words.iter().cloned()).collect();
        CommandLine { words, ..self.clone() }
    }

    pub fn interpreted(&self) -> CommandLine {
        self.without(|word| matches!(word, "-Xmixed" | "-Xcomp")).with(&["-Xint"])
    }

    /// Whether the user has asked for that. Otherwise no run of a tool does, so that each is like the others.
    pub fn uses_saved_code(&self) -> bool {
        self.words.iter().rfind(|word| [COLD, WARM].contains(&word.as_str())).is_some_and(|word| word == WARM)
    }

    pub fn cold(&self) -> CommandLine {
        self.without(|word| word == WARM)
    }

    /// A sentence for the user.
    pub fn kind_of_start(&self) -> &'static str {
        match self.uses_saved_code() {
            true => "Each run starts with the code that earlier ones have saved.",
            false => "Each run starts cold, without saved code.",
        }
    }

    pub fn all_words(&self) -> impl Iterator<Item = OsString> {
        let escaped = |word: &String| if word.starts_with('@') { format!("@{word}") } else { word.clone() };
        self.words.iter().map(move |word| escaped(word).into()).chain(self.arguments.iter().cloned())
    }
}

/// As a shell would need it.
impl fmt::Display for CommandLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = env::args_os().next().unwrap_or("bromo".into());
        out.write_str(&quoted([program].into_iter().chain(self.all_words()).map(|word| word.to_string_lossy().into())))
    }
}

pub fn quoted(words: impl IntoIterator<Item = String>) -> String {
    let quote = |word: String| shell_escape::unix::escape(word.into()).into_owned();
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Killed(i32),
    TimedOut,
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(status) => write!(out, "exit status {status}"),
            Ending::Killed(signal) => write!(out, "killed by signal {signal}"),
            Ending::TimedOut => write!(out, "did not end"),
        }
    }
}

pub struct Run {
    pub ending: Ending,
    pub time: Duration,
    pub usage: Usage,
    output: TempPath,
    errors: TempPath,
}

/// Where two runs part, with what each did there.
pub struct Difference {
    place: String,
    sides: [String; 2],
}

impl Difference {
    pub fn describe(&self, names: [&str; 2]) -> String {
        let width = names[0].chars().count().max(names[1].chars().count()) + 1;
        let side = |index: usize| format!("\n  {:width$} {}", format!("{}:", names[index]), self.sides[index]);
        format!("{}{}{}", self.place, side(0), side(1))
    }
}

impl Run {
    /// The first difference in standard output, or else in how the runs ended.
    pub fn difference(&self, other: &Run) -> Result<Option<Difference>> {
        let endings = [self, other].map(|run| run.ending.to_string());
        let in_output = self.output_difference(other, &endings);
        let in_output = in_output.map_err(|error| format!("cannot read a run's output: {error}"))?;
        let in_ending = Difference { place: "in how they end".into(), sides: endings };
        Ok(in_output.or((self.ending != other.ending).then_some(in_ending)))
    }

    fn output_difference(&self, other: &Run, endings: &[String; 2]) -> io::Result<Option<Difference>> {
        let mut readers = [BufReader::new(File::open(&self.output)?), BufReader::new(File::open(&other.output)?)];
        let (mut lines, mut number) = ([Vec::new(), Vec::new()], 0);
        while lines[0] == lines[1] {
            number += 1;
            for (reader, line) in readers.iter_mut().zip(&mut lines) {
                line.clear();
                reader.read_until(b'\n', line)?;
            }
            if lines.iter().all(Vec::is_empty) {
                return Ok(None);
            }
        }
        let texts = lines.each_ref().map(|line| String::from_utf8_lossy(line));
        let skipped =
            texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count().saturating_sub(CONTEXT[0]);
        let sides = [0, 1].map(|side| match texts[side].strip_suffix('\n').unwrap_or(&texts[side]) {
            _ if lines[side].is_empty() => format!("(no more output; {})", endings[side]),
            text => {
                let shown = shortened(&text.chars().skip(skipped).collect::<String>(), CONTEXT[0] + CONTEXT[1]);
                printable(&format!("{}{shown}", if skipped > 0 { "..." } else { "" }))
            }
        });
        Ok(Some(Difference { place: format!("at line {number} of standard output"), sides }))
    }

    /// The start of its standard error, indented.
    pub fn errors(&self) -> String {
        let lines = File::open(&self.errors).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let lines = lines.map_while(io::Result::ok).take(ERROR_LINES);
        lines.map(|line| format!("  {}\n", printable(&String::from_utf8_lossy(&line).replace('\t', "    ")))).collect()
    }
}

pub struct Runner {
    folder: TempDir,
    input: Input,
    /// The signal that has asked us to stop, or zero.
    signal: Arc<AtomicUsize>,
}

impl Runner {
    pub fn new() -> Result<Runner> {
        let folder = tempfile::Builder::new().prefix("bromo-").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let signal = Arc::default();
        for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let registered = signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize);
            registered.map_err(|error| format!("cannot catch signals: {error}"))?;
        }
        Ok(Runner { folder, input: Input::new(), signal })
    }

    /// A place for a file that a run writes for us. It is not there yet.
    pub fn scratch_file(&self, name: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        let _ = fs::remove_file(&path);
        path
    }

    /// The exit status to leave with, once Ctrl-C or the like has come.
    pub fn interruption(&self) -> Option<u8> {
        Some(self.signal.load(Relaxed) as u8).filter(|&signal| signal != 0).map(|signal| 128 + signal)
    }

    /// `activity` is shown meanwhile, on a terminal. The run is killed once it `has_hung`.
    pub fn run(&mut self, command: &CommandLine, has_hung: &dyn Fn() -> bool, activity: &str) -> Result<Run> {
        let mut attempt = || {
            let (output, errors) = (NamedTempFile::new_in(&self.folder)?, NamedTempFile::new_in(&self.folder)?);
            let start = Instant::now();
            let child = self.start(command, output.reopen()?, errors.reopen()?)?;
            let end = self.wait(&child, has_hung, activity)?;
            let (status, usage) = usage::reap(child)?;
            let ending = end.and(status.code().map(Ending::Exited).or(status.signal().map(Ending::Killed)));
            let (time, [output, errors]) =
                (end.unwrap_or_else(Instant::now) - start, [output, errors].map(NamedTempFile::into_temp_path));
            Ok(Run { ending: ending.unwrap_or(Ending::TimedOut), time, usage, output, errors })
        };
        attempt().map_err(|error: io::Error| format!("cannot run the program again: {error}"))
    }

    fn start(&mut self, line: &CommandLine, output: File, errors: File) -> io::Result<Child> {
        let mut command = Command::new(line.java.clone().map_or_else(env::current_exe, Ok)?);
        command.args(line.java.is_none().then_some(COLD));
        command.args(line.all_words()).stdin(self.input.for_next_run()?).stdout(output).stderr(errors);
        // SAFETY: between fork and exec, the closure makes one system call. It ends the run if we are killed.
        unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
        command.spawn()
    }

    /// Gives the moment of the child's end, unless it had to be killed.
    fn wait(&self, child: &Child, has_hung: &dyn Fn() -> bool, activity: &str) -> io::Result<Option<Instant>> {
        let (start, shows_progress) = (Instant::now(), io::stderr().is_terminal());
        let (id, (sender, ended)) = (child.id(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            usage::await_end(id);
            sender.send(Instant::now())
        })?;
        // SAFETY: the child has not been reaped, so the id is still its own.
        let send = |signal: i32| unsafe { libc::kill(id as libc::pid_t, signal) };
        let (mut signalled, mut polls) = (None::<Instant>, 0);
        let end = loop {
            if shows_progress && polls % POLLS_PER_PROGRESS == 0 {
                tell(&format!("\r{activity}: {:.1} s\x1b[K", start.elapsed().as_secs_f64()));
            }
            polls = polls.wrapping_add(1);
            if let Ok(end) = ended.recv_timeout(POLL) {
                break Some(end);
            } else if signalled.map_or_else(has_hung, |moment| moment.elapsed() > GRACE) {
                send(libc::SIGKILL);
                break ended.recv().ok().and(None);
            } else if self.interruption().is_some() && signalled.is_none() {
                send(self.signal.load(Relaxed) as i32);
                signalled = Some(Instant::now());
            }
        };
        if shows_progress {
            tell("\r\x1b[K");
        }
        Ok(end)
    }
}
