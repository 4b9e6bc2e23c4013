//! Machine code, as the runtime sees it: where its references are, how its frames turn back into
//! interpreter frames, and what it assumes.
//!
//! A compiled frame has one row of eight-byte *slots*. Whatever the runtime needs from the frame,
//! the code has stored there.

use super::{Assumption, Class, Code, Kind, Method, Root};
use crate::arch::{self, FramePointer};
use crate::code::{Pc, Register, Trouble};
use memmap2::MmapMut;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

/// Each method's code starts at a multiple of this, so that a table can say who owns an address.
pub const CODE_ALIGNMENT: usize = 64;

pub struct CompiledCode {
    pub method: &'static Method,
    /// The version of that method that it was compiled from.
    pub source: &'static Code,
    /// The addresses of all methods whose work it does itself: its own, those inlined, and intrinsics. Sorted.
    pub contents: Box<[usize]>,
    /// The loop header at which it takes over an interpreter frame; `None` if it is called.
    pub loop_entry: Option<Pc>,
    pub range: Range<usize>,
    /// What the compiler keeps with the code. Dropping it gives the memory back.
    pub installed: Box<dyn Any + Send + Sync>,
    /// The objects that it loads; it embeds no address that can move.
    pub constants: Box<[Root]>,
    /// Every class whose address, or whose method's, it embeds.
    pub classes: Box<[&'static Class]>,
    pub assumptions: Box<[&'static Assumption]>,
    /// Each `CallSite` whose target it has built in, with that target, as indices of constants.
    pub call_site_targets: Box<[[u32; 2]]>,
    /// How far below the frame pointer slot 0 lies.
    pub slots_below_frame: usize,
    pub tables: Tables,
    /// New calls no longer reach it.
    pub retired: AtomicBool,
    /// An assumption has failed, so frames that are running it must leave it too.
    pub invalid: AtomicBool,
    /// A failed guess has sent it to the interpreter.
    pub has_exited: AtomicBool,
    /// Frames that the interpreter has taken over. No walk sees them, but they will run again to return.
    pub hidden_frames: AtomicU32,
    /// A weak reference to the array that stands for this code in parked frames; null if there are none.
    pub keeper: Root,
}

/// Saved tables name register code and classes in another way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tables<C = &'static Code, K = &'static Class> {
    /// In order of address.
    pub safepoints: Vec<Safepoint>,
    pub reference_slots: Vec<u16>,
    pub scopes: Vec<Scope<C>>,
    pub registers: Vec<(Register, Location)>,
    pub exits: Vec<Exit>,
    pub objects: Vec<RemovedObject<K>>,
    /// Where each stretch of machine code starts, in order, and the scope that it came from. Made only
    /// for a profiler.
    pub positions: Vec<(u32, u32)>,
}

impl Default for Tables {
    fn default() -> Tables {
        let (safepoints, reference_slots, scopes, registers, exits, objects, positions) = Default::default();
        Tables { safepoints, reference_slots, scopes, registers, exits, objects, positions }
    }
}

impl<C, K> Tables<C, K> {
    /// The same with other names, if all have one.
    pub fn renamed<D, L>(self, code: impl Fn(C) -> Option<D>, class: impl Fn(K) -> Option<L>) -> Option<Tables<D, L>> {
        let Tables { safepoints, reference_slots, scopes, registers, exits, objects, positions } = self;
        let scope = |Scope { code: own, pc, bci, caller, registers }| {
            Some(Scope { code: code(own)?, pc, bci, caller, registers })
        };
        let object = |RemovedObject { class: own, length, fields, locks, shared_boxes }| {
            Some(RemovedObject { class: class(own)?, length, fields, locks, shared_boxes })
        };
        let scopes = scopes.into_iter().map(scope).collect::<Option<_>>()?;
        let objects = objects.into_iter().map(object).collect::<Option<_>>()?;
        Some(Tables { safepoints, reference_slots, scopes, registers, exits, objects, positions })
    }

