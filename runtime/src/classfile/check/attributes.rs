//! Checks the attributes that the VM reads (JVMS 4.7). Annotations are left to reflection, and
//! `StackMapTable` to the verifier.

use super::{Checked, Checker, first_repeat, flags, require};
use crate::classfile::reader::{Row, rows};
use crate::classfile::version::{JAVA_1, JAVA_5, JAVA_6, JAVA_7, JAVA_11, JAVA_16, JAVA_17};
use crate::classfile::{
    Access, Attributes, BootstrapMethod, CodeAttribute, Constant, FormatError, Kind, Member, Reader, RecordComponent,
};
use smallvec::SmallVec;

const MAX_CODE_LENGTH: usize = 65535;

/// What a list of attributes belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Class,
    StaticField,
    InstanceField,
    Method,
    Code,
    RecordComponent,
}

/// The version since which an attribute has meant something in a place, if it does.
fn known_since(name: &str, place: Place) -> Option<u16> {
    use Place::*;
    Some(match (place, name) {
        (Code, "LineNumberTable" | "LocalVariableTable") => JAVA_1,
        (Code, "LocalVariableTypeTable") => JAVA_5,
        (Code, "StackMapTable") => JAVA_6,
        (Code, _) => return None,
        (Method, "Code" | "Exceptions" | "MethodParameters") => JAVA_1,
        (Method, "RuntimeVisibleParameterAnnotations" | "RuntimeInvisibleParameterAnnotations") => JAVA_5,
        (Method, "AnnotationDefault") => JAVA_5,
        (StaticField, "ConstantValue") => JAVA_1,
        (Class, "SourceFile" | "SourceDebugExtension" | "InnerClasses") => JAVA_1,
        (Class, "EnclosingMethod") => JAVA_5,
        (Class, "BootstrapMethods") => JAVA_7,
        (Class, "NestHost" | "NestMembers") => JAVA_11,
        (Class, "Record") => JAVA_16,
        (Class, "PermittedSubclasses") => JAVA_17,
        (Class | StaticField | InstanceField | Method, "Synthetic" | "Deprecated") => JAVA_1,
        (_, "Signature" | "RuntimeVisibleAnnotations" | "RuntimeInvisibleAnnotations") => JAVA_5,
        (_, "RuntimeVisibleTypeAnnotations" | "RuntimeInvisibleTypeAnnotations") => JAVA_5,
        _ => return None,
    })
}

