//! One [version](super::versions) of a method's register code, with what running it has taught us: counts and inline caches.

use super::compiled::CompiledCode;
use super::{Class, Edition, Errand, Kind, Method, Root};
use crate::classfile::CodeAttribute;
use crate::code::{Instruction, Op, Pc, Register, RegisterCode};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// What a call reads comes first, here and in `RegisterCode` and [`CallSite`], to share a cache line.
#[repr(C)]
pub struct Code {
    /// Calls that the interpreter has run.
    pub calls: AtomicU32,
    /// Loop iterations that the interpreter has run, to the nearest batch.
    pub iterations: AtomicU32,
    pub method: &'static Method,
    registers: RegisterCode,
    /// The class file that it was translated from, whose pool its instructions name.
    pub edition: &'static Edition,
    /// Null, or what its frames show themselves as, once a redefinition has given the method another body.
    pub(super) obsolete: AtomicPtr<Method>,
    /// A frame that no stack walk sees may name it, so only a search of the heap can tell when it may go.
    pub(super) is_kept: AtomicBool,
    pub(super) lasts_with_class: AtomicBool,
    /// Its lock also keeps two threads from linking one call.
    for_machine_code: Mutex<ForMachineCode>,
    /// What the compiler remembers of the method. The runtime only drops it.
    pub history: OnceLock<Box<dyn Any + Send + Sync>>,
}

#[derive(Default)]
struct ForMachineCode {
    /// Code that takes over a running interpreter frame at a loop's header.
    loop_entries: Vec<&'static CompiledCode>,
    errands: BTreeMap<Pc, Box<Errand>>,
}

impl Deref for Code {
    type Target = RegisterCode;

    fn deref(&self) -> &RegisterCode {
        &self.registers
    }
}

impl Code {
    pub fn new(method: &'static Method, edition: &'static Edition, registers: RegisterCode) -> Code {
        let (calls, iterations, obsolete, is_kept, lasts_with_class, for_machine_code, history) = Default::default();
        Code {
            registers,
            method,
            edition,
            calls,
            iterations,
            obsolete,
            is_kept,
            lasts_with_class,
            for_machine_code,
            history,
        }
    }

