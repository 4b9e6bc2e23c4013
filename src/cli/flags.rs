//! The table of the launcher's flags, all but the `-XX:` ones, and the loop that reads them.

use bromo_runtime::options::{Agent, Assertion, AssertionScope, Launch, Mode, Stream, Verify};

use super::settings::Settings;
use super::words::Words;
use super::{Result, class_path, explain_flags, logging, option_files, suggestion, tuning_flags, values};
use Action::{Ignored, Missing, Suffix, Switch, Unmet, Value};

pub const HELP: &str = include_str!("help.txt");

/// The least and the most that `-Xss` may be, as on HotSpot.
const STACK_SIZES: std::ops::RangeInclusive<usize> = 136 << 10..=1 << 30;

#[derive(Clone, Copy)]
enum Action {
    /// The flag stands alone.
    Switch(fn(&mut Settings)),
    /// The next word is its value. A flag with two dashes may also be written `--flag=value`.
    Value(fn(&mut Settings, &str) -> Result),
    /// The value follows the name in the same word, as in `-Xmx1g`.
    Suffix(fn(&mut Settings, &str) -> Result),
    /// Tunes something that Bromo does not have, and changes nothing that a program could see.
    Ignored,
    /// Asks for something that will not come, and that the program can do without. Anything may follow the name.
    Unmet,
    /// Asks for this feature, which Bromo lacks. Whatever follows the name is part of the flag.
    Missing(&'static str),
}

/// Flags that choose the program or talk to the user. Each row starts with a flag's spellings.
const LAUNCHER_FLAGS: &[(&[&str], Action)] = &[
    (&["--class-path", "-classpath", "-cp"], Value(|s, path| set(&mut s.options.class_path, class_path::expand(path)))),
    (&["-jar"], Switch(|s| s.expects_jar = true)),
    (&["--module", "-m"], Value(|s, name| set(&mut s.launch, Launch::Module(name.into())))),
    (&["--source"], Value(source_version)),
    (&["--disable-@files"], Switch(|s| s.argument_files_disabled = true)),
    (&["--dry-run"], Switch(|s| s.options.dry_run = true)),
    (&["--list-modules"], Switch(|s| s.query = Some(Launch::ListModules))),
    (&["--describe-module", "-d"], Value(|s, name| set(&mut s.query, Launch::DescribeModule(name.into())))),
    (&["--validate-modules"], Switch(validate_modules)),
    (&["--show-module-resolution"], Switch(|s| s.set_property("jdk.module.showModuleResolution", "true"))),
    (&["-version"], Switch(|s| s.launch = Some(Launch::Version(Stream::Error)))),
    (&["--version", "-Xinternalversion"], Switch(|s| s.launch = Some(Launch::Version(Stream::Output)))),
    (&["-fullversion"], Switch(|s| s.full_version = Some(Stream::Error))),
    (&["--full-version"], Switch(|s| s.full_version = Some(Stream::Output))),
    (&["-showversion"], Switch(|s| s.options.show_version = Some(Stream::Error))),
    (&["--show-version"], Switch(|s| s.options.show_version = Some(Stream::Output))),
    (&["-XshowSettings"], Suffix(|s, what| set(&mut s.options.show_settings, format!("-XshowSettings{what}")))),
    (&["-Xdiag"], Switch(|s| s.set_property("sun.java.launcher.diag", "true"))),
    (&["--help", "-help", "-h", "-?", "--help-extra", "-X"], Switch(|s| s.text_to_print = Some(HELP.into()))),
    (&["-Xcompare"], Suffix(explain_flags::compare)),
    (&["-Xversus"], Suffix(explain_flags::versus)),
    (&["-Xbench"], Suffix(explain_flags::bench)),
    (&["-Xexplain"], Suffix(explain_flags::explain)),
    (&["-Xreport"], Suffix(explain_flags::report)),
    (&["-Xbisect"], Suffix(explain_flags::bisect)),
    (&["-Xtrace"], Suffix(explain_flags::trace)),
    (&["-server", "-client", "-d64", "-cs", "-checksource", "-noasyncgc"], Ignored),
    (&["-splash:"], Unmet),
    (&["-XX:VMOptionsFile="], Suffix(option_files::apply_options)),
    (&["-XX:Flags="], Suffix(option_files::apply_flags)),
    (&["--make-home"], Value(|s, folder| set(&mut s.home_to_make, folder.into()))),
];

/// Flags for the VM itself. Programs can list these, and pass them on to the JVMs that they start.
const VM_FLAGS: &[(&[&str], Action)] = &[
    (&["-D"], Suffix(define_property)),
    (&["-XX:"], Suffix(tuning_flags::apply)),
    (&["-enableassertions", "-ea"], Suffix(|s, scope| assertions(s, scope, true))),
    (&["-disableassertions", "-da"], Suffix(|s, scope| assertions(s, scope, false))),
    (&["-enablesystemassertions", "-esa"], Switch(|s| s.options.system_assertions = true)),
    (&["-disablesystemassertions", "-dsa"], Switch(|s| s.options.system_assertions = false)),
    (&["--enable-preview"], Switch(|s| s.options.preview = true)),
    (&["-Xverify", "-Xverify:all", "-verify"], Switch(|s| s.options.verify = Verify::All)),
    // Verification stays on, because the interpreter and the compiler trust what it proves.
    (&["-Xverify:remote", "-verifyremote"], Switch(|s| s.options.verify = Verify::Remote)),
    (&["-Xverify:none", "-noverify"], Switch(|s| s.options.verify = Verify::Lenient)),
    (&["-Xbootclasspath/a:"], Suffix(append_boot_path)),
    (&["-Xshare:off"], Switch(|s| s.options.share = false)),
    (&["-Xshare:auto", "-Xshare:on"], Switch(|s| s.options.share = true)),
    (&["-Xrs"], Switch(|s| s.options.handle_signals = false)),
    // Modules
    (&["--module-path", "-p"], Value(|s, path| property(s, "jdk.module.path", path))),
    (&["--upgrade-module-path"], Value(|s, path| property(s, "jdk.module.upgrade.path", path))),
    (&["--limit-modules"], Value(|s, names| property(s, "jdk.module.limitmods", names))),
    (&["--add-modules"], Value(|s, names| repeatable(s, "jdk.module.addmods.", names))),
    (&["--add-reads"], Value(|s, value| repeatable(s, "jdk.module.addreads.", value))),
    (&["--add-exports"], Value(|s, value| repeatable(s, "jdk.module.addexports.", value))),
    (&["--add-opens"], Value(|s, value| repeatable(s, "jdk.module.addopens.", value))),
    (&["--enable-native-access"], Value(|s, names| repeatable(s, "jdk.module.enable.native.access.", names))),
    (&["--patch-module"], Value(patch_module)),
    (&["--illegal-access"], Value(|_, _| Ok(()))),
    (&["--illegal-native-access"], Value(|s, mode| property(s, "jdk.module.illegal.native.access", mode))),
    (&["--sun-misc-unsafe-memory-access"], Value(|s, mode| property(s, "sun.misc.unsafe.memory.access", mode))),
    (&["--finalization=enabled"], Switch(|s| s.options.finalization = true)),
    (&["--finalization=disabled"], Switch(|s| s.options.finalization = false)),
    // Memory
    (&["-Xms", "-ms"], Suffix(|s, size| tuning_flags::size_or_default(&mut s.options.heap.initial_size, size))),
    (&["-Xmx", "-mx"], Suffix(|s, size| set(&mut s.options.heap.max_size, values::size(size)?))),
    (&["-Xmn"], Suffix(young_size)),
    (&["-Xss", "-ss"], Suffix(|s, size| stack_size(s, values::size(size)?))),
    (&["-Xminf", "-Xmaxf"], Suffix(|_, part| values::number(part, 0.0..=1.0).map(drop))),
    (&["-Xnoclassgc", "-noclassgc"], Switch(|s| s.options.heap.keep_classes = true)),
    // The compiler
    (&["-Xint"], Switch(|s| s.options.mode = Mode::Interpreted)),
    (&["-Xmixed"], Switch(|s| s.options.mode = Mode::Tiered)),
    (&["-Xcomp"], Switch(|s| s.options.mode = Mode::Eager)),
    (&["-Xbatch"], Switch(|s| s.options.jit.batch = true)),
    (&["-Xmaxjitcodesize"], Suffix(|s, size| set(&mut s.options.jit.code_cache_size, values::size(size)?))),
    // Logs
    (&["-Xlog"], Suffix(logging::apply)),
    (&["-Xloggc:"], Suffix(|s, file| logging::apply(s, &format!(":gc:file=\"{file}\"")))),
    (&["-verbose", "-verbose:class"], Switch(|s| logging::print(s, &["class,load", "class,unload"]))),
    (&["-verbose:gc", "-verbosegc"], Switch(|s| logging::print(s, &["gc"]))),
    (&["-Xdebug", "-debug", "-Xnoagent", "-Xfuture"], Ignored),
    (&["-javaagent:"], Suffix(java_agent)),
    (&["-agentlib:"], Suffix(|s, text| agent(s, text, '=', false))),
    (&["-agentpath:"], Suffix(|s, text| agent(s, text, '=', true))),
    (&["-Xrun"], Suffix(|s, text| agent(s, text, ':', false))),
    (&["-Xcheck:jni", "-verbose:jni", "-verbose:module"], Unmet),
    (&["-Xshare:dump"], Switch(dump_archive)),
    (&["-Xbootclasspath:", "-Xbootclasspath/p:"], Missing("replacing boot classes, except through --patch-module")),
];

/// Applies flags until the words run out or one of them names the program.
pub fn read(settings: &mut Settings, words: &mut Words) -> Result {
    while !settings.ends_flags()
        && let Some(word) = words.next(!settings.argument_files_disabled)?
    {
        match word.starts_with('-') {
            true => apply(settings, word, words)?,
            false => settings.name_program(word),
        }
    }
    Ok(())
}

fn apply(settings: &mut Settings, mut word: String, words: &mut Words) -> Result {
    let for_launcher = find(LAUNCHER_FLAGS, &word);
    let Some((names, action, rest)) = for_launcher.or_else(|| find(VM_FLAGS, &word)) else {
        settings.unrecognized.push(complaint(&word));
        return Ok(());
    };
    let is_for_vm = for_launcher.is_none();
    match action {
        Switch(apply) => apply(settings),
        Suffix(apply) => apply(settings, rest).map_err(|cause| format!("{word}: {cause}"))?,
        Value(apply) => {
            let value = match rest.strip_prefix('=') {
                Some(value) => Some(value.to_owned()),
                None => words.next(!settings.argument_files_disabled)?.filter(|value| !value.starts_with('-')),
            };
            let value = value.ok_or_else(|| format!("{word} needs a value"))?;
            word = format!("{}={value}", names[0]);
            apply(settings, &value).map_err(|cause| format!("{word}: {cause}"))?;
        }
        Ignored => {}
        Unmet => settings.leave_unmet(word.clone()),
        Missing(feature) => return Err(format!("{word}: Bromo does not support {feature}")),
    }
    if is_for_vm {
        settings.options.vm_arguments.push(word);
    }
    Ok(())
}

/// The row for `word`, and what follows the flag's name in it. The longest name wins: `-Xloggc:` over `-Xlog`.
fn find<'a>(table: &[(&'static [&str], Action)], word: &'a str) -> Option<(&'static [&'static str], Action, &'a str)> {
    let spellings = table.iter().flat_map(|&(names, action)| names.iter().map(move |name| (names, action, name)));
    let candidates = spellings.filter_map(|(names, action, name)| {
        let rest = word.strip_prefix(name)?;
        let fits = match action {
            Suffix(_) | Unmet | Missing(_) => true,
            Value(_) => rest.is_empty() || (name.starts_with("--") && rest.starts_with('=')),
            Switch(_) | Ignored => rest.is_empty(),
        };
        fits.then_some((names, action, rest))
    });
    candidates.min_by_key(|(_, _, rest)| rest.len())
}

