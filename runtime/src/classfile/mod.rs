//! Class files (JVMS chapter 4), read in place.
//!
//! Parsing only finds where each constant, field and method starts. Everything else is decoded when
//! it is asked for, so the many methods that never run cost almost nothing. No accessor panics,
//! whatever the bytes: one that meets nonsense gives an empty answer. The checks of JVMS 4.8 are a
//! separate pass, which the JDK's own classes skip.

#![forbid(unsafe_code)]

mod access;
pub mod annotations;
mod attributes;
mod check;
mod code;
pub mod descriptor;
mod equivalence;
mod file;
mod kind;
pub mod listing;
mod member;
pub mod opcode;
mod pool;
mod reader;
#[cfg(test)]
pub(crate) mod testing;

pub use access::Access;
pub use attributes::{Attributes, BootstrapMethod, EnclosingMethod, Indices, InnerClass, RecordComponent};
pub use code::{CodeAttribute, Handler};
pub use equivalence::TwoFiles;
pub use file::{ClassFile, ParseOptions};
pub use kind::Kind;
pub use member::Member;
pub use pool::{Constant, ConstantPool, MemberRef};
pub use reader::{Reader, Truncated};

/// The major version of the class files of each release that changed the format's rules.
pub mod version {
    pub const JAVA_1: u16 = 45;
    pub const JAVA_1_4: u16 = 48;
    pub const JAVA_5: u16 = 49;
    pub const JAVA_6: u16 = 50;
    pub const JAVA_7: u16 = 51;
    pub const JAVA_8: u16 = 52;
    pub const JAVA_9: u16 = 53;
    pub const JAVA_11: u16 = 55;
    pub const JAVA_12: u16 = 56;
    pub const JAVA_16: u16 = 60;
    pub const JAVA_17: u16 = 61;
    pub const JAVA_21: u16 = 65;
}

/// Why some bytes are not a class.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct FormatError {
    /// The error to throw, such as `java/lang/ClassFormatError`.
    pub class: &'static str,
    pub message: String,
}

impl FormatError {
    #[cold]
    fn malformed(message: String) -> FormatError {
        FormatError { class: "java/lang/ClassFormatError", message }
    }
}

impl From<Truncated> for FormatError {
    fn from(_: Truncated) -> FormatError {
        FormatError::malformed("Truncated class file".into())
    }
}
