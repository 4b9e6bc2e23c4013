//! Format checking (JVMS 4.8): what must hold of a class file before it becomes a class.
//!
//! Where HotSpot accepts more than the specification does, so do we, because such files are in use.

mod attributes;
mod constants;
mod flags;
mod names;
#[cfg(test)]
mod tests;

use super::version::{JAVA_1, JAVA_12};
use super::{Access, ClassFile, Constant, FormatError, Member, ParseOptions, descriptor};
use rustc_hash::FxHashSet;
use std::hash::Hash;

/// Fails with a `ClassFormatError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(FormatError::malformed(format!($($message)+)));
        }
    };
}
use require;

type Checked<T = ()> = Result<T, FormatError>;

/// The minor version of a class that uses preview features.
const PREVIEW_MINOR: u16 = 0xffff;
const MAX_PARAMETER_SLOTS: usize = 255;

pub(super) fn version<'a>(major: u16, minor: u16, options: ParseOptions, name: impl Fn() -> &'a str) -> Checked {
    let newest = options.max_major;
    let message = if major < JAVA_1 {
        format!("{} (class file version {major}.{minor}) was compiled with an invalid major version", name())
    } else if major > newest {
        format!(
            "{} has been compiled by a more recent version of the Java Runtime (class file version {major}.{minor}), \
             this version of the Java Runtime only recognizes class file versions up to {newest}.0",
            name()
        )
    } else if major < JAVA_12 || minor == 0 {
        return Ok(());
    } else if minor != PREVIEW_MINOR {
        format!("{} (class file version {major}.{minor}) was compiled with an invalid non-zero minor version", name())
    } else if major != newest {
        format!("{} (class file version {major}.{minor}) uses the preview features of another Java release", name())
    } else if !options.preview && options.check {
        format!(
            "Preview features are not enabled for {} (class file version {major}.{minor}). \
             Try running with '--enable-preview'",
            name()
        )
    } else {
        return Ok(());
    };
    Err(FormatError { class: "java/lang/UnsupportedClassVersionError", message })
}

/// Checks an indexed file. `trailer` is whatever followed its last attribute.
pub(super) fn file(file: &ClassFile<'_>, trailer: &[u8], options: ParseOptions) -> Checked {
    flags::not_a_module(file.access, file)?;
    Checker::new(file, options).and_then(|checker| checker.class(trailer)).map_err(|error| match file.name() {
        "" => error,
        name => FormatError { message: format!("{} in class file {name}", error.message), ..error },
    })
}

struct Checker<'a> {
    file: &'a ClassFile<'a>,
    /// Every `Utf8` entry, decoded once.
    texts: Vec<Option<&'a str>>,
    spelling: names::Spelling,
}