pub fn all_names() -> impl Iterator<Item = &'static str> {
    LAUNCHER_FLAGS.iter().chain(VM_FLAGS).flat_map(|(names, _)| names.iter().copied())
}

fn complaint(word: &str) -> String {
    let name = word.split(|c: char| c == '=' || c.is_ascii_digit()).next().unwrap_or(word);
    format!("unrecognized option {word}.{}\nRun bromo --help for the list.", suggestion(name, all_names(), ""))
}

pub fn set<T>(option: &mut Option<T>, value: T) -> Result {
    *option = Some(value);
    Ok(())
}

fn property(settings: &mut Settings, key: &str, value: &str) -> Result {
    settings.set_property(key, value);
    Ok(())
}

fn repeatable(settings: &mut Settings, prefix: &str, value: &str) -> Result {
    settings.add_numbered_property(prefix, value);
    Ok(())
}

fn define_property(settings: &mut Settings, definition: &str) -> Result {
    match definition.split_once('=').unwrap_or((definition, "")) {
        ("java.class.path", path) => set(&mut settings.options.class_path, path.into()),
        (key, value) => {
            settings.options.tools.serves_jmx |= key.starts_with("com.sun.management");
            property(settings, key, value)
        }
    }
}

fn source_version(settings: &mut Settings, version: &str) -> Result {
    settings.expects_source = true;
    property(settings, "jdk.internal.javac.source", version)
}

