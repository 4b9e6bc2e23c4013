//! Starting and ending the process: the ways to name a program, flags, signals and bad input.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::jvm::{self, JDK, Outcome, PROJECT, Program, Result};
use crate::packages::RELEASE;

type Test = fn(&Folder) -> Result;

const TESTS: &[(&str, Test)] = &[
    ("class_path", class_path),
    ("split_packages", split_packages),
    ("jars", jars),
    ("modules", modules),
    ("source_files", source_files),
    ("argument_files", argument_files),
    ("option_variables", option_variables),
    ("flags_reach_the_program", flags_reach_the_program),
    ("hotspots_flags", hotspots_flags),
    ("flags_that_change_behaviour", flags_that_change_behaviour),
    ("a_blackhole_keeps_its_arguments", a_blackhole_keeps_its_arguments),
    ("files_of_flags", files_of_flags),
    ("information", information),
    ("log_files", log_files),
    ("signals_run_hooks", signals_run_hooks),
    ("inherited_state", inherited_state),
    ("closed_pipe", closed_pipe),
    ("hotspot_is_not_mapped", hotspot_is_not_mapped),
    ("bad_programs", bad_programs),
    ("bad_flags", bad_flags),
    ("finding_the_jdk", finding_the_jdk),
    ("crash_report", crash_report),
    ("actions_on_a_crash", actions_on_a_crash),
    ("made_home", made_home),
    ("made_home_spares_other_files", made_home_spares_other_files),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    TESTS.iter().map(|&(name, test)| Trial::test(format!("launcher::{name}"), move || Ok(test(&Folder::new()?)?)))
}

/// A working folder that starts with the classes of `tests/launcher/Probe.java`. Command lines are split at spaces.
struct Folder(TempDir);