    /// They are complete, and last as long as their code.
    pub fn shrink_to_fit(&mut self) {
        self.safepoints.shrink_to_fit();
        self.reference_slots.shrink_to_fit();
        self.scopes.shrink_to_fit();
        self.registers.shrink_to_fit();
        self.exits.shrink_to_fit();
    }
}

/// A call during which the collector may run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Safepoint {
    pub return_offset: u32,
    pub scope: u32,
    /// The scope, with registers, at which the interpreter would resume.
    pub state: u32,
    /// In [`Tables::reference_slots`].
    pub references: Range<u32>,
}

/// One interpreter frame that a compiled frame stands for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scope<C = &'static Code> {
    pub code: C,
    pub pc: Pc,
    pub bci: u16,
    pub caller: Option<u32>,
    /// In [`Tables::registers`]; only the live ones.
    pub registers: Range<u32>,
}

/// A method with too many values keeps most of its registers in a `long[]` and an `Object[]`, each at its own number.
/// A scope names those arrays as these two registers, which the method does not have.
pub const REGISTER_ARRAYS: [Register; 2] = [Register::MAX - 1, Register::MAX];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Location {
    Slot(u16, Kind),
    /// A primitive that fits 32 bits, or null.
    Bits(u32),
    /// The low and high halves of any other primitive.
    Wide(u32, u32),
    Constant(u32),
    /// An index into [`Tables::objects`].
    Removed(u32),
}

/// An object that the code never allocated, and that the interpreter will need.
#[derive(Clone, Serialize, Deserialize)]
pub struct RemovedObject<K = &'static Class> {
    pub class: K,
    pub length: Option<u32>,
    /// Those that are not zero, by offset.
    pub fields: Box<[(u32, Kind, Location)]>,
    /// How many times the thread would have locked it.
    pub locks: u32,
    /// For a boxed number, the array of shared boxes, which starts at [`SMALLEST_SHARED_BOX`].
    pub shared_boxes: Option<Location>,
}

pub const SMALLEST_SHARED_BOX: i64 = -128;

/// A way from compiled code back to the interpreter.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Exit {
    /// Where the interpreter resumes: at the cause, or earlier with no side effect in between.
    pub scope: u32,
    /// The scope, without registers, of the instruction whose guess failed.
    pub cause: u32,
    pub reason: Reason,
}

/// Why compiled code gave a frame back. The interpreter runs the scope's instruction again, except
/// after a call, or when an exception is pending.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Reason {
    /// A call has returned to an invalid frame, or has thrown.
    AfterCall,
    /// The same after a poll.
    AfterPause,
    /// The same after an allocation. The interpreter tries that again, and throws in the right place.
    AfterAllocation,
    /// An exception is on its way to a handler that was not compiled.
    Handler,
    Unreached,
    Unlinked,
    Uninitialized,
    Null,
    Bounds,
    ZeroDivisor,
    Cast,
    ArrayStore,
    Unbalanced,
    Receiver,
    Class,
    Intrinsic,
    HoistedCheck,
    LoopBounds,
    LongLoop,
    /// An exception is about to be thrown, and a debugger may want to hear of it. No guess has failed.
    Watched,
}

