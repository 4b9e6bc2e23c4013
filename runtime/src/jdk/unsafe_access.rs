//! `jdk.internal.misc.Unsafe`: memory named by an object and an offset, or by null and an address.
//!
//! Nothing here can check its arguments. The JDK does, or vouches for them.

use super::strips::{self, LONGEST_COPY};
use super::{nothing, reflect, threads};
use crate::jni::{self, NativeFn, Natives, class_of, non_null};
use crate::object::{Class, JResult, Kind, Obj, Value, layout};
use crate::thread::Thread;
use crate::{arch, class};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

macro_rules! accessors {
    ($($kind:ident),*) => {&[$(
        (concat!("get", stringify!($kind)), "", |t, args| Ok(get(t, args, Kind::$kind))),
        (concat!("put", stringify!($kind)), "", |_, args| Ok(put(args, Kind::$kind))),
        (concat!("get", stringify!($kind), "Volatile"), "", |t, args| Ok(get_volatile(t, args, Kind::$kind))),
        (concat!("put", stringify!($kind), "Volatile"), "", |_, args| Ok(put_volatile(args, Kind::$kind))),
    )*]};
}

const UNSAFE: &str = "jdk/internal/misc/Unsafe";

pub const NATIVES: &[Natives] = &[
    Natives { class: UNSAFE, methods: accessors!(Reference, Int, Long, Boolean, Byte, Char, Short, Float, Double) },
    Natives { class: UNSAFE, methods: ATOMICS },
    Natives { class: UNSAFE, methods: MEMORY },
    Natives { class: UNSAFE, methods: CLASSES_AND_THREADS },
];

type Methods = &'static [(&'static str, &'static str, NativeFn)];

const ATOMICS: Methods = &[
    ("compareAndSetReference", "", |_, args| Ok(exchange(args, Kind::Reference).is_ok().into())),
    ("compareAndSetInt", "", |_, args| Ok(exchange(args, Kind::Int).is_ok().into())),
    ("compareAndSetLong", "", |_, args| Ok(exchange(args, Kind::Long).is_ok().into())),
    ("compareAndExchangeReference", "", |t, args| Ok(witness(t, args, Kind::Reference))),
    ("compareAndExchangeInt", "", |t, args| Ok(witness(t, args, Kind::Int))),
    ("compareAndExchangeLong", "", |t, args| Ok(witness(t, args, Kind::Long))),
    ("loadFence", "", |_, _| Ok(fenced(Acquire))),
    ("storeFence", "", |_, _| Ok(fenced(Release))),
    ("fullFence", "", |_, _| Ok(fenced(SeqCst))),
];

const MEMORY: Methods = &[
    ("allocateMemory0", "", |_, args| Ok(reallocate(0, args[1].long()))),
    ("reallocateMemory0", "", |_, args| Ok(reallocate(args[1].long(), args[2].long()))),
    ("freeMemory0", "", free),
    ("setMemory0", "", fill),
    ("copyMemory0", "", |t, args| copy(t, args, 1)),
    ("copySwapMemory0", "", |t, args| copy(t, args, args[6].long() as usize)),
    // The JDK reaches these only if the VM reports a cache line size for flushing, and it reports none.
    ("writebackPreSync0", "", nothing),
    ("writebackPostSync0", "", nothing),
];

const CLASSES_AND_THREADS: Methods = &[
    ("arrayBaseOffset0", "", |t, args| array_class(t, args).map(|_| Value::Int(layout::ELEMENTS as i32))),
    ("arrayIndexScale0", "", |t, args| array_class(t, args).map(|class| Value::Int(class.element.size() as i32))),
    ("objectFieldOffset0", "", |t, args| reflected_field(t, args, false).map(|field| Value::Long(field.offset.into()))),
    ("staticFieldOffset0", "", |t, args| reflected_field(t, args, true).map(|field| Value::Long(field.offset.into()))),
    ("staticFieldBase0", "", |t, args| reflected_field(t, args, true).map(|field| field.class.mirror().into())),
    ("objectFieldOffset1", "", named_field_offset),
    ("shouldBeInitialized0", "", |t, args| Ok((!class_of(t, args[1].handle())?.is_initialized()).into())),
    ("ensureClassInitialized0", "", |t, args| class::initialize(t, class_of(t, args[1].handle())?).map(Value::from)),
    ("allocateInstance", "", |t, args| Ok(jni::allocate_instance(t, args[1].handle())?.into())),
    ("throwException", "", |t, args| Err(t.set_pending(non_null(t, args[1].handle())?.obj()))),
    ("park", "", threads::park),
    ("unpark", "", threads::unpark),
    ("getLoadAverage0", "", load_average),
];

/// The base and offset in the two arguments from `first` on.
#[inline(always)]
fn place(args: &[Value], first: usize) -> (Obj, usize) {
    (args[first].handle().obj(), args[first + 1].long() as usize)
}

#[inline(always)]
fn address<T>(args: &[Value], first: usize) -> *mut T {
    let (base, offset) = place(args, first);
    base.address().wrapping_add(offset) as *mut T
}

#[inline(always)]
fn get(t: &'static Thread, args: &[Value], kind: Kind) -> Value {
    let (base, offset) = place(args, 1);
    if !offset.is_multiple_of(kind.size()) {
        let mut word = 0u64;
        // SAFETY: the JDK vouches for the address, and `word` is large and aligned enough for any kind.
        unsafe { address::<u8>(args, 1).copy_to((&raw mut word).cast(), kind.size()) };
        return t.value(kind, Obj::NULL.get_bits(&raw const word as usize, kind));
    }
    let bits = base.get_bits(offset, kind);
    if kind == Kind::Boolean { (bits != 0).into() } else { t.value(kind, bits) }
}

