//! Structured locking (JVMS 2.11.10): a method may leave only monitors that it entered, and must leave them all.
//!
//! Nearly every method plainly does, and pays nothing. The others check as they run, and are never inlined.

use super::{Operation, Pc, Register, RegisterCode};
use std::collections::BTreeMap;

impl RegisterCode {
    /// Whether every path to an instruction holds equally many monitors, and none as it leaves the method.
    pub(super) fn balances_monitors(&self) -> bool {
        let mut depths = vec![None; self.instructions.len()];
        let mut pending: Vec<(Pc, u32)> = vec![(0, 0)];
        while let Some((pc, depth)) = pending.pop() {
            match depths[pc as usize].replace(depth) {
                Some(known) if known == depth => continue,
                Some(_) => return false,
                None => {}
            }
            let operation = self.operation(pc);
            if may_throw(operation) {
                let handlers = self.handlers(pc);
                if depth > 0 && handlers.last().is_none_or(|last| last.class != 0) {
                    return false;
                }
                pending.extend(handlers.iter().map(|handler| (handler.target, depth)));
            }
            let after = match (operation, depth) {
                (Operation::MonitorExit(_), 0) | (Operation::Return(_), 1..) => return false,
                (Operation::MonitorExit(_), _) => depth - 1,
                (Operation::MonitorEnter(_), _) => depth + 1,
                _ => depth,
            };
            self.for_each_successor(pc, |next| pending.push((next, after)));
        }
        true
    }

    /// The registers of the monitors that a frame holds at `pc`, youngest first: those that it will yet leave without
    /// entering them.
    pub fn monitor_registers(&self, pc: Pc) -> Vec<Register> {
        let mut is_seen = vec![false; self.instructions.len()];
        let mut by_age = BTreeMap::new();
        // With each instruction, how many more monitors the frame has left than entered on its way there.
        let mut pending: Vec<(Pc, i32)> = vec![(pc, 0)];
        while let Some((pc, left)) = pending.pop() {
            if std::mem::replace(&mut is_seen[pc as usize], true) {
                continue;
            }
            let operation = self.operation(pc);
            // A loop that does nothing has no other way out.
            if may_throw(operation) || matches!(operation, Operation::Goto(_)) && self.loops_at(pc) {
                pending.extend(self.handlers(pc).iter().map(|handler| (handler.target, left)));
            }
            let after = match operation {
                Operation::MonitorExit(object) | Operation::ExitOwnMonitor { object, .. } => {
                    by_age.entry(left).or_insert(object);
                    left + 1
                }
                Operation::MonitorEnter(_) => left - 1,
                _ => left,
            };
            self.for_each_successor(pc, |next| pending.push((next, after)));
        }
        by_age.split_off(&0).into_values().collect()
    }

    fn loops_at(&self, pc: Pc) -> bool {
        let mut goes_back = false;
        self.for_each_successor(pc, |next| goes_back |= next <= pc);
        goes_back
    }
}

/// Compilers leave some `monitorexit`s outside every handler, since those name what was entered and cannot fail.
fn may_throw(operation: Operation) -> bool {
    use Operation::*;
    match operation {
        Move(_) | Const(_) | OwnClass | Unary(..) | If { .. } | Goto(_) | Switch(..) | Return(_) | MonitorExit(_) => {
            false
        }
        Probe => false,
        Binary(binary, ..) => binary.is_division(),
        _ => true,
    }
}
