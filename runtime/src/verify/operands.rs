//! The static constraints on an instruction's operands (JVMS 4.9.1), which hold even in unreachable code.

use super::effects::{local_use, pool_index};
use super::method::MethodVerifier;
use super::types::Algorithm;
use super::{Verified, invalid, require};
use crate::classfile::descriptor::MAX_DIMENSIONS;
use crate::classfile::opcode::*;
use crate::classfile::version::{JAVA_5, JAVA_7, JAVA_8};
use crate::classfile::{Constant, Kind, descriptor};

impl MethodVerifier<'_, '_> {
    #[inline]
    pub fn check_operands(&mut self) -> Verified {
        let code = self.instruction();
        if let Some(local) = local_use(code) {
            require!(
                local.index + local.kind.slots() <= self.code.max_locals.into(),
                "Illegal local variable number {}",
                local.index
            );
            return Ok(());
        }
        match code[0] {
            LDC | LDC_W | LDC2_W => self.check_constant(code),
            TABLESWITCH | LOOKUPSWITCH => self.check_switch(code),
            GETSTATIC..=PUTFIELD => {
                require!(
                    matches!(self.constant(code), Constant::Field { .. }),
                    "Constant {} is not a field",
                    pool_index(code)
                );
                Ok(())
            }
            INVOKEVIRTUAL..=INVOKEDYNAMIC => self.check_call(code),
            NEW | ANEWARRAY | CHECKCAST | INSTANCEOF | MULTIANEWARRAY => self.check_class(code),
            NEWARRAY => Kind::of_array_code(code[1]).map(drop).ok_or_else(|| invalid("Illegal primitive array type")),
            _ => Ok(()),
        }
    }

    fn constant(&self, code: &[u8]) -> Constant<'_> {
        self.types.file.pool.get(pool_index(code))
    }

    fn check_constant(&self, code: &[u8]) -> Verified {
        let file = self.types.file;
        let wide = code[0] == LDC2_W;
        let loadable = match self.constant(code) {
            Constant::Integer(_) | Constant::Float(_) | Constant::String(_) => !wide,
            Constant::MethodHandle { .. } | Constant::MethodType(_) => !wide,
            Constant::Class(_) => !wide && file.major >= JAVA_5,
            Constant::Long(_) | Constant::Double(_) => wide,
            Constant::Dynamic { name_and_type, .. } => {
                Kind::of(file.pool.name_and_type(name_and_type).1).is_wide() == wide
            }
            _ => false,
        };
        require!(loadable, "Constant {} cannot be loaded by this instruction", pool_index(code));
        Ok(())
    }

    fn check_switch(&self, code: &[u8]) -> Verified {
        let padding = &code[1..4 - self.bci % 4];
        require!(
            self.types.file.major >= JAVA_7 || padding.iter().all(|&byte| byte == 0),
            "Nonzero padding in a switch"
        );
        let cases = Switch::at(self.code.bytecode, self.bci).into_iter().flat_map(Switch::cases);
        require!(cases.is_sorted_by(|(earlier, _), (later, _)| earlier < later), "The keys of a switch are not sorted");
        Ok(())
    }

    fn check_call(&mut self, code: &[u8]) -> Verified {
        let file = self.types.file;
        let name_and_type = match (code[0], self.constant(code)) {
            (INVOKEVIRTUAL..=INVOKESTATIC, Constant::Method { name_and_type, .. }) => name_and_type,
            (INVOKESPECIAL | INVOKESTATIC, Constant::InterfaceMethod { name_and_type, .. }) if file.major >= JAVA_8 => {
                name_and_type
            }
            (INVOKEINTERFACE, Constant::InterfaceMethod { name_and_type, .. }) => {
                let (_, signature) = self.name_and_descriptor(name_and_type);
                let parameters = self.types.signature(signature).parameters;
                let slots: usize = parameters.map(|index| 1 + usize::from(self.types.parameter(index).is_wide())).sum();
                require!(
                    usize::from(code[3]) == slots + 1 && code[4] == 0,
                    "Inconsistent argument count in invokeinterface"
                );
                name_and_type
            }
            (INVOKEDYNAMIC, Constant::InvokeDynamic { name_and_type, .. }) => {
                require!(code[3..5] == [0, 0], "The last two bytes of invokedynamic must be zero");
                name_and_type
            }
            _ => {
                return Err(invalid(format_args!(
                    "Constant {} cannot be called by this instruction",
                    pool_index(code)
                )));
            }
        };
        let name = file.pool.raw_utf8(self.name_and_descriptor(name_and_type).0);
        if name.starts_with(b"<") {
            require!(code[0] == INVOKESPECIAL && name == b"<init>", "Illegal call to an initializer");
        } else if code[0] == INVOKESPECIAL {
            self.check_special_class(pool_index(code))?;
        }
        Ok(())
    }

    /// `invokespecial` may name only this class, a superclass or a direct superinterface.
    fn check_special_class(&mut self, index: u16) -> Verified {
        let file = self.types.file;
        let method = file.pool.member(index);
        let class = self.types.class(method.class_index);
        let allowed = if class == self.types.this || Some(method.class) == file.super_name() {
            true
        } else if file.major < JAVA_8 && self.types.algorithm == Algorithm::Inference {
            self.types.hierarchy.extends(method.class)
        } else {
            file.interfaces.iter().any(|&interface| self.types.class(interface) == class)
                || self.types.is_class_assignable(self.types.this, class)? && !method.is_interface
        };
        require!(allowed, "Bad invokespecial: '{}' is not a superclass or a direct superinterface", method.class);
        Ok(())
    }

    fn check_class(&mut self, code: &[u8]) -> Verified {
        require!(matches!(self.constant(code), Constant::Class(_)), "Constant {} is not a class", pool_index(code));
        let class = self.types.class(pool_index(code));
        let dimensions = descriptor::dimensions(self.types.text(class));
        match code[0] {
            NEW => require!(dimensions == 0, "Illegal use of new for an array"),
            ANEWARRAY => require!(dimensions < MAX_DIMENSIONS, "Array with too many dimensions"),
            MULTIANEWARRAY => {
                require!((1..=dimensions).contains(&code[3].into()), "Illegal dimension count {}", code[3])
            }
            _ => {}
        }
        Ok(())
    }

    /// The two indices in a `NameAndType` entry, which format checking has seen to be one.
    pub fn name_and_descriptor(&self, index: u16) -> (u16, u16) {
        match self.types.file.pool.get(index) {
            Constant::NameAndType { name, descriptor } => (name, descriptor),
            _ => (0, 0),
        }
    }
}
