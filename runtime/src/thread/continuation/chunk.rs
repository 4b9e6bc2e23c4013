//! How a continuation keeps its parked frames.
//!
//! Its `StackChunk` has two stacks, a `long[]` and an `Object[]`. Each frame is a *record*, which has a part of both, with
//! the oldest frame's at the bottom. A record's last word is its [`Header`].
//!
//! | Record | Words | References |
//! |---|---|---|
//! | `Compiled` | The return address into it, then the frame as it was on the stack | Its code's keeper, then its slots' |
//! | `Interpreted` | Its code, then its registers | Its registers', then its class if that can be unloaded |
//! | `Native` | The method: `Object.wait0` or `AccessController.executePrivileged` | The latter's `Privilege` |
//! | `Held` | | A monitor that the thread holds. These lie above the frames. |
//! | `Awaited` | Its ticket, if it is in `wait` | The monitor that the thread needs before it can go on. This lies on top. |
//!
//! The words still have the addresses that the frame held when it parked. Those are stale, and thawing replaces them.

use crate::code::Pc;
use crate::object::compiled;
use crate::object::known::{self, KnownField};
use crate::object::{Class, Code, Elements, Handle, JResult, Kind, Method, NamesField, Obj, Slot, Stored};
use crate::thread::Thread;
use crate::thread::stack::JavaFrame;
use std::ops::ControlFlow::{self, Continue};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

/// An array is replaced when it is more than this many times as long as it need be, and this many elements more.
const SLACK_FACTOR: usize = 3;
const SLACK: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The detail is the number of words before the frame's own: those of a stub that preserves registers, if it was in
    /// one, and the return address.
    Compiled,
    /// The detail is the pc.
    Interpreted,
    Native,
    /// The detail says whether the entry is a recursive one.
    Held,
    /// The detail says whether the thread is in `wait`, and so has the monitor among those that it holds.
    Awaited,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub form: Form,
    pub detail: u32,
    /// The record's, with the header.
    pub size: Size,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub words: usize,
    pub references: usize,
}

impl std::ops::Add for Size {
    type Output = Size;

    #[inline]
    fn add(self, other: Size) -> Size {
        Size { words: self.words + other.words, references: self.references + other.references }
    }
}

impl Header {
    /// Each number has this many bits, which is what a pc needs. The form has those that are left.
    const BITS: u32 = 20;

    #[inline]
    fn pack(self) -> u64 {
        let numbers = [self.detail as usize, self.size.words, self.size.references];
        assert!(numbers.iter().all(|number| number >> Self::BITS == 0));
        numbers.into_iter().fold(self.form as u64, |word, number| word << Self::BITS | number as u64)
    }

    #[inline]
    fn unpack(word: u64) -> Header {
        const FORMS: [Form; 5] = [Form::Compiled, Form::Interpreted, Form::Native, Form::Held, Form::Awaited];
        let number = |place: u32| (word >> (place * Self::BITS)) as usize & ((1 << Self::BITS) - 1);
        Header {
            form: FORMS[number(3)],
            detail: number(2) as u32,
            size: Size { words: number(1), references: number(0) },
        }
    }
}

/// One record, good until the next safepoint.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub form: Form,
    pub detail: u32,
    /// Without the header.
    pub words: Elements<u64>,
    pub references: Elements<Obj>,
}

impl Record {
    #[inline]
    pub fn code(&self) -> &'static Code {
        assert!(self.form == Form::Interpreted);
        // SAFETY: such a record begins with the address of its code, and keeps the class of that loaded.
        unsafe { &*(self.words.get(0) as *const Code) }
    }

    #[inline]
    pub fn native_method(&self) -> &'static Method {
        assert!(self.form == Form::Native);
        // SAFETY: such a record holds the address of a boot class's method.
        unsafe { &*(self.words.get(0) as *const Method) }
    }

    /// A compiled frame's code, and where it goes on.
    #[inline]
    pub fn machine_code(&self) -> (&'static compiled::CompiledCode, usize) {
        let return_address = self.words.get(self.detail as usize - 1) as usize;
        (compiled::containing(return_address).expect("a parked frame's keeper keeps its code"), return_address)
    }
}

/// The two stacks, good until the next safepoint.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    object: Obj,
    words: Elements<u64>,
    references: Elements<Obj>,
    pub used: Size,
}

impl Chunk {
    /// None if the continuation has never parked, or is done.
    #[inline]
    pub fn of(continuation: Obj) -> Option<Chunk> {
        let object = Some(continuation.get(&known::CONTINUATION_TAIL)).filter(|tail| !tail.is_null())?;
        let used = Size {
            words: field(object, &known::CHUNK_USED_WORDS).get() as usize,
            references: field(object, &known::CHUNK_USED_REFERENCES).get() as usize,
        };
        let (words, references) =
            (field(object, &known::CHUNK_WORDS).get(), field(object, &known::CHUNK_REFERENCES).get());
        Some(Chunk { object, words: words.elements(), references: references.elements(), used })
    }

    /// Whether it has room for so much more, and not far too much.
    #[inline]
    pub fn suits(&self, more: Size) -> bool {
        let total = self.used + more;
        suits(self.words.length(), total.words) && suits(self.references.length(), total.references)
    }

