//! Compilations that one run saves and another uses. HotSpot says what each run must print.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, Outcome, PROJECT, Program, Result};

type Test = fn(&Home) -> Result;

const TESTS: &[(&str, Test)] = &[
    ("is_reused", is_reused),
    ("changed_classes", changed_classes),
    ("changed_values", changed_values),
    ("changed_order_of_jars", changed_order_of_jars),
    ("changed_jdk", changed_jdk),
    ("changed_machine", changed_machine),
    ("numbers_like_addresses", numbers_like_addresses),
    ("damage", damage),
    ("under_a_debugger", under_a_debugger),
    ("killed_while_writing", killed_while_writing),
    ("twenty_runs_at_once", twenty_runs_at_once),
    ("secrets_stay_off_the_disk", secrets_stay_off_the_disk),
    ("tools_start_cold", tools_start_cold),
];

const RUN: &str = "-cp classes Remembered";
const HOT_METHODS: [&str; 7] =
    ["viaMethod", "viaSuperclass", "viaConstant", "viaStaticFinal", "viaHierarchy", "vectors", "late"];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("saved_code::{name}"), move || Ok(test(&Home::new()?)?)))
}

/// A working folder with a cache of its own, and with the classes of `tests/launcher/Remembered.java`.
struct Home {
    folder: TempDir,
    program: Program,
}

/// Whether the log has a line with that news of the method.
fn says(outcome: &Outcome, method: &str, news: &str) -> bool {
    let is_about = |line: &&str| line.contains(&format!(".{method}:"));
    outcome
        .stderr
        .lines()
        .filter(is_about)
        .any(|line| line.splitn(4, ' ').nth(3).is_some_and(|it| it.starts_with(news)))
}

fn require_reused(outcome: &Outcome, methods: &[&str], wanted: bool) -> Result {
    let problem = |method| format!("the saved code of {method} was {}", if wanted { "not reused" } else { "reused" });
    methods.iter().try_for_each(|method| outcome.require(says(outcome, method, "reused") == wanted, &problem(method)))
}

