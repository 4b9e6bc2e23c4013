//! The linker of `java.lang.foreign`, from release 21.
//!
//! The JDK knows the platform's calling convention. It lowers each C signature to primitive values and the places in
//! which they travel, and the VM only moves them there and back.

mod downcall;
mod upcall;

use super::field_named;
use crate::arch::Place;
use crate::arch::native::{ARGUMENT_NUMBERS, EXTRA_NUMBER, RESULT_NUMBERS, STORAGE_TYPES};
use crate::jni::Natives;
use crate::object::{Handle, JResult};
use crate::thread::Thread;

pub const NATIVES: &[Natives] = &[
    Natives { class: "jdk/internal/vm/ForeignLinkerSupport", methods: &[("isSupported0", "", |_, _| Ok(true.into()))] },
    Natives {
        class: "jdk/internal/foreign/abi/NativeEntryPoint",
        methods: &[("makeDowncallStub", "", downcall::make), ("freeDowncallStub0", "", downcall::free)],
    },
    Natives { class: "java/lang/invoke/MethodHandle", methods: &[("linkToNative", "", downcall::call)] },
    Natives { class: "jdk/internal/foreign/abi/UpcallLinker", methods: &[("makeUpcallStub", "", upcall::make)] },
    Natives { class: "jdk/internal/foreign/abi/UpcallStubs", methods: &[("freeUpcallStub0", "", upcall::free)] },
];

/// What a `VMStorage` says about a value.
#[derive(Clone, Copy)]
enum Storage {
    In(Place),
    /// The address of the function to call.
    Target,
    /// The address of the memory for a result that takes several registers.
    ResultBuffer,
    /// The address of the memory for `errno`.
    ErrorBuffer,
    /// The value is an offset into the array before it.
    Offset,
}

/// Reads a `VMStorage[]` of arguments. In the results' array, `numbers` are those of other registers.
fn storages(t: &'static Thread, array: Handle, numbers: &[usize]) -> JResult<Vec<Storage>> {
    let [integer, vector, stack, placeholder] = STORAGE_TYPES;
    let read = |storage: Handle| {
        if storage.is_null() {
            return Ok(Storage::Offset);
        }
        let sort: u8 = storage.get(field_named(t, storage.class(), "type")?);
        let index = storage.get::<i32>(field_named(t, storage.class(), "indexOrOffset")?) as usize;
        let found = match numbers.iter().position(|&number| number == index) {
            Some(position) if sort == integer => Some(Storage::In(Place::Integer(position))),
            None if sort == integer && index == EXTRA_NUMBER => Some(Storage::In(Place::Extra)),
            _ if sort == vector => Some(Storage::In(Place::Float(index))),
            _ if sort == stack => Some(Storage::In(Place::Stack(index / size_of::<u64>()))),
            _ if sort == placeholder => {
                [Storage::Target, Storage::ResultBuffer, Storage::ErrorBuffer].get(index).copied()
            }
            _ => None,
        };
        let unknown = format_args!("Bromo passes no value in register {index} of type {sort}");
        found.ok_or_else(|| t.throw("java/lang/UnsupportedOperationException", unknown))
    };
    (0..array.length()).map(|index| read(t.element(array, index))).collect()
}

/// Where one C function has its arguments and its results.
struct Signature {
    arguments: Vec<Storage>,
    results: Vec<Place>,
}

impl Signature {
    fn new(t: &'static Thread, arguments: Handle, results: Handle) -> JResult<Signature> {
        let place = |storage| if let Storage::In(place) = storage { Some(place) } else { None };
        let results = storages(t, results, &RESULT_NUMBERS)?.into_iter().filter_map(place).collect();
        Ok(Signature { arguments: storages(t, arguments, &ARGUMENT_NUMBERS)?, results })
    }

    /// Each result with its word in a result buffer, which gives a vector register two.
    fn buffered_results(&self) -> impl Iterator<Item = (Place, usize)> {
        self.results.iter().scan(0, |next, &place| {
            let word = *next;
            *next += if matches!(place, Place::Float(_)) { 2 } else { 1 };
            Some((place, word))
        })
    }
}