    /// Gives the continuation a chunk that [`Chunk::suits`]. A safepoint.
    pub fn make_room(t: &Thread, continuation: Handle, more: Size) -> JResult<()> {
        let used = Chunk::of(continuation.obj()).map(|chunk| chunk.used).unwrap_or_default();
        // What is there already must be copied, so that part grows geometrically.
        let length = |used: usize, more: usize| (used + used / 2 + more) as i32;
        let words = t.new_array(Class::primitive_array(Kind::Long), length(used.words, more.words))?;
        let references = t.new_array(object_array(), length(used.references, more.references))?;
        let object = match Chunk::of(continuation.obj()) {
            Some(old) => {
                // SAFETY: no safepoint comes before the copy is made, and only this thread writes the array.
                words.fill_from(0, unsafe { old.words.part(0, used.words).as_slice() });
                let copy = references.obj().elements::<Obj>().part(0, used.references);
                copy.copy_from(old.references.part(0, used.references));
                old.object
            }
            None => t.new_instance(known::CHUNK.get())?.obj(),
        };
        compiler_fence(SeqCst);
        object.set(&known::CHUNK_WORDS, words.obj());
        object.set(&known::CHUNK_REFERENCES, references.obj());
        compiler_fence(SeqCst);
        continuation.obj().set(&known::CONTINUATION_TAIL, object);
        Ok(())
    }

    #[inline]
    fn record_below(&mut self, header: Header) -> Record {
        let Header { form, detail, size } = header;
        self.used = Size { words: self.used.words - size.words, references: self.used.references - size.references };
        Record {
            form,
            detail,
            words: self.words.part(self.used.words, size.words - 1),
            references: self.references.part(self.used.references, size.references),
        }
    }

    /// Takes the youngest record from this view. The chunk itself keeps it until [`Chunk::commit`].
    #[inline]
    pub fn pop(&mut self) -> Option<Record> {
        let header = Header::unpack(self.words.get(self.used.words.checked_sub(1)?));
        Some(self.record_below(header))
    }

    #[inline]
    pub fn youngest(mut self) -> Option<Record> {
        self.pop()
    }

    /// Youngest first.
    pub fn records(continuation: Obj) -> impl Iterator<Item = Record> {
        let mut chunk = Chunk::of(continuation);
        std::iter::from_fn(move || chunk.as_mut()?.pop())
    }

    /// Makes the youngest record of what this view counts as used, for the caller to fill, and passes it.
    #[inline]
    pub fn begin_record(&mut self, header: Header) -> Record {
        self.words.set(self.used.words - 1, header.pack());
        self.record_below(header)
    }

    /// Makes this view's size the chunk's. The sampler's signal handler may read it at any time.
    #[inline]
    pub fn commit(&self) {
        compiler_fence(SeqCst);
        field(self.object, &known::CHUNK_USED_WORDS).set(self.used.words as u32);
        field(self.object, &known::CHUNK_USED_REFERENCES).set(self.used.references as u32);
        compiler_fence(SeqCst);
    }
}

/// Each switch reads these several times, so they go without [`Obj::slot`]'s check.
#[inline(always)]
fn field<T: Stored>(chunk: Obj, field: &KnownField<T>) -> Slot<T> {
    debug_assert!(known::CHUNK.is(chunk.class()));
    // SAFETY: it is used on a continuation's `tail` alone, which is a `StackChunk`, and with that class's fields.
    unsafe { Slot::at(chunk.address() + field.typed().untyped().offset as usize) }
}

#[inline]
fn suits(length: usize, needed: usize) -> bool {
    (needed..=needed * SLACK_FACTOR + SLACK).contains(&length)
}

pub(super) fn object_array() -> &'static Class {
    known::OBJECT.get().known_array_class().expect("the JDK has made an Object[] while it started")
}

/// That of the youngest parked frame which has one.
pub(super) fn parked_privilege(continuation: Obj) -> Option<[Obj; 2]> {
    let found = Chunk::records(continuation).find(|it| it.form == Form::Native && it.references.length() > 0)?;
    Some([0, 1].map(|place| found.references.get(place)))
}

/// Visits the methods that a continuation has parked, youngest first, inlined ones too. It is not running on another
/// thread, and `visit` reaches no safepoint.
pub fn walk_parked(continuation: Obj, visit: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
    let Some(mut chunk) = Chunk::of(continuation) else { return Continue(()) };
    // Only words are read. A signal's handler may have come between the changes of the two counts.
    while let Some(top) = chunk.used.words.checked_sub(1) {
        let header = Header::unpack(chunk.words.get(top));
        let record = chunk.record_below(Header { size: Size { references: 0, ..header.size }, ..header });
        match record.form {
            Form::Compiled => {
                let (code, return_address) = record.machine_code();
                JavaFrame::in_machine_code(code, return_address).try_for_each(&mut *visit)?;
            }
            Form::Interpreted => visit(JavaFrame::interpreted(record.code(), record.detail as Pc))?,
            Form::Native => visit(JavaFrame::native(record.native_method()))?,
            Form::Held | Form::Awaited => {}
        }
    }
    Continue(())
}