#[inline(always)]
fn put(args: &[Value], kind: Kind) -> Value {
    let (base, offset) = place(args, 1);
    if offset.is_multiple_of(kind.size()) {
        base.set_bits(offset, kind, args[3].bits());
    } else {
        // SAFETY: the JDK vouches for the address.
        unsafe { address::<u8>(args, 1).copy_from(args[3].bits().to_le_bytes().as_ptr(), kind.size()) };
    }
    Value::Void
}

#[inline(always)]
fn get_volatile(t: &'static Thread, args: &[Value], kind: Kind) -> Value {
    arch::volatile_load(|| get(t, args, kind))
}

#[inline(always)]
fn put_volatile(args: &[Value], kind: Kind) -> Value {
    arch::volatile_store(|| _ = put(args, kind));
    Value::Void
}

fn fenced(ordering: std::sync::atomic::Ordering) -> Value {
    fence(ordering);
    Value::Void
}

/// Either way, the bits that were there, as the heap stores them.
#[inline(always)]
fn exchange(args: &[Value], kind: Kind) -> Result<u64, u64> {
    let stored =
        |value: Value| if kind == Kind::Reference { value.handle().obj().narrow() } else { value.int() as u32 };
    if kind == Kind::Long {
        // SAFETY: the JDK vouches for the address and its alignment.
        let word = unsafe { AtomicU64::from_ptr(address(args, 1)) };
        return word.compare_exchange(args[3].bits(), args[4].bits(), SeqCst, SeqCst);
    }
    // SAFETY: as above.
    let word = unsafe { AtomicU32::from_ptr(address(args, 1)) };
    let previous = word.compare_exchange(stored(args[3]), stored(args[4]), SeqCst, SeqCst)?;
    if kind == Kind::Reference {
        let (base, offset) = place(args, 1);
        base.dirty_card(offset);
    }
    Ok(previous.into())
}

#[inline(always)]
fn witness(t: &'static Thread, args: &[Value], kind: Kind) -> Value {
    let (Ok(bits) | Err(bits)) = exchange(args, kind);
    match kind {
        // SAFETY: the bits were just read from a reference.
        Kind::Reference => t.handle(unsafe { Obj::expand(bits as u32) }).into(),
        _ => Value::primitive(kind, bits),
    }
}

fn reallocate(address: i64, size: i64) -> Value {
    // SAFETY: the address is zero or came from here.
    Value::Long(unsafe { libc::realloc(address as *mut libc::c_void, size as usize) } as i64)
}

fn free(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    // SAFETY: the address came from `reallocate`.
    unsafe { libc::free(args[1].long() as *mut libc::c_void) };
    Ok(Value::Void)
}

fn fill(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let filled = strips::for_each(t, args[3].long() as usize, LONGEST_COPY, false, |strip| {
        // SAFETY: the JDK vouches for the range.
        unsafe { arch::fill_elements(address::<u8>(args, 1) as usize + strip.start, strip.len(), args[4].int() as u8) };
        Ok(())
    });
    filled.map(Value::from)
}

/// Copies, reversing the bytes of each element.
#[inline(always)]
fn copy(t: &'static Thread, args: &[Value], element_size: usize) -> JResult<Value> {
    let (size, places) = (args[5].long() as usize, || [1, 3].map(|first| address::<u8>(args, first) as usize));
    let [from, to] = places();
    let copied = strips::for_each(t, size, LONGEST_COPY, arch::must_run_backward(from, to, size), |strip| {
        let [from, to] = places().map(|start| start + strip.start);
        // SAFETY: the JDK vouches for both ranges, and for the elements' size.
        unsafe {
            match element_size {
                1 => arch::move_elements(from, to, strip.len()),
                _ => arch::move_swapped(from, to, strip.len(), element_size),
            }
        }
        Ok(())
    });
    copied.map(Value::from)
}

fn array_class(t: &'static Thread, args: &[Value]) -> JResult<&'static Class> {
    let class = class_of(t, args[1].handle())?;
    if class.is_array() { Ok(class) } else { Err(t.throw("java/lang/IllegalArgumentException", "not an array class")) }
}

fn reflected_field(t: &'static Thread, args: &[Value], is_static: bool) -> JResult<&'static crate::object::Field> {
    let field = reflect::field_of(non_null(t, args[1].handle())?);
    if field.is_static() == is_static { Ok(field) } else { Err(t.throw_bare("java/lang/IllegalArgumentException")) }
}

fn named_field_offset(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let name = crate::thread::string_text(args[2].handle());
    let field = class_of(t, args[1].handle())?.fields().iter().find(|field| field.name == name);
    field.map(|field| Value::Long(field.offset.into())).ok_or_else(|| t.throw("java/lang/InternalError", name))
}

fn load_average(_: &'static Thread, args: &[Value]) -> JResult<Value> {
    let mut averages = [0.0; 3];
    // SAFETY: there is room for as many as are asked for.
    let count = unsafe { libc::getloadavg(averages.as_mut_ptr(), args[2].int().min(3)) };
    args[1].handle().fill_from(0, &averages[..count.max(0) as usize]);
    Ok(count.into())
}
