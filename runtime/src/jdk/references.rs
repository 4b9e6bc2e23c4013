//! The natives of `java.lang.ref`.

use super::nothing;
use crate::heap::verdicts::referent_of;
use crate::jni::{NativeFn, Natives};
use crate::object::{Handle, Value, known};
use crate::thread;

const REFERS_TO: NativeFn = |_, args| Ok((referent_of(args[0].handle().obj()) == args[1].handle().obj()).into());

const CLEAR: NativeFn = |_, args| {
    args[0].handle().set_ref(&known::REFERENCE_REFERENT, Handle::NULL);
    Ok(Value::Void)
};

pub const NATIVES: &[Natives] = &[
    Natives {
        class: "java/lang/ref/Reference",
        methods: &[
            // From 25.0.5.
            ("get0", "", |t, args| Ok(t.handle(referent_of(args[0].handle().obj())).into())),
            ("refersTo0", "", REFERS_TO),
            ("clear0", "", CLEAR),
            ("hasReferencePendingList", "", |_, _| Ok(thread::has_pending_references().into())),
            ("getAndClearReferencePendingList", "", |t, _| Ok(thread::take_pending_references(t).into())),
            ("waitForReferencePendingList", "", |t, _| {
                thread::wait_for_pending_references(t);
                Ok(Value::Void)
            }),
        ],
    },
    Natives {
        class: "java/lang/ref/PhantomReference",
        methods: &[("refersTo0", "", REFERS_TO), ("clear0", "", CLEAR)],
    },
    Natives {
        class: "java/lang/ref/Finalizer",
        methods: &[
            ("isFinalizationEnabled", "", |_, _| Ok(crate::options::get().finalization.into())),
            ("reportComplete", "", nothing),
        ],
    },
];
