//! The start-up cache. What a run prints with `-Xshare:off` says what it must print with the cache.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, JDK, Outcome, PROJECT, Program, Result};

type Test = fn(&Home) -> Result;

const TESTS: &[(&str, Test)] = &[
    ("twenty_first_runs", twenty_first_runs),
    ("killed_while_writing", killed_while_writing),
    ("damage", damage),
    ("changed_jar", changed_jar),
    ("changed_jdk", changed_jdk),
    ("one_snapshot_serves_many_runs", one_snapshot_serves_many_runs),
    ("the_executable_may_move", the_executable_may_move),
    ("secrets_stay_off_the_disk", secrets_stay_off_the_disk),
    ("tight_limits", tight_limits),
    ("a_failure_is_not_repeated", a_failure_is_not_repeated),
    ("settings_of_the_jdk", settings_of_the_jdk),
    ("warnings_are_not_lost", warnings_are_not_lost),
    ("unusable_folders", unusable_folders),
    ("bounded_size", bounded_size),
    ("warmup_class_is_current", warmup_class_is_current),
];

const USED: &str = "cache used";

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("cache::{name}"), move || Ok(test(&Home::new()?)?)))
}

fn require(holds: bool, problem: &str) -> Result {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// A working folder with a cache of its own, in which `tests/launcher/Surroundings.java` runs.
struct Home {
    folder: TempDir,
    classes: PathBuf,
}

impl Home {
    fn new() -> Result<Home> {
        let program = Program::new(&Path::new(PROJECT).join("tests/launcher/Surroundings.java"))?;
        Ok(Home { folder: tempfile::tempdir()?, classes: program.classes })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `line` is split at spaces, and `adjust` may change anything else.
    fn run(&self, line: &str, adjust: &dyn Fn(&mut Command)) -> Result<Outcome> {
        let mut bromo = jvm::bromo();
        bromo.current_dir(&self.folder).env("XDG_CACHE_HOME", self.folder.path()).env("CLASSPATH", &self.classes);
        adjust(bromo.arg("-Xlog:startup:stderr").args(line.split_whitespace()));
        jvm::run(&mut bromo)?.succeeded()
    }

    /// Requires the usual output, and `verdict` in the log. Then waits for any snapshot that is being made.
    fn check_with(&self, line: &str, verdict: &str, adjust: &dyn Fn(&mut Command)) -> Result<Outcome> {
        let outcome = self.run(line, adjust)?;
        outcome.agrees_with(&self.run(&format!("-Xshare:off {line}"), adjust)?)?;
        outcome.require(outcome.stderr.contains(verdict), &format!("the log does not say '{verdict}'"))?;
        self.wait().map(|()| outcome)
    }

    fn check(&self, verdict: &str) -> Result {
        self.check_with("Surroundings", verdict, &|_| ()).map(drop)
    }

    fn wait(&self) -> Result {
        Ok(File::open(self.path("bromo/lock")).map_or(Ok(()), |lock| lock.lock())?)
    }

    fn snapshots(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path("bromo")).into_iter().flatten().flatten().map(|file| file.path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "snapshot")).collect()
    }
}

fn twenty_first_runs(home: &Home) -> Result {
    let expected = home.run("-Xshare:off Surroundings", &|_| ())?;
    require(!home.path("bromo").exists(), "-Xshare:off made the cache folder")?;
    let run = || home.run("Surroundings", &|_| ())?.agrees_with(&expected);
    std::thread::scope(|scope| {
        let runs: Vec<_> = (0..20).map(|_| scope.spawn(|| run().map_err(|error| error.to_string()))).collect();
        runs.into_iter().try_for_each(|run| run.join().expect("no panic"))
    })?;
    home.wait()?;
    let [snapshot] = &home.snapshots()[..] else { return Err("there is not exactly one snapshot".into()) };
    for path in [snapshot, &home.path("bromo")] {
        require(path.metadata()?.permissions().mode() & 0o077 == 0, "others may read the cache")?;
    }
    home.check(USED)
}