    /// The method whose bytecode and lines fit this code: its own, or else an [obsolete](Method::is_obsolete) one.
    #[inline]
    pub fn shown_method(&self) -> &'static Method {
        // SAFETY: an obsolete method lasts as long as its class.
        unsafe { self.obsolete.load(Relaxed).as_ref() }.unwrap_or(self.method)
    }

    /// Whether new calls of the method run this version.
    pub fn is_current(&self) -> bool {
        self.method.code.get().is_some_and(|current| std::ptr::eq(current, self))
    }

    /// For a frame that is about to leave its thread's stack without ending, or a profiler's records.
    #[inline]
    pub fn keep_for_parked_frame(&self) {
        if !self.is_kept.load(Relaxed) {
            self.is_kept.store(true, Relaxed);
        }
    }

    /// No redefinition will free it.
    pub fn keep_with_class(&self) {
        self.lasts_with_class.store(true, Relaxed);
    }

    /// What it was translated from.
    pub fn bytecode(&self) -> CodeAttribute<'static> {
        self.edition.member(self.method).and_then(|member| member.code()).expect("code comes from bytecode")
    }

    /// The source line of the instruction at `pc`; zero if the class file does not say.
    pub fn line_of(&self, pc: Pc) -> u16 {
        self.bytecode().line_at(&self.edition.file.pool, self.note(pc).bci.into()).unwrap_or(0)
    }

    /// `Class.method:LINE`, as the log names an instruction.
    pub fn place(&self, pc: Pc) -> impl fmt::Display {
        fmt::from_fn(move |out| write!(out, "{}:{}", self.method, self.line_of(pc)))
    }

    pub fn loop_entry(&self, header: Pc) -> Option<&'static CompiledCode> {
        self.for_machine_code.lock().loop_entries.iter().copied().find(|entry| entry.loop_entry == Some(header))
    }

    pub fn add_loop_entry(&self, entry: &'static CompiledCode) {
        self.for_machine_code.lock().loop_entries.push(entry);
    }

    pub(super) fn remove_loop_entry(&self, entry: &CompiledCode) {
        self.for_machine_code.lock().loop_entries.retain(|&other| !std::ptr::eq(other, entry));
    }

    /// The method that runs just the instruction at `pc`, whose inputs are of these kinds.
    pub fn errand(&'static self, pc: Pc, inputs: impl Iterator<Item = Kind>) -> &'static Method {
        let errands = &mut self.for_machine_code.lock().errands;
        let errand = errands.entry(pc).or_insert_with(|| Box::new(Errand::new(self, pc, inputs)));
        // SAFETY: the box stays in the map for as long as this code lives, and starts with its method.
        unsafe { &*(&raw const **errand).cast::<Method>() }
    }

    /// What it counts for in the metaspace: about its size once every call is linked.
    pub fn footprint(&self) -> usize {
        let (bytes, calls) = self.extent();
        size_of::<Code>() + bytes + calls * size_of::<CallSite>()
    }

    /// The site of the call at `pc`, once it is linked.
    pub fn call_site(&self, pc: Pc) -> Option<&CallSite> {
        let instruction = self.instruction(pc);
        // SAFETY: a linked call's data is its site, which lives as long as this code.
        (Op::CallStatic..=Op::CallGeneral).contains(&instruction.op()).then(|| unsafe { CallSite::of(instruction) })
    }

    /// The class that the allocation or type check at `pc` names, once it is linked.
    pub fn linked_class(&self, pc: Pc) -> Option<&'static Class> {
        let instruction = self.instruction(pc);
        let word = match instruction.op() {
            Op::NewInstance | Op::NewGeneral | Op::NewArray => instruction.high(),
            Op::CheckCastLinked | Op::InstanceOfLinked => instruction.low(),
            _ => return None,
        };
        // SAFETY: linking stored a class that the method keeps loaded.
        Some(unsafe { Class::from_word(word) })
    }

    /// The object that the instruction at `pc` loads from the constant pool, once it is linked.
    pub fn linked_root(&self, pc: Pc) -> Option<&Root> {
        let instruction = self.instruction(pc);
        // SAFETY: linking stored the address of a root that lives as long as the method.
        (instruction.op() == Op::LoadRoot).then(|| unsafe { &*(instruction.data() as *const Root) })
    }

    /// The one class that the type check or array store at `pc` has met. Good until the next safepoint.
    pub fn only_class_seen(&self, pc: Pc) -> Option<&'static Class> {
        let instruction = self.instruction(pc);
        let has_profile = matches!(instruction.op(), Op::StoreRef | Op::CheckCastLinked | Op::InstanceOfLinked);
        // SAFETY: unloading clears the profiles that name a dead class.
        instruction.seen_classes().only().filter(|_| has_profile).map(|word| unsafe { Class::from_word(word) })
    }

    /// Links the call at `pc`, unless another thread has just done so.
    pub fn link_call(&self, pc: Pc, op: Op, site: CallSite) {
        let _exclusive = self.for_machine_code.lock();
        if self.instruction(pc).op() == Op::Invoke {
            self.instruction(pc).link(op, Box::into_raw(Box::new(site)) as u64);
        }
    }

    /// The bytecode of the call at `pc`, while it is not linked.
    pub fn unlinked_call(&self, pc: Pc) -> Option<u8> {
        let _exclusive = self.for_machine_code.lock();
        (self.instruction(pc).op() == Op::Invoke).then(|| self.instruction(pc).low() as u8)
    }

    /// Leaves the calls linked, but as if none had been made. No other thread is running.
    pub fn empty_inline_caches(&self) {
        for site in (0..self.instructions.len() as Pc).filter_map(|pc| self.call_site(pc)) {
            site.rows().for_each(CacheRow::clear);
            site.count.store(0, Relaxed);
        }
    }

    /// Clears classes that are being unloaded out of the caches and profiles. The world is stopped.
    pub fn forget_classes(&self, is_dead: &dyn Fn(&Class) -> bool) {
        // SAFETY: a profile names only classes that have not been freed, because of this function.
        let is_dead = |word: u32| word != 0 && is_dead(unsafe { Class::from_word(word) });
        for (pc, instruction) in (0..).zip(&self.instructions) {
            if let Some(site) = self.call_site(pc) {
                site.rows().filter(|row| is_dead(row.class.load(Relaxed))).for_each(CacheRow::clear);
            } else if matches!(instruction.op(), Op::StoreRef | Op::CheckCastLinked | Op::InstanceOfLinked)
                && instruction.seen_classes().first().is_some_and(is_dead)
            {
                instruction.forget_class();
            }
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        for pc in (0..self.instructions.len() as Pc).filter(|&pc| self.call_site(pc).is_some()) {
            // SAFETY: `link_call` made this box, and nothing can run the code any more.
            drop(unsafe { Box::from_raw(self.instruction(pc).data() as *mut CallSite) });
        }
    }
}

/// A linked call.
#[repr(C)]
pub struct CallSite {
    pub arguments: &'static [Register],
    /// The method that resolution found.
    pub method: &'static Method,
    /// `arguments`, cut or padded with register 0.
    pub first_arguments: [Register; 4],
    /// Whether those are all the arguments, and neither they nor the result are floating-point numbers.
    pub is_simple: bool,
    /// Whether the receiver's class selects the method.
    pub selects: bool,
    /// Calls that the cache did not serve: all of them, where there is no selection.
    pub count: AtomicU32,
    /// The inline cache, which is also the profile of the receivers. Rows fill in order.
    pub cache: [CacheRow; CallSite::CACHE_ROWS],
    /// More rows, for the profile alone, once those are taken.
    pub overflow: OverflowRows,
    /// An extra last argument, from linking `invokedynamic` or a signature-polymorphic method.
    pub appendix: Option<&'static Root>,
    /// An interface that the receiver must implement, which verification does not promise.
    pub receiver_check: Option<&'static Class>,
}