impl Home {
    fn new() -> Result<Home> {
        let program = Program::new(&Path::new(PROJECT).join("tests/launcher/Remembered.java"))?;
        let home = Home { folder: tempfile::tempdir()?, program };
        fs::create_dir(home.path("classes"))?;
        for class in fs::read_dir(&home.program.classes)?.flatten() {
            fs::copy(class.path(), home.path("classes").join(class.file_name()))?;
        }
        Ok(home)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `line` is split at spaces.
    fn bromo(&self, line: &str) -> Command {
        let mut bromo = jvm::bromo();
        bromo.current_dir(&self.folder).env("XDG_CACHE_HOME", self.folder.path());
        bromo.args(["-Xbatch", "-Xlog:startup=debug:stderr:none"]).args(line.split_whitespace());
        bromo
    }

    /// HotSpot's compilers intern a literal before its time.
    fn expected(&self, line: &str) -> Result<Outcome> {
        jvm::run(jvm::hotspot().current_dir(&self.folder).arg("-Xint").args(line.split_whitespace()))?.succeeded()
    }

    fn check(&self, line: &str) -> Result<Outcome> {
        let outcome = jvm::run(&mut self.bromo(line))?;
        outcome.agrees_with(&self.expected(line)?).map(|()| outcome)
    }

    /// Runs it until all its hot methods come from the cache.
    fn warm_up(&self, line: &str) -> Result {
        self.check(line)?;
        require_reused(&self.check(line)?, &HOT_METHODS, true)
    }

    /// The folder of the classes that the source gives with one text in place of another.
    fn variant(&self, old: &str, new: &str) -> Result<PathBuf> {
        let folder = tempfile::tempdir_in(&self.folder)?.keep();
        fs::write(folder.join("Remembered.java"), self.program.source.replace(old, new))?;
        jvm::compile(&folder.join("Remembered.java"), &folder).map(|()| folder)
    }

    fn saved_file(&self) -> Option<PathBuf> {
        let mut files = fs::read_dir(self.path("bromo")).into_iter().flatten().flatten().map(|file| file.path());
        files.find(|path| path.extension().is_some_and(|extension| extension == "code"))
    }

    fn wait_for_snapshot(&self) -> Result {
        Ok(File::open(self.path("bromo/lock")).map_or(Ok(()), |lock| lock.lock())?)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = self.wait_for_snapshot();
    }
}

/// The first run has no snapshot, so every class and method has another address in the second.
fn is_reused(home: &Home) -> Result {
    let first = home.check(RUN)?;
    HOT_METHODS.iter().try_for_each(|method| first.require(says(&first, method, "saved"), "a method was not saved"))?;
    let file = home.saved_file().ok_or("there is no file")?;
    first.require(file.metadata()?.permissions().mode() & 0o077 == 0, "others may read the file")?;
    home.wait_for_snapshot()?;
    require_reused(&home.check(RUN)?, &HOT_METHODS, true)?;
    for (flag, reason) in
        [("-Xshare:off", "-Xshare:off"), ("-XX:-UseSavedCode", "-XX:-UseSavedCode"), ("-Xcomp", "a flag")]
    {
        let (size, cold) = (file.metadata()?.len(), jvm::run(&mut home.bromo(&format!("{flag} {RUN}")))?);
        cold.require(cold.stderr.contains(&format!("saved code not used: {reason}")), "the log gives no reason")?;
        cold.require(file.metadata()?.len() == size && cold.stdout == first.stdout, "a cold run has used the file")?;
    }
    Ok(())
}

/// Each file keeps its time and, but for the last, its size.
fn changed_classes(home: &Home) -> Result {
    home.warm_up(RUN)?;
    let changes = [
        ("Step", "viaMethod", "i * 31", "i * 37"),
        ("Limit", "viaConstant", "7654321L", "7654329L"),
        ("Limit", "viaConstant", "1234567L", "1234569L"),
        ("Shape", "viaSuperclass", "return 2;", "return 3;"),
        ("Shape", "viaSuperclass", "int first = 1;", "long first = 1, second = 9;"),
    ];
    for (class, method, old, new) in changes {
        let (before, name) = (home.check(RUN)?, format!("{class}.class"));
        let file = home.path("classes").join(&name);
        let time = file.metadata()?.modified()?;
        fs::copy(home.variant(old, new)?.join(&name), &file)?;
        File::options().write(true).open(&file)?.set_modified(time)?;
        let after = home.check(RUN)?;
        after.require(after.stdout != before.stdout, "the change makes no difference")?;
        require_reused(&after, &[method], false)?;
        require_reused(&after, &["vectors"], true)?;
        require_reused(&home.check(RUN)?, &[method], true)?;
    }
    Ok(())
}

fn changed_values(home: &Home) -> Result {
    home.warm_up(RUN)?;
    let changes = [
        ("factor=5", "viaStaticFinal"),
        ("length=9", "viaStaticFinal"),
        ("factor=99", "viaStaticFinal"),
        ("triangle=true", "viaHierarchy"),
    ];
    for (property, method) in changes {
        let outcome = home.check(&format!("-D{property} {RUN}"))?;
        require_reused(&outcome, &[method], false)?;
        require_reused(&outcome, &["viaMethod"], true)?;
    }
    home.check(RUN).map(drop)
}

fn changed_order_of_jars(home: &Home) -> Result {
    for (jar, classes) in [("a.jar", home.path("classes")), ("b.jar", home.variant("i * 31", "i * 37")?)] {
        jvm::run(jvm::tool("jar").arg("cf").arg(home.path(jar)).arg("-C").arg(classes).arg("Step.class"))?
            .succeeded()?;
    }
    home.warm_up("-cp a.jar:b.jar:classes Remembered")?;
    let swapped = home.check("-cp b.jar:a.jar:classes Remembered")?;
    require_reused(&swapped, &["viaMethod"], false)?;
    require_reused(&swapped, &["viaConstant"], true)?;
    require_reused(&home.check("-cp a.jar:b.jar:classes Remembered")?, &["viaMethod"], true)
}

fn changed_jdk(home: &Home) -> Result {
    let (jdk, expected) = (home.path("jdk"), home.expected(RUN)?);
    crate::cache::copy_jdk(&jdk)?;
    let check = |is_reused| {
        let outcome = jvm::run(home.bromo(RUN).env("JAVA_HOME", &jdk))?;
        outcome.agrees_with(&expected).and_then(|()| require_reused(&outcome, &HOT_METHODS, is_reused))
    };
    check(false).and_then(|()| check(true))?;
    File::options().append(true).open(jdk.join("lib/modules"))?.set_modified(std::time::SystemTime::now())?;
    check(false).and_then(|()| check(true))
}

/// `-XX:UseAVX` takes a feature from the processor, as far as compiled code can tell.
fn changed_machine(home: &Home) -> Result {
    home.warm_up(RUN)?;
    #[cfg(target_arch = "x86_64")]
    if std::env::var_os("BROMO_EMULATOR").is_none() && is_x86_feature_detected!("avx2") {
        require_reused(&home.check(&format!("-XX:UseAVX=1 {RUN}"))?, &HOT_METHODS, false)?;
    }
    let wide = format!("-XX:-UseCompressedOops {RUN}");
    require_reused(&home.check(&wide)?, &HOT_METHODS, false)?;
    require_reused(&home.check(&wide)?, &HOT_METHODS, true)?;
    require_reused(&home.check(RUN)?, &HOT_METHODS, true)
}

fn damage(home: &Home) -> Result {
    let (expected, mut random) = (home.expected(RUN)?, fastrand::Rng::with_seed(21));
    home.warm_up(RUN)?;
    let file = home.saved_file().ok_or("there is no file")?;
    let whole = fs::read(&file)?;
    for round in 0..12 {
        let mut bytes = whole.clone();
        match round % 3 {
            0 => bytes.truncate(random.usize(..whole.len())),
            1 => (0..8).for_each(|_| bytes[random.usize(..whole.len())] ^= 1 << random.u8(..8)),
            _ => bytes[random.usize(..whole.len())..].fill(0xcc),
        }
        fs::write(&file, bytes)?;
        jvm::run(&mut home.bromo(RUN))?.agrees_with(&expected)?;
        require_reused(&jvm::run(&mut home.bromo(RUN))?, &HOT_METHODS, true)?;
    }
    fs::set_permissions(&file, Permissions::from_mode(0o666))?;
    require_reused(&home.check(RUN)?, &HOT_METHODS, false)?;
    require_reused(&home.check(RUN)?, &HOT_METHODS, true)
}

/// A kill seldom lands within a write, so the last record is also cut short as that would leave it.
fn killed_while_writing(home: &Home) -> Result {
    let mut killed = home.bromo(RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while home.saved_file().is_none_or(|file| file.metadata().is_ok_and(|it| it.len() == 0))
        && killed.try_wait()?.is_none()
    {
        std::thread::sleep(Duration::from_micros(100));
    }
    killed.kill().and_then(|()| killed.wait())?;
    let file = File::options().write(true).open(home.saved_file().ok_or("there is no file")?)?;
    file.set_len(file.metadata()?.len().saturating_sub(10))?;
    home.warm_up(RUN)
}

fn twenty_runs_at_once(home: &Home) -> Result {
    let expected = home.expected(RUN)?;
    let run = || jvm::run(&mut home.bromo(RUN))?.agrees_with(&expected);
    for _ in 0..2 {
        std::thread::scope(|scope| {
            let runs: Vec<_> = (0..20).map(|_| scope.spawn(|| run().map_err(|error| error.to_string()))).collect();
            runs.into_iter().try_for_each(|run| run.join().expect("no panic"))
        })?;
    }
    home.warm_up(RUN)
}

fn secrets_stay_off_the_disk(home: &Home) -> Result {
    const NUMBER: u32 = 0x1badf00d;
    const WIDE: u64 = 0x40c0_ffee_7ea5_ca1e;
    const LENGTH: u32 = 0x2d_6b39;
    const TEXT: &str = "Kx7q-of-the-environment";
    // As a literal of the class, this one is in the cache, and so shows that the search would find the others.
    const OPEN: u32 = 0x5eed1e55;
    let classes = Program::new(&Path::new(PROJECT).join("tests/launcher/Secrets.java"))?.classes;
    for size in ["", "large"] {
        let line = format!("-Dlength={LENGTH} -cp {} Secrets {NUMBER} {size}", classes.display());
        let run = |vm: &mut Command| jvm::run(vm.env("SECRET_NUMBER", WIDE.to_string()).env("SECRET_TEXT", TEXT));
        let expected = run(jvm::hotspot().current_dir(&home.folder).args(line.split_whitespace()))?.succeeded()?;
        (0..2).try_for_each(|_| run(&mut home.bromo(&line))?.agrees_with(&expected))?;
    }
    home.wait_for_snapshot()?;
    let files = fs::read_dir(home.path("bromo"))?.flatten().map(|file| fs::read(file.path()));
    let cache = files.collect::<std::io::Result<Vec<_>>>()?.concat();
    let holds = |bytes: &[u8]| memchr::memmem::find(&cache, bytes).is_some();
    // Tables hold numbers in seven bits to a byte, and aarch64's instructions in halves.
    let holds_number = |number: u32| {
        let halves = [number & 0xffff, number >> 16];
        let moves =
            |pair: &[u8]| pair.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) >> 5 & 0xffff).eq(halves);
        let in_code = |file: &[u8]| file.windows(8).any(moves);
        let saved = home.saved_file().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        holds(&number.to_le_bytes()) || postcard::to_allocvec(&number).is_ok_and(|it| holds(&it)) || in_code(&saved)
    };
    let start_of_text = u32::from_le_bytes(*TEXT.as_bytes().first_chunk().ok_or("a short text")?);
    let numbers = [NUMBER, WIDE as u32, (WIDE >> 32) as u32, LENGTH, start_of_text];
    if let Some(number) = numbers.into_iter().find(|&number| holds_number(number)) {
        return Err(format!("the cache holds {number:#x}").into());
    }
    match [TEXT.into(), NUMBER.to_string(), WIDE.to_string()].into_iter().find(|text| holds(text.as_bytes())) {
        Some(text) => Err(format!("the cache holds {text}").into()),
        None if holds_number(OPEN) => Ok(()),
        None => Err("the search finds not even a literal".into()),
    }
}