fn killed_while_writing(home: &Home) -> Result {
    let (partial, work) = (home.path("bromo/work/snapshot"), home.path("bromo/work/placeholder"));
    // The write may end before the signal arrives, and then it takes another attempt.
    for _ in 0..20 {
        home.run("Surroundings", &|_| ())?;
        let lock = File::open(home.path("bromo/lock"))?;
        while !partial.exists() && lock.try_lock().is_err() {
            std::thread::sleep(Duration::from_micros(200));
        }
        // The writer is the one process that works in this test's own folder.
        let writer = fs::read_dir("/proc")?.flatten().find_map(|process| {
            let is_writer = process.path().join("cwd").read_link().ok()? == work.canonicalize().ok()?;
            process.file_name().to_str()?.parse().ok().filter(|_| is_writer)
        });
        if let Some(writer) = writer {
            // SAFETY: `kill` has no preconditions.
            unsafe { libc::kill(writer, libc::SIGKILL) };
        }
        drop(lock);
        home.wait()?;
        if partial.exists() {
            home.check("there is no snapshot")?;
            require(!partial.exists(), "the partial file was left")?;
            return home.check(USED);
        }
        home.snapshots().iter().try_for_each(fs::remove_file)?;
    }
    Err("no write was interrupted".into())
}

fn damage(home: &Home) -> Result {
    home.check("making one")?;
    let path = home.snapshots().pop().ok_or("no snapshot was made")?;
    fs::write(path.with_extension("checked"), "nonsense")?;
    home.check(USED)?;

    let flip_a_bit_unseen = |file: &File| {
        let (before, mut byte) = (file.metadata()?, [0]);
        file.read_exact_at(&mut byte, before.len() / 2)?;
        file.write_all_at(&[byte[0] ^ 1], before.len() / 2)?;
        file.set_modified(before.modified()?)
    };
    for harm in [flip_a_bit_unseen, |file: &File| file.set_len(100_000), |file: &File| file.set_len(0)] {
        harm(&File::options().read(true).write(true).open(&path)?)?;
        home.check("it is damaged; making one")?;
        home.check(USED)?;
    }
    Ok(())
}

fn changed_jar(home: &Home) -> Result {
    home.check("making one")?;
    for word in ["first", "other"] {
        let main = format!("public static void main(String[] arguments) {{ System.out.print(\"{word}\"); }}");
        fs::write(home.path("Main.java"), format!("class Main {{ {main} }}"))?;
        jvm::compile(&home.path("Main.java"), home.folder.path())?;
        jvm::run(jvm::tool("jar").current_dir(&home.folder).args(["cfe", "main.jar", "Main", "Main.class"]))?;
        let outcome = home.check_with("-jar main.jar", USED, &|_| ())?;
        outcome.require(outcome.stdout == word, "the old jar ran")?;
    }
    Ok(())
}

/// Makes a JDK with a class library of its own, and links for all else.
pub fn copy_jdk(jdk: &Path) -> Result {
    fs::create_dir_all(jdk.join("lib"))?;
    fs::copy(JDK.join("lib/modules"), jdk.join("lib/modules"))?;
    for file in fs::read_dir(&*JDK)?.chain(fs::read_dir(JDK.join("lib"))?).flatten().map(|file| file.path()) {
        // The two that exist already stay as they are.
        _ = symlink(&file, jdk.join(file.strip_prefix(&*JDK)?));
    }
    Ok(())
}

/// The same folder, with the same `release` file, comes to hold another class library.
fn changed_jdk(home: &Home) -> Result {
    let (jdk, modules) = (home.path("jdk"), home.path("jdk/lib/modules"));
    copy_jdk(&jdk)?;
    let check = |verdict| home.check_with("Surroundings", verdict, &|bromo| _ = bromo.env("JAVA_HOME", &jdk));
    check("making one")?;
    check(USED)?;

    let (old, new) = ("Java Platform API Specification", "Some Different Library Entirely");
    let (bytes, file) = (fs::read(&modules)?, File::options().write(true).open(&modules)?);
    for (offset, _) in
        (0..).zip(bytes.windows(old.len())).filter(|(_, text)| text[0] == b'J' && *text == old.as_bytes())
    {
        file.write_all_at(new.as_bytes(), offset)?;
    }
    for verdict in ["making one", USED] {
        let outcome = check(verdict)?;
        outcome.require(outcome.stdout.contains(new), "the old library ran")?;
    }
    Ok(())
}

