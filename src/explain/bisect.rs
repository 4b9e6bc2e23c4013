//! `-Xbisect`: finding the method, and then the pass, that make a program differ from `-Xint`.
//!
//! Under `-Xbatch` the same methods are compiled at the same points in every run. One failing run
//! lists them. A binary search then finds the shortest start of that list that still fails when
//! nothing else is compiled: its last method is needed. That repeats until the needed methods fail
//! by themselves. The same search over the table of passes finds the pass.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rustc_hash::FxHashSet;

use bromo_runtime::object::Method;
use bromo_runtime::options::MethodPattern;

use super::runs::{CommandLine, Difference, Run, Runner, quoted};
use super::words::{count, printable};
use super::{Result, unwritable};
use crate::jit::events::{Compilation, Decision, LISTENER, Listener};

/// Ways to compile repeatably, tried in turn until one shows the fault.
const REPEATABLE: [&[&str]; 3] = [&["-Xbatch"], &["-Xbatch", "-XX:CompileThreshold=100"], &["-Xbatch", "-Xcomp"]];
/// A run has hung if it compiles nothing for this many times the interpreter's time, and this much more.
/// Its whole time says little, since `-Xcomp` can take far longer than interpreting.
const PATIENCE: (u32, Duration) = (3, Duration::from_secs(20));
const MOST_NEEDED_METHODS: usize = 4;

/// Appends each method to a file as it is first compiled or inlined, so that the list survives a crash.
struct Journal(File);

pub fn keep_journal(path: &Path) -> Result {
    let journal = Journal(File::create(path).map_err(unwritable(path))?);
    LISTENER.get_or_init(|| Box::leak(Box::new(journal)));
    Ok(())
}

impl Listener for Journal {
    fn compiled(&self, compilation: Compilation) {
        let inlined = compilation.events.iter().filter_map(|event| match event.decision {
            Decision::Inlined { callee, .. } => Some(callee),
            _ => None,
        });
        let line = |method: &Method| pattern(method) + "\n";
        let lines: String = [compilation.entry.code.method].into_iter().chain(inlined).map(line).collect();
        let _ = (&self.0).write_all(lines.as_bytes());
    }

    fn wants_listings(&self) -> bool {
        false
    }
}

/// A pattern for the method in any run: a hidden class's address varies.
fn pattern(method: &Method) -> String {
    let class = method.class.to_string();
    let class = class.split_once('/').map_or(class.clone(), |(name, _)| format!("{name}*"));
    format!("{}::{}", MethodPattern::writable(&class), MethodPattern::writable(method.name))
}

struct Search {
    runner: Runner,
    expected: Run,
    runs: usize,
    /// The last run's [`Journal`].
    journal: PathBuf,
}

pub fn run(command: &CommandLine) -> Result<ExitCode> {
    let mut runner = Runner::new()?;
    say(if command.uses_saved_code() { "Only the last, tiered run uses saved code." } else { command.kind_of_start() });
    let expected = runner.run(&command.interpreted(), &|| false, "Run 1, interpreted")?;
    let mut search = Search { journal: runner.scratch_file("methods"), runner, expected, runs: 1 };
    let status = search.investigate(command);
    match search.runner.interruption() {
        Some(status) => {
            say("Interrupted.");
            Ok(status.into())
        }
        None => status.map(ExitCode::from),
    }
}

/// Findings appear as they are made, so an interrupted search has still told what it knew.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

impl Search {
    /// Gives the exit status.
    fn investigate(&mut self, command: &CommandLine) -> Result<u8> {
        if let Some(difference) = self.differs(&command.interpreted(), "interpreted")? {
            let difference = difference.describe(["first run", "second run"]);
            say(&format!(
                "The program is not repeatable, so it cannot be bisected. Under -Xint it differs {difference}"
            ));
            return Ok(2);
        }
        let Some((failing, methods)) = self.reproduce(&command.cold())? else {
            if self.differs(command, "tiered")?.is_some() {
                say(
                    "The program differs from -Xint only when compilation is not repeatable, so it cannot be bisected.",
                );
                return Ok(2);
            }
            say(&format!("Output is identical to -Xint's ({}), so there is nothing to bisect.", self.expected.ending));
            if self.expected.ending != super::runs::Ending::Exited(0) {
                say(self.expected.errors().trim_end());
            }
            return Ok(0);
        };
        // The list already respects the user's own choice of methods, to which ours would only add.
        let unrestricted =
            failing.without(|word| word.to_lowercase().replace("command=compile", "").starts_with("-xx:compileonly"));
        let only = |methods: &[String]| unrestricted.with(&commands("compileonly", methods));
        let Some(needed) = self.needed_methods(&methods, &only)? else {
            say("No small set of compiled methods brings the difference back. It may depend on timing or on threads.");
            say(&format!("Reproduce it with:\n  {failing}"));
            return Ok(2);
        };
        let names: Vec<String> = needed.iter().map(|pattern| printable(&pattern.replace("::", "."))).collect();
        let company = if names.len() > 1 { format!(" (with {})", names[1..].join(", ")) } else { String::new() };
        say(&format!("Method: {}{company}", names[0]));
        let smallest = only(&needed);
        let pass = self.pass(&smallest)?;
        say(&format!("Pass:   {}", pass.unwrap_or("none; it is in building the graph or in generating code")));

        let remedies = commands("exclude", &needed[..1]).into_iter().chain(pass.map(|pass| disabling(&[pass])));
        for flag in remedies {
            let is_enough = self.differs(&failing.with(&[&flag]), "checking a remedy")?.is_none();
            let claim = if is_enough { "This flag avoids the fault" } else { "This flag is not enough by itself" };
            say(&format!("{claim}:\n  {}", quoted([flag])));
        }
        say(&format!("Reproduce it with:\n  {smallest}\nFound in {}.", count(self.runs, "run")));
        Ok(1)
    }

