//! The natives behind `java.lang.management`. Those of the operating system bean are the JDK's own C code.

pub mod agent;
pub mod commands;
pub mod flags;
pub mod memory;
pub mod notifications;
pub mod threads;

use super::exports::throw_unsupported;
use super::values::string_array;
use super::{machine, threads as lifecycle};
use crate::jni::Natives;
use crate::log::{self, Tags};
use crate::object::{Class, Handle, JResult, Value};
use crate::thread::Thread;
use crate::{class, hooks, options};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

const VM_MANAGEMENT: &str = "sun/management/VMManagementImpl";

pub const NATIVES: &[Natives] = &[
    Natives {
        class: VM_MANAGEMENT,
        methods: &[
            ("initOptionalSupportFields", "", declare_support),
            ("getTotalClassCount", "", |_, _| Ok(Value::Long(class::totals().loaded as i64))),
            ("getUnloadedClassCount", "", |_, _| Ok(Value::Long(class::totals().unloaded as i64))),
            ("getVerboseClass", "", |_, _| Ok(log::is_verbose(Tags::CLASS_LOAD).into())),
            ("getVerboseGC", "", |_, _| Ok(log::is_verbose(Tags::GC).into())),
            ("getAvailableProcessors", "", |_, _| Ok(machine::processor_count().into())),
            ("getProcessId", "", |_, _| Ok(Value::Int(std::process::id() as i32))),
            ("getVmArguments0", "", |t, _| Ok(string_array(t, &options::get().vm_arguments)?.into())),
            ("getStartupTime", "", |_, _| Ok(Value::Long(start_time()))),
            ("getUptime0", "", |_, _| Ok(Value::Long(log::uptime().as_millis() as i64))),
            ("getTotalCompileTime", "", |_, _| Ok(Value::Long(hooks::COMPILATIONS.lock().time.as_millis() as i64))),
            ("getTotalThreadCount", "", |_, _| Ok(Value::Long(lifecycle::counts().started as i64))),
            ("getPeakThreadCount", "", |_, _| Ok(Value::Int(lifecycle::counts().peak as i32))),
            ("getLiveThreadCount", "", |t, _| Ok(Value::Int(lifecycle::all(t).len() as i32))),
            ("getDaemonThreadCount", "", |t, _| {
                let daemons = lifecycle::all(t).into_iter().filter(|thread| lifecycle::is_daemon(thread.obj()));
                Ok(Value::Int(daemons.count() as i32))
            }),
        ],
    },
    Natives {
        class: "sun/management/ClassLoadingImpl",
        methods: &[("setVerboseClass", "", |_, args| {
            [Tags::CLASS_LOAD, Tags::CLASS_UNLOAD]
                .into_iter()
                .for_each(|tags| log::set_verbose(tags, args[0].boolean()));
            Ok(Value::Void)
        })],
    },
];

fn construct(t: &'static Thread, class: &str, descriptor: &str, args: &[Value]) -> JResult<Handle> {
    class::construct(t, class::load_boot(t, class)?, descriptor, args)
}

/// In milliseconds since the epoch.
pub fn start_time() -> i64 {
    static START: std::sync::OnceLock<i64> = std::sync::OnceLock::new();
    *START.get_or_init(|| machine::since_epoch().saturating_sub(log::uptime()).as_millis() as i64)
}

/// The features that are left out are reported as unsupported, and the JDK then refuses them itself.
fn declare_support(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    let class: &'static Class = class::load_boot(t, VM_MANAGEMENT)?;
    let supported = [
        "compTimeMonitoringSupport",
        "threadContentionMonitoringSupport",
        "currentThreadCpuTimeSupport",
        "otherThreadCpuTimeSupport",
        "objectMonitorUsageSupport",
        "synchronizerUsageSupport",
        "threadAllocatedMemorySupport",
        "remoteDiagnosticCommandsSupport",
        "gcNotificationSupport",
    ];
    for field in supported.into_iter().filter_map(|name| class.field_named(name)) {
        class.mirror().obj().field(field).set(true.into());
    }
    Ok(Value::Void)
}

/// The version of HotSpot's management interface that the JDK's library asked for.
static INTERFACE_VERSION: AtomicI32 = AtomicI32::new(0);

/// The management libraries will not load without a table of functions. All that they need from it
/// is the version: the natives that would call the others are bound to Rust, or are HotSpot's own.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: i32) -> &'static [extern "C" fn() -> usize; 64] {
    extern "C" fn get_version() -> usize {
        INTERFACE_VERSION.load(Relaxed) as usize
    }
    extern "C" fn unsupported() -> usize {
        throw_unsupported("java/lang/UnsupportedOperationException", "this management function")
    }
    const GET_VERSION: usize = 2;
    INTERFACE_VERSION.store(version, Relaxed);
    &const {
        let mut table: [extern "C" fn() -> usize; 64] = [unsupported; 64];
        table[GET_VERSION] = get_version;
        table
    }
}