fn one_snapshot_serves_many_runs(home: &Home) -> Result {
    let secret = "not-for-later-runs";
    let line = format!("-Dpassword={secret} Surroundings {secret}");
    home.check_with(&line, "making one", &|bromo| _ = bromo.env("GREETING", secret).env("TZ", "Asia/Tokyo"))?;
    let snapshot = fs::read(home.snapshots().pop().ok_or("no snapshot was made")?)?;
    require(!snapshot.windows(secret.len()).any(|text| text == secret.as_bytes()), "the first run's words were saved")?;

    let elsewhere = home.path("ailleurs, très loin €");
    fs::create_dir(&elsewhere)?;
    fs::write(elsewhere.join("note.txt"), "a note\n")?;
    fs::create_dir(home.path("other"))?;
    home.check_with("Surroundings é", USED, &|bromo| {
        bromo.current_dir(&elsewhere).env("GREETING", "hello").env("TZ", "America/Lima");
        bromo.env("CLASSPATH", format!(".:{}", home.classes.display()));
        bromo.stdin(File::open(elsewhere.join("note.txt")).expect("it was just written"));
    })?;
    let user_dir = format!("-Duser.dir={}", home.path("other").display());
    for flags in
        ["-Da=1 -Da=2 -Dempty", "-Xmx40m -Xss4m", "-Djava.io.tmpdir=other", &user_dir, "-XX:+VerifyAfterGC -Xmn256k"]
    {
        home.check_with(&format!("{flags} Surroundings"), USED, &|_| ())?;
    }

    let runs: Result<Vec<_>> = (0..12).map(|_| home.run("Surroundings random", &|_| ())).collect();
    let runs = runs?;
    for line in 0..4 {
        let values: HashSet<_> = runs.iter().map(|run| run.stdout.lines().nth(line)).collect();
        require(values.len() > 1, &format!("every run printed {values:?}"))?;
    }
    Ok(())
}

/// Its address is random, unless a run turns that off as a debugger does.
fn the_executable_may_move(home: &Home) -> Result {
    // SAFETY: between fork and exec, the closure makes one system call.
    let fix = |vm: &mut Command| unsafe { _ = vm.pre_exec(|| Ok(_ = libc::personality(libc::ADDR_NO_RANDOMIZE as _))) };
    home.check_with("Surroundings", "making one", &fix)?;
    home.check_with("Surroundings", USED, &fix)?;
    // Compiled code enters the interpreter by the address that the snapshot's methods hold.
    home.check_with("-Xbatch -XX:CompileThreshold=10 Surroundings", USED, &|_| ())?;
    let runs: Result<HashSet<_>> = (0..3).map(|_| Ok(home.run("Surroundings address", &|_| ())?.stdout)).collect();
    let is_random = fs::read_to_string("/proc/sys/kernel/randomize_va_space")?.trim() != "0";
    require(runs?.len() > 1 || !is_random, "the executable is always at the same address")
}

fn secrets_stay_off_the_disk(home: &Home) -> Result {
    const SECRET: &str = "hunter2";
    let check = |verdict, suffix: &str| {
        let define = |name: &str| format!("-D{name}={SECRET}{suffix}");
        fs::write(home.path("flags"), define("user.password"))?;
        let names = ["java.naming.security.credentials", "jdk.module.key", "sun.token", "password"];
        let outcome =
            home.check_with(&format!("{} @flags Surroundings", names.map(define).join(" ")), verdict, &|vm| {
                vm.env("JAVA_TOOL_OPTIONS", define("java.tool")).env("JDK_JAVA_OPTIONS", define("jdk.launcher"));
                vm.env("_JAVA_OPTIONS", define("file.key"));
            })?;
        outcome.require(outcome.stdout.matches(&format!("={SECRET}{suffix}\n")).count() == 8, "a value was lost")
    };
    check("making one", "")?;
    check(USED, "-changed")?;
    let wide: Vec<u8> = SECRET.encode_utf16().flat_map(u16::to_ne_bytes).collect();
    for file in fs::read_dir(home.path("bromo"))? {
        let (path, forms) = (file?.path(), [SECRET.as_bytes(), &wide]);
        let bytes = fs::read(&path)?;
        let has_secret = forms.iter().any(|form| memchr::memmem::find(&bytes, form).is_some());
        require(!has_secret, &format!("{} holds a property's value", path.display()))?;
    }
    // The boot overwrites this one, which a snapshot made without it cannot know.
    home.check_with("-Djava.version=1 Surroundings", "the boot depends on java.version", &|_| ()).map(drop)
}

