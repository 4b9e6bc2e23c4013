//! The JDK's tools and JMX clients, looking into a running Bromo.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, Outcome, PROJECT, Program, Result};

type Test = fn() -> Result;

const TESTS: &[(&str, Test)] = &[
    ("those_of_the_jdk", those_of_the_jdk),
    ("those_of_a_made_home", those_of_a_made_home),
    ("files_are_private_and_removed", files_are_private_and_removed),
    ("they_can_be_turned_off", they_can_be_turned_off),
    ("beans_notify_and_obey", beans_notify_and_obey),
    ("jmx_asks_for_a_password", jmx_asks_for_a_password),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("tools::{name}"), move || Ok(test()?)))
}

fn program(name: &str) -> Result<Program> {
    Program::new(&Path::new(PROJECT).join(format!("tests/tools/{name}.java")))
}

/// A running `tests/tools/Patient.java`, in a folder of its own.
struct Patient {
    process: Child,
    folder: TempDir,
}

impl Patient {
    fn start(flags: &str) -> Result<Patient> {
        let (mut vm, folder) = (jvm::bromo(), tempfile::tempdir()?);
        vm.current_dir(&folder).args(["-Xmx64m", "-Dcolour=teal"]).args(flags.split_whitespace());
        vm.arg("-cp").arg(program("Patient")?.classes).args(["Patient", "wait"]);
        let process = vm.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut patient = Patient { process, folder };
        BufReader::new(patient.process.stdout.as_mut().ok_or("no output")?).read_line(&mut String::new())?;
        Ok(patient)
    }

    /// Runs a line in which `PID` is this process, and requires each of the texts in what it prints.
    fn shows(&self, tool: &dyn Fn(&str) -> Command, line: &str, texts: &[&str]) -> Result<Outcome> {
        let with_id = |text: &str| text.replace("PID", &self.process.id().to_string());
        let mut words = line.split(' ').map(with_id);
        let outcome = jvm::run(tool(&words.next().unwrap_or_default()).current_dir(&self.folder).args(words))?;
        let all = format!("{}{}", outcome.stdout, outcome.stderr);
        let missing = texts.iter().find(|text| !all.contains(&with_id(text)));
        outcome.require(missing.is_none(), &format!("expected {missing:?} in\n{all}")).map(|()| outcome)
    }

    /// Those of its counter file and its socket that exist.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let user = String::from_utf8(Command::new("id").arg("-un").output()?.stdout)?;
        let id = self.process.id();
        let all = [format!("/tmp/hsperfdata_{}/{id}", user.trim()), format!("/tmp/.java_pid{id}")];
        Ok(all.into_iter().map(PathBuf::from).filter(|path| path.exists()).collect())
    }

    /// `how` is a line for the program, or the flag for `kill`.
    fn end(&mut self, how: &str) -> Result {
        match how.starts_with('-') {
            true => _ = Command::new("kill").args([how, &self.process.id().to_string()]).status()?,
            false => writeln!(self.process.stdin.as_ref().ok_or("no input")?, "{how}")?,
        }
        // `wait` would close its input first, which is another way to end it.
        let _input = self.process.stdin.take();
        Ok(self.process.wait().map(drop)?)
    }
}

impl Drop for Patient {
    fn drop(&mut self) {
        if self.process.stdin.is_some() {
            _ = self.end("-TERM");
        }
    }
}

fn require(holds: bool, problem: &str) -> Result {
    if holds { Ok(()) } else { Err(problem.into()) }
}

fn look_with(tool: &dyn Fn(&str) -> Command) -> Result<Patient> {
    let patient = Patient::start("")?;
    patient.shows(tool, "jps -mv", &["PID Patient wait -Xmx64m -Dcolour=teal"])?;
    let locks = ["(a java.lang.Class for Patient)\n\tat Patient.main(", "ReentrantLock$NonfairSync)"];
    patient.shows(tool, "jstack -l PID", &locks)?;
    patient.shows(tool, "jmap -histo:live PID", &["  12345         197520  Patient$Hoarded\n"])?;
    patient.shows(tool, "jinfo PID", &["colour=teal", "-XX:MaxHeapSize=67108864", "java_command: Patient wait"])?;
    // Both searches of the heap took a full collection.
    let table = patient.shows(tool, "jstat -gccause PID", &["Heap Inspection Initiated GC"])?;
    let (names, figures) = table.stdout.split_once('\n').ok_or("no figures")?;
    let mut columns = names.split_whitespace().zip(figures.split_whitespace());
    table.require(columns.any(|column| column == ("FGC", "2")), &table.stdout)?;
    Ok(patient)
}

fn those_of_the_jdk() -> Result {
    let mut patient = look_with(&jvm::tool)?;
    let commands = "help\nhelp GC.heap_dump\nVM.version\nVM.uptime\nGC.run\nGC.heap_info\nVM.classloader_stats\nGC.finalizer_info\n\
                    GC.heap_dump -gz=1 'a dump.gz'\nGC.heap_dump 'a dump.gz'\nVM.set_flag HeapDumpPath late.hprof\n";
    fs::write(patient.folder.path().join("commands"), commands)?;
    let texts =
        ["\nThread.print\n", "-overwrite", "Bromo", " s\n", "eden space", "AppClassLoader", "created", "exists"];
    patient.shows(&jvm::tool, "jcmd PID -f commands", &texts)?;
    let unpacked = Command::new("gzip").arg("-dc").arg(patient.folder.path().join("a dump.gz")).output()?;
    require(unpacked.status.success() && unpacked.stdout.starts_with(b"JAVA PROFILE"), "the dump does not unpack")?;
    patient.shows(&jvm::tool, "jcmd PID gc.run", &["Unknown diagnostic command. Did you mean GC.run?"])?;
    patient.shows(&jvm::tool, "jinfo -flag MaxHeapSize=1 PID", &["cannot be changed"])?;
    patient.shows(&jvm::tool, "jinfo -flag +HeapDumpOnOutOfMemoryError PID", &[])?.succeeded()?;
    patient.end("exhaust")?;
    require(patient.folder.path().join("late.hprof").exists(), "the changed flags had no effect")
}

