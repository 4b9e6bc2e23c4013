//! The natives of `Object`, `String`, `System`, `Runtime` and the number classes.

use super::{array_copy, machine, nothing, shutdown, strips};
use crate::jni::{Natives, non_null};
use crate::object::{JResult, Value, known};
use crate::thread::{self, Thread};
use crate::{heap, options};

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "java/lang/Object",
        methods: &[
            ("getClass", "", |_, args| Ok(args[0].handle().class().mirror().into())),
            ("hashCode", "", identity_hash),
            ("clone", "", clone),
            ("notify", "", |t, args| t.notify(args[0].handle(), false).map(Value::from)),
            ("notifyAll", "", |t, args| t.notify(args[0].handle(), true).map(Value::from)),
            ("wait", "", wait),
            ("wait0", "", wait),
        ],
    },
    Natives { class: "java/lang/String", methods: &[("intern", "", |t, args| Ok(t.intern(args[0].handle())?.into()))] },
    Natives {
        class: "java/lang/StringUTF16",
        methods: &[("isBigEndian", "", |_, _| Ok(cfg!(target_endian = "big").into()))],
    },
    Natives {
        class: "java/lang/System",
        methods: &[
            ("arraycopy", "", |t, args| {
                let (source, target) = (args[0].handle(), args[2].handle());
                array_copy::copy(t, source, args[1].int(), target, args[3].int(), args[4].int()).map(Value::from)
            }),
            ("identityHashCode", "", identity_hash),
            ("nanoTime", "", |_, _| Ok(machine::monotonic_nanos().into())),
            ("currentTimeMillis", "", |_, _| Ok(machine::epoch_millis().into())),
        ],
    },
    Natives {
        class: "java/lang/Runtime",
        methods: &[
            ("availableProcessors", "", |_, _| Ok(machine::processor_count().into())),
            ("freeMemory", "", |_, _| Ok(Value::Long(heap::free_memory() as i64))),
            ("totalMemory", "", |_, _| Ok(Value::Long(heap::total_memory() as i64))),
            ("maxMemory", "", |_, _| Ok(Value::Long(heap::max_memory() as i64))),
            ("gc", "", collect),
        ],
    },
    Natives {
        class: "java/lang/Shutdown",
        methods: &[("beforeHalt", "", nothing), ("halt0", "", |_, args| shutdown::halt(args[0].int()))],
    },
    Natives {
        class: "java/lang/Float",
        methods: &[
            ("floatToRawIntBits", "", |_, args| Ok(Value::Int(args[0].float().to_bits() as i32))),
            ("intBitsToFloat", "", |_, args| Ok(f32::from_bits(args[0].int() as u32).into())),
        ],
    },
    Natives {
        class: "java/lang/Double",
        methods: &[
            ("doubleToRawLongBits", "", |_, args| Ok(Value::Long(args[0].double().to_bits() as i64))),
            ("longBitsToDouble", "", |_, args| Ok(f64::from_bits(args[0].long() as u64).into())),
        ],
    },
    Natives { class: "java/lang/StrictMath", methods: &[("sqrt", "", |_, args| Ok(args[0].double().sqrt().into()))] },
];

fn identity_hash(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let object = args[0].handle().obj();
    Ok(Value::Int(if object.is_null() { 0 } else { thread::identity_hash(t, object) }))
}

fn clone(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let object = args[0].handle();
    let class = object.class();
    // The collector could not keep track of a copied `Reference`.
    if !class.is_array() && (!class.is_subtype_of(known::CLONEABLE.get()) || class.reference_strength.is_some()) {
        return Err(t.throw("java/lang/CloneNotSupportedException", class));
    }
    if class.is_array() && object.length() << class.element.shift() > strips::LONGEST_COPY {
        let (length, copy) = (object.length() as i32, t.new_array(class, object.length() as i32)?);
        return array_copy::copy(t, object, 0, copy, 0, length).map(|()| copy.into());
    }
    Ok(t.clone_object(object)?.into())
}

fn wait(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    if args[1].long() < 0 {
        return Err(t.throw("java/lang/IllegalArgumentException", "timeout value is negative"));
    }
    // SAFETY: this is that native method.
    unsafe { t.wait_or_unmount(non_null(t, args[0].handle())?, args[1].long()) }.map(Value::from)
}

fn collect(t: &'static Thread, _: &[Value]) -> JResult<Value> {
    if !options::get().heap.disable_explicit_gc {
        t.collect_explicitly("System.gc()");
    }
    Ok(Value::Void)
}
