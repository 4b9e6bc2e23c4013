//! Runs one instruction on a frame of types (JVMS 4.10.1.9). Where control goes next is the caller's business.

use super::effects::{Action, LocalUse, effect, kind_in_family, local_use, pool_index, shuffle, shuffled_slots};
use super::frame::append;
use super::method::MethodVerifier;
use super::types::{Algorithm, Name, Type};
use super::{Failure, Verified, invalid, require};
use crate::classfile::opcode::*;
use crate::classfile::{Constant, Kind};

impl MethodVerifier<'_, '_> {
    /// The instruction's operands must have been checked.
    pub fn execute(&mut self) -> Verified {
        let code = self.instruction();
        if let Some(local) = local_use(code) {
            return self.use_local(local);
        }
        match code[0] {
            ACONST_NULL => self.push(Type::Null),
            LDC | LDC_W | LDC2_W => self.push_constant(pool_index(code)),
            opcode @ IALOAD..=SALOAD => self.load_element(kind_in_family(opcode, IALOAD)),
            opcode @ IASTORE..=SASTORE => {
                let kind = kind_in_family(opcode, IASTORE);
                self.pop(Type::of(kind))?;
                self.pop(Type::Int)?;
                self.pop_array(Some(kind)).map(drop)
            }
            opcode @ POP..=SWAP => self.rearrange(opcode),
            IFNULL | IFNONNULL => self.pop_reference().map(drop),
            // Only the newer rules let these see an object before its constructor has run.
            IF_ACMPEQ | IF_ACMPNE if self.is_checking() => {
                self.pop_reference().and_then(|_| self.pop_reference()).map(drop)
            }
            MONITORENTER | MONITOREXIT if self.is_checking() => self.pop_reference().map(drop),
            JSR | JSR_W => {
                require!(!self.is_checking(), "Subroutines are not allowed in a class of this version");
                targets(self.code.bytecode, self.bci).try_for_each(|entry| self.push(Type::ReturnAddress(entry as u32)))
            }
            opcode @ IRETURN..=RETURN => self.leave(opcode),
            GETSTATIC..=INVOKEDYNAMIC => self.use_member(code[0], pool_index(code)),
            NEW => self.push(Type::Uninitialized(self.bci as u32)),
            NEWARRAY => {
                const ARRAYS: [&str; 8] = ["[Z", "[C", "[F", "[D", "[B", "[S", "[I", "[J"];
                let array = self.types.name(ARRAYS[usize::from(code[1]) - 4]);
                self.make_array(array, 1)
            }
            ANEWARRAY => {
                let component = self.types.class(pool_index(code));
                let array = self.types.array_of(component);
                self.make_array(array, 1)
            }
            MULTIANEWARRAY => {
                let array = self.types.class(pool_index(code));
                self.make_array(array, code[3])
            }
            ARRAYLENGTH => self.pop_array(None).and_then(|_| self.push(Type::Int)),
            ATHROW => self.pop(Type::Object(Name::THROWABLE)).map(drop),
            CHECKCAST => {
                self.pop(Type::Object(Name::OBJECT))?;
                let class = self.types.class(pool_index(code));
                self.push(Type::Object(class))
            }
            opcode => {
                let effect = effect(opcode);
                for operand in effect.operands.into_iter().rev().filter(|&kind| kind != Kind::Void) {
                    self.pop(Type::of(operand))?;
                }
                self.push_result(Type::of(effect.result))
            }
        }
    }

    #[inline]
    pub fn push(&mut self, value: Type) -> Verified {
        append(&mut self.frame.stack, value);
        self.check_depth()
    }

    /// Pushes nothing for `Top`, which stands for `void`.
    #[inline]
    pub fn push_result(&mut self, result: Type) -> Verified {
        if result == Type::Top { Ok(()) } else { self.push(result) }
    }

    /// Pops a value that can stand in for `expected`, and returns its own type.
    #[inline]
    pub fn pop(&mut self, expected: Type) -> Verified<Type> {
        let mut found = self.pop_slot()?;
        if found == Type::SecondHalf {
            found = self.pop_slot()?;
        }
        if self.types.is_assignable(found, expected)? {
            Ok(found)
        } else {
            Err(self.bad_operand(&self.types.describe(expected), found))
        }
    }

    /// Pops a reference, whether or not its constructor has run.
    pub fn pop_reference(&mut self) -> Verified<Type> {
        let found = self.pop_slot()?;
        if found.is_reference() { Ok(found) } else { Err(self.bad_operand("a reference", found)) }
    }

    #[cold]
    pub fn bad_operand(&self, expected: &str, found: Type) -> Box<Failure> {
        invalid(format_args!("Bad type on operand stack: expected {expected}, found {}", self.types.describe(found)))
    }

    pub fn is_checking(&self) -> bool {
        self.types.algorithm == Algorithm::Checking
    }

