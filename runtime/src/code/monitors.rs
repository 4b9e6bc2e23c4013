//! Structured locking (JVMS 2.11.10): a method may leave only monitors that it entered, and must leave them all.
//!
//! Nearly every method plainly does, and pays nothing. The others check as they run, and are never inlined.

use super::{Operation, Pc, RegisterCode};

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
}

/// Compilers leave some `monitorexit`s outside every handler, since those name what was entered and cannot fail.
fn may_throw(operation: Operation) -> bool {
    use Operation::*;
    match operation {
        Move(_) | Const(_) | OwnClass | Unary(..) | If { .. } | Goto(_) | Switch(..) | Return(_) | MonitorExit(_) => {
            false
        }
        Binary(binary, ..) => binary.is_division(),
        _ => true,
    }
}
