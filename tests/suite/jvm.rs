//! Compiling Java, running a JVM, and comparing two runs. The tests and the benchmarks share this file.

use std::env;
use std::error::Error;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// Under `target/`: compiled programs, HotSpot's outputs and failures to look at.
pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// The JDK for both JVMs: `JAVA_HOME`, else that of the `javac` on `PATH`.
pub static JDK: LazyLock<PathBuf> = LazyLock::new(|| {
    let javac = match env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Path::new(&home).join("bin/javac").canonicalize().ok(),
        None => env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(|folder| folder.join("javac").canonicalize().ok()),
    };
    javac.expect("install JDK 17, 21 or 25 and set JAVA_HOME to its folder").ancestors().nth(2).unwrap().into()
});

/// The executable that Cargo built, or the one that `BROMO` names.
pub fn bromo() -> Command {
    command(env::var_os("BROMO").unwrap_or(env!("CARGO_BIN_EXE_bromo").into()).as_ref())
}

pub fn hotspot() -> Command {
    command(&JDK.join("bin/java"))
}

/// A tool of the JDK's, such as `jar`, set to start quickly.
pub fn tool(name: &str) -> Command {
    let mut tool = command(&JDK.join("bin").join(name));
    tool.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]);
    tool
}

pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for name in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(name);
    }
    command.env("JAVA_HOME", &*JDK).env("LC_ALL", "C.UTF-8").stdin(Stdio::null());
    command.env("XDG_CACHE_HOME", Path::new(SCRATCH).join("cache"));
    // A group of its own lets a time-out end its children too.
    command.process_group(0);
    // SAFETY: between fork and exec, the closure makes only system calls.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // A JVM leaves these ignored if it inherits that, as it would from `nohup` or a background job.
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        });
    }
    command
}

pub struct Outcome {
    /// The command line, to repeat the run by hand.
    pub command: String,
    /// The exit status, or a fatal signal's number negated; `None` after a time-out.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command for at most `BROMO_TIMEOUT` seconds. Bromo survives a panic in its compiler, but a test does not.
pub fn run(command: &mut Command) -> Result<Outcome> {
    let outcome = run_unchecked(command)?;
    outcome.require(!outcome.stderr.contains("the compiler panicked"), "the compiler is at fault").map(|()| outcome)
}

pub fn run_unchecked(command: &mut Command) -> Result<Outcome> {
    let limit = Duration::from_secs(env::var("BROMO_TIMEOUT").map_or(Ok(120), |seconds| seconds.parse())?);
    let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
    let mut child = command.stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn()?;
    let status = child.wait_timeout(limit)?;
    if status.is_none() {
        // SAFETY: the child has not been reaped, so the group with its id is still its own.
        unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
        child.wait()?;
    }
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let text = |file: NamedTempFile| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Outcome {
        command: words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "),
        status: status.and_then(|status| status.code().or(status.signal().map(|signal| -signal))),
        stdout: text(stdout)?,
        stderr: text(stderr)?,
    })
}

impl Outcome {
    /// Fails, with this problem and what is known of the run, unless `holds`.
    pub fn require(&self, holds: bool, problem: &str) -> Result {
        if holds {
            return Ok(());
        }
        let status = self.status.map_or("timed out".into(), |status| format!("status {status}"));
        let stderr: Vec<&str> = self.stderr.lines().take(25).collect();
        Err(format!("{problem}\n{}\n{status}; standard error:\n{}", self.command, stderr.join("\n")).into())
    }

    pub fn succeeded(self) -> Result<Outcome> {
        self.require(self.status == Some(0), "the command failed").map(|()| self)
    }

    /// The index of the first line of standard output that is not as expected.
    pub fn first_difference(&self, expected: &Outcome) -> Option<usize> {
        let pairs = self.stdout.split_inclusive('\n').zip(expected.stdout.split_inclusive('\n'));
        (self.stdout != expected.stdout).then(|| pairs.take_while(|(ours, theirs)| ours == theirs).count())
    }

    /// Requires HotSpot's standard output and exit status, and no panic in any thread.
    pub fn agrees_with(&self, expected: &Outcome) -> Result {
        if let Some(index) = self.first_difference(expected) {
            let [theirs, ours] = [expected, self].map(|side| side.stdout.lines().nth(index).unwrap_or("(no more)"));
            self.require(false, &format!("line {} differs\n  HotSpot: {theirs}\n  Bromo:   {ours}", index + 1))?;
        }
        self.require(self.status == expected.status, &format!("HotSpot's status is {:?}", expected.status))?;
        self.require(!self.stderr.contains("panicked at"), "a thread panicked")
    }
}

/// The `.java` files directly in a folder of the project, sorted.
pub fn sources_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let files = fs::read_dir(Path::new(PROJECT).join(folder)).into_iter().flatten().flatten().map(|file| file.path());
    let mut sources: Vec<PathBuf> = files.filter(|path| path.extension().is_some_and(|end| end == "java")).collect();
    sources.sort();
    sources
}

/// The rest of each line of `source` that starts with `// NAME:`.
pub fn directives<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let start = format!("// {name}:");
    source.lines().filter_map(|line| Some(line.strip_prefix(&start)?.trim())).collect()
}

