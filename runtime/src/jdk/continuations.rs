//! The natives of `Continuation` and `VirtualThread`.

use super::nothing;
use crate::jni::Natives;
use crate::object::{JResult, Method, Value, known};
use crate::thread::{Thread, continuation};
use crate::{interpreter, jvmti};
use std::sync::OnceLock;

const ILLEGAL_STATE: &str = "java/lang/IllegalStateException";

pub const NATIVES: &[Natives] = &[
    Natives { class: "jdk/internal/vm/ContinuationSupport", methods: &[("isSupported0", "", |_, _| Ok(true.into()))] },
    Natives {
        class: "jdk/internal/vm/Continuation",
        methods: &[
            ("enterSpecial", "", enter),
            // SAFETY: this is that method.
            ("doYield", "", |t, _| unsafe { t.yield_continuation() }.map(|reason| Value::Int(reason as i32))),
            ("isPinned0", "", |t, args| {
                let reason = t.pinned(|entry| entry.scope() == args[0].handle().obj());
                Ok(Value::Int(reason.map_or(0, |reason| reason as i32)))
            }),
            (
                "pin",
                "",
                |t, _| if t.count_pin(1) { Ok(Value::Void) } else { Err(t.throw(ILLEGAL_STATE, "pin overflow")) },
            ),
            (
                "unpin",
                "",
                |t, _| if t.count_pin(-1) { Ok(Value::Void) } else { Err(t.throw(ILLEGAL_STATE, "not pinned")) },
            ),
        ],
    },
    Natives {
        class: "java/lang/VirtualThread",
        methods: &[
            ("takeVirtualThreadListToUnblock", "", |t, _| Ok(continuation::take_unblocked(t).into())),
            ("notifyJvmtiStart", "", |t, _| {
                jvmti::virtual_thread_starts(t);
                Ok(Value::Void)
            }),
            ("notifyJvmtiEnd", "", |t, _| {
                jvmti::virtual_thread_ends(t);
                Ok(Value::Void)
            }),
            ("notifyJvmtiMount", "", nothing),
            ("notifyJvmtiUnmount", "", nothing),
            ("notifyJvmtiHideFrames", "", nothing),
            ("notifyJvmtiDisableSuspend", "", nothing),
            // For the flight recorder.
            ("postPinnedEvent", "", nothing),
        ],
    },
];

/// `enterSpecial(Continuation, boolean isContinue, boolean isVirtualThread)`
fn enter(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    static ENTER: OnceLock<&'static Method> = OnceLock::new();
    let find = || {
        let found = known::CONTINUATION.get().declared_method("enter", "(Ljdk/internal/vm/Continuation;Z)V");
        found.expect("each release that has `enterSpecial` has `enter`")
    };
    let first = (!args[1].boolean()).then(|| *ENTER.get_or_init(find));
    interpreter::run_continuation(t, args[0].handle(), args[2].boolean(), first).map(Value::from)
}