impl Folder {
    fn new() -> Result<Folder> {
        let folder = Folder(tempfile::tempdir()?);
        let probe = Program::new(&Path::new(PROJECT).join("tests/launcher/Probe.java"))?;
        for file in fs::read_dir(probe.classes)?.flatten() {
            fs::copy(file.path(), folder.0.path().join(file.file_name()))?;
        }
        Ok(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result {
        fs::create_dir_all(self.path(name).with_file_name(""))?;
        Ok(fs::write(self.path(name), contents)?)
    }

    fn run(&self, command: &mut Command, line: &str) -> Result<Outcome> {
        jvm::run(command.current_dir(&self.0).args(line.split_whitespace()))
    }

    fn tool(&self, name: &str, line: &str) -> Result {
        self.run(&mut jvm::tool(name), line)?.succeeded().map(drop)
    }

    fn agrees(&self, line: &str) -> Result {
        self.agrees_with(&[], line)
    }

    fn agrees_with(&self, variables: &[(&str, &str)], line: &str) -> Result {
        let expected = self.run(jvm::hotspot().envs(variables.iter().copied()), line)?;
        expected.require(!expected.stdout.is_empty(), "HotSpot itself gave no result")?;
        self.run(jvm::bromo().envs(variables.iter().copied()), line)?.agrees_with(&expected)
    }

    fn prints(&self, line: &str, text: &str) -> Result {
        let outcome = self.run(&mut jvm::bromo(), line)?.succeeded()?;
        outcome.require(outcome.stdout.contains(text), &format!("no '{text}' in:\n{}", outcome.stdout))
    }

    fn refuses(&self, line: &str, cause: &str) -> Result {
        was_refused(&self.run(&mut jvm::bromo(), line)?, cause)
    }
}

fn was_refused(outcome: &Outcome, cause: &str) -> Result {
    let names_cause = outcome.stderr.contains(cause) || outcome.stdout.contains(cause);
    outcome.require(outcome.status == Some(1) && names_cause, &format!("expected status 1 and '{cause}'"))
}

fn class_path(folder: &Folder) -> Result {
    folder.write("lib/notes.txt", "")?;
    folder.tool("jar", "cf lib/probe.jar Probe.class")?;
    for flag in ["", "-cp nothing:.", "-classpath lib/*:empty/*", "--class-path=lib/probe.jar"] {
        folder.agrees(&format!("{flag} Probe properties java.class.path sun.java.command"))?;
    }
    folder.agrees_with(&[("CLASSPATH", "lib/*")], "Probe properties java.class.path")?;
    folder.agrees("-Xbootclasspath/a:lib/probe.jar:lib -cp nothing Probe resource notes.txt")
}

/// The VM reads most of a package's classes itself, and must find the copies that the JDK's loader would.
fn split_packages(folder: &Folder) -> Result {
    let program = Program::new(&Path::new(PROJECT).join("tests/launcher/ClassPaths.java"))?;
    fs::copy(program.classes.join("ClassPaths.class"), folder.path("ClassPaths.class"))?;
    folder.run(&mut jvm::bromo(), "ClassPaths write")?.succeeded()?;
    folder.tool("keytool", "-genkeypair -keystore keys -storepass password -alias test -keyalg EC -dname CN=Test")?;
    folder.tool("jarsigner", "-keystore keys -storepass password signed.jar test")?;
    folder.agrees("-cp .:folder:a.jar:missing.jar:sealed.jar:signed.jar:orphans.jar:last.jar ClassPaths")
}

fn jars(folder: &Folder) -> Result {
    folder.write("données/data.txt", "")?;
    folder.write("manifest", "Main-Class: Probe\r\nClass-Path: données/\r\nAdd-Opens: java.base/java.lang\r\n")?;
    folder.tool("jar", "cfm app.jar manifest Probe.class")?;
    folder.agrees("-jar app.jar resource data.txt")?;
    folder.agrees("-cp ignored -jar -Dx=1 app.jar properties java.class.path x")?;
    folder.agrees("-jar app.jar opens")?;
    folder.tool("jar", "cf plain.jar Probe.class")?;
    folder.refuses("-jar plain.jar", "no main manifest attribute")?;
    folder.refuses("-jar manifest", "manifest")?;
    folder.refuses("-jar missing.jar", "missing.jar")
}

fn modules(folder: &Folder) -> Result {
    let main = |text: &str| {
        format!("package p; class Main {{ public static void main(String[] a) {{ System.out.println({text}); }} }}")
    };
    folder.write("app/module-info.java", "module app { }")?;
    folder.write("app/Main.java", main("Main.class.getModule() + a[0]"))?;
    folder.tool("javac", "-d mods/app app/module-info.java app/Main.java")?;
    folder.write("patch/Main.java", main("\"patched\""))?;
    folder.tool("javac", "-d patch patch/Main.java")?;
    folder.agrees("-p mods -m app/p.Main -version")?;
    folder.agrees("--module-path=mods --patch-module app=patch --module=app/p.Main")?;
    folder.agrees("-p mods --describe-module app")?;
    folder.agrees("--limit-modules java.logging --list-modules")?;
    folder.agrees("--add-opens java.base/java.lang=ALL-UNNAMED Probe opens")?;
    folder.refuses("-p mods -m absent", "absent")
}

fn source_files(folder: &Folder) -> Result {
    folder.write("Queens.java", fs::read(Path::new(PROJECT).join("examples/Queens.java"))?)?;
    folder.agrees("Queens.java 8")?;
    folder
        .write("script", "#!/bin/false\nclass S { public static void main(String[] a) { System.out.print(a[0]); } }")?;
    folder.agrees("--source 17 script word")?;
    if *RELEASE >= 21 {
        folder.write("Bare.java", "void main() { System.out.println(getClass()); }")?;
        folder.agrees(&format!("--enable-preview --source {} Bare.java", *RELEASE))?;
    }
    if *RELEASE >= 25 {
        folder.write("First.java", "void main(String[] a) { IO.println(new p.Second() + a[0]); }")?;
        folder.write("p/Second.java", "package p; public record Second() { }")?;
        folder.agrees("First.java word")?;
    }
    folder.write("Broken.java", "class Broken { int }")?;
    folder.refuses("Broken.java", "Broken.java:1")
}

fn argument_files(folder: &Folder) -> Result {
    folder.write("flags", "# comment\r\n-Da=\"é \\\r\n   b\\tc\"\r\n'-Db=x # y' -Dc=\\d\r\n")?;
    folder.write("program", "Probe arguments \"\" @flags last")?;
    folder.agrees("@flags Probe properties a b c")?;
    folder.agrees("@flags @program @flags @@x")?;
    folder.write("marked", "\u{feff}-Da=1\r\n")?;
    folder.prints("@marked Probe properties a", "1")?;
    folder.write("wide", b"\xff\xfe-\0D\0a\0")?;
    folder.refuses("@wide Probe", "UTF-8")?;
    folder.refuses("@missing Probe", "argument file missing")
}

fn option_variables(folder: &Folder) -> Result {
    let variables =
        [("JAVA_TOOL_OPTIONS", "-Da='1 1' -Db=1"), ("JDK_JAVA_OPTIONS", "-Db=2"), ("_JAVA_OPTIONS", "-Dc=4")];
    folder.agrees_with(&variables, "-Dc=3 Probe properties a b c")
}

fn flags_reach_the_program(folder: &Folder) -> Result {
    folder.agrees("-Da -Db=c=d -Db=é=e -Duser.language=fr Probe properties a b user.language java.home")?;
    for flags in ["", "-ea", "-esa", "-ea -da:Probe$Asserting", "-ea:..."] {
        folder.agrees(&format!("{flags} Probe assertions"))?;
    }
    folder.agrees("-XX:AutoBoxCacheMax=1000 Probe boxes")?;
    folder.write("hints", "# comment\r\nquiet\r\n\r\ndontinline,*.*_stub\r\ninlin,A.b\r\n")?;
    folder.refuses("-XX:CompileCommandFile=hints Probe", "line 5: 'inlin'")?;
    folder.agrees("-server -XX:+UseG1GC -XX:MaxGCPauseMillis=9 -XX:ActiveProcessorCount=7 Probe processors")
}

/// Every flag that this JDK's HotSpot lists is taken, at the value that it lists.
fn hotspots_flags(folder: &Folder) -> Result {
    let line = "-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions -XX:+PrintFlagsFinal -version";
    let table = folder.run(&mut jvm::hotspot(), line)?.succeeded()?;
    let flags = table.stdout.lines().filter_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        ["bool", name, "=", value, ..] => Some(format!("-XX:{}{name}", if value == "true" { '+' } else { '-' })),
        [_, "StartFlightRecording" | "CompileCommandFile", ..] => None,
        [_, name, "=", value, ..] => Some(format!("-XX:{name}={}", if value.starts_with('{') { "" } else { value })),
        _ => None,
    });
    let flags: Vec<String> = flags.collect();
    let refused = flags.iter().filter_map(|flag| bromo::cli::check(vec![flag.into(), "-version".into()]).err());
    let refused: Vec<String> = refused.collect();
    table.require(flags.len() > 500 && refused.is_empty(), &refused.join("\n"))?;
    folder.write("all", flags.join("\n"))?;
    let outcome =
        folder.run(&mut jvm::bromo(), "@all -XX:-PrintFlagsFinal -Xshare:off Probe arguments")?.succeeded()?;
    outcome.require(outcome.stdout == "[arguments]\n" && outcome.stderr.is_empty(), "the defaults were remarked on")
}

