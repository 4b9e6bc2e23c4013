//! The `JNIEnv` function table, in the order that the JNI specification gives.

use super::calls::{self, InArray, InList};
use super::{arrays, classes, exceptions, fields, invocation, objects, references, strings};
use crate::object::Handle;
use std::ffi::c_void;

/// C functions of differing types, for C to call by index.
#[repr(transparent)]
pub struct Table<const LENGTH: usize>(pub [*const c_void; LENGTH]);

// SAFETY: the pointers are to code, and nothing changes them.
unsafe impl<const LENGTH: usize> Sync for Table<LENGTH> {}

impl<const LENGTH: usize> Table<LENGTH> {
    pub const fn address(&'static self) -> *const c_void {
        self.0.as_ptr().cast()
    }

    /// Lays groups of functions end to end.
    pub const fn join(groups: &[&[*const c_void]]) -> Self {
        let mut entries = [std::ptr::null(); LENGTH];
        let (mut group, mut filled) = (0, 0);
        while group < groups.len() {
            entries.split_at_mut(filled).1.split_at_mut(groups[group].len()).0.copy_from_slice(groups[group]);
            filled += groups[group].len();
            group += 1;
        }
        assert!(filled == LENGTH);
        Table(entries)
    }
}

macro_rules! functions {
    ($($function:expr),* $(,)?) => { &[$($function as *const c_void),*] };
}
pub(super) use functions;

/// For object, boolean, byte, char, short, int, long, float, double and void results: the variadic,
/// the `va_list` and the array form.
macro_rules! for_each_result {
    ($variadic:ident, $fixed:ident) => {
        for_each_result!($variadic, $fixed, Handle, i64, i64, i64, i64, i64, i64, f32, f64, i64)
    };
    ($variadic:ident, $fixed:ident, $($type:ty),*) => {
        functions![$(calls::$variadic::<$type>, calls::$fixed::<$type, InList>, calls::$fixed::<$type, InArray>),*]
    };
}

/// For object, boolean, byte, char, short, int, long, float and double fields.
macro_rules! for_each_field_type {
    ($function:ident) => { for_each_field_type!($function, Handle, i64, i64, i64, i64, i64, i64, f32, f64) };
    ($function:ident, $($type:ty),*) => { functions![$(fields::$function::<$type>),*] };
}

const PRIMITIVE_TYPES: usize = 8;

pub static FUNCTIONS: Table<236> = Table::join(&[
    &[std::ptr::null(); 4],
    functions![
        invocation::get_version,
        classes::define,
        classes::find,
        classes::from_reflected_method,
        classes::from_reflected_field,
        classes::to_reflected_method,
        classes::superclass,
        classes::is_assignable_from,
        classes::to_reflected_field,
        exceptions::throw,
        exceptions::throw_new,
        exceptions::occurred,
        exceptions::describe,
        exceptions::clear,
        exceptions::fatal_error,
        references::push_local_frame,
        references::pop_local_frame,
        references::new_global,
        references::delete_global,
        references::delete_local,
        references::is_same_object,
        references::new_local,
        references::ensure_local_capacity,
        calls::alloc_object,
        calls::new_object_variadic,
        calls::new_object::<InList>,
        calls::new_object::<InArray>,
        objects::get_class,
        objects::is_instance_of,
        classes::method_id::<false>,
    ],
    for_each_result!(call_virtual_variadic, call_virtual),
    for_each_result!(call_nonvirtual_variadic, call_nonvirtual),
    functions![classes::field_id::<false>],
    for_each_field_type!(get),
    for_each_field_type!(set),
    functions![classes::method_id::<true>],
    for_each_result!(call_static_variadic, call_static),
    functions![classes::field_id::<true>],
    for_each_field_type!(get),
    for_each_field_type!(set),
    functions![
        strings::new,
        strings::length,
        strings::get_chars,
        strings::release,
        strings::new_utf,
        strings::utf_length,
        strings::get_utf_chars,
        strings::release,
        arrays::length,
        arrays::new_of_objects,
        arrays::get_element,
        arrays::set_element,
        arrays::new_of_primitives::<'Z'>,
        arrays::new_of_primitives::<'B'>,
        arrays::new_of_primitives::<'C'>,
        arrays::new_of_primitives::<'S'>,
        arrays::new_of_primitives::<'I'>,
        arrays::new_of_primitives::<'J'>,
        arrays::new_of_primitives::<'F'>,
        arrays::new_of_primitives::<'D'>,
    ],
    &[arrays::get_elements as *const c_void; PRIMITIVE_TYPES],
    &[arrays::release_elements as *const c_void; PRIMITIVE_TYPES],
    &[arrays::get_region as *const c_void; PRIMITIVE_TYPES],
    &[arrays::set_region as *const c_void; PRIMITIVE_TYPES],
    functions![
        classes::register_natives,
        classes::unregister_natives,
        objects::monitor_enter,
        objects::monitor_exit,
        invocation::get_java_vm,
        strings::get_region,
        strings::get_utf_region,
        arrays::get_critical,
        arrays::release_critical,
        strings::get_chars,
        strings::release,
        references::new_weak,
        references::delete_weak,
        exceptions::check,
        objects::new_direct_byte_buffer,
        objects::direct_buffer_address,
        objects::direct_buffer_capacity,
        references::reference_type,
        classes::module,
        objects::is_virtual_thread,
        strings::utf_length_as_long,
    ],
]);
