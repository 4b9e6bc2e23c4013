//! The types that the machine tells apart.

/// A primitive type, `void`, or any reference.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl Kind {
    pub fn is_floating(self) -> bool {
        matches!(self, Kind::Float | Kind::Double)
    }

    /// The kind of a field descriptor, or of `V`.
    #[inline]
    pub const fn of(descriptor: &str) -> Kind {
        match descriptor.as_bytes() {
            [b'Z', ..] => Kind::Boolean,
            [b'B', ..] => Kind::Byte,
            [b'C', ..] => Kind::Char,
            [b'S', ..] => Kind::Short,
            [b'I', ..] => Kind::Int,
            [b'J', ..] => Kind::Long,
            [b'F', ..] => Kind::Float,
            [b'D', ..] => Kind::Double,
            [b'L' | b'[', ..] => Kind::Reference,
            _ => Kind::Void,
        }
    }

    /// The element that `newarray`'s operand stands for.
    pub const fn of_array_code(code: u8) -> Option<Kind> {
        Some(match code {
            4 => Kind::Boolean,
            5 => Kind::Char,
            6 => Kind::Float,
            7 => Kind::Double,
            8 => Kind::Byte,
            9 => Kind::Short,
            10 => Kind::Int,
            11 => Kind::Long,
            _ => return None,
        })
    }

    /// Whether bytecode gives a value two slots.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Kind::Long | Kind::Double)
    }

    /// The locals or operand stack slots that a value takes in bytecode.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Kind::Void => 0,
            Kind::Long | Kind::Double => 2,
            _ => 1,
        }
    }

    /// What a value becomes when it is loaded: the small integers widen.
    #[inline]
    pub const fn on_stack(self) -> Kind {
        match self {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short => Kind::Int,
            other => other,
        }
    }

    pub const fn java_name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }

    /// The first letter of the descriptor.
    pub const fn letter(self) -> char {
        b"ZBCSIJFDLV"[self as usize] as char
    }
}