/// The home is first cut down to the commands of one that an earlier release made.
fn those_of_a_made_home() -> Result {
    let home = tempfile::tempdir()?;
    let make = || jvm::run(jvm::bromo().arg("--make-home").arg(home.path()))?.succeeded();
    let bin = home.path().join("bin");
    make()?;
    ["jcmd", "jdb", "jinfo", "jmap", "jps", "jstack", "jstat"]
        .iter()
        .try_for_each(|it| fs::remove_file(bin.join(it)))?;
    make()?;
    let tool = |name: &str| jvm::command(&bin.join(name));
    let patient = look_with(&tool)?;
    patient.shows(&tool, "jcmd PID VM.system_properties", &["colour=teal"])?;
    patient.shows(&tool, "jdb -version", &["jdb version"])?;
    for option in "class compiler gc gccapacity gcmetacapacity gcnew gcnewcapacity gcold gcoldcapacity".split(' ') {
        let table = patient.shows(&tool, &format!("jstat -{option} -t PID"), &[])?.succeeded()?;
        // Every column has a figure.
        table.require(table.stdout.split_whitespace().all(|word| word != "-"), &table.stdout)?;
    }
    Ok(())
}

fn files_are_private_and_removed() -> Result {
    for ending in ["return", "halt", "exhaust", "-TERM", "-ABRT", "-KILL"] {
        let mut patient =
            Patient::start("-XX:+StartAttachListener -XX:+ExitOnOutOfMemoryError -XX:-CreateCoredumpOnCrash")?;
        while patient.files()?.len() < 2 {
            require(patient.process.try_wait()?.is_none(), "the program has ended")?;
        }
        let files = patient.files()?;
        require(files.iter().all(|file| file.metadata().is_ok_and(|it| it.mode() & 0o777 == 0o600)), "not private")?;
        patient.end(ending)?;
        if ending == "-KILL" {
            // The next VM that runs for a while clears up, unless one of HotSpot's has taken the counter file first.
            Patient::start("")?.shows(&jvm::tool, "jps", &["PID"])?;
            _ = fs::remove_file(&files[1]);
        }
        require(patient.files()?.is_empty(), &format!("files are left after {ending}"))?;
    }
    Ok(())
}

fn they_can_be_turned_off() -> Result {
    let hidden = Patient::start("-XX:-UsePerfData -Xrs")?;
    require(hidden.files()?.iter().all(|file| !file.to_string_lossy().contains("hsperfdata")), "it has counters")?;
    hidden.shows(&jvm::tool, "jcmd PID VM.flags", &["-XX:-UsePerfData"])?;
    let closed = Patient::start("-XX:+DisableAttachMechanism -XX:+StartAttachListener")?;
    closed.shows(&jvm::tool, "jcmd PID VM.flags", &["does not support the attach mechanism"])?;
    require(closed.files()?.len() == 1, "expected only the counter file")
}

fn beans_notify_and_obey() -> Result {
    let program = program("Monitored")?;
    let run = |mut vm: Command| program.run(vm.args(["-Xmx128m", "-XX:+UseSerialGC", "-XX:MaxGCPauseMillis=70"]), &[]);
    run(jvm::bromo())?.agrees_with(&run(jvm::hotspot())?.succeeded()?)
}

/// The JDK's connector for local clients listens on every address, so nothing here lets it start.
fn jmx_asks_for_a_password() -> Result {
    let client = program("Patient")?;
    let mut configuration = tempfile::NamedTempFile::new()?;
    writeln!(configuration, "com.sun.management.enableThreadContentionMonitoring")?;
    let flag = format!("-Dcom.sun.management.config.file={}", configuration.path().display());
    let timed = client.run(jvm::bromo().arg(flag), &["contention"])?;
    timed.require(timed.stdout == "true\n", "the agent has not read its property")?;
    let remote = ["port=0", "host=127.0.0.1"].map(|setting| format!("-Dcom.sun.management.jmxremote.{setting}"));
    let refused = client.run(jvm::bromo().args(remote), &["contention"])?;
    refused.require(refused.status == Some(1) && refused.stderr.contains("Password file not found"), "no refusal")?;

    let patient = Patient::start("-Djava.rmi.server.hostname=127.0.0.1")?;
    let mut passwords = tempfile::NamedTempFile::new()?;
    writeln!(passwords, "monitorRole word")?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let settings =
        format!("host=127.0.0.1 port={port} rmi.port={port} ssl=false password.file={}", passwords.path().display());
    let start = format!("jcmd PID ManagementAgent.start jmxremote.{}", settings.replace(' ', " jmxremote."));
    patient.shows(&jvm::tool, &start, &[])?.succeeded()?;
    let answer = client.run(&mut jvm::hotspot(), &["connect", &port])?;
    answer.require(answer.stdout.trim() == patient.process.id().to_string(), &answer.stdout)?;
    patient.shows(&jvm::tool, "jcmd PID ManagementAgent.stop", &[])?.succeeded()?;
    patient.shows(&jvm::tool, "jcmd PID ManagementAgent.status", &["Agent: disabled"]).map(drop)
}
