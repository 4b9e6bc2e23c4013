//! The JDK's small internal questions to the VM: `VM`, `CDS`, `Perf` and their like.

use super::values::string_array;
use super::{machine, nothing, properties, thread_dump};
use crate::jni::{NativeFn, Natives};
use crate::object::{Class, JResult, Kind, Value};
use crate::options;
use crate::thread::Thread;

const NO: NativeFn = |_, _| Ok(false.into());
const YES: NativeFn = |_, _| Ok(true.into());

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "jdk/internal/misc/VM",
        methods: &[
            ("initialize", "", nothing),
            ("getNanoTimeAdjustment", "", nano_time_adjustment),
            ("getRuntimeArguments", "", |t, _| Ok(string_array(t, &options::get().vm_arguments)?.into())),
        ],
    },
    // HotSpot's class data sharing: there is no such archive to read or to write.
    Natives {
        class: "jdk/internal/misc/CDS",
        methods: &[
            ("isDumpingClassList0", "", NO),
            ("isDumpingArchive0", "", NO),
            ("isSharingEnabled0", "", NO),
            ("getCDSConfigStatus", "", |_, _| Ok(Value::Int(0))),
            ("getRandomSeedForDumping", "", |_, _| Ok(Value::Long(0))),
            ("needsClassInitBarrier0", "", NO),
            ("initializeFromArchive", "", nothing),
        ],
    },
    Natives {
        class: "jdk/internal/util/SystemProps$Raw",
        methods: &[("vmProperties", "", |t, _| {
            Ok(string_array(t, properties::keys_and_values(options::get()))?.into())
        })],
    },
    Natives { class: "jdk/internal/vm/ThreadSnapshot", methods: &[("create", "", thread_dump::snapshot_object)] },
    Natives { class: "java/util/concurrent/atomic/AtomicLong", methods: &[("VMSupportsCS8", "", YES)] },
    Natives {
        class: "jdk/internal/misc/PreviewFeatures",
        methods: &[("isPreviewEnabled", "", |_, _| Ok(options::get().preview.into()))],
    },
    Natives {
        class: "jdk/internal/vm/vector/VectorSupport",
        methods: &[
            ("registerNatives", "", |_, _| Ok(Value::Int(0))),
            ("getMaxLaneCount", "", lanes_in_widest_vector),
            ("getCPUFeatures", "", |t, _| Ok(t.new_string("")?.into())),
        ],
    },
];

/// The Vector API takes its preferred species from this.
fn lanes_in_widest_vector(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let element = Class::of_mirror(args[0].handle().obj()).primitive.filter(|&kind| kind != Kind::Void);
    Ok(Value::Int(element.map_or(-1, |kind| (options::get().jit.vector_bytes() / kind.size()) as i32)))
}

/// The nanoseconds from a given second of the epoch until now, or -1 if that is too far off.
fn nano_time_adjustment(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let now = machine::since_epoch();
    let seconds = (now.as_secs() as i64).checked_sub(args[0].long()).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    Ok(seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + i64::from(now.subsec_nanos())).into())
}
