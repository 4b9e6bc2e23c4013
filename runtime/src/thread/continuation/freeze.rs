//! Yielding: moving a continuation's frames from its carrier's stacks to its chunk.

use super::chunk::{Chunk, Form, Header, Record, Size};
use super::{Entry, keepers};
use crate::arch::{FramePointer, PRESERVED_WORDS};
use crate::object::compiled::CompiledCode;
use crate::object::{Frame, Handle, JResult, Method, Obj, known};
use crate::release;
use crate::thread::stack::{Physical, Privilege, Run};
use crate::thread::{Thread, needs};
use smallvec::SmallVec;
use std::convert::Infallible;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

const WORD: usize = size_of::<u64>();

/// Why a continuation cannot yield, by the JDK's numbers.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// What a continuation parks for.
#[derive(Clone, Copy)]
pub(super) enum Pause {
    /// It is in `Continuation.doYield`.
    Yield,
    /// It is at a `monitorenter`, for which compiled code calls the stub that preserves its registers.
    Enter(Handle),
    /// It is in `Object.wait0`.
    Wait(Handle),
}

/// What a record is made from. It stays good across a safepoint.
#[derive(Clone, Copy)]
enum Source {
    Compiled { code: &'static CompiledCode, callee: FramePointer, slots: &'static [u16] },
    Interpreted(Frame),
    Native(&'static Method, Option<Privilege>),
}

type Frames = SmallVec<[(Header, Source); 12]>;

impl Thread {
    /// Why the continuations from the innermost to the first that `is_last` cannot all yield. The youngest frame may be
    /// that of the native method which asks.
    pub fn pinned(&self, is_last: impl Fn(&Entry) -> bool) -> Option<Pinned> {
        let (mut runs, mut locks) = (self.stack.runs().peekable(), self.locks.count());
        loop {
            runs.next_if(|run| matches!(run, Run::Native(_)));
            let (mut is_native, mut is_privileged) = (false, false);
            let entry = runs.find_map(|run| {
                is_native |= matches!(run, Run::Native(_) | Run::Called) && !is_privileged;
                is_privileged = matches!(run, Run::Privileged(_));
                run.entry()
            })?;
            // Which entries are recursive would change if a continuation took its monitors away from its carrier's.
            let can_take_locks = release::current().unmounts_in_monitors && entry.locks == 0;
            if entry.pins.get() > 0 {
                return Some(Pinned::CriticalSection);
            } else if locks > entry.locks && !can_take_locks {
                return Some(Pinned::Monitor);
            } else if is_native {
                return Some(Pinned::Native);
            } else if is_last(entry) {
                return None;
            }
            locks = entry.locks;
        }
    }

    /// `Continuation.doYield`. It returns only if the continuation must stay.
    ///
    /// # Safety
    /// The caller is that native method, and nothing between it and here has anything to drop.
    pub unsafe fn yield_continuation(&self) -> JResult<Pinned> {
        let Some(entry) = self.entry() else {
            return Err(self.throw("java/lang/IllegalStateException", "Not in scope"));
        };
        if let Some(reason) = self.pinned(|_| true) {
            return Ok(reason);
        }
        // SAFETY: the caller's promise, and nothing pins the continuation.
        let Err(thrown) = unsafe { self.park_frames(entry, Pause::Yield, || ()) };
        // With no room for its frames, a virtual thread blocks on its carrier. From release 25 the JDK sees to that.
        // Before, the error would come out of every lock, and end thousands of threads one collection at a time.
        if entry.is_virtual && known::OUT_OF_MEMORY_ERROR.is(self.pending().class()) {
            self.take_pending();
            return Ok(Pinned::Native);
        }
        Err(thrown)
    }

    /// Parks the frames above `entry`, runs `parked`, and returns to the entry. A safepoint, until the frames are parked.
    /// It returns here only to throw, if there is no room for them.
    ///
    /// # Safety
    /// Nothing pins the continuation, and the Rust frames above its youngest Java frame have nothing to drop.
    #[inline]
    pub(super) unsafe fn park_frames(&self, entry: &Entry, pause: Pause, parked: impl FnOnce()) -> JResult<Infallible> {
        self.freeze(entry, pause)?;
        parked();
        for run in self.stack.runs().take_while(|run| run.entry().is_none()) {
            if let Run::Abandoned(code) = run {
                code.hidden_frames.fetch_sub(1, Relaxed);
            }
        }
        self.stack.anchor.set(entry.anchor.get());
        compiler_fence(SeqCst);
        self.stack.top.set(entry.top);
        self.handles.release_from(entry.handles);
        self.locks.truncate(entry.locks);
        // SAFETY: that was all that the crossings between the tiers had left to undo.
        unsafe { entry.exit.take() }
    }