fn flags_that_change_behaviour(folder: &Folder) -> Result {
    let listed = "-XX:+PrintCommandLineFlags -XX:MaxRAM=1g -XX:MaxRAMFraction=2 -XX:-UsePerfData Probe arguments";
    for text in ["-XX:MaxHeapSize=536870912 ", "-XX:-UsePerfData \n[arguments]"] {
        folder.prints(listed, text)?;
    }
    let moved = folder.run(&mut jvm::bromo(), &format!("-XX:+DisplayVMOutputToStderr {listed}"))?;
    moved.require(moved.stdout == "[arguments]\n" && moved.stderr.contains("MaxHeapSize"), "the list has not moved")?;
    folder.agrees("-XX:+PrintVMOptions -XX:MaxGCPauseMillis=9 -Xmx64m Probe arguments")?;
    folder.agrees("--full-version")?;
    folder.agrees("-XX:-UseContainerSupport Probe processors")?;
    let system = folder.run(&mut jvm::bromo(), "-XX:-UseContainerSupport -XshowSettings:system -version")?;
    system.require(system.stderr.contains("No metrics available"), "the JDK still looks at the container")?;
    folder.prints("-Xlog:disable -Xmx64m -Xmn64m Probe arguments", "[arguments]")?;
    for flag in ["", "-XX:-StackTraceInThrowable"] {
        folder.agrees(&format!("{flag} Probe trace"))?;
    }
    folder.prints("--finalization=disabled Probe finalizer", "false")?;
    folder.prints("--finalization=enabled Probe finalizer", "true")
}

