//! Deoptimization: turning a compiled frame back into interpreter frames, one for each method that
//! was inlined at that point, and finishing the call in the interpreter.
//!
//! The compiled frame stays on the native stack meanwhile, but no walk sees it. When the
//! interpreter is done, the frame returns the interpreter's result as its own. Code that
//! took over a loop returns at once instead, to the interpreter that entered it, so that a loop which
//! goes back and forth does not deepen the stack.

use super::debugger;
use super::dispatch::{self, Start};
use super::inspect::{Kept, Rewrite};
use crate::arch::FramePointer;
use crate::class::exceptions;
use crate::code::{Pc, Register};
use crate::object::compiled::{CompiledCode, Exit, Location, Reason, SMALLEST_SHARED_BOX, Scope};
use crate::object::{AnySlot, Class, Code, Frame, Handle, JResult, Kind, Obj, Thrown, Value};
use crate::thread::stack::Run;
use crate::thread::{Global, Thread};
use crate::{heap, log};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// Set in an exit's number when `-XX:+DeoptimizeALot` forces the exit.
pub const FORCED: u32 = 1 << 31;

/// Leaves `code`'s `frame` by the exit with that number. `result` is that of the call that has just
/// returned, if there was one. Gives the result of the frame's own method.
pub(super) fn leave(
    t: &'static Thread,
    code: &'static CompiledCode,
    frame: FramePointer,
    number: u32,
    result: u64,
) -> JResult<u64> {
    let exit = code.tables.exits[(number & !FORCED) as usize];
    let finish = || {
        if t.invalid_frame_within(frame) {
            t.find_invalid_frames();
        }
        let has_thrown = t.has_pending();
        if exit.reason == Reason::AfterAllocation {
            t.take_pending();
        }
        let rewrite = debugger::get().and_then(|debugger| debugger.take_rewrite(t));
        let is_watched = exit.reason == Reason::Watched || t.has_pending() && debugger::wants_exception(t);
        if !is_watched {
            if t.has_pending() && code.scopes(exit.scope).all(|scope| scope.code.handlers(scope.pc).is_empty()) {
                return Err(Thrown);
            }
            learn(t, code, exit, has_thrown, number & FORCED != 0);
        }
        let floor = t.stack.top.get();
        let mut innermost = floor;
        let start = t.scope(|| rebuild(t, Reader::new(t, code, frame), rewrite, exit, result, &mut innermost))?;
        if code.loop_entry.is_some() {
            t.stack.publish(innermost);
            return Ok(0);
        }
        dispatch::run(t, innermost, floor, start)
    };
    code.hidden_frames.fetch_add(1, Relaxed);
    let result = t.anchored(Run::Abandoned(code), || t.anchored(Run::Compiled(frame), finish));
    code.hidden_frames.fetch_sub(1, Relaxed);
    result
}

/// Notes at the instruction what went wrong, and tells the compiler.
fn learn(t: &Thread, code: &CompiledCode, exit: Exit, has_thrown: bool, is_forced: bool) {
    let scope = &code.tables.scopes[exit.cause as usize];
    let place = scope.code.place(scope.pc);
    let observe =
        |cause| crate::hooks::observe(|it| it.deoptimized(scope.code.method, scope.code.line_of(scope.pc), cause));
    if is_forced {
        observe("forced by -XX:+DeoptimizeALot");
        log!(JIT, Info, "deopt {place} forced by -XX:+DeoptimizeALot, in {}", code.method);
        // Varied, so that a loop does not meet the same exit every time.
        let previous = t.stack.answer.get() ^ crate::log::uptime().subsec_nanos() as u64;
        t.stack.checks_until_stress.set(2_000 + (previous % 60_000) as i32);
        return;
    }
    let is_pause = matches!(exit.reason, Reason::AfterCall | Reason::AfterPause | Reason::AfterAllocation);
    let reason = if is_pause && has_thrown { Reason::Handler } else { exit.reason };
    log!(JIT, Info, "deopt {place} {}, in {}", reason.words(), code.method);
    observe(reason.words());
    if is_pause && reason != Reason::Handler {
        return;
    }
    scope.code.note(scope.pc).record(reason.trouble());
    if !code.has_exited.swap(true, Relaxed) {
        crate::recent::remember(format!("{place} {}, in {}", reason.words(), code.method));
    }
    if let Some(compiler) = crate::hooks::COMPILER.get() {
        compiler.exited(code, reason);
    }
}

/// What one interpreter frame is to hold.
struct FramePlan {
    code: &'static Code,
    pc: Pc,
    registers: Vec<RegisterItem>,
}

#[derive(Clone, Copy)]
struct RegisterItem {
    register: Register,
    item: Item,
}