    #[inline]
    fn pop_slot(&mut self) -> Verified<Type> {
        self.frame.stack.pop().ok_or_else(|| invalid("Operand stack underflow"))
    }

    #[inline]
    fn check_depth(&self) -> Verified {
        require!(self.frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow");
        Ok(())
    }

    #[inline]
    fn use_local(&mut self, LocalUse { action, kind, index }: LocalUse) -> Verified {
        if action == Action::Store {
            let value = match (kind, self.frame.stack.last()) {
                (Kind::Reference, Some(Type::ReturnAddress(_))) => self.pop_slot()?,
                (Kind::Reference, _) => self.pop_reference()?,
                _ => self.pop(Type::of(kind))?,
            };
            self.frame.set_local(index, value);
            if kind.is_wide() {
                self.frame.set_local(index + 1, Type::SecondHalf);
            }
            return Ok(());
        }
        let value = self.frame.local(index);
        let (fits, expected) = match kind {
            _ if action == Action::Return => (matches!(value, Type::ReturnAddress(_)), "a return address"),
            Kind::Reference => (value.is_reference(), "a reference"),
            _ => (value == Type::of(kind), kind.java_name()),
        };
        require!(fits, "Bad type in local variable {index}: expected {expected}, found {}", self.types.describe(value));
        self.frame.touch(index);
        if kind.is_wide() {
            require!(
                self.frame.local(index + 1) == Type::SecondHalf,
                "Half of local variable {index} has been overwritten"
            );
            self.frame.touch(index + 1);
        }
        if action == Action::Load { self.push(value) } else { Ok(()) }
    }

    fn push_constant(&mut self, index: u16) -> Verified {
        let value = match self.types.file.pool.get(index) {
            Constant::Integer(_) => Type::Int,
            Constant::Float(_) => Type::Float,
            Constant::Long(_) => Type::Long,
            Constant::Double(_) => Type::Double,
            Constant::Class(_) => Type::Object(self.types.name("java/lang/Class")),
            Constant::MethodType(_) => Type::Object(self.types.name("java/lang/invoke/MethodType")),
            Constant::MethodHandle { .. } => Type::Object(self.types.name("java/lang/invoke/MethodHandle")),
            Constant::Dynamic { name_and_type, .. } => {
                self.types.signature(self.name_and_descriptor(name_and_type).1).result
            }
            _ => Type::Object(Name::STRING),
        };
        self.push(value)
    }

    fn load_element(&mut self, kind: Kind) -> Verified {
        self.pop(Type::Int)?;
        let array = self.pop_array(Some(kind))?;
        let element = match kind {
            Kind::Reference => array.and_then(|array| self.types.component(array)).map_or(Type::Null, Type::Object),
            primitive => Type::of(primitive),
        };
        self.push(element)
    }

    /// Pops an array with elements of the given kind, or of any. Returns `None` for null.
    fn pop_array(&mut self, expected: Option<Kind>) -> Verified<Option<Name>> {
        let fits = |kind| match expected {
            None => kind != Kind::Void,
            Some(Kind::Byte) => matches!(kind, Kind::Byte | Kind::Boolean),
            Some(expected) => kind == expected,
        };
        match self.pop_slot()? {
            Type::Null => Ok(None),
            Type::Object(array) if fits(self.types.element_kind(array)) => Ok(Some(array)),
            found => Err(self.bad_operand(
                &expected.map_or("an array".into(), |kind| format!("an array of {}", kind.java_name())),
                found,
            )),
        }
    }

    fn make_array(&mut self, array: Name, dimensions: u8) -> Verified {
        (0..dimensions).try_for_each(|_| self.pop(Type::Int).map(drop))?;
        self.push(Type::Object(array))
    }

    fn rearrange(&mut self, opcode: u8) -> Verified {
        let (moved, passed) = shuffled_slots(opcode);
        let stack = &self.frame.stack;
        require!(stack.len() >= moved + passed, "Operand stack underflow");
        let slots = &stack[stack.len() - moved - passed..];
        require!(
            slots[0] != Type::SecondHalf && slots[passed] != Type::SecondHalf,
            "Attempt to split a long or double on the stack"
        );
        require!(!self.is_checking() || !slots.contains(&Type::Top), "Bad type on operand stack: no usable value");
        shuffle(opcode, &mut self.frame.stack);
        self.check_depth()
    }

    fn leave(&mut self, opcode: u8) -> Verified {
        let fits = match opcode {
            RETURN => self.result == Type::Top,
            ARETURN => matches!(self.result, Type::Object(_)),
            _ => self.result == Type::of(kind_in_family(opcode, IRETURN)),
        };
        require!(fits, "Wrong return instruction for the method's type");
        require!(!self.frame.this_uninitialized, "Constructor must call super() or this() before it returns");
        if opcode == RETURN { Ok(()) } else { self.pop(self.result).map(drop) }
    }
}