fn a_blackhole_keeps_its_arguments(folder: &Folder) -> Result {
    let multiplies = |flag: &str| {
        let line = format!("{flag} -Xbatch -XX:CompileCommand=print,Probe.discard Probe discard");
        let listings = folder.run(&mut jvm::bromo(), &line)?.succeeded()?;
        listings.require(listings.stdout.contains("Probe.discard"), "nothing was compiled")?;
        Result::Ok(listings.stdout.contains("imul"))
    };
    let kept = [multiplies("")?, multiplies("-XX:CompileCommand=blackhole,Probe::sink(I)V")?];
    Ok((kept == [false, true]).then_some(()).ok_or(format!("the product was computed: {kept:?}"))?)
}

fn files_of_flags(folder: &Folder) -> Result {
    folder.write("options", "-Da='é 1'\r\n  -XX:ActiveProcessorCount=5\r\n")?;
    folder.agrees("-XX:VMOptionsFile=options Probe properties a")?;
    folder.write("flags", "# it's a comment\r\n+UseSerialGC\r\nActiveProcessorCount=7 # another\r\n")?;
    folder.agrees("-XX:Flags=flags Probe processors")?;
    folder.agrees("-XX:CompileCommandFile=absent Probe arguments")?;
    folder.write("circle", "-XX:VMOptionsFile=circle")?;
    folder.refuses("-XX:VMOptionsFile=circle Probe", "nested too deeply")?;
    folder.write("program", "Probe")?;
    folder.refuses("-XX:VMOptionsFile=program", "only flags")
}

fn information(folder: &Folder) -> Result {
    folder.prints("Probe properties java.vm.name", "Bromo")?;
    folder.prints("--help", "Usage: bromo")?;
    folder.prints("-XX:+PrintFlagsFinal -Xmx64m Probe arguments", "MaxHeapSize")?;
    // Build tools read the first line.
    let [theirs, ours] = [jvm::hotspot(), jvm::bromo()].map(|mut vm| folder.run(&mut vm, "-version")?.succeeded());
    let (theirs, ours) = (theirs?, ours?);
    ours.require(ours.stderr.lines().next() == theirs.stderr.lines().next(), "the first line is not java's")?;
    folder.prints("--version", "Bromo")?;
    let settings = folder.run(&mut jvm::bromo(), "-XshowSettings:properties --dry-run Probe arguments")?.succeeded()?;
    settings.require(settings.stdout.is_empty() && settings.stderr.contains("java.home = "), "expected only settings")
}

fn log_files(folder: &Folder) -> Result {
    folder.prints("-verbose:class Probe arguments", "[info][class,load] Probe source: file:")?;
    folder.prints("-Xlog:class+load:load.log:none:filecount=2,filesize=1k Probe arguments", "[arguments]")?;
    let kept = ["load.log", "load.log.0", "load.log.1", "load.log.2"].map(|name| folder.path(name).exists());
    (kept == [true, true, true, false]).then_some(()).ok_or("the log was not rotated through two archives")?;
    folder.refuses("-Xlog:gc:missing/gc.log Probe", "cannot write the log file missing/gc.log")
}

fn signals_run_hooks(folder: &Folder) -> Result {
    ["INT", "TERM", "HUP"].iter().try_for_each(|signal| folder.agrees(&format!("Probe signal {signal}")))
}

/// What the parent has left blocked or limited.
fn inherited_state(folder: &Folder) -> Result {
    let agrees = |script: &str, line: &str| {
        let [theirs, ours] = [jvm::hotspot(), jvm::bromo()]
            .map(|vm| folder.run(jvm::command("sh".as_ref()).args(["-c", script, "sh"]).arg(vm.get_program()), line));
        ours?.agrees_with(&theirs?)
    };
    for signal in ["INT", "TERM", "HUP"] {
        agrees("exec env --block-signal \"$@\"", &format!("Probe signal {signal}"))?;
    }
    for flag in ["", "-XX:-MaxFDLimit"] {
        agrees("ulimit -S -n 100 && exec \"$@\"", &format!("{flag} Probe files"))?;
    }
    Ok(())
}