    fn freeze(&self, entry: &Entry, pause: Pause) -> JResult<()> {
        const HELD: Size = Size { words: 1, references: 1 };
        const AWAITED: Size = Size { words: 2, references: 1 };
        let mut frames = Frames::new();
        let has_keepers = self.list_frames(pause, &mut frames);
        let held = self.locks.count() - entry.locks;
        let awaited = if matches!(pause, Pause::Yield) { Size::default() } else { AWAITED };
        let size = frames.iter().fold(Size { words: held, references: held } + awaited, |sum, it| sum + it.0.size);
        let mut chunk = match Chunk::of(entry.continuation()).filter(|chunk| has_keepers && chunk.suits(size)) {
            Some(chunk) => chunk,
            None => self.prepare_chunk(entry, &frames, size)?,
        };

        chunk.used = chunk.used + size;
        let filled = chunk;
        let mut add_monitor = |form, size, detail: bool, monitor: Obj| {
            chunk.begin_record(Header { form, detail: detail.into(), size }).references.set(0, monitor);
        };
        if let Pause::Enter(monitor) | Pause::Wait(monitor) = pause {
            add_monitor(Form::Awaited, AWAITED, matches!(pause, Pause::Wait(_)), monitor.obj());
        }
        for (monitor, is_recursive) in self.locks.entries_since(entry.locks) {
            add_monitor(Form::Held, HELD, is_recursive, monitor);
        }
        frames.iter().for_each(|&(header, source)| fill(chunk.begin_record(header), source));
        filled.commit();
        Ok(())
    }

    /// Lists the frames above the innermost entry, youngest first. Says whether all their code has its keepers.
    #[inline]
    fn list_frames(&self, pause: Pause, frames: &mut Frames) -> bool {
        let (mut has_keepers, mut privileges) = (true, self.stack.runs().filter_map(Run::privilege));
        let _ = self.walk_physical(|physical| {
            let (form, detail, words, references, source) = match physical {
                Physical::Entry(_) => return Break(()),
                Physical::Native(_) if frames.is_empty() && matches!(pause, Pause::Yield) => return Continue(()),
                Physical::Native(method) if frames.is_empty() => (Form::Native, 0, 1, 0, Source::Native(method, None)),
                // Any other would have pinned the continuation.
                Physical::Native(method) => (Form::Native, 0, 1, 2, Source::Native(method, privileges.next())),
                Physical::Interpreted { frame, .. } => {
                    let (code, mut references) = (frame.code(), 0);
                    frame.visit_roots(true, &mut |_| references += 1);
                    references += usize::from(!code.method.class.unit.is_permanent);
                    (Form::Interpreted, frame.pc(), 1 + code.register_count, references, Source::Interpreted(frame))
                }
                Physical::Compiled { code, callee } => {
                    let is_preserved = frames.is_empty() && matches!(pause, Pause::Enter(_));
                    let lead = if is_preserved { PRESERVED_WORDS + 2 } else { 1 };
                    let words = lead + (callee.caller().address() - callee.caller_stack_pointer()) / WORD;
                    let slots = code.reference_slots(callee.return_address());
                    has_keepers &= !code.keeper.get().is_null();
                    (Form::Compiled, lead as u32, words, 1 + slots.len(), Source::Compiled { code, callee, slots })
                }
            };
            frames.push((Header { form, detail, size: Size { words: words + 1, references } }, source));
            Continue(())
        });
        has_keepers
    }

    /// Makes what must be allocated before frames of this size can be parked. A safepoint.
    #[inline(never)]
    fn prepare_chunk(&self, entry: &Entry, frames: &Frames, size: Size) -> JResult<Chunk> {
        let chunk = Chunk::of(entry.continuation());
        // Parked frames count for no stack's limit, so a recursion that yields on its way would never meet one.
        if (chunk.map_or(0, |chunk| chunk.used.words) + size.words) * WORD > self.stack.capacity() {
            return Err((needs().throw_stack_overflow)(self.as_static()));
        }
        let suits = chunk.is_some_and(|chunk| chunk.suits(size));
        self.scope(|| {
            let mut last = std::ptr::null();
            for (_, source) in frames {
                if let &Source::Compiled { code, .. } = source
                    && !std::ptr::eq(std::mem::replace(&mut last, code), code)
                {
                    // The handle keeps it until the frame does.
                    keepers::keeper_of(self, code)?;
                }
            }
            if suits { Ok(()) } else { Chunk::make_room(self, entry.continuation, size) }
        })?;
        Ok(Chunk::of(entry.continuation()).expect("the continuation has a chunk now"))
    }
}

#[inline]
fn fill(record: Record, source: Source) {
    let Record { words, references, .. } = record;
    match source {
        Source::Compiled { code, callee, slots } => {
            let frame = callee.caller();
            let start = (frame.address() - words.length() * WORD) as *const u64;
            // SAFETY: these words are a live frame, and the end of its callee's.
            words.fill_from(0, unsafe { std::slice::from_raw_parts(start, words.length()) });
            references.set(0, code.keeper.get());
            for (place, &slot) in (1..).zip(slots) {
                // SAFETY: the safepoint's table says that this slot holds a reference.
                references.set(place, unsafe { *(code.slot_address(frame, slot) as *const Obj) });
            }
        }
        Source::Interpreted(frame) => fill_interpreted(record, frame),
        Source::Native(method, privilege) => {
            words.set(0, method.address() as u64);
            references.slots().zip(privilege.into_iter().flatten()).for_each(|(slot, handle)| slot.set(handle.obj()));
        }
    }
}

#[inline]
pub(super) fn fill_interpreted(Record { words, references, .. }: Record, frame: Frame) {
    let (code, mut place) = (frame.code(), 0);
    let mut add = |object| {
        references.set(place, object);
        place += 1;
    };
    frame.visit_roots(true, &mut |root| add(root.get()));
    if !code.method.class.unit.is_permanent {
        add(code.method.class.mirror().obj());
    }
    code.keep_for_parked_frame();
    words.set(0, std::ptr::from_ref(code) as u64);
    // SAFETY: a live frame has this many registers.
    words.fill_from(1, unsafe { std::slice::from_raw_parts(frame.registers(), code.register_count) });
}