    fn differs(&mut self, command: &CommandLine, activity: &str) -> Result<Option<Difference>> {
        let check = |runner: &Runner| runner.interruption().map_or(Ok(()), |_| Err(String::from("interrupted")));
        check(&self.runner)?;
        self.runs += 1;
        let limit = self.expected.time * PATIENCE.0 + PATIENCE.1;
        let command = command.with(&[format!("-XX:CompiledMethodsFile={}", self.journal.display())]);
        fs::write(&self.journal, "").map_err(unwritable(&self.journal))?;
        let idle = || fs::metadata(&self.journal).ok()?.modified().ok()?.elapsed().ok();
        let run = self.runner.run(&command, &|| idle() > Some(limit), &format!("Run {}, {activity}", self.runs))?;
        check(&self.runner)?;
        self.expected.difference(&run)
    }

    /// A repeatable command that fails, and the methods that it compiles, in order.
    fn reproduce(&mut self, command: &CommandLine) -> Result<Option<(CommandLine, Vec<String>)>> {
        for flags in REPEATABLE {
            let command = command.with(flags);
            if let Some(difference) = self.differs(&command, &flags.join(" "))? {
                let (text, mut seen) = (fs::read_to_string(&self.journal).unwrap_or_default(), FxHashSet::default());
                let methods: Vec<String> = text.lines().filter(|&line| seen.insert(line)).map(String::from).collect();
                say(&format!("The results differ {}", difference.describe(["-Xint", &flags.join(" ")])));
                say(&format!("Searching {}.", count(methods.len(), "compiled method")));
                return Ok(Some((command, methods)));
            }
        }
        Ok(None)
    }

    /// The methods that fail when only they are compiled, the last to be compiled first.
    fn needed_methods(
        &mut self,
        mut candidates: &[String],
        only: &dyn Fn(&[String]) -> CommandLine,
    ) -> Result<Option<Vec<String>>> {
        if candidates.is_empty() || self.differs(&only(candidates), "checking the list of methods")?.is_none() {
            return Ok(None);
        }
        let mut needed = Vec::new();
        while !candidates.is_empty() && needed.len() < MOST_NEEDED_METHODS {
            let first = |count: usize| only(&[&needed[..], &candidates[..count]].concat());
            let index = self.first_needed(candidates.len(), first, "looking for the method")?;
            needed.push(candidates[index].clone());
            candidates = &candidates[..index];
            if self.differs(&only(&needed), "checking the method")?.is_some() {
                return Ok(Some(needed));
            }
        }
        Ok(None)
    }

    fn pass(&mut self, failing: &CommandLine) -> Result<Option<&'static str>> {
        let passes: Vec<&str> = crate::jit::optional_steps().collect();
        let first = |count: usize| failing.with(&[disabling(&passes[count..])]);
        if self.differs(&first(0), "without any pass")?.is_some() {
            return Ok(None);
        }
        Ok(Some(passes[self.first_needed(passes.len(), first, "looking for the pass")?]))
    }

    /// Given that `first(0)` is right and `first(count)` is not: an index at which one more makes it wrong.
    fn first_needed(&mut self, count: usize, first: impl Fn(usize) -> CommandLine, activity: &str) -> Result<usize> {
        let (mut right, mut wrong) = (0, count);
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            let activity = format!("{activity} among {}", wrong - right);
            *if self.differs(&first(middle), &activity)?.is_some() { &mut wrong } else { &mut right } = middle;
        }
        Ok(right)
    }
}

fn commands(kind: &str, patterns: &[String]) -> Vec<String> {
    patterns.iter().map(|pattern| format!("-XX:CompileCommand={kind},{pattern}")).collect()
}

fn disabling(passes: &[&str]) -> String {
    format!("-XX:DisablePass={}", passes.join(","))
}