/// A row is written once: its target is claimed, and then its class published.
#[derive(Default)]
pub struct CacheRow {
    class: AtomicU32,
    count: AtomicU32,
    target: AtomicPtr<Method>,
}

/// Made when first needed. It takes one word, since there are many sites and few of them need it.
#[derive(Default)]
pub struct OverflowRows(AtomicPtr<[CacheRow; OverflowRows::COUNT]>);

impl OverflowRows {
    /// Where many classes meet, those that come first are often not those that dominate.
    const COUNT: usize = 12;

    fn get(&self) -> &[CacheRow] {
        // SAFETY: it is null, or a box that only `drop` frees.
        unsafe { self.0.load(Acquire).as_ref() }.map_or(&[], |rows| rows)
    }

    fn get_or_make(&self) -> &[CacheRow] {
        if self.get().is_empty() {
            let new = Box::into_raw(Box::default());
            if self.0.compare_exchange(std::ptr::null_mut(), new, Release, Relaxed).is_err() {
                drop(OverflowRows(AtomicPtr::new(new)));
            }
        }
        self.get()
    }
}

impl Drop for OverflowRows {
    fn drop(&mut self) {
        if !self.0.get_mut().is_null() {
            // SAFETY: `get_or_make` made this box.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }
}

impl CacheRow {
    /// Of a row that [`CallSite::row_for`] has found.
    #[inline(always)]
    pub(crate) fn target(&self) -> &'static Method {
        // SAFETY: a row has its target before its class, and the class keeps the target loaded.
        unsafe { &*self.target.load(Relaxed) }
    }

    #[inline(always)]
    pub(crate) fn count(&self) {
        bump(&self.count);
    }

    fn clear(&self) {
        self.class.store(0, Relaxed);
        self.count.store(0, Relaxed);
        self.target.store(std::ptr::null_mut(), Relaxed);
    }
}

/// Adds one to a count that stops short of overflow. Racing threads may lose counts.
#[inline(always)]
pub fn bump(count: &AtomicU32) -> u32 {
    let next = count.load(Relaxed).wrapping_add(1);
    let next = if next == 0 { 1 << 31 } else { next };
    count.store(next, Relaxed);
    next
}

impl CallSite {
    /// Enough for all the classes that most sites meet.
    pub const CACHE_ROWS: usize = 4;

    fn rows(&self) -> impl Iterator<Item = &CacheRow> {
        self.cache.iter().chain(self.overflow.get())
    }

    /// # Safety
    /// `instruction` is a linked call.
    #[inline(always)]
    pub unsafe fn of(instruction: &Instruction) -> &CallSite {
        // SAFETY: the caller's promise.
        unsafe { &*(instruction.data() as *const CallSite) }
    }

    /// The row for a receiver with this class word.
    #[inline(always)]
    pub fn row_for(&self, class: u32) -> Option<&CacheRow> {
        self.cache.iter().find(|row| row.class.load(Acquire) == class)
    }

    /// The same, among the rows that the interpreter's handlers do not look at.
    pub fn overflow_row_for(&self, class: u32) -> Option<&CacheRow> {
        self.overflow.get().iter().find(|row| row.class.load(Acquire) == class)
    }

    /// Caches a selection. Gives the number of the row that took it, or `None` if all are taken.
    pub fn remember(&self, class: &Class, target: &'static Method) -> Option<usize> {
        let target = std::ptr::from_ref(target).cast_mut();
        let claim = |row: &CacheRow| {
            row.target.load(Relaxed).is_null()
                && row.target.compare_exchange(std::ptr::null_mut(), target, Relaxed, Relaxed).is_ok()
        };
        let overflow = std::iter::once_with(|| self.overflow.get_or_make()).flatten();
        let (index, row) = self.cache.iter().chain(overflow).enumerate().find(|(_, row)| claim(row))?;
        row.count.store(1, Relaxed);
        row.class.store(class.word(), Release);
        Some(index)
    }

    /// Raises a receiver's count to one that another run has made.
    pub fn raise_count(&self, class: &Class, count: u32) {
        let may_call = self.selects && self.receiver_check.is_none_or(|interface| class.is_subtype_of(interface));
        let find = || self.rows().find(|row| row.class.load(Acquire) == class.word());
        if let Some(target) = class.select(self.method).filter(|_| may_call && find().is_none()) {
            self.remember(class, target);
        }
        find().into_iter().for_each(|row| _ = row.count.fetch_max(count, Relaxed));
    }

    /// The classes in the cache, each with its count.
    pub fn receivers(&self) -> impl Iterator<Item = (&'static Class, u32)> {
        self.rows().filter_map(|row| {
            let word = row.class.load(Acquire);
            // SAFETY: unloading clears the rows that name a dead class.
            (word != 0).then(|| (unsafe { Class::from_word(word) }, row.count.load(Relaxed)))
        })
    }
}