impl<'a> Checker<'a> {
    fn new(file: &'a ClassFile<'a>, options: ParseOptions) -> Checked<Checker<'a>> {
        let mut texts = vec![None; file.pool.len()];
        for (index, text) in (0..=u16::MAX).zip(&mut texts) {
            *text = file.pool.ascii(index);
            if let (None, Constant::Utf8(raw)) = (*text, file.pool.get(index)) {
                require!(
                    names::is_modified_utf8(raw, file.major),
                    "Illegal UTF8 string at constant pool index {index}"
                );
                *text = Some(file.pool.utf8(index));
            }
        }
        Ok(Checker { file, texts, spelling: names::Spelling::new(file.major, options) })
    }

    fn class(&self, trailer: &[u8]) -> Checked {
        let file = self.file;
        self.constants()?;
        flags::of_class(file.access, file.major)?;
        self.supertypes()?;
        file.fields.iter().try_for_each(|field| self.field(field))?;
        self.distinct_members(&file.fields, "field")?;
        file.methods.iter().try_for_each(|method| self.method(method))?;
        self.distinct_members(&file.methods, "method")?;
        self.class_attributes()?;
        require!(trailer.is_empty(), "Extra bytes at the end");
        Ok(())
    }

    fn supertypes(&self) -> Checked {
        let file = self.file;
        let name = self.plain_class(file.this_class, "this class")?;
        if file.super_class == 0 {
            require!(name == "java/lang/Object", "Invalid superclass index 0");
        } else {
            let superclass = self.plain_class(file.super_class, "superclass")?;
            require!(
                !self.is_interface() || superclass == "java/lang/Object",
                "Interfaces must have java.lang.Object as superclass"
            );
        }
        for &interface in &file.interfaces {
            self.plain_class(interface, "interface")?;
        }
        let repeated = first_repeat(file.interfaces.iter().map(|&index| file.pool.class_name(index)));
        require!(repeated.is_none(), "Duplicate interface name \"{}\"", repeated.unwrap_or_default());
        Ok(())
    }

    fn field(&self, field: &Member<'a>) -> Checked {
        let name = self.text(field.name_index, "field name")?;
        let signature = self.text(field.descriptor_index, "field signature")?;
        flags::of_field(field.access, name, self.is_interface(), self.file.major)?;
        self.spelling.field(name, signature)?;
        self.field_attributes(field, signature)
    }

    fn method(&self, method: &Member<'a>) -> Checked {
        let name = self.text(method.name_index, "method name")?;
        let signature = self.text(method.descriptor_index, "method signature")?;
        self.spelling.method(name, signature)?;
        flags::of_method(method.access, name, self.is_interface(), self.file.major)?;
        let slots = descriptor::parameter_slots(signature) + usize::from(!method.access.contains(Access::STATIC));
        require!(slots <= MAX_PARAMETER_SLOTS, "Too many arguments in the signature of method {name}");
        self.method_attributes(method, slots)
            .map_err(|error| FormatError { message: format!("{} of method {name}{signature}", error.message), ..error })
    }

    fn distinct_members(&self, members: &[Member<'a>], what: &str) -> Checked {
        let text = |index: u16| self.texts[usize::from(index)].unwrap_or_default();
        let repeated =
            first_repeat(members.iter().map(|member| (text(member.name_index), text(member.descriptor_index))));
        let (name, signature) = repeated.unwrap_or_default();
        require!(repeated.is_none(), "Duplicate {what} name \"{name}\" with signature \"{signature}\"");
        Ok(())
    }

    fn is_interface(&self) -> bool {
        self.file.access.contains(Access::INTERFACE)
    }

    /// The `Utf8` entry at `index`. `role` says what it is for, should it be something else.
    fn text(&self, index: u16, role: &str) -> Checked<&'a str> {
        self.texts.get(usize::from(index)).copied().flatten().ok_or_else(|| bad_index(index, role))
    }

    fn class_name(&self, index: u16, role: &str) -> Checked<&'a str> {
        match self.file.pool.get(index) {
            Constant::Class(name) => self.text(name, role),
            _ => Err(bad_index(index, role)),
        }
    }

    /// The name of a class that is not an array.
    fn plain_class(&self, index: u16, role: &str) -> Checked<&'a str> {
        let name = self.class_name(index, role)?;
        require!(!name.starts_with('['), "Bad {role} name {name}");
        Ok(name)
    }

    fn name_and_type(&self, index: u16, role: &str) -> Checked<(&'a str, &'a str)> {
        match self.file.pool.get(index) {
            Constant::NameAndType { name, descriptor } => Ok((self.text(name, role)?, self.text(descriptor, role)?)),
            _ => Err(bad_index(index, role)),
        }
    }
}

#[cold]
fn bad_index(index: u16, role: &str) -> FormatError {
    FormatError::malformed(format!("Invalid constant pool index {index} for {role}"))
}

fn first_repeat<T: Copy + Eq + Hash>(mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
    if items.len() < 2 {
        return None;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), Default::default());
    items.find(|&item| !seen.insert(item))
}
