//! The commands that start agents in a running VM: the JDK's own for JMX, and the user's.

use super::{Access, Arguments, Command, Kind, Parameter};
use crate::jdk::management::agent;
use crate::object::{JResult, string_text};
use crate::options::{self, Agent};
use crate::thread::Thread;
use crate::{console, jvmti, release};
const ADVICE: &str = "If that is expected, -XX:+EnableDynamicAgentLoading hides this warning.";

const fn for_jmx(
    name: &'static str,
    description: &'static str,
    run: fn(&'static Thread, &Arguments) -> JResult<String>,
) -> Command {
    Command { name, description, impact: "Low", access: Access::Attached, parameters: &[], run }
}

pub const COMMANDS: &[Command] = &[
    Command { parameters: SETTINGS, ..for_jmx("ManagementAgent.start", "Serves JMX to remote clients.", start) },
    for_jmx("ManagementAgent.start_local", "Serves JMX to clients on this machine.", |t, _| {
        agent::call(t, "startLocalManagementAgent", "()V", &[]).map(|_| String::new())
    }),
    for_jmx("ManagementAgent.stop", "Stops serving JMX to remote clients.", |t, _| {
        agent::call(t, "stopRemoteManagementAgent", "()V", &[]).map(|_| String::new())
    }),
    Command {
        access: Access::Monitor,
        ..for_jmx("ManagementAgent.status", "Prints where JMX is served, and with which settings.", |t, _| {
            let status = agent::call(t, "getManagementAgentStatus", "()Ljava/lang/String;", &[])?;
            Ok(string_text(status.handle()) + "\n")
        })
    },
    Command {
        name: "JVMTI.agent_load",
        description: "Loads a native agent, or a Java agent from a jar.",
        impact: "Low",
        access: Access::Attached,
        parameters: &[
            Parameter::required("library path", "The library or the jar"),
            Parameter::optional("agent option", "What the agent is told"),
        ],
        run: load_by_command,
    },
];

const fn setting(name: &'static str, description: &'static str) -> Parameter {
    Parameter::option(name, Kind::Text, description)
}

/// Each is the name of one of the agent's properties, less `com.sun.management.`. The agent knows their defaults.
const SETTINGS: &[Parameter] = &[
    setting("config.file", "A file with more of these settings"),
    setting("jmxremote.host", "The address to listen on"),
    setting("jmxremote.port", "The port of the registry, to which clients connect"),
    setting("jmxremote.rmi.port", "The port of the server itself"),
    setting("jmxremote.local.port", "The port for clients on this machine"),
    setting("jmxremote.authenticate", "Whether clients need a password; true by default"),
    setting("jmxremote.password.file", "The users and their passwords"),
    setting("jmxremote.access.file", "What each user may do"),
    setting("jmxremote.login.config", "A JAAS login entry, in place of the passwords"),
    setting("jmxremote.ssl", "Whether the server uses TLS; true by default"),
    setting("jmxremote.registry.ssl", "Whether the registry uses TLS"),
    setting("jmxremote.ssl.config.file", "A file that names the key store and the trust store"),
    setting("jmxremote.ssl.enabled.cipher.suites", "The cipher suites to offer"),
    setting("jmxremote.ssl.enabled.protocols", "The versions of TLS to offer"),
    setting("jmxremote.ssl.need.client.auth", "Whether clients need a certificate"),
    setting("jmxremote.autodiscovery", "Whether to announce the server on the network"),
    setting("jdp.address", "Where the announcements go"),
    setting("jdp.port", "Their port"),
    setting("jdp.source_addr", "The address that they come from"),
    setting("jdp.ttl", "How many routers they may pass"),
    setting("jdp.pause", "The seconds between them"),
    setting("jdp.name", "The name that they give this VM"),
];

fn start(t: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let all: Vec<_> =
        arguments.given.iter().map(|(name, value)| format!("com.sun.management.{name}={value}")).collect();
    let settings = t.new_string(&all.join(","))?.into();
    agent::call(t, "startRemoteManagementAgent", "(Ljava/lang/String;)V", &[settings]).map(|_| String::new())
}

fn load_by_command(t: &'static Thread, arguments: &Arguments) -> JResult<String> {
    let path = arguments.text("library path").unwrap_or_default();
    match (path.ends_with(".jar"), arguments.text("agent option")) {
        (true, Some(options)) => load(t, Agent::FOR_JAVA, false, &format!("{path}={options}")),
        (true, None) => load(t, Agent::FOR_JAVA, false, path),
        (false, options) => load(t, path, true, options.unwrap_or_default()),
    }
}

/// Loads a native agent, and says what its `Agent_OnAttach` returned, or else why it was not called.
pub fn load(t: &'static Thread, library: &str, is_path: bool, options: &str) -> JResult<String> {
    if options::get().tools.allows_late_agents == Some(false) {
        return Ok(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.\n".into()
        );
    }
    if library == Agent::FOR_JAVA {
        agent::load_module(t, "java.instrument")?;
    } else if JVM_PrintWarningAtDynamicAgentLoad() && release::current().warns_of_late_agents {
        console::warn(format_args!("A JVM TI agent has been loaded dynamically ({library}). {ADVICE}"));
    }
    let agent =
        Agent { library: library.into(), is_path, options: Some(options.to_owned()).filter(|it| !it.is_empty()) };
    Ok(jvmti::load_later(t, &agent).map_or_else(|reason| reason + "\n", |code| format!("return code: {code}\n")))
}

/// From release 21 on, the loader of Java agents asks this, and prints the warning itself.
#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    options::get().tools.allows_late_agents.is_none()
}
