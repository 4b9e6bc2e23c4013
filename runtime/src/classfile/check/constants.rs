//! Checks that each constant refers to constants of the right kinds (JVMS 4.4).

use super::{Checked, Checker, require};
use crate::classfile::version::{JAVA_7, JAVA_8, JAVA_11};
use crate::classfile::{Constant, FormatError};

impl Checker<'_> {
    pub(super) fn constants(&self) -> Checked {
        (1..self.file.pool.len() as u16).try_for_each(|index| self.constant(index))
    }

    fn constant(&self, index: u16) -> Checked {
        let constant = self.file.pool.get(index);
        let allowed = match constant {
            Constant::MethodHandle { .. } | Constant::MethodType(_) | Constant::InvokeDynamic { .. } => {
                self.file.major >= JAVA_7
            }
            Constant::Dynamic { .. } => self.file.major >= JAVA_11,
            Constant::Module(_) | Constant::Package(_) => false,
            _ => true,
        };
        require!(allowed, "A class of version {} cannot have the kind of constant at index {index}", self.file.major);
        match constant {
            Constant::Class(name) => self.spelling.class(self.text(name, "class name")?),
            Constant::String(text) => self.text(text, "string").map(drop),
            Constant::NameAndType { .. } => match self.name_and_type(index, "name and type")? {
                (name, signature) if signature.starts_with('(') => self.spelling.method(name, signature),
                (name, signature) => self.spelling.field(name, signature),
            },
            Constant::Field { class, name_and_type } => {
                self.class_name(class, "a field's class")?;
                self.field_type(name_and_type)
            }
            Constant::Method { class, name_and_type } => {
                self.class_name(class, "a method's class")?;
                require!(
                    self.method_name(name_and_type)? != "<clinit>",
                    "Bad method name at constant pool index {index}"
                );
                Ok(())
            }
            Constant::InterfaceMethod { class, name_and_type } => {
                self.class_name(class, "a method's interface")?;
                self.method_name(name_and_type).map(drop)
            }
            Constant::MethodHandle { kind, member } => self.method_handle(index, kind, member),
            Constant::MethodType(signature) => self.spelling.method_type(self.text(signature, "method type")?),
            Constant::Dynamic { bootstrap, name_and_type } => {
                self.field_type(name_and_type).and(self.bootstrap(bootstrap))
            }
            Constant::InvokeDynamic { bootstrap, name_and_type } => {
                self.method_name(name_and_type).and(self.bootstrap(bootstrap))
            }
            _ => Ok(()),
        }
    }

    fn field_type(&self, name_and_type: u16) -> Checked {
        let (name, signature) = self.name_and_type(name_and_type, "a field's name and type")?;
        require!(!signature.starts_with('('), "Field \"{name}\" has illegal signature \"{signature}\"");
        Ok(())
    }

    fn method_name(&self, name_and_type: u16) -> Checked<&str> {
        let (name, signature) = self.name_and_type(name_and_type, "a method's name and type")?;
        require!(signature.starts_with('('), "Method \"{name}\" has illegal signature \"{signature}\"");
        Ok(name)
    }

    fn bootstrap(&self, index: u16) -> Checked {
        require!(self.file.bootstrap_method(index).is_some(), "Missing bootstrap method {index}");
        Ok(())
    }

    fn method_handle(&self, index: u16, kind: u8, member: u16) -> Checked {
        const GET_FIELD: u8 = 1;
        const PUT_STATIC: u8 = 4;
        const INVOKE_VIRTUAL: u8 = 5;
        const INVOKE_STATIC: u8 = 6;
        const INVOKE_SPECIAL: u8 = 7;
        const NEW_INVOKE_SPECIAL: u8 = 8;
        const INVOKE_INTERFACE: u8 = 9;
        let is_constructor = || self.file.pool.signature(member).0 == "<init>";
        let fits = match (kind, self.file.pool.get(member)) {
            (GET_FIELD..=PUT_STATIC, Constant::Field { .. }) => true,
            (INVOKE_VIRTUAL..=INVOKE_SPECIAL, Constant::Method { .. }) => !is_constructor(),
            (INVOKE_STATIC | INVOKE_SPECIAL, Constant::InterfaceMethod { .. }) => {
                self.file.major >= JAVA_8 && !is_constructor()
            }
            (NEW_INVOKE_SPECIAL, Constant::Method { .. }) => is_constructor(),
            (INVOKE_INTERFACE, Constant::InterfaceMethod { .. }) => true,
            _ => false,
        };
        require!(fits, "Bad method handle of kind {kind} at constant pool index {index}");
        Ok(())
    }
}