fn closed_pipe(folder: &Folder) -> Result {
    let mut shell = jvm::command("bash".as_ref());
    shell.args(["-o", "pipefail", "-c", "\"$@\" | head -n 1", "bash"]).arg(jvm::bromo().get_program());
    folder.run(&mut shell, "-verbose:class Probe flood")?.succeeded().map(drop)
}

fn hotspot_is_not_mapped(folder: &Folder) -> Result {
    let maps = folder.run(&mut jvm::bromo(), "Probe maps")?.succeeded()?;
    let is_mapped = |library: &str| maps.stdout.contains(&format!("{}/lib/{library}", JDK.display()));
    maps.require(is_mapped("libnio.so"), "the JDK's own native libraries are not in use")?;
    maps.require(maps.stdout.starts_with("202\n"), "the first byte of a class in the image is wrong")?;
    let images = maps.stdout.lines().filter(|line| line.ends_with("/lib/modules")).count();
    maps.require(images == 1 && !is_mapped("libjimage.so"), "the library does not share the VM's image")?;
    maps.require(!is_mapped("server/libjvm.so"), "HotSpot is mapped")
}

fn bad_programs(folder: &Folder) -> Result {
    folder.refuses("", "Usage: bromo")?;
    folder.refuses("Absent", "Could not find or load main class Absent")?;
    folder.refuses("Probe$NoMain", "Main method not found")?;
    match *RELEASE {
        ..25 => folder.refuses("Probe$InstanceMain", "static")?,
        25.. => folder.agrees("Probe$InstanceMain")?,
    }
    folder.refuses("Probe nonsense", "Exception in thread \"main\" java.lang.IllegalArgumentException: nonsense")?;
    let mut class = fs::read(folder.path("Probe.class"))?;
    folder.write("Renamed.class", &class)?;
    folder.refuses("Renamed", "wrong name")?;
    for length in [0, 9, class.len() / 2, class.len() - 1] {
        folder.write("Probe.class", &class[..length])?;
        folder.refuses("Probe", "ClassFormatError")?;
    }
    class[7] = 99;
    folder.write("Probe.class", &class)?;
    folder.refuses("Probe", "UnsupportedClassVersionError")
}

fn bad_flags(folder: &Folder) -> Result {
    folder.refuses("-Xnonsense Probe", "-Xnonsense")?;
    folder.refuses("-Xmx1gb Probe", "-Xmx1gb")?;
    folder.refuses("-Xms4000t -Xmx4000t Probe", "heap")?;
    folder.refuses("-javaagent:agent.jar Probe", "agent.jar")
}

fn finding_the_jdk(folder: &Folder) -> Result {
    let run = |home: &str, path: &Path| folder.run(jvm::bromo().env("JAVA_HOME", home).env("PATH", path), "-version");
    run("", &JDK.join("bin"))?.succeeded()?;
    was_refused(&run("", folder.0.path())?, "no JDK found")?;
    was_refused(&run("absent", &JDK.join("bin"))?, "JAVA_HOME is absent")?;
    folder.write("old/release", "JAVA_VERSION=\"1.8.0_402\"\n")?;
    was_refused(&run("old", &JDK.join("bin"))?, "is JDK 8")?;
    folder.write("between/release", "JAVA_VERSION=\"22\"\r\n")?;
    was_refused(&run("between", &JDK.join("bin"))?, "OpenJDK 17, 21 or 25")
}

fn crash_report(_: &Folder) -> Result {
    let program = Program::new(&Path::new(PROJECT).join("tests/launcher/Crashes.java"))?;
    let expectations = [
        ("null", libc::SIGSEGV, ["Fatal SIGSEGV at address 0x8 in thread \"main\"", "in Java_Crashes_fail"]),
        ("overflow", libc::SIGSEGV, ["libCrashes.so+0x", "suspect the native library"]),
        ("fatal", libc::SIGABRT, ["FATAL ERROR in native method: given up", "Fatal SIGABRT"]),
    ];
    for (how, signal, texts) in expectations {
        let outcome = program.run(jvm::bromo().args(["-Xbatch", "-Dmarker"]), &[how])?;
        outcome.require(outcome.status == Some(-signal), "the signal did not end the process")?;
        let always =
            [" -Dmarker", "at Crashes.main(Crashes.java:", "-Xint", "\tCrashes.length [", "\tCrashes.length:6 "];
        for text in texts.into_iter().chain(always) {
            outcome.require(outcome.stderr.contains(text), &format!("no '{text}' in the report"))?;
        }
    }
    Ok(())
}

