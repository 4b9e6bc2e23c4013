//! One [version](super::versions) of a method's register code, with what running it has taught us: counts and inline caches.

use super::compiled::CompiledCode;
use super::{CacheRow, CallSite, Class, Edition, Errand, Kind, Method, Root};
use crate::classfile::CodeAttribute;
use crate::code::{Op, Pc, RegisterCode};
use parking_lot::Mutex;
use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

/// What a call reads comes first, here and in `RegisterCode`, to share a cache line.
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
    pub(crate) fn link_call(&self, pc: Pc, op: Op, allocate_site: impl FnOnce() -> u64) {
        let _exclusive = self.for_machine_code.lock();
        if self.instruction(pc).op() == Op::Invoke {
            self.instruction(pc).link(op, allocate_site());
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
                site.forget_classes(is_dead);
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
            // SAFETY: it is a linked call, and nothing can run the code any more.
            unsafe { CallSite::free(self.instruction(pc)) };
        }
    }
}
