//! `jdk.internal.misc.Unsafe`: memory named by an object and an offset, or by null and an address.
//!
//! Nothing here can check its arguments. The JDK does, or vouches for them.

use super::strips::{self, LONGEST_COPY};
use super::{nothing, reflect, threads};
use crate::jni::{self, NativeFn, Natives, class_of, non_null};
use crate::object::{AnySlot, Class, JResult, Kind, Obj, Slot, Value, layout, string_text};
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
    ("compareAndSetReference", "", |_, args| Ok(exchange_reference(args).is_ok().into())),
    ("compareAndSetInt", "", |_, args| Ok(exchange(args, Kind::Int).is_ok().into())),
    ("compareAndSetLong", "", |_, args| Ok(exchange(args, Kind::Long).is_ok().into())),
    ("compareAndExchangeReference", "", |t, args| Ok(t.handle(witness(exchange_reference(args))).into())),
    ("compareAndExchangeInt", "", |_, args| Ok(Value::Int(witness(exchange(args, Kind::Int)) as i32))),
    ("compareAndExchangeLong", "", |_, args| Ok(Value::Long(witness(exchange(args, Kind::Long)) as i64))),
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

/// The place that a base and an offset name, in the two arguments from `first` on.
#[inline(always)]
fn address<T>(args: &[Value], first: usize) -> *mut T {
    args[first].handle().obj().address().wrapping_add(args[first + 1].long() as usize) as *mut T
}

/// None if the place is not aligned.
#[inline(always)]
fn slot(args: &[Value], kind: Kind) -> Option<AnySlot> {
    let address = address::<u8>(args, 1) as usize;
    // SAFETY: the JDK vouches for the address, and for what it holds.
    address.is_multiple_of(kind.size()).then(|| unsafe { AnySlot::at(address, kind) })
}

#[inline(always)]
fn get(t: &'static Thread, args: &[Value], kind: Kind) -> Value {
    let mut word = 0u64;
    // SAFETY: the JDK vouches for the address, and `word` is large and aligned enough for any kind.
    let slot = slot(args, kind).unwrap_or_else(|| unsafe {
        address::<u8>(args, 1).copy_to((&raw mut word).cast(), kind.size());
        AnySlot::at(&raw const word as usize, kind)
    });
    if kind == Kind::Boolean { (slot.bits() != 0).into() } else { t.load(slot) }
}

#[inline(always)]
fn put(args: &[Value], kind: Kind) -> Value {
    match slot(args, kind) {
        Some(slot) => slot.set(args[3]),
        // SAFETY: the JDK vouches for the address.
        None => unsafe { address::<u8>(args, 1).copy_from(args[3].bits().to_le_bytes().as_ptr(), kind.size()) },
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

/// Either way, the number that was there.
#[inline(always)]
fn exchange(args: &[Value], kind: Kind) -> Result<u64, u64> {
    let (expected, new) = (args[3].bits(), args[4].bits());
    // SAFETY: the JDK vouches for the address and its alignment.
    unsafe {
        if kind == Kind::Long {
            return AtomicU64::from_ptr(address(args, 1)).compare_exchange(expected, new, SeqCst, SeqCst);
        }
        let word = AtomicU32::from_ptr(address(args, 1));
        word.compare_exchange(expected as u32, new as u32, SeqCst, SeqCst).map(u64::from).map_err(u64::from)
    }
}

#[inline(always)]
fn exchange_reference(args: &[Value]) -> Result<Obj, Obj> {
    // SAFETY: the JDK vouches that a reference is there.
    let slot = unsafe { Slot::at(address::<u8>(args, 1) as usize) };
    slot.compare_exchange(args[3].handle().obj(), args[4].handle().obj())
}

#[inline(always)]
fn witness<T>(exchanged: Result<T, T>) -> T {
    let (Ok(found) | Err(found)) = exchanged;
    found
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
    let name = string_text(args[2].handle());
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