fn actions_on_a_crash(folder: &Folder) -> Result {
    let flags = ["-XX:OnError=cp report copy", "-XX:OnError=test -d /proc/%p && echo alive", "-XX:ErrorFile=report"];
    for (flag, status) in [("", -libc::SIGABRT), ("-XX:-CreateCoredumpOnCrash", 1)] {
        let line = format!("{flag} -Xmx32m -XX:+ExitOnOutOfMemoryError -XX:+CrashOnOutOfMemoryError Probe hoard");
        let outcome = folder.run(jvm::bromo().args(flags), &line)?;
        let says_why = outcome.stdout.starts_with("Aborting due to java.lang.OutOfMemoryError: Java heap space\n");
        outcome.require(outcome.status == Some(status) && says_why, "expected an abort")?;
        outcome.require(outcome.stdout.ends_with("\nalive\n"), "the commands did not run while the process lived")?;
        let report = fs::read_to_string(folder.path("copy"))?;
        outcome
            .require(report.contains("Fatal SIGABRT") && outcome.stderr.contains(&report), "expected two reports")?;
        fs::remove_file(folder.path("copy"))?;
    }
    Ok(())
}

fn made_home(folder: &Folder) -> Result {
    let home = folder.path("café home");
    folder.run(jvm::bromo().arg("--make-home").arg(&home), "")?.succeeded()?;
    let run = |name: &str, line: &str| folder.run(&mut jvm::command(&home.join("bin").join(name)), line)?.succeeded();
    run("java", "--make-home other")?;
    folder.run(jvm::command(&home.join("bin/java")).arg("--make-home").arg(&home), "")?.succeeded()?;
    let forked = run("java", "Probe fork properties java.home java.vm.name")?;
    let expected = format!("{}\nBromo", home.canonicalize()?.display());
    forked.require(forked.stdout.starts_with(&expected), &format!("the forked JVM said {}", forked.stdout))?;

    folder.write("jars/notes.txt", "")?;
    run("jar", "cf jars/probe.jar Probe.class")?;
    folder
        .write("User.java", "class User { public static void main(String[] a) throws Exception { Probe.main(a); } }")?;
    let compiled = run("javac", "-J-XshowSettings:properties -cp jars/* -d user User.java")?;
    compiled.require(compiled.stderr.contains("java.vm.name = Bromo"), "javac did not run on Bromo")?;

    folder.write("snippet.jsh", "System.out.print(System.getProperty(\"side\"))\n/exit\n")?;
    let shell = run("jshell", "-J-Djava.util.prefs.userRoot=. -J-Dside=shell -R-Dside=remote snippet.jsh")?;
    shell.require(shell.stdout == "remote", "jshell did not run the snippet in a JVM of its own")?;
    folder.agrees("-cp user:jars/* User arguments")
}

fn made_home_spares_other_files(folder: &Folder) -> Result {
    folder.write("work/bin/java", "precious")?;
    folder.refuses("--make-home work", "other contents, such as bin/java")?;
    folder.refuses("--make-home Probe.class", "cannot make a home in Probe.class")?;
    folder.prints("--make-home=home", "JAVA_HOME")?;
    folder.write("home/lib/notes", "precious")?;
    folder.refuses("--make-home home", "lib/notes")?;
    // A JDK of the test's own, so that a failure harms no real one.
    folder.write("jdk/release", "JAVA_VERSION=\"17\"")?;
    folder.write("jdk/lib/modules", "")?;
    let in_jdk = |line| folder.run(jvm::bromo().env("JAVA_HOME", "jdk"), line);
    was_refused(&in_jdk("--make-home jdk/new/home")?, "inside the JDK")?;
    in_jdk("--make-home orphan")?.succeeded()?;
    fs::rename(folder.path("jdk"), folder.path("moved"))?;
    was_refused(&folder.run(&mut jvm::command(&folder.path("orphan/bin/java")), "-version")?, "is gone")?;
    let kept = ["work/bin/java", "home/lib/notes"].map(|name| fs::read(folder.path(name)).unwrap_or_default());
    Ok((kept == [b"precious"; 2] && !folder.path("moved/new").exists()).then_some(()).ok_or("other files changed")?)
}
