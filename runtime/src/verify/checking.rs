//! Verification by type checking (JVMS 4.10.1): one pass over the code, in which every jump must
//! fit the frame that the method declares for its target.

use super::method::{Catches, MethodVerifier};
use super::stack_map::{DeclaredFrame, StackMap};
use super::types::Type;
use super::{Verified, invalid, require};
use crate::classfile::{Reader, opcode};

impl MethodVerifier<'_, '_> {
    pub fn check(&mut self) -> Verified {
        self.find_instructions()?;
        let catches = self.read_catches()?;
        self.check_variable_ranges()?;
        let map = self.read_stack_map()?;
        let code = self.code.bytecode;
        let mut declared = map.frames.iter().peekable();
        let mut falls_through = true;
        loop {
            if let Some(frame) = declared.next_if(|frame| frame.bci == self.bci) {
                if falls_through {
                    self.check_fit(&map, frame, None)?;
                }
                self.adopt(&map, frame);
            } else {
                require!(falls_through, "Expecting a stack map frame after an unconditional jump");
            }
            if self.take_news_for_handlers() {
                self.check_handlers(&map, &catches)?;
            }
            self.check_operands()?;
            let was_uninitialized = self.frame.this_uninitialized;
            self.execute()?;
            if code[self.bci] == opcode::INVOKESPECIAL && self.frame.changed {
                // A constructor that throws may have got anywhere, so a handler must suit both states.
                let is_uninitialized = std::mem::replace(&mut self.frame.this_uninitialized, was_uninitialized);
                self.check_handlers(&map, &catches)?;
                self.frame.this_uninitialized = is_uninitialized;
            }
            if opcode::jumps(code[self.bci]) {
                opcode::targets(code, self.bci).try_for_each(|target| self.check_jump(&map, target))?;
            }
            falls_through = opcode::falls_through(code, self.bci);
            match self.next_bci() {
                next if next < code.len() => self.bci = next,
                _ => break,
            }
        }
        require!(!falls_through, "Control flow falls off the end of the code");
        Ok(())
    }

    fn check_variable_ranges(&self) -> Verified {
        for table in self.code.attributes.find_all(&self.types.file.pool, "LocalVariableTable") {
            for &[start, length, ..] in Reader::new(table).table::<5>()? {
                let [start, length] = [start, length].map(|number| usize::from(u16::from_be_bytes(number)));
                if !self.is_range(&(start..start + length)) {
                    return Err(self.bad_entry("A LocalVariableTable entry points into an instruction"));
                }
            }
        }
        Ok(())
    }

    fn adopt(&mut self, map: &StackMap, declared: &DeclaredFrame) {
        map.locals(declared).clone_into(&mut self.frame.locals);
        map.stack(declared).clone_into(&mut self.frame.stack);
        self.frame.this_uninitialized = declared.this_uninitialized;
        self.frame.changed = true;
    }

    /// An uninitialised object may go round a loop, as in `new A(switch ..)`. It cannot get back to its own `new`,
    /// whose frame must also fit the path that first arrives there.
    fn check_jump(&mut self, map: &StackMap, target: usize) -> Verified {
        let missing = || invalid(format_args!("Expecting a stack map frame at branch target {}", target as isize));
        self.check_fit(map, map.at(target).ok_or_else(missing)?, None)
    }

    fn check_handlers(&mut self, map: &StackMap, catches: &Catches) -> Verified {
        catches.covering(self.bci).try_for_each(|catch| {
            let missing =
                || invalid(format_args!("Expecting a stack map frame at exception handler {}", catch.handler));
            self.check_fit(map, map.at(catch.handler).ok_or_else(missing)?, Some(catch.exception))
        })
    }

    /// Checks that the current frame can stand in for a declared one. An exception replaces the stack.
    fn check_fit(&mut self, map: &StackMap, declared: &DeclaredFrame, exception: Option<Type>) -> Verified {
        let (frame, types, target) = (&self.frame, &mut *self.types, declared.bci);
        let stack = if exception.is_some() { exception.as_slice() } else { &frame.stack };
        require!(
            stack.len() == map.stack(declared).len(),
            "The stack's size does not match the stack map frame at {target}"
        );
        for (place, found, expected) in
            [("local variable", &*frame.locals, map.locals(declared)), ("stack slot", stack, map.stack(declared))]
        {
            for (index, &expected) in expected.iter().enumerate() {
                let found = found.get(index).copied().unwrap_or(Type::Top);
                require!(
                    types.is_assignable(found, expected)?,
                    "Inconsistent stack map frame at {target}: expected {} in {place} {index}, found {}",
                    types.describe(expected),
                    types.describe(found)
                );
            }
        }
        require!(
            declared.this_uninitialized || !frame.this_uninitialized,
            "The stack map frame at {target} forgets that this is uninitialized"
        );
        Ok(())
    }
}