impl Reason {
    /// What the next compilation must know. For the other reasons, the interpreter finds it out.
    pub fn trouble(self) -> Trouble {
        match self {
            Reason::Receiver | Reason::Class => Trouble::WRONG_GUESS,
            Reason::Null => Trouble::NULL_RECEIVER,
            Reason::Intrinsic => Trouble::INTRINSIC,
            Reason::HoistedCheck => Trouble::HOISTED_CHECK,
            Reason::LoopBounds => Trouble::LOOP_BOUNDS,
            Reason::LongLoop => Trouble::LONG_LOOP,
            _ => Trouble::empty(),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Reason::AfterCall | Reason::AfterPause | Reason::AfterAllocation => "its code was invalidated",
            Reason::Handler => "an exception reached a handler that was not compiled",
            Reason::Unreached => "reached a branch that had never been taken",
            Reason::Unlinked => "reached an instruction that had never run",
            Reason::Uninitialized => "a class is not initialised yet",
            Reason::Null => "met null",
            Reason::Bounds => "an index is out of bounds",
            Reason::ZeroDivisor => "division by zero",
            Reason::Cast => "a cast failed",
            Reason::ArrayStore => "an array store failed",
            Reason::Unbalanced => "unlocked a monitor that it does not hold",
            Reason::Receiver => "met a new receiver class",
            Reason::Class => "met a new class or null in a type check",
            Reason::Intrinsic => "an intrinsic met arguments that it leaves to the library",
            Reason::HoistedCheck => "a check that was moved ahead of the loop failed",
            Reason::LoopBounds => "the loop's counter could overflow, or take an index out of bounds",
            Reason::LongLoop => "the loop is too long to run without a poll",
            Reason::Watched => "a debugger watches exceptions",
        }
    }
}

/// One of the calls that compiled code watches.
pub struct SampledCall<'a> {
    pub scope: &'a Scope,
    pub scope_index: u32,
    pub callee: &'static Method,
    /// Its class, if that selects the callee.
    pub receiver: Option<&'static Class>,
}

/// Why code must not run any further.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Invalidation {
    Hierarchy,
    CallSite,
    Collected,
    Replaced,
}

impl Invalidation {
    pub fn words(self) -> &'static str {
        match self {
            Invalidation::Hierarchy => "a new class extends a class or overrides a method that it took for final",
            Invalidation::CallSite => "a call site has a new target",
            Invalidation::Collected => "it names a class or an object that is gone",
            Invalidation::Replaced => "a debugger or an agent has touched a method in it",
        }
    }
}

impl CompiledCode {
    /// Where it is entered, as the log names that.
    pub fn place(&self) -> impl std::fmt::Display {
        self.source.place(self.loop_entry.unwrap_or(0))
    }

    pub fn contains(&self, method: &Method) -> bool {
        self.contents.binary_search(&method.address()).is_ok()
    }

    pub fn safepoint(&self, return_address: usize) -> &Safepoint {
        let offset = (return_address - self.range.start) as u32;
        let found = self.tables.safepoints.binary_search_by_key(&offset, |safepoint| safepoint.return_offset);
        &self.tables.safepoints[found.expect("every call that can see the stack is a safepoint")]
    }

    /// The slots that hold references during the call that returns there.
    pub fn reference_slots(&self, return_address: usize) -> &[u16] {
        let slots = &self.safepoint(return_address).references;
        &self.tables.reference_slots[slots.start as usize..slots.end as usize]
    }

    /// A scope and its callers, innermost first.
    pub fn scopes(&self, innermost: u32) -> impl Iterator<Item = &Scope> {
        let scope = |index: u32| &self.tables.scopes[index as usize];
        std::iter::successors(Some(scope(innermost)), move |inner| inner.caller.map(scope))
    }

    /// The scope of the machine instruction at `address`, if the code was compiled for a profiler.
    pub fn scope_at(&self, address: usize) -> Option<u32> {
        let positions = &self.tables.positions;
        let next = positions.partition_point(|&(start, _)| self.range.start + start as usize <= address);
        Some(positions.get(next.saturating_sub(1))?.1)
    }

    pub fn slot_address(&self, frame: FramePointer, slot: u16) -> usize {
        frame.address() - self.slots_below_frame + usize::from(slot) * 8
    }

    /// Keeps new calls away from this code. Says whether it was still in use.
    pub fn retire(&self) -> bool {
        let was_in_use = !self.retired.swap(true, Relaxed);
        if was_in_use {
            let _ = self.method.entry.compare_exchange(self.range.start, arch::interpreter_entry(), Release, Relaxed);
            self.source.remove_loop_entry(self);
        }
        was_in_use
    }
}

/// Who owns each piece of the code cache.
struct Owners {
    cache: Range<usize>,
    table: MmapMut,
}

