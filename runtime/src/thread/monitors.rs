//! Which frame took each of a thread's locks.
//!
//! Locking records nothing of that, and the lock list's order does not tell either, since compiled code takes a removed
//! object's lock late or never. But each frame keeps the object that it will unlock in a register, and its code says in
//! which. The list then only confirms what is found there.

use super::stack::Physical;
use super::{Thread, continuation};
use crate::arch::FramePointer;
use crate::object::compiled::{CompiledCode, Location};
use crate::object::{Method, Obj, Root};
use rustc_hash::FxHashMap;
use std::ops::ControlFlow::{Break, Continue};

/// One entry to a monitor.
#[derive(Clone, Copy)]
pub struct HeldMonitor {
    pub object: Obj,
    /// The frame's place in the walk, from zero. None if C code took the lock.
    pub depth: Option<usize>,
}

impl Thread {
    /// Those of the frames that [`Thread::walk`] shows, youngest first. A monitor is there once for each entry, even
    /// while the thread is in `wait` on it. The thread is the current one, or is stopped.
    pub fn monitors_by_frame(&self) -> Vec<HeldMonitor> {
        match_with_frames(&self.locks.objects(), |search| {
            _ = self.walk_physical(|physical| {
                let is_last = matches!(physical, Physical::Entry(entry) if entry.is_virtual);
                search.pass(physical);
                if is_last { Break(()) } else { Continue(()) }
            });
        })
    }

    /// The same for [`Thread::walk_carrier`].
    pub fn carrier_monitors_by_frame(&self) -> Vec<HeldMonitor> {
        if !self.is_in_virtual_thread() {
            return self.monitors_by_frame();
        }
        match_with_frames(&self.carrier_monitors(), |search| {
            let mut is_own = false;
            _ = self.walk_physical(|physical| {
                match physical {
                    _ if is_own => search.pass(physical),
                    Physical::Entry(entry) => is_own = entry.is_virtual,
                    _ => {}
                }
                Continue(())
            });
        })
    }
}

/// The same for a continuation that is not running.
pub fn parked_monitors_by_frame(continuation: Obj) -> Vec<HeldMonitor> {
    match_with_frames(&continuation::held_monitors(continuation), |search| search.pass_parked(continuation))
}

/// What the frames so far say that they hold, each with the frame's depth.
#[derive(Default)]
struct Search {
    depth: usize,
    addresses: Vec<(usize, usize)>,
    synchronized_natives: Vec<(&'static Method, usize)>,
}

/// `entries` is a lock list, oldest first.
fn match_with_frames(entries: &[Obj], walk: impl FnOnce(&mut Search)) -> Vec<HeldMonitor> {
    let mut search = Search::default();
    if !entries.is_empty() {
        walk(&mut search);
    }
    let mut unclaimed = FxHashMap::<usize, (Obj, usize)>::default();
    entries.iter().for_each(|&object| unclaimed.entry(object.address()).or_insert((object, 0)).1 += 1);
    let mut claim = |address: usize, depth: Option<usize>| {
        let (object, count) = unclaimed.get_mut(&address)?;
        *count = count.checked_sub(1)?;
        Some(HeldMonitor { object: *object, depth })
    };
    let mut held: Vec<_> =
        search.addresses.iter().filter_map(|&(address, depth)| claim(address, Some(depth))).collect();
    for (method, depth) in search.synchronized_natives {
        let is_its_monitor = |object: &&Obj| match method.is_static() {
            true => **object == method.class.mirror().obj(),
            false => object.class().is_subtype_of(method.class),
        };
        held.extend(entries.iter().rev().filter(is_its_monitor).find_map(|it| claim(it.address(), Some(depth))));
    }
    held.sort_by_key(|monitor| monitor.depth);
    held.extend(entries.iter().rev().filter_map(|object| claim(object.address(), None)));
    held
}

impl Search {
    fn pass(&mut self, physical: Physical) {
        match physical {
            Physical::Interpreted { frame, .. } => {
                let registers = frame.code().monitor_registers(frame.pc());
                self.addresses.extend(registers.into_iter().map(|register| (frame.get(register) as usize, self.depth)));
                self.depth += 1;
            }
            Physical::Compiled { code, callee } => self.pass_compiled(code, callee),
            Physical::Native(method) => {
                self.synchronized_natives.extend(method.is_synchronized().then_some((method, self.depth)));
                self.depth += 1;
            }
            Physical::Entry(entry) => self.pass_parked(entry.continuation()),
        }
    }

    fn pass_parked(&mut self, continuation: Obj) {
        _ = continuation::lend_parked(continuation, |physical| {
            self.pass(physical);
            Continue(())
        });
    }

    fn pass_compiled(&mut self, code: &CompiledCode, callee: FramePointer) {
        let (safepoint, references) =
            (code.safepoint(callee.return_address()), code.reference_slots(callee.return_address()));
        let address_at = |location| match location {
            // SAFETY: the safepoint's table says that this slot of a live frame holds a reference.
            Location::Slot(slot, _) if references.contains(&slot) => unsafe {
                Some((*(code.slot_address(callee.caller(), slot) as *const Root)).get().address())
            },
            Location::Constant(index) => Some(code.constants[index as usize].get().address()),
            _ => None,
        };
        let inlined = code.scopes(safepoint.scope).count();
        // The state may lie a little before the safepoint, in other inlined methods. The outer ones are the same.
        let states = code.scopes(safepoint.state).count();
        for (index, scope) in code.scopes(safepoint.state).enumerate() {
            let depth = self.depth + (index + inlined).saturating_sub(states);
            let registers = &code.tables.registers[scope.registers.start as usize..scope.registers.end as usize];
            let location_of =
                |wanted| registers.iter().find(|&&(register, _)| register == wanted).map(|&(_, place)| place);
            let locations = scope.code.monitor_registers(scope.pc).into_iter().filter_map(location_of);
            self.addresses.extend(locations.filter_map(address_at).map(|address| (address, depth)));
        }
        self.depth += inlined;
    }
}