/// Pushes the interpreter frames above `frame`, which becomes the innermost of them. Gives how to resume that.
fn rebuild(
    t: &'static Thread,
    mut reader: Reader,
    rewrite: Option<Rewrite>,
    exit: Exit,
    result: u64,
    frame: &mut Frame,
) -> JResult<Start> {
    let scopes: Vec<_> = reader.code.scopes(exit.scope).collect();
    let (innermost_pc, innermost_code) = (scopes[0].pc, scopes[0].code);
    let exception = t.handle(t.take_pending());
    let has_returned = exit.reason == Reason::AfterCall && exception.is_null();
    // SAFETY: the call at that instruction has just returned these bits.
    let result = has_returned.then(|| unsafe { t.value(innermost_code.note(innermost_pc).result, result) });

    // First everything is read into handles, since making the removed objects may collect.
    let mut plans: Vec<_> = scopes.iter().rev().map(|scope| reader.plan_frame(scope)).collect();
    let _classes_stay_loaded: Vec<Handle> =
        scopes.iter().map(|scope| t.handle(scope.code.method.class.mirror().obj())).collect();
    let Made { objects, locks } = match rewrite {
        Some(rewrite) => take_up(t, &rewrite, &mut plans),
        None => heap::with_spare_room(|| reader.make_objects())?,
    };
    locks.into_iter().for_each(|object| t.lock(object));

    let mut start = t.stack.free();
    if start + plans.iter().map(|plan| Frame::size(plan.code)).sum::<usize>() > t.stack.reserve_limit() {
        return Err(exceptions::throw_stack_overflow(t));
    }
    for FramePlan { code, pc, registers } in plans {
        // SAFETY: all the frames fit.
        *frame = unsafe { Frame::push(start, *frame, code) };
        frame.set_pc(pc);
        (0..code.register_count).for_each(|register| frame.set(register as Register, 0));
        let is_named = |it: &&RegisterItem| usize::from(it.register) < code.register_count;
        registers
            .iter()
            .filter(|it| !is_named(it))
            .for_each(|array| unpack(*frame, array.item.value(&objects).handle().obj()));
        registers.iter().filter(is_named).for_each(|it| frame.set(it.register, it.item.bits(&objects)));
        start = frame.end();
    }
    if !exception.is_null() {
        t.set_pending(exception.obj());
        return Ok(Start::Throw);
    }
    if let Some(result) = result {
        frame.complete_instruction(result.bits());
    }
    Ok(Start::Resume)
}

/// What is at one place in a frame. It is no removed object.
pub(super) fn read(t: &'static Thread, code: &CompiledCode, frame: FramePointer, location: Location) -> Value {
    Reader::new(t, code, frame).read(location).value(&[])
}

/// The first half of [`rebuild`], for a frame that is still at its safepoint, perhaps in another thread.
pub(super) fn read_ahead(t: &'static Thread, code: &CompiledCode, frame: FramePointer, scope: u32) -> JResult<Rewrite> {
    let mut reader = Reader::new(t, code, frame);
    let plans: Vec<_> = code.scopes(scope).map(|scope| reader.plan_frame(scope)).collect();
    let Made { objects, locks } = reader.make_objects()?;
    let keep = |it: &RegisterItem| (it.register, Kept::new(it.item.value(&objects)));
    let frames = plans.iter().rev().map(|plan| plan.registers.iter().map(keep).collect()).collect();
    Ok(Rewrite { frames, locks: locks.into_iter().map(Global::new).collect() })
}

fn take_up(t: &Thread, rewrite: &Rewrite, plans: &mut [FramePlan]) -> Made {
    // Any kind but a reference's keeps all the bits of a primitive.
    let item = |(register, kept): &(_, Kept)| RegisterItem {
        register: *register,
        item: Item::Value(kept.value(t, Kind::Long)),
    };
    plans.iter_mut().zip(&rewrite.frames).for_each(|(plan, kept)| plan.registers = kept.iter().map(item).collect());
    Made { objects: Vec::new(), locks: rewrite.locks.iter().map(|object| t.handle(object.handle().obj())).collect() }
}

/// Takes from one of the [`REGISTER_ARRAYS`](crate::object::compiled::REGISTER_ARRAYS) the registers of its kind.
fn unpack(frame: Frame, array: Obj) {
    let (references, kind) = (frame.code().references_before(frame.pc()), array.class().element);
    for register in 0..array.length().min(frame.code().register_count) as Register {
        if references.contains(register) == (kind == Kind::Reference) {
            frame.set(register, array.element(register.into()).bits());
        }
    }
}

/// A value from the compiled frame, safe from the collector.
#[derive(Clone, Copy)]
enum Item {
    Value(Value),
    /// The removed object with this index in [`Reader::removed`].
    Removed(usize),
}

impl Item {
    fn value(self, objects: &[Handle]) -> Value {
        match self {
            Item::Value(value) => value,
            Item::Removed(index) => objects[index].into(),
        }
    }

