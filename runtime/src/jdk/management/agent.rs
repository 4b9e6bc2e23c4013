//! The JDK's agent that serves JMX. It is all Java, and reads its settings from `com.sun.management.*` properties.

use crate::jni::Natives;
use crate::object::{Handle, JResult, Value};
use crate::thread::Thread;
use crate::{class, options};

pub const NATIVES: &[Natives] =
    &[Natives { class: "jdk/internal/vm/VMSupport", methods: &[("initAgentProperties", "", describe_launch)] }];

/// Comes before `main`.
pub fn start_if_asked(t: &'static Thread) -> JResult<()> {
    if options::get().tools.serves_jmx { call(t, "startAgent", "()V", &[]).map(drop) } else { Ok(()) }
}

/// Adds one of the JDK's modules to those that the program started with, if need be. Gives its class loader.
pub fn load_module(t: &'static Thread, name: &str) -> JResult<Handle> {
    let (modules, descriptor) = ("jdk/internal/module/Modules", "(Ljava/lang/String;)Ljava/lang/Module;");
    let name = t.new_string(name)?.into();
    let module = class::call_static(t, class::load_boot(t, modules)?, "loadModule", descriptor, &[name])?;
    Ok(class::call_virtual(t, "getClassLoader", "()Ljava/lang/ClassLoader;", &[module])?.handle())
}

pub fn call(t: &'static Thread, method: &str, descriptor: &str, args: &[Value]) -> JResult<Value> {
    let agent = class::load(t, load_module(t, "jdk.management.agent")?, "jdk/internal/agent/Agent")?;
    class::call_static(t, agent, method, descriptor, args)
}

/// The first of the properties that attached tools can read. Agents add their addresses to them.
fn describe_launch(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let options = options::get();
    let command = options.property("sun.java.command").unwrap_or_default();
    for (name, value) in
        [("sun.java.command", command), ("sun.jvm.args", &options.vm_arguments.join(" ")), ("sun.jvm.flags", "")]
    {
        let entry = [args[0], t.new_string(name)?.into(), t.new_string(value)?.into()];
        class::call_virtual(t, "put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;", &entry)?;
    }
    Ok(args[0])
}