static OWNERS: OnceLock<Owners> = OnceLock::new();
static ALL: Mutex<Vec<&'static CompiledCode>> = Mutex::new(Vec::new());
/// So many at the start of [`ALL`] have only old objects for constants.
static SETTLED: AtomicUsize = AtomicUsize::new(0);

/// The bytes of all the machine code, and the most that there have been.
static BYTES: AtomicUsize = AtomicUsize::new(0);
static MOST_BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn bytes_and_peak() -> (usize, usize) {
    let bytes = BYTES.load(Relaxed);
    (bytes, MOST_BYTES.load(Relaxed).max(bytes))
}

impl Owners {
    #[inline]
    fn entry(&self, address: usize) -> Option<&AtomicPtr<CompiledCode>> {
        let table = self.table.as_ptr().cast::<AtomicPtr<CompiledCode>>();
        // SAFETY: the table has a zeroed word for each piece of the cache.
        self.cache.contains(&address).then(|| unsafe { &*table.add((address - self.cache.start) / CODE_ALIGNMENT) })
    }
}

/// Says where all machine code will lie.
pub fn set_code_cache(cache: Range<usize>) -> std::io::Result<()> {
    let table = MmapMut::map_anon(cache.len() / CODE_ALIGNMENT * size_of::<usize>())?;
    OWNERS.get_or_init(|| Owners { cache, table });
    Ok(())
}

/// The code that a frame on some stack will return to at `address`, if that is compiled Java.
#[inline]
pub fn containing(address: usize) -> Option<&'static CompiledCode> {
    // SAFETY: code is freed only when no stack holds it. The byte before a return address is the call's.
    unsafe { OWNERS.get()?.entry(address - 1)?.load(Acquire).as_ref() }
}

/// Makes code known to stack walks and to the collector. There must be no safepoint between reading
/// its constants and this.
pub fn register(code: CompiledCode) -> &'static CompiledCode {
    let code = &*Box::leak(Box::new(code));
    set_owner(&code.range, code);
    ALL.lock().push(code);
    MOST_BYTES.fetch_max(BYTES.fetch_add(code.range.len(), Relaxed) + code.range.len(), Relaxed);
    code
}

fn set_owner(range: &Range<usize>, owner: *const CompiledCode) {
    for entry in range.clone().step_by(CODE_ALIGNMENT).filter_map(|address| OWNERS.get()?.entry(address)) {
        entry.store(owner.cast_mut(), Release);
    }
}

pub fn for_each(mut visit: impl FnMut(&'static CompiledCode)) {
    ALL.lock().iter().for_each(|&code| visit(code));
}

/// For a young collection. `visit` says whether the constant is still in the young generation.
pub fn visit_young_constants(visit: &mut dyn FnMut(&Root) -> bool) {
    let all = ALL.lock();
    for (index, code) in all.iter().enumerate().skip(SETTLED.load(Relaxed)) {
        if code.constants.iter().filter(|root| visit(root)).count() == 0 && index == SETTLED.load(Relaxed) {
            SETTLED.store(index + 1, Relaxed);
        }
    }
}

/// Frees the retired code that `is_running` does not claim.
///
/// # Safety
/// The world is stopped, and `is_running` holds of all code that has a frame on any stack.
pub unsafe fn free_retired(is_running: impl Fn(&CompiledCode) -> bool) {
    SETTLED.store(0, Relaxed);
    let is_unused =
        |code: &CompiledCode| code.hidden_frames.load(Relaxed) == 0 && code.keeper.get().is_null() && !is_running(code);
    for code in ALL.lock().extract_if(.., |code| code.retired.load(Relaxed) && is_unused(code)) {
        // The sampler looks up words that only may be return addresses.
        set_owner(&code.range, std::ptr::null());
        BYTES.fetch_sub(code.range.len(), Relaxed);
        // SAFETY: `register` leaked this box, and neither a method nor a frame leads to it any more.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(code).cast_mut()) });
    }
}