fn validate_modules(settings: &mut Settings) {
    settings.query = Some(Launch::Nothing);
    settings.set_property("jdk.module.validation", "true");
}

fn assertions(settings: &mut Settings, scope: &str, enabled: bool) -> Result {
    let scope = match scope.strip_prefix(':') {
        None if scope.is_empty() => AssertionScope::Default,
        None => return Err("expected nothing after -ea or -da, or :CLASS, or :PACKAGE...".into()),
        Some(name) => match name.strip_suffix("...") {
            Some(package) => AssertionScope::Package(package.replace('.', "/")),
            None => AssertionScope::Class(name.replace('.', "/")),
        },
    };
    settings.options.assertions.push(Assertion { scope, enabled });
    Ok(())
}

/// The JDK's own agent runs those that are written in Java.
fn java_agent(settings: &mut Settings, text: &str) -> Result {
    if text.is_empty() || text.starts_with('=') {
        return Err("expected the agent's jar".into());
    }
    agent(settings, &format!("{}={text}", Agent::FOR_JAVA), '=', false)
}

/// `text` is a library, and perhaps its options after the `separator`.
fn agent(settings: &mut Settings, text: &str, separator: char, is_path: bool) -> Result {
    let (library, options) = text.split_once(separator).map_or((text, None), |(name, rest)| (name, Some(rest.into())));
    if library.is_empty() {
        return Err("expected the agent's library".into());
    }
    if library == Agent::FOR_JAVA && !is_path && !settings.options.has_java_agent() {
        settings.add_numbered_property("jdk.module.addmods.", "java.instrument");
    }
    settings.options.agents.push(Agent { library: library.into(), is_path, options });
    Ok(())
}