    fn bits(self, objects: &[Handle]) -> u64 {
        self.value(objects).bits()
    }
}

/// The removed objects, and an entry for each lock that was removed with one.
struct Made {
    objects: Vec<Handle>,
    locks: Vec<Handle>,
}

/// How to get an object that the compiler had removed.
enum ObjectPlan {
    /// It is a box that `valueOf` would have taken from its cache.
    Shared(Handle),
    New {
        class: &'static Class,
        length: Option<u32>,
        locks: u32,
        fields: Vec<FieldItem>,
    },
}

/// A field or an element of such an object.
#[derive(Clone, Copy)]
struct FieldItem {
    offset: u32,
    kind: Kind,
    item: Item,
}

struct Reader<'a> {
    t: &'static Thread,
    code: &'a CompiledCode,
    frame: FramePointer,
    /// The removed objects that the frame refers to, as indices into the code's table.
    removed: Vec<u32>,
    indices: FxHashMap<u32, usize>,
}

impl<'a> Reader<'a> {
    fn new(t: &'static Thread, code: &'a CompiledCode, frame: FramePointer) -> Reader<'a> {
        Reader { t, code, frame, removed: Vec::new(), indices: FxHashMap::default() }
    }

    fn plan_frame(&mut self, scope: &Scope) -> FramePlan {
        let registers = &self.code.tables.registers[scope.registers.start as usize..scope.registers.end as usize];
        let read = |&(register, location)| RegisterItem { register, item: self.read(location) };
        FramePlan { code: scope.code, pc: scope.pc, registers: registers.iter().map(read).collect() }
    }

    fn read(&mut self, location: Location) -> Item {
        Item::Value(match location {
            // SAFETY: the code stored a value of this kind in this slot before it took the exit.
            Location::Slot(slot, kind) => unsafe {
                self.t.value(kind, *(self.code.slot_address(self.frame, slot) as *const u64))
            },
            Location::Bits(bits) => Value::Long(bits.into()),
            Location::Wide(low, high) => Value::Long(i64::from(high) << 32 | i64::from(low)),
            Location::Constant(index) => self.t.handle(self.code.constants[index as usize].get()).into(),
            Location::Removed(object) => {
                return Item::Removed(*self.indices.entry(object).or_insert_with(|| {
                    self.removed.push(object);
                    self.removed.len() - 1
                }));
            }
        })
    }

    /// The box that `valueOf` would give for a box's only field, if that is a shared one.
    fn shared_box(&mut self, boxes: Location, field: Option<&FieldItem>) -> Option<Handle> {
        let number = field.map_or(0, |&FieldItem { kind, item, .. }| match item.bits(&[]) {
            bits if kind == Kind::Long => bits as i64,
            bits => (bits as i32).into(),
        });
        let Item::Value(Value::Ref(boxes)) = self.read(boxes) else { return None };
        let index = usize::try_from(number.checked_sub(SMALLEST_SHARED_BOX)?).ok()?;
        (index < boxes.length()).then(|| self.t.element(boxes, index))
    }

    /// Allocates and fills the removed objects, which may refer to each other.
    fn make_objects(mut self) -> JResult<Made> {
        let (t, mut plans) = (self.t, Vec::new());
        while let Some(&index) = self.removed.get(plans.len()) {
            let object = &self.code.tables.objects[index as usize];
            let read = |&(offset, kind, location)| FieldItem { offset, kind, item: self.read(location) };
            let fields: Vec<_> = object.fields.iter().map(read).collect();
            t.handle(object.class.mirror().obj());
            plans.push(match object.shared_boxes.and_then(|boxes| self.shared_box(boxes, fields.first())) {
                Some(shared) => ObjectPlan::Shared(shared),
                None => ObjectPlan::New { class: object.class, length: object.length, locks: object.locks, fields },
            });
        }
        let allocate = |plan: &ObjectPlan| match *plan {
            ObjectPlan::Shared(shared) => Ok(shared),
            ObjectPlan::New { class, length: Some(length), .. } => t.new_array(class, length as i32),
            ObjectPlan::New { class, .. } => t.new_instance(class),
        };
        let objects = plans.iter().map(allocate).collect::<JResult<Vec<Handle>>>()?;
        let mut all_locks = Vec::new();
        for (object, plan) in objects.iter().zip(plans) {
            let ObjectPlan::New { locks, fields, .. } = plan else { continue };
            for FieldItem { offset, kind, item } in fields {
                // SAFETY: these are the stores that the compiler removed with the object.
                unsafe { AnySlot::of(object.obj(), offset as usize, kind).set_bits(item.bits(&objects)) };
            }
            all_locks.extend((0..locks).map(|_| *object));
        }
        Ok(Made { objects, locks: all_locks })
    }
}