/// The `// jars:` that `source` names, where Debian installs them.
pub fn jars(source: &str) -> impl Iterator<Item = String> {
    directives(source, "jars").into_iter().flat_map(str::split_whitespace).map(|jar| format!("/usr/share/java/{jar}"))
}

fn class_path(source: &str, classes: &Path) -> String {
    jars(source).fold(classes.display().to_string(), |path, jar| format!("{path}:{jar}"))
}

/// Compiles a file into `classes`. It may import `library.*`, which is `tests/library`.
pub fn compile(source: &Path, classes: &Path) -> Result {
    let mut javac = tool("javac");
    let text = fs::read_to_string(source)?;
    javac.args(["-cp", &class_path(&text, classes)]).args(directives(&text, "javac"));
    javac.args(["-encoding", "UTF-8", "-nowarn", "-sourcepath", &format!("{PROJECT}/tests"), "-d"]);
    run(javac.args([classes, source]))?.succeeded().map(drop)
}

/// One Java file, compiled once for as long as it, the library and the JDK stay the same.
pub struct Program {
    pub name: String,
    pub source: String,
    pub classes: PathBuf,
    /// The C file of the same name, if there is one.
    native_source: Option<PathBuf>,
}

impl Program {
    pub fn new(path: &Path) -> Result<Program> {
        let name = path.file_stem().ok_or("a file without a name")?.to_string_lossy().into_owned();
        let source = fs::read_to_string(path)?;
        let mut hasher = DefaultHasher::new();
        let native_source = Some(path.with_extension("c")).filter(|file| file.exists());
        (&source, native_source.as_ref().map(fs::read).transpose()?, &*JDK, fs::read(JDK.join("release"))?)
            .hash(&mut hasher);
        for file in sources_in("tests/library").into_iter().filter(|_| source.contains("import library")) {
            fs::read(file)?.hash(&mut hasher);
        }
        let classes = Path::new(SCRATCH).join(format!("programs/{name}-{:016x}/classes", hasher.finish()));
        once(&classes.with_file_name("compiled"), || compile(path, &classes).map(|()| String::new()))?;
        Ok(Program { name, source, classes, native_source })
    }

    /// Builds the C file, for the processor that `vm` runs on, and gives the folder that has the library.
    fn native_library(&self, source: &Path, vm: &Command) -> Result<PathBuf> {
        let compiler = env::var("BROMO_CC").ok().filter(|_| vm.get_program() != hotspot().get_program());
        let folder = self.classes.with_file_name(if compiler.is_some() { "cross" } else { "native" });
        once(&folder.join("built"), || {
            let mut cc = command(compiler.as_deref().unwrap_or("cc").as_ref());
            cc.args(["-shared", "-fPIC", "-pthread", "-O1", "-Wall", "-Werror", "-o"]);
            cc.arg(folder.join(format!("lib{}.so", self.name))).arg(source);
            cc.args(["include", "include/linux"].map(|headers| format!("-I{}", JDK.join(headers).display())));
            Ok(run(&mut cc)?.succeeded()?.stderr)
        })?;
        Ok(folder)
    }

    /// It holds only a manifest, which makes the program an agent with every right.
    fn agent_jar(&self) -> Result<PathBuf> {
        let [manifest, jar, done] = ["manifest", "agent.jar", "packed"].map(|name| self.classes.with_file_name(name));
        once(&done, || {
            let rights = ["Redefine-Classes", "Retransform-Classes", "Set-Native-Method-Prefix"];
            let rights = rights.map(|right| format!("Can-{right}: true\n")).concat();
            fs::write(&manifest, format!("Premain-Class: {}\n{rights}", self.name))?;
            Ok(run(tool("jar").arg("cfm").args([&jar, &manifest]))?.succeeded()?.stderr)
        })?;
        Ok(jar)
    }

    pub fn directives(&self, name: &str) -> Vec<&str> {
        directives(&self.source, name)
    }

    /// Runs it in an empty folder, with its `// flags:` after those that `vm` already has.
    pub fn run(&self, vm: &mut Command, arguments: &[&str]) -> Result<Outcome> {
        let folder = tempfile::tempdir()?;
        vm.current_dir(&folder).args(self.directives("flags").into_iter().flat_map(str::split_whitespace));
        if let Some(source) = &self.native_source {
            let libraries = self.native_library(source, vm)?;
            vm.arg(format!("-Djava.library.path={}", libraries.display()));
            for options in self.directives("agentpath") {
                vm.arg(format!("-agentpath:{}/lib{}.so={options}", libraries.display(), self.name));
            }
        }
        for options in self.directives("premain") {
            vm.arg(format!("-javaagent:{}={options}", self.agent_jar()?.display()));
        }
        run(vm.args(["-cp", &class_path(&self.source, &self.classes), &self.name]).args(arguments))
    }
}

/// The text of `file`, which the first test that needs it makes, while any others wait.
pub fn once(file: &Path, make: impl FnOnce() -> Result<String>) -> Result<String> {
    fs::create_dir_all(file.parent().ok_or("a file without a folder")?)?;
    let lock = File::create(file.with_added_extension("lock"))?;
    lock.lock()?;
    if !file.exists() {
        let partial = file.with_added_extension("partial");
        fs::write(&partial, make()?)?;
        fs::rename(partial, file)?;
    }
    Ok(fs::read_to_string(file)?)
}
