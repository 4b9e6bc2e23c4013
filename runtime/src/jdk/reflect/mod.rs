//! The natives behind `java.lang.reflect`.

mod array;
mod attributes;
mod calls;
mod constant_pool;
mod conversions;
mod members;

pub use attributes::Declaration;
pub use members::{
    declared_constructors, declared_fields, declared_methods, field_object, field_of, is_trusted_final, method_object,
    method_of, record_components,
};

use super::values::class_of;
use crate::class;
use crate::jni::Natives;
use crate::object::Value;

pub const NATIVES: &[Natives] = &[
    array::NATIVES,
    constant_pool::NATIVES,
    Natives {
        class: "java/lang/reflect/Executable",
        methods: &[
            ("getParameters0", "", |t, args| members::parameters(t, args[0].handle()).map(Value::Ref)),
            ("getTypeAnnotationBytes0", "", members::method_type_annotations),
        ],
    },
    Natives {
        class: "java/lang/reflect/Field",
        methods: &[("getTypeAnnotationBytes0", "", members::field_type_annotations)],
    },
    Natives { class: "jdk/internal/reflect/NativeMethodAccessorImpl", methods: &[("invoke0", "", calls::invoke)] },
    Natives {
        class: "jdk/internal/reflect/NativeConstructorAccessorImpl",
        methods: &[("newInstance0", "", calls::new_instance)],
    },
    // From release 21, reflection falls back on these two while method handles are not ready.
    Natives {
        class: "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor",
        methods: &[("invoke0", "", calls::invoke)],
    },
    Natives {
        class: "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor",
        methods: &[("newInstance0", "", calls::new_instance)],
    },
    Natives {
        class: "jdk/internal/reflect/Reflection",
        methods: &[
            ("getClassAccessFlags", "", |t, args| Ok(Value::Int(class_of(t, args[0])?.access.bits().into()))),
            ("areNestMates", "", |t, args| {
                let host = |mirror| class::nest_host(t, class_of(t, mirror)?);
                Ok((host(args[0])? == host(args[1])?).into())
            }),
        ],
    },
];