/// A later run gives each class's address a new value, and must leave a number alone that only looks like one.
fn numbers_like_addresses(home: &Home) -> Result {
    const LINE: &str = "-cp . Lookalike";
    const NO_ADDRESS: &str = "0000000000000";
    let source = fs::read_to_string(Path::new(PROJECT).join("tests/launcher/Lookalike.java"))?;
    let address_with = |constant: &str, flags: &str| -> Result<String> {
        fs::write(home.path("Lookalike.java"), source.replace(NO_ADDRESS, constant))?;
        jvm::compile(&home.path("Lookalike.java"), home.folder.path())?;
        let outcome = home.check(&format!("{flags} {LINE}"))?;
        Ok(outcome.stderr.lines().find_map(|line| line.strip_prefix("class at ")).ok_or("no address")?.into())
    };
    home.check(RUN)?;
    home.wait_for_snapshot()?;
    let address = address_with(NO_ADDRESS, "")?;
    // Without the snapshot, the class lies elsewhere.
    match [address_with(&address, "")? == address, address_with(&address, "-Xverify:all")? == address] {
        [true, false] => Ok(()),
        other => Err(format!("the class was not where the test needs it: {other:?}").into()),
    }
}

/// Such code keeps more variables, so it is not that of plain runs.
fn under_a_debugger(home: &Home) -> Result {
    let line = format!("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0 {RUN}");
    home.warm_up(RUN)?;
    require_reused(&home.check(&line)?, &HOT_METHODS, false)?;
    require_reused(&home.check(&line)?, &HOT_METHODS, true)
}

fn tools_start_cold(home: &Home) -> Result {
    let run = |flags: &str| {
        let mut bromo = jvm::bromo();
        bromo.current_dir(&home.folder).env("XDG_CACHE_HOME", home.folder.path());
        jvm::run(bromo.args(format!("{flags} {RUN}").split_whitespace()))?.succeeded()
    };
    let row = |outcome: &Outcome| {
        let line = outcome.stdout.lines().find_map(|line| line.trim().strip_prefix("saved code"));
        Vec::from_iter(line.unwrap_or_default().split_whitespace()).join(" ")
    };
    let (compared, bisected) = (run("-Xcompare:1")?, run("-Xbisect")?);
    compared.require(row(&compared) == "- unused", "the table does not say that the runs were cold")?;
    bisected.require(bisected.stdout.starts_with("Each run starts cold"), "it does not say that the runs were cold")?;
    compared.require(home.saved_file().is_none(), "a tool's run has saved code")?;
    let asked = run("-Xcompare:1 -Xversus:-XX:+UseSavedCode")?;
    asked.require(row(&asked) == "- unused used" && home.saved_file().is_some(), "the rival was not warm")
}
