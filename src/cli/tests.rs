//! Whole command lines, and what they come to.

use bromo_runtime::log::{Decorator, Destination, Level, Tags};
use bromo_runtime::options::{CommandKind, Launch, MethodName, Mode};

use super::*;

fn read_with(line: &str, variables: &[(&str, &str)]) -> Result<Settings> {
    let mut settings = Settings::default();
    let environment = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
    read(&mut settings, line.split_whitespace().map(OsString::from).collect(), &environment).map(|()| settings)
}

fn options(line: &str) -> Options {
    read_with(line, &[]).unwrap().options
}

fn property<'a>(options: &'a Options, key: &str) -> Option<&'a str> {
    options.properties.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.as_str())
}

#[test]
fn the_program_ends_the_flags() {
    let class = options("-Xint -cp a:b -server Main -Xcomp @x");
    assert_eq!((class.launch, class.mode), (Launch::Class("Main".into()), Mode::Interpreted));
    assert_eq!(class.arguments, ["-Xcomp", "@x"]);
    assert_eq!(class.vm_arguments, ["-Xint"]);

    let jar = options("-cp ignored -jar -Xmx1G app.jar x");
    assert_eq!((jar.class_path.as_deref(), jar.heap.max_size), (Some("app.jar"), Some(1 << 30)));
    assert_eq!(property(&jar, "sun.java.command"), Some("app.jar x"));

    let module = options("-p lib --add-opens a/b=c --add-opens=d/e=f --module=app/p.Main -version");
    assert_eq!(module.vm_arguments, ["--module-path=lib", "--add-opens=a/b=c", "--add-opens=d/e=f"]);
    assert_eq!(property(&module, "jdk.module.addopens.1"), Some("d/e=f"));
    assert_eq!(property(&module, "jdk.module.main"), Some("app"));
    assert_eq!(options("--source 17 script").launch, Launch::Source("script".into()));
}

#[test]
fn variables_apply_around_the_command_line() {
    let variables = [
        ("CLASSPATH", "lib"),
        ("JAVA_TOOL_OPTIONS", "-Da='1 1' -Db=1"),
        ("JDK_JAVA_OPTIONS", "-Db=2 -Dc=2"),
        ("_JAVA_OPTIONS", "-Dd=4"),
    ];
    let options = read_with("-Dc=3 -Dd=3 Main", &variables).unwrap().options;
    assert_eq!(["a", "b", "c", "d"].map(|key| property(&options, key).unwrap()), ["1 1", "2", "3", "4"]);
    assert_eq!(options.class_path.as_deref(), Some("lib"));
    for value in ["Other", "-version", "-Da='1"] {
        assert!(read_with("Main", &[("JDK_JAVA_OPTIONS", value)]).is_err_and(|e| e.contains("JDK_JAVA_OPTIONS")));
    }
}

#[test]
fn compile_commands_select_methods() {
    let method = |class, name, descriptor| MethodName { class, name, descriptor };
    let jit = options("-XX:CompileCommand=compileonly,p.A::* -XX:CompileCommand=exclude,p/A,slow M").jit;
    assert!(jit.may_compile(method("p/A", "fast", "()V")) && !jit.may_compile(method("p/A", "slow", "()V")));
    assert!(!jit.may_compile(method("p/B", "fast", "()V")));
    assert!(!jit.has_command(CommandKind::Inline, method("p/A", "fast", "()V")));

    let chosen = |command: &str| {
        let mut settings = Settings::default();
        compile_commands::apply(&mut settings, command).unwrap();
        ["(I)V", "(J)V"].map(|form| settings.options.jit.has_command(CommandKind::DontInline, method("p/A", "f", form)))
    };
    for command in ["dontinline,p/A.f(I)V", "dontinline  p.A::f (I)V", "DontInline,p/A,f,(I),true", "blackhole,*.f(I"] {
        assert_eq!(chosen(command), [true, false], "{command}");
    }
    assert_eq!(chosen("option,p.A::f,Vectorize,dontinline"), [true; 2]);
    for command in ["dontinline,p.A::f,false", "option,p.A::f,bool,dontinline,false", "MaxNodeLimit,p.A::f,9", "Quiet"]
    {
        assert_eq!(chosen(command), [false; 2], "{command}");
    }
    for patterns in [".f", "p/A", "p.A::", "B.g,p/A.f"] {
        let jit = options(&format!("-XX:CompileOnly={patterns} M")).jit;
        assert!(jit.may_compile(method("p/A", "f", "()V")) && !jit.may_compile(method("B", "h", "()V")), "{patterns}");
    }
}

#[test]
fn what_will_not_come_gets_one_line() {
    let notes = |flags: &str| read_with(&format!("{flags} M"), &[]).unwrap().notes;
    let silent = [
        "-XX:+UseAESCTRIntrinsics -XX:PerMethodRecompilationCutoff=10000 -XX:SharedArchiveFile= -XX:UseSVE=0",
        "-XX:+PrintInlining -XX:-PrintInlining -XX:NativeMemoryTracking=summary -XX:NativeMemoryTracking=off",
        "-XX:+RegisterFinalizersAtInit -XX:+FlightRecorder -Xlog:aot=off -XX:CompileCommand=Vectorize,A.b",
        "-XX:+PrintInlining -XX:-PrintWarnings",
    ];
    for flags in silent {
        assert_eq!(notes(flags), [""; 0], "{flags}");
    }
    let flags =
        "-XX:+PrintInlining -XX:NativeMemoryTracking=summary -XX:-RegisterFinalizersAtInit -Xlog:safepoint -Xcheck:jni";
    assert_eq!(notes(flags), [format!("Warning: Bromo runs without what these flags ask for: {flags}")]);
}