fn may_repeat(name: &str, place: Place) -> bool {
    match place {
        Place::Code => name != "StackMapTable",
        _ => matches!(name, "Synthetic" | "Deprecated" | "Exceptions"),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn class_attributes(&self) -> Checked {
        let mut nested = false;
        self.each(self.file.attributes, Place::Class, |name, reader| match name {
            "SourceFile" => self.text(reader.u16()?, "source file").map(drop),
            "InnerClasses" => self.inner_classes(reader),
            "EnclosingMethod" => {
                self.class_name(reader.u16()?, "enclosing class")?;
                match reader.u16()? {
                    0 => Ok(()),
                    method => self.name_and_type(method, "enclosing method").map(drop),
                }
            }
            "BootstrapMethods" => {
                (0..reader.u16()?).try_for_each(|_| self.bootstrap_method(BootstrapMethod::read(reader)?))
            }
            "NestHost" | "NestMembers" if std::mem::replace(&mut nested, true) => {
                Err(FormatError::malformed("Conflicting NestHost and NestMembers attributes".into()))
            }
            "NestHost" => self.class_name(reader.u16()?, "nest host").map(drop),
            "NestMembers" => self.classes(reader, "nest member"),
            "PermittedSubclasses" => {
                require!(!self.file.access.contains(Access::FINAL), "PermittedSubclasses attribute on a final class");
                self.classes(reader, "permitted subclass")
            }
            "Record" => (0..reader.u16()?).try_for_each(|_| self.record_component(RecordComponent::read(reader)?)),
            _ => self.common(name, reader),
        })
    }

    pub(super) fn field_attributes(&self, field: &Member<'a>, signature: &str) -> Checked {
        let place = if field.access.contains(Access::STATIC) { Place::StaticField } else { Place::InstanceField };
        self.each(field.attributes, place, |name, reader| {
            if name != "ConstantValue" {
                return self.common(name, reader);
            }
            let fits = match (Kind::of(signature).on_stack(), self.file.pool.get(reader.u16()?)) {
                (Kind::Int, Constant::Integer(_)) | (Kind::Long, Constant::Long(_)) => true,
                (Kind::Float, Constant::Float(_)) | (Kind::Double, Constant::Double(_)) => true,
                (_, Constant::String(_)) => signature == "Ljava/lang/String;",
                _ => false,
            };
            require!(fits, "Inconsistent constant value type for field {}", field.name(&self.file.pool));
            Ok(())
        })
    }

    pub(super) fn method_attributes(&self, method: &Member<'a>, argument_slots: usize) -> Checked {
        let mut has_code = false;
        self.each(method.attributes, Place::Method, |name, reader| match name {
            "Code" => {
                has_code = true;
                self.code(CodeAttribute::read(reader)?, argument_slots)
            }
            "Exceptions" => self.classes(reader, "a thrown exception"),
            "MethodParameters" => {
                let count = reader.u8()?;
                Ok(reader.take(usize::from(count) * 4).map(drop)?)
            }
            _ => self.common(name, reader),
        })?;
        if method.access.intersects(Access::NATIVE | Access::ABSTRACT) {
            require!(!has_code, "Code attribute despite the native or abstract flag");
        } else {
            require!(has_code, "Absent Code attribute");
        }
        Ok(())
    }

    /// Has `check` read each attribute that means something in this place, and sees that it reads all of it.
    fn each(
        &self,
        attributes: Attributes<'a>,
        place: Place,
        mut check: impl FnMut(&str, &mut Reader<'a>) -> Checked,
    ) -> Checked {
        let mut seen = SmallVec::<[&str; 8]>::new();
        for (name, contents) in attributes.iter() {
            let name = self.text(name, "attribute name")?;
            if known_since(name, place).is_none_or(|major| self.file.major < major) {
                continue;
            }
            if !may_repeat(name, place) {
                require!(!seen.contains(&name), "Multiple {name} attributes");
                seen.push(name);
            }
            let mut reader = Reader::new(contents);
            check(name, &mut reader)?;
            require!(reader.rest().is_empty(), "Wrong length {} for the {name} attribute", contents.len());
        }
        Ok(())
    }

    /// The attributes that look the same everywhere, and those whose contents are not checked here.
    fn common(&self, name: &str, reader: &mut Reader<'a>) -> Checked {
        match name {
            "Signature" => self.text(reader.u16()?, "generic signature").map(drop),
            "Synthetic" | "Deprecated" => Ok(()),
            _ => Ok(reader.take(reader.rest().len()).map(drop)?),
        }
    }

    fn classes(&self, reader: &mut Reader<'a>, role: &str) -> Checked {
        rows(reader.table()?).try_for_each(|[class]| self.class_name(class, role).map(drop))
    }

    fn inner_classes(&self, reader: &mut Reader<'a>) -> Checked {
        reader.table::<4>()?;
        for entry in self.file.inner_classes() {
            self.class_name(entry.inner, "inner class")?;
            if entry.outer != 0 {
                self.plain_class(entry.outer, "outer class")?;
            }
            if entry.name != 0 {
                self.text(entry.name, "inner class name")?;
            }
            require!(entry.inner != entry.outer, "Class is both outer and inner class");
            flags::not_a_module(entry.access, self.file)?;
            flags::of_class(entry.access, self.file.major)?;
        }
        if self.file.major < JAVA_5 {
            // Old compilers wrote sloppy tables.
            return self.common("InnerClasses", reader);
        }
        require!(first_repeat(self.file.inner_classes()).is_none(), "Duplicate entry in InnerClasses");
        Ok(())
    }

    fn bootstrap_method(&self, bootstrap: BootstrapMethod<'a>) -> Checked {
        use Constant::*;
        let pool = &self.file.pool;
        require!(
            matches!(pool.get(bootstrap.method), MethodHandle { .. }),
            "Bootstrap method {} is not a method handle",
            bootstrap.method
        );
        for argument in bootstrap.arguments {
            let loadable = matches!(
                pool.get(argument),
                Integer(_)
                    | Float(_)
                    | Long(_)
                    | Double(_)
                    | Class(_)
                    | String(_)
                    | MethodHandle { .. }
                    | MethodType(_)
                    | Dynamic { .. }
            );
            require!(loadable, "Bootstrap argument {argument} is not a loadable constant");
        }
        Ok(())
    }

    fn record_component(&self, component: RecordComponent<'a>) -> Checked {
        let name = self.text(component.name_index, "record component name")?;
        self.spelling.field(name, self.text(component.descriptor_index, "record component signature")?)?;
        self.each(component.attributes, Place::RecordComponent, |name, reader| self.common(name, reader))
    }

    fn code(&self, code: CodeAttribute<'a>, argument_slots: usize) -> Checked {
        let length = code.bytecode.len();
        require!((1..=MAX_CODE_LENGTH).contains(&length), "Invalid code length {length}");
        require!(argument_slots <= code.max_locals.into(), "Arguments can't fit into the locals");
        for handler in code.handlers() {
            require!(
                handler.start < handler.end && usize::from(handler.end) <= length,
                "Illegal exception table range"
            );
            require!(usize::from(handler.handler) < length, "Illegal exception table handler");
            if handler.catch_type != 0 {
                self.class_name(handler.catch_type, "a catch type")?;
            }
        }
        let (mut variables, mut generic_variables) = (Vec::new(), Vec::new());
        self.each(code.attributes, Place::Code, |name, reader| match name {
            "LineNumberTable" => {
                require!(
                    rows(reader.table()?).all(|[start, _]| usize::from(start) < length),
                    "Invalid pc in the LineNumberTable"
                );
                Ok(())
            }
            "LocalVariableTable" => self.variables(reader.table()?, code, false, &mut variables),
            "LocalVariableTypeTable" => self.variables(reader.table()?, code, true, &mut generic_variables),
            _ => self.common(name, reader),
        })?;
        if self.file.major >= JAVA_5 && !variables.is_empty() {
            for table in [&mut variables, &mut generic_variables] {
                table.sort_unstable();
                require!(table.windows(2).all(|pair| pair[0] != pair[1]), "Duplicated entry in a local variable table");
            }
            let all_match = generic_variables.iter().all(|variable| variables.binary_search(variable).is_ok());
            require!(all_match, "LocalVariableTypeTable entry that is not in the LocalVariableTable");
        }
        Ok(())
    }

    /// Checks a table of local variables and adds to `found` what identifies each.
    fn variables(
        &self,
        table: &[Row<5>],
        code: CodeAttribute<'a>,
        generic: bool,
        found: &mut Vec<[u16; 4]>,
    ) -> Checked {
        found.reserve(table.len());
        for [start, length, name_index, signature, slot] in rows(table) {
            let (first, end) = (usize::from(start), usize::from(start) + usize::from(length));
            require!(
                first < code.bytecode.len() && end <= code.bytecode.len(),
                "Invalid range {first} to {end} for a local variable"
            );
            let name = self.text(name_index, "a local variable's name")?;
            let signature = self.text(signature, "a local variable's signature")?;
            if generic {
                self.spelling.field_name(name)?
            } else {
                self.spelling.field(name, signature)?
            }
            let last_slot = usize::from(slot) + usize::from(!generic && Kind::of(signature).is_wide());
            require!(last_slot < code.max_locals.into(), "Invalid index {slot} for local variable {name}");
            found.push([start, length, name_index, slot]);
        }
        Ok(())
    }
}