/// As on HotSpot, no program runs. Booting is all that Bromo's own cache needs.
fn dump_archive(settings: &mut Settings) {
    settings.query = Some(Launch::Nothing);
    settings.leave_unmet("-Xshare:dump".into());
}

fn append_boot_path(settings: &mut Settings, path: &str) -> Result {
    settings.options.boot_append.extend(values::paths(path));
    let whole: Vec<_> = settings.options.boot_append.iter().map(|path| path.to_string_lossy()).collect();
    let whole = whole.join(":");
    property(settings, "jdk.boot.class.path.append", &whole)
}

fn patch_module(settings: &mut Settings, value: &str) -> Result {
    let (module, path) = value.split_once('=').ok_or("expected MODULE=PATH")?;
    settings.options.patch_modules.push((module.into(), values::paths(path)));
    repeatable(settings, "jdk.module.patch.", value)
}

fn young_size(settings: &mut Settings, size: &str) -> Result {
    let size = Some(values::size(size)?);
    (settings.options.heap.new_size, settings.options.heap.max_new_size) = (size, size);
    Ok(())
}

/// Zero asks for the default.
pub fn stack_size(settings: &mut Settings, size: usize) -> Result {
    settings.options.stack_size = match size {
        0 => Settings::default().options.stack_size,
        _ if STACK_SIZES.contains(&size) => size,
        _ => return Err("a thread's stack size must be from 136k to 1g".into()),
    };
    Ok(())
}