/// The limits of one run neither spoil the snapshot nor keep a later run from making it.
fn tight_limits(home: &Home) -> Result {
    let limits = [(libc::RLIMIT_NOFILE, 20, "may open only 20 files"), (libc::RLIMIT_FSIZE, 1 << 20, "may not write")];
    for (resource, most, verdict) in limits {
        home.check_with("Surroundings", verdict, &|bromo| {
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            // SAFETY: between fork and exec, the closure makes one system call.
            unsafe { bromo.pre_exec(move || Ok(_ = libc::setrlimit(resource, &limit))) };
        })?;
        require(home.snapshots().is_empty(), "a snapshot was made")?;
    }
    home.check("making one")?;
    home.check(USED)
}

fn a_failure_is_not_repeated(home: &Home) -> Result {
    fs::DirBuilder::new().mode(0o700).create(home.path("bromo"))?;
    fs::write(home.path("bromo/work"), "in the way")?;
    home.check("; making one")?;
    home.check("no snapshot can be made with these settings: File exists")?;
    fs::remove_file(home.path("bromo/work"))?;
    for file in fs::read_dir(home.path("bromo"))? {
        File::open(file?.path())?.set_modified(SystemTime::now() - Duration::from_secs(3601))?;
    }
    home.check("; making one")?;
    home.check(USED)
}

fn settings_of_the_jdk(home: &Home) -> Result {
    home.check("making one")?;
    for (flags, locale) in [
        ("", "C"),
        ("--limit-modules java.base -Djava.lang.Integer.IntegerCache.high=200", "C.UTF-8"),
        ("-Duser.language=de -Duser.country=DE -Dfile.encoding=ISO-8859-1", "C.UTF-8"),
        ("-ea -XX:MaxDirectMemorySize=1m --add-opens java.base/java.lang=ALL-UNNAMED", "C.UTF-8"),
    ] {
        for verdict in ["making one", USED] {
            home.check_with(&format!("{flags} Surroundings"), verdict, &|bromo| _ = bromo.env("LC_ALL", locale))?;
        }
    }
    home.check_with("-p . Surroundings", "the boot depends on jdk.module.path", &|_| ())?;
    home.check(USED)
}

fn warnings_are_not_lost(home: &Home) -> Result {
    for verdict in ["making one", "the boot prints a message"] {
        let outcome = home.check_with("--add-opens no.such/p=ALL-UNNAMED Surroundings", verdict, &|_| ())?;
        outcome.require(outcome.stderr.contains("Unknown module: no.such"), "the warning is missing")?;
    }
    Ok(())
}

fn unusable_folders(home: &Home) -> Result {
    home.check_with("Surroundings", "cannot make", &|bromo| _ = bromo.env("XDG_CACHE_HOME", "/dev/null"))?;
    home.check_with("Surroundings", "nor HOME", &|bromo| _ = bromo.env("XDG_CACHE_HOME", "here").env_remove("HOME"))?;
    fs::create_dir(home.path("bromo"))?;
    fs::set_permissions(home.path("bromo"), Permissions::from_mode(0o777))?;
    home.check("is not this user's alone")?;
    require(fs::read_dir(home.path("bromo"))?.count() == 0, "something was written where others can change it")
}

fn bounded_size(home: &Home) -> Result {
    fs::create_dir(home.path("bromo"))?;
    fs::set_permissions(home.path("bromo"), Permissions::from_mode(0o700))?;
    (0..40).try_for_each(|number| fs::write(home.path(&format!("bromo/{number}.snapshot")), "from an old build"))?;
    home.check("making one")?;
    require(home.snapshots().len() == 12, "the folder does not hold twelve snapshots")?;
    home.check(USED)
}

fn warmup_class_is_current(home: &Home) -> Result {
    require_current_class(&Path::new(PROJECT).join("runtime/src/jdk/cache/Warmup.java"), home.folder.path())
}

/// Requires the class file that is checked in beside `source` to be what that compiles to. Another release's `javac`
/// writes other bytes, so with those this shows only that it compiles.
pub fn require_current_class(source: &Path, scratch: &Path) -> Result {
    let outcome =
        jvm::run(jvm::tool("javac").args(["--release", "17", "-g:none", "-d"]).args([scratch, source]))?.succeeded()?;
    let stored = source.with_extension("class");
    let is_same = fs::read(scratch.join(stored.file_name().unwrap_or_default()))? == fs::read(&stored)?;
    let is_release_17 = fs::read_to_string(JDK.join("release"))?.contains("JAVA_VERSION=\"17");
    outcome.require(is_same || !is_release_17, "the class file is out of date: see the comment in its source")
}
