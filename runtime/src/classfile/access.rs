//! The access flags of classes, fields and methods.

bitflags::bitflags! {
    /// Some bits have one meaning on a class, another on a field and a third on a method.
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
    pub struct Access: u16 {
        const PUBLIC = 0x0001;
        const PRIVATE = 0x0002;
        const PROTECTED = 0x0004;
        const STATIC = 0x0008;
        const FINAL = 0x0010;
        const SYNCHRONIZED = 0x0020;
        const SUPER = 0x0020;
        const VOLATILE = 0x0040;
        const BRIDGE = 0x0040;
        const TRANSIENT = 0x0080;
        const VARARGS = 0x0080;
        const NATIVE = 0x0100;
        const INTERFACE = 0x0200;
        const ABSTRACT = 0x0400;
        const STRICT = 0x0800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
        const MODULE = 0x8000;
    }
}

/// Each constructor drops the bits that the specification leaves unassigned and says to ignore.
impl Access {
    pub(super) fn of_class(bits: u16, major: u16) -> Access {
        Access::of_inner_class(bits, major) - (Access::PRIVATE | Access::PROTECTED | Access::STATIC)
    }

    pub(super) fn of_inner_class(bits: u16, major: u16) -> Access {
        let mut access = Access::from_bits_retain(bits & 0xf63f);
        if major < super::version::JAVA_9 {
            access -= Access::MODULE;
        }
        // Old compilers left this flag off interfaces.
        if major < super::version::JAVA_6 && access.contains(Access::INTERFACE) {
            access |= Access::ABSTRACT;
        }
        access
    }

    pub(super) fn of_field(bits: u16) -> Access {
        Access::from_bits_retain(bits & 0x50df)
    }

    pub(super) fn of_method(bits: u16) -> Access {
        Access::from_bits_retain(bits & 0x1dff)
    }

    /// Almost all the flags of `<clinit>` are ignored, and before Java 7 it need not say that it is static.
    pub(super) fn of_class_initializer(self, major: u16) -> Access {
        match major {
            ..super::version::JAVA_7 => Access::STATIC,
            _ => self & (Access::STATIC | Access::STRICT),
        }
    }
}
