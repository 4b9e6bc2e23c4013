//! Verification types (JVMS 4.10.1.2), and the table that turns a class's names and descriptors into them.

use super::Hierarchy;
use crate::classfile::{ClassFile, Kind, descriptor};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::ops::Range;

/// What one local or one slot of the operand stack holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Type {
    /// Nothing that may be used.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a `Long` or a `Double`.
    SecondHalf,
    Null,
    /// A constructor's receiver, until it calls another constructor.
    UninitializedThis,
    /// What the `new` at this index made, until its constructor is called.
    Uninitialized(u32),
    /// Where the subroutine that starts at this index returns to.
    ReturnAddress(u32),
    Object(Name),
}

impl Type {
    pub fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    pub fn is_uninitialized(self) -> bool {
        matches!(self, Type::UninitializedThis | Type::Uninitialized(_))
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::Object(_)) || self.is_uninitialized()
    }

    /// The widest type of a kind: any reference is an `Object`, and `void` is `Top`.
    #[inline]
    pub fn of(kind: Kind) -> Type {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::Object(Name::OBJECT),
            Kind::Void => Type::Top,
        }
    }
}

/// The name of a class or an array class, interned so that comparing two is cheap.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Name(u32);

impl Name {
    pub const OBJECT: Name = Name(0);
    pub const THROWABLE: Name = Name(1);
    pub const CLONEABLE: Name = Name(2);
    pub const SERIALIZABLE: Name = Name(3);
    pub const STRING: Name = Name(4);
    const PREDEFINED: [&str; 5] =
        ["java/lang/Object", "java/lang/Throwable", "java/lang/Cloneable", "java/io/Serializable", "java/lang/String"];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Checking,
    Inference,
}

/// A parsed descriptor. A field's has no parameters, and its type is the result.
#[derive(Clone)]
pub struct Signature {
    /// Indices for [`Types::parameter`].
    pub parameters: Range<u32>,
    /// `Top` for `void`.
    pub result: Type,
}

/// What is known of types while one class is verified.
pub struct Types<'a> {
    pub file: &'a ClassFile<'a>,
    pub hierarchy: &'a mut dyn Hierarchy,
    pub algorithm: Algorithm,
    pub this: Name,
    /// The pairs already shown to be assignable, the narrower first.
    pub assignable: FxHashSet<(Name, Name)>,
    texts: Vec<Cow<'a, str>>,
    names: FxHashMap<Cow<'a, str>, Name>,
    parameters: Vec<Type>,
    /// By constant pool index: the meaning of each descriptor, and as a result each class, met so far.
    parsed: Vec<Option<Signature>>,
}

impl<'a> Types<'a> {
    pub fn new(file: &'a ClassFile<'a>, hierarchy: &'a mut dyn Hierarchy, algorithm: Algorithm) -> Types<'a> {
        let expected_names = 8 + file.pool.len() / 8;
        let mut types = Types {
            file,
            hierarchy,
            algorithm,
            this: Name::OBJECT,
            assignable: FxHashSet::default(),
            texts: Vec::with_capacity(expected_names),
            names: FxHashMap::with_capacity_and_hasher(expected_names, Default::default()),
            parameters: Vec::with_capacity(expected_names),
            parsed: vec![None; file.pool.len()],
        };
        for text in Name::PREDEFINED {
            types.name(text);
        }
        types.this = types.name(types.hierarchy.own_name());
        types.parsed[usize::from(file.this_class)] =
            Some(Signature { parameters: 0..0, result: Type::Object(types.this) });
        types
    }

    pub fn name(&mut self, text: impl Into<Cow<'a, str>>) -> Name {
        *self.names.entry(text.into()).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            Name(self.texts.len() as u32 - 1)
        })
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }

    /// The hierarchy, with the texts to ask it about.
    pub fn ask<const N: usize>(&mut self, names: [Name; N]) -> (&mut dyn Hierarchy, [&str; N]) {
        (self.hierarchy, names.map(|name| &*self.texts[name.0 as usize]))
    }

    /// The name in a `Class` entry.
    pub fn class(&mut self, index: u16) -> Name {
        if let Some(Signature { result: Type::Object(name), .. }) = self.parsed[usize::from(index)] {
            return name;
        }
        let name = self.name(self.file.pool.class_name(index));
        self.parsed[usize::from(index)] = Some(Signature { parameters: 0..0, result: Type::Object(name) });
        name
    }

    /// The field or method descriptor in a `Utf8` entry.
    pub fn signature(&mut self, index: u16) -> Signature {
        if let Some(signature) = &self.parsed[usize::from(index)] {
            return signature.clone();
        }
        let mut rest = self.file.pool.utf8(index);
        let start = self.parameters.len() as u32;
        if rest.starts_with('(') {
            let mut length = "()".len();
            for parameter in descriptor::parameters(rest) {
                length += parameter.len();
                let parameter = self.field_type(parameter);
                self.parameters.push(parameter);
            }
            rest = &rest[length..];
        }
        let signature = Signature { parameters: start..self.parameters.len() as u32, result: self.field_type(rest) };
        self.parsed[usize::from(index)] = Some(signature.clone());
        signature
    }

    pub fn parameter(&self, index: u32) -> Type {
        self.parameters[index as usize]
    }

    /// The kind of an array class's elements; `Void` for any other class.
    pub fn element_kind(&self, name: Name) -> Kind {
        self.text(name).strip_prefix('[').map_or(Kind::Void, Kind::of)
    }

    pub fn is_array(&self, name: Name) -> bool {
        self.text(name).starts_with('[')
    }

    /// The class of the elements of an array of references.
    pub fn component(&mut self, array: Name) -> Option<Name> {
        if self.element_kind(array) != Kind::Reference {
            return None;
        }
        Some(match &self.texts[array.0 as usize] {
            &Cow::Borrowed(text) => self.name(descriptor::class_name(&text[1..])),
            Cow::Owned(text) => self.name(descriptor::class_name(&text[1..]).to_owned()),
        })
    }

    pub fn array_of(&mut self, component: Name) -> Name {
        let text = self.text(component);
        self.name(if self.is_array(component) { ["[", text].concat() } else { ["[L", text, ";"].concat() })
    }

    /// A type in words, for a message.
    pub fn describe(&self, value: Type) -> String {
        match value {
            Type::Top => "no usable value".into(),
            Type::Int => "int".into(),
            Type::Float => "float".into(),
            Type::Long => "long".into(),
            Type::Double => "double".into(),
            Type::SecondHalf => "half of a long or double".into(),
            Type::Null => "null".into(),
            Type::UninitializedThis => "uninitialized this".into(),
            Type::Uninitialized(bci) => format!("the uninitialized object from bytecode {bci}"),
            Type::ReturnAddress(_) => "a return address".into(),
            Type::Object(name) => format!("'{}'", self.text(name)),
        }
    }

    fn field_type(&mut self, text: &'a str) -> Type {
        match Kind::of(text) {
            Kind::Reference => Type::Object(self.name(descriptor::class_name(text))),
            primitive => Type::of(primitive),
        }
    }
}
