//! The JDK's tools, which are Java programs: what `javac` and the others mean as command lines for `java`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::class_path;

/// Each tool's module and main class. `jhsdb`, which reads HotSpot's own memory, is not here.
const TOOLS: &[(&str, &str)] = &[
    ("jar", "jdk.jartool/sun.tools.jar.Main"),
    ("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main"),
    ("javac", "jdk.compiler/com.sun.tools.javac.Main"),
    ("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main"),
    ("javap", "jdk.jdeps/com.sun.tools.javap.Main"),
    ("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd"),
    ("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole"),
    ("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY"),
    ("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main"),
    ("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main"),
    ("jimage", "jdk.jlink/jdk.tools.jimage.Main"),
    ("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo"),
    ("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main"),
    ("jmap", "jdk.jcmd/sun.tools.jmap.JMap"),
    ("jmod", "jdk.jlink/jdk.tools.jmod.Main"),
    ("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main"),
    ("jpackage", "jdk.jpackage/jdk.jpackage.main.Main"),
    ("jps", "jdk.jcmd/sun.tools.jps.Jps"),
    ("jrunscript", "java.scripting/com.sun.tools.script.shell.Main"),
    ("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider"),
    ("jstack", "jdk.jcmd/sun.tools.jstack.JStack"),
    ("jstat", "jdk.jcmd/sun.tools.jstat.Jstat"),
    ("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer"),
    ("keytool", "java.base/sun.security.tools.keytool.Main"),
    ("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl"),
    ("serialver", "jdk.compiler/sun.tools.serialver.SerialVer"),
];

/// These run plug-ins or scripts, which may use any module.
const WITH_ALL_MODULES: [&str; 5] = ["javac", "javadoc", "jconsole", "jlink", "jrunscript"];

/// These leave wildcards in a class path to their launcher.
const WITH_WILDCARDS: [&str; 3] = ["javac", "javadoc", "jdeps"];

/// It shows its own output in a window, and can monitor itself.
const JCONSOLE_FLAGS: [&str; 3] =
    ["--add-opens=java.base/java.io=jdk.jconsole", "-Djconsole.showOutputViewer", "-Djdk.attach.allowAttachSelf=true"];

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|&(name, _)| name)
}

/// The arguments for `java` that run the tool `name`, if that is one. A word `-Jflag` is a flag for the VM.
pub fn command_line(name: &str, home: &Path, path: Option<OsString>, words: &[OsString]) -> Option<Vec<OsString>> {
    let &(_, main) = TOOLS.iter().find(|(known, _)| *known == name)?;
    let mut line = vec![format!("-Dapplication.home={}", home.display()).into()];
    line.extend(path.map(|path| format!("-Denv.class.path={}", class_path::expand(&path.to_string_lossy())).into()));
    line.extend(WITH_ALL_MODULES.contains(&name).then(|| "--add-modules=ALL-DEFAULT".into()));
    line.extend((name == "jconsole").then_some(JCONSOLE_FLAGS).into_iter().flatten().map(OsString::from));
    let mut arguments: Vec<OsString> = Vec::new();
    for word in words {
        match word.as_bytes().strip_prefix(b"-J") {
            Some(flag) => line.push(OsStr::from_bytes(flag).into()),
            None if WITH_WILDCARDS.contains(&name) => arguments.push(expand(word, arguments.last())),
            None => arguments.push(word.clone()),
        }
    }
    Some([line, vec!["--module".into(), main.into()], arguments].concat())
}

/// Expands the wildcards in `word` if it gives a class path.
fn expand(word: &OsStr, previous: Option<&OsString>) -> OsString {
    let follows_flag = ["-cp", "-classpath", "--class-path"].iter().any(|flag| previous.is_some_and(|it| it == flag));
    match word.to_str().map(|text| (text, text.strip_prefix("--class-path="))) {
        Some((path, _)) if follows_flag => class_path::expand(path).into(),
        Some((_, Some(path))) => format!("--class-path={}", class_path::expand(path)).into(),
        _ => word.into(),
    }
}