#[test]
fn sizes_give_way_as_on_hotspot() {
    let heap = options("-XX:MaxRAMPercentage=10 -XX:MaxRAMFraction=2 -XX:MinRAMFraction=1 -XX:MinRAMFraction=4 M").heap;
    assert_eq!((heap.max_ram_percentage, heap.min_ram_percentage), (Some(10.0), Some(25.0)));
    let heap = options("-mx64m -Xms0 -XX:MinHeapSize=8m -XX:NewSize=70m -XX:MaxNewSize=1m M").heap;
    assert_eq!([heap.initial_size, heap.new_size, heap.max_new_size], [8 << 20, 32 << 20, 32 << 20].map(Some));
    assert_eq!(options("-XX:CompileThreshold=2k M").jit.threshold, Some(2048));
}

#[test]
fn log_selections_choose_tag_sets() {
    let logs = read_with("-Xlog:gc*,gc+heap=debug,gc+init=off:file=\"a:b\":tags,t -verbose:class M", &[]).unwrap().logs;
    let levels = |index: usize| Tags::NAMES.iter().copied().zip(logs[index].levels).filter(|row| row.1 != Level::Off);
    let expected = [("gc", Level::Info), ("gc,start", Level::Info), ("gc,heap", Level::Debug)];
    assert!(levels(0).take(3).eq(expected) && levels(0).count() == 4);
    assert_eq!(logs[0].destination, Destination::File("a:b".into()));
    assert_eq!(logs[0].decorators, [Decorator::Time, Decorator::Tags]);
    assert!(levels(1).map(|row| row.0).eq(["class,load", "class,unload"]));
}

#[test]
fn the_last_gc_switch_counts() {
    let logged = |flags: &str| {
        let logs = read_with(&format!("{flags} M"), &[]).unwrap().logs;
        logs.iter().flat_map(|log| log.levels).filter(|&level| level == Level::Info).count()
    };
    assert_eq!(logged("-XX:+PrintGC -XX:-PrintGC"), 0);
    assert_eq!(logged("-XX:+PrintGC -XX:+PrintGCDetails -XX:-PrintGCDetails"), 1);
    assert_eq!(logged("-verbose:gc -XX:-PrintGCDetails"), 1);
    assert_eq!(logged("-XX:-PrintGCDetails -XX:+PrintGCDetails"), logging::GC_DETAILS.len());
}

#[test]
fn bad_flags_are_refused_with_the_cause() {
    let refusals = [
        ("-Xmx", "-Xmx: expected a whole number"),
        ("-Xmx1.5g", "-Xmx1.5g: expected a whole number"),
        ("-Xmx+1g", "expected a whole number"),
        ("-Xmxé", "expected a whole number"),
        ("-Xmx99999999999t", "too large"),
        ("-Xmx1k", "too small"),
        ("-Xss1k", "136k"),
        ("-Xms2g -Xmx1g", "larger than the maximum"),
        ("-XX:MaxRAMFraction=0", "from 1 to"),
        ("-XX:MaxGCPauseMilis=5", "Did you mean -XX:MaxGCPauseMillis?"),
        ("-XX:StartFlightRecording:filename=a.jfr", "does not support Flight Recorder"),
        ("-XX:+UseG1GC -XX:+UseSerialGC", "contradict"),
        ("-XX:MaxRAMPercentage=NaN", "from 0 to 100"),
        ("-XX:+HeapDumpPath", "-XX:HeapDumpPath=VALUE"),
        ("-XX:UseG1GC", "-XX:+UseG1GC"),
        ("-XX:+UseG1GX", "Did you mean -XX:+UseG1GC?"),
        ("-XX:", "unrecognized VM option"),
        ("-xmx512m", "Did you mean -Xmx?"),
        ("--add-open=a/b=c", "Did you mean --add-opens?"),
        ("-cp -Xint", "-cp needs a value"),
        ("-javaagent:", "the agent's jar"),
        ("-XX:+IgnoreUnrecognizedVMOptions -agentlib:", "the agent's library"),
        ("-XX:CompileCommand=exclud,A.b", "Did you mean exclude?"),
        ("-XX:CompileCommand=exclude,A", "Class.method"),
        ("-Xlog:gcc", "Did you mean gc?"),
        ("-Xlog:gc=loud", "levels"),
        ("-Xlog:gc::clock", "no decorator"),
    ];
    for (flags, cause) in refusals {
        let message = read_with(&format!("{flags} Main"), &[]).err().unwrap_or_default();
        assert!(message.contains(cause), "{flags}: {message}");
    }
    options("-XX:+NoSuchFlag -Xnothing -XX:+IgnoreUnrecognizedVMOptions -XX:MaxGCPauseMillis=50 Main");
}

#[test]
fn the_manual_lists_every_flag() {
    let manual = include_str!("../../docs/flags.md");
    let names = flags::all_names().chain(tuning_flags::all_names());
    assert_eq!(names.filter(|name| !manual.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_flag_is_in_two_lists() {
    let passed_over = hotspot_names::FLAGS.into_iter().flat_map(|names| names.all());
    let mut seen = std::collections::HashSet::new();
    let twice: Vec<_> = tuning_flags::all_names().chain(passed_over).filter(|&name| !seen.insert(name)).collect();
    assert_eq!(twice, [""; 0]);
}
