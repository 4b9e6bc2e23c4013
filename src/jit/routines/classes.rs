//! The questions that reflective code asks about a class, which need none of a native call's ceremony.

use super::arrays::Argument;
use super::{StandIn, routine};
use bromo_runtime::object::Class;

const CLASS: &str = "java/lang/Class";

pub static STAND_INS: &[StandIn] = &[
    (CLASS, "isInterface", "()Z", routine!(is_interface(mirror), writes None)),
    (CLASS, "isPrimitive", "()Z", routine!(is_primitive(mirror), writes None)),
    (CLASS, "isHidden", "()Z", routine!(is_hidden(mirror), writes None)),
    (CLASS, "isAssignableFrom", "(Ljava/lang/Class;)Z", routine!(is_assignable_from(mirror, other), writes None)),
    (
        "jdk/internal/reflect/Reflection",
        "getClassAccessFlags",
        "(Ljava/lang/Class;)I",
        routine!(access_flags(mirror), writes None),
    ),
    ("java/lang/reflect/Array", "getLength", "(Ljava/lang/Object;)I", routine!(array_length(array), writes None)),
];

#[inline(always)]
fn class(mirror: Argument) -> Option<&'static Class> {
    mirror.object().map(Class::of_mirror)
}

fn is_interface(mirror: Argument) -> Option<i64> {
    Some(class(mirror)?.is_interface().into())
}

fn is_primitive(mirror: Argument) -> Option<i64> {
    Some(class(mirror)?.is_primitive().into())
}

fn is_hidden(mirror: Argument) -> Option<i64> {
    Some(class(mirror)?.is_hidden.into())
}

fn is_assignable_from(mirror: Argument, other: Argument) -> Option<i64> {
    Some(class(other)?.is_subtype_of(class(mirror)?).into())
}

fn access_flags(mirror: Argument) -> Option<i64> {
    Some(class(mirror)?.access.bits().into())
}

fn array_length(array: Argument) -> Option<i64> {
    array.object().filter(|array| array.class().is_array()).map(|array| array.length() as i64)
}
