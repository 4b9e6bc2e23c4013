//! The instructions that use fields and call methods, with the rules for constructors and protected members.

use super::effects::pool_index;
use super::method::MethodVerifier;
use super::types::{Name, Type};
use super::{Verified, require};
use crate::classfile::Constant;
use crate::classfile::opcode::*;

/// A reference to a field or a method. The name and the descriptor are still indices: few rules read them.
#[derive(Clone, Copy)]
struct Target {
    class: Name,
    name: u16,
    descriptor: u16,
}

impl MethodVerifier<'_, '_> {
    pub fn use_member(&mut self, opcode: u8, index: u16) -> Verified {
        let target = self.target(index);
        let signature = self.types.signature(target.descriptor);
        for index in signature.parameters.rev() {
            self.pop(self.types.parameter(index))?;
        }
        let is_put = matches!(opcode, PUTSTATIC | PUTFIELD);
        if is_put {
            // HotSpot's older verifier lets a constructor store the object in one of its own fields.
            if opcode == PUTFIELD
                && !self.is_checking()
                && self.frame.stack.last() == Some(&Type::UninitializedThis)
                && self.is_own_field(target)
            {
                self.frame.stack.pop();
                self.frame.stack.push(Type::Object(self.types.this));
            }
            self.pop(signature.result)?;
        }
        match opcode {
            PUTFIELD if self.frame.stack.last() == Some(&Type::UninitializedThis) && self.is_own_field(target) => {
                self.frame.stack.pop();
            }
            GETFIELD | PUTFIELD | INVOKEVIRTUAL => {
                require!(opcode == INVOKEVIRTUAL || !self.types.is_array(target.class), "An array has no fields");
                if let Type::Object(receiver) = self.pop(Type::Object(target.class))? {
                    self.check_protected(target, receiver)?;
                }
            }
            INVOKESPECIAL if self.types.file.pool.raw_utf8(target.name) == b"<init>" => self.construct(target)?,
            INVOKESPECIAL => self.pop(Type::Object(self.types.this)).map(drop)?,
            INVOKEINTERFACE => self.pop(Type::Object(target.class)).map(drop)?,
            _ => {}
        }
        if is_put { Ok(()) } else { self.push_result(signature.result) }
    }

    /// The object that the current instruction is about to initialise, if it calls a constructor.
    pub fn object_to_construct(&mut self) -> Option<Type> {
        let code = Some(self.instruction()).filter(|code| code[0] == INVOKESPECIAL)?;
        let target = self.target(pool_index(code));
        let parameters = self.types.signature(target.descriptor).parameters;
        let mut values = self.frame.stack.iter().rev().copied().filter(|&slot| slot != Type::SecondHalf);
        values.nth(parameters.len()).filter(|receiver| receiver.is_uninitialized())
    }

    fn target(&mut self, index: u16) -> Target {
        let (class, name_and_type) = match self.types.file.pool.get(index) {
            Constant::Field { class, name_and_type }
            | Constant::Method { class, name_and_type }
            | Constant::InterfaceMethod { class, name_and_type } => (self.types.class(class), name_and_type),
            Constant::InvokeDynamic { name_and_type, .. } => (Name::OBJECT, name_and_type),
            _ => (Name::OBJECT, 0),
        };
        let (name, descriptor) = self.name_and_descriptor(name_and_type);
        Target { class, name, descriptor }
    }

    /// A constructor may set its own class's fields before it calls `super()`.
    fn is_own_field(&self, target: Target) -> bool {
        let file = self.types.file;
        let same = |one, other| file.pool.raw_utf8(one) == file.pool.raw_utf8(other);
        target.class == self.types.this
            && file
                .fields
                .iter()
                .any(|field| same(field.name_index, target.name) && same(field.descriptor_index, target.descriptor))
    }

    fn construct(&mut self, target: Target) -> Verified {
        let file = self.types.file;
        let object = self.pop_reference()?;
        let class = match object {
            Type::UninitializedThis => {
                let allowed =
                    target.class == self.types.this || Some(self.types.text(target.class)) == file.super_name();
                require!(allowed, "A constructor must call one of its own class or of the direct superclass");
                self.frame.this_uninitialized = false;
                self.types.this
            }
            Type::Uninitialized(bci) => {
                // A stack map can mention a `new` that lies ahead and so has not been checked.
                let index = pool_index(&self.code.bytecode[bci as usize..]);
                let same =
                    matches!(file.pool.get(index), Constant::Class(_)) && self.types.class(index) == target.class;
                require!(same, "Call to a constructor of the wrong class");
                self.check_protected(target, target.class)?;
                target.class
            }
            found => return Err(self.bad_operand("an uninitialized object", found)),
        };
        self.frame.replace(object, Type::Object(class));
        Ok(())
    }

    /// A protected member that is inherited from another package may be used only on instances of
    /// this class (JVMS 4.10.1.8).
    fn check_protected(&mut self, target: Target, receiver: Name) -> Verified {
        let (this, pool) = (self.types.this, &self.types.file.pool);
        if receiver == this || target.class == this {
            return Ok(());
        }
        let (name, signature) = (pool.utf8(target.name), pool.utf8(target.descriptor));
        let (hierarchy, [class]) = self.types.ask([target.class]);
        if !hierarchy.is_foreign_protected(class, name, signature) {
            return Ok(());
        }
        let allowed = match receiver {
            // An array's `clone` is public.
            _ if self.types.is_array(receiver) => target.class == Name::OBJECT && name == "clone",
            // Even in an interface, for which any object otherwise passes.
            Name::OBJECT if self.is_checking() => false,
            _ => self.types.is_class_assignable(receiver, this)?,
        };
        require!(allowed, "Bad access to protected member {name} through '{}'", self.types.text(receiver));
        Ok(())
    }
}
