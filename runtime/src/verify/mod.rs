//! The bytecode verifier (JVMS 4.9 and 4.10). The interpreter and the compiler trust what it accepts.
//!
//! Both algorithms run each instruction on a [`frame::Frame`] of types instead of values, by the same
//! rules. They differ in where the frame comes from when paths join: [`checking`] reads it from the
//! method's `StackMapTable`, and [`inference`], for files too old to have one, works it out.
//!
//! Types are compared by name. A class is loaded only when two names differ, and then as HotSpot
//! would load it, because programs rely on the absence of optional classes going unnoticed.

#![forbid(unsafe_code)]

mod checking;
mod effects;
mod frame;
mod inference;
mod instructions;
mod members;
mod method;
mod null_message;
mod operands;
mod stack_map;
mod subtyping;
#[cfg(test)]
mod tests;
mod types;

pub use null_message::{null_message, used_at};

use crate::classfile::version::JAVA_6;
use crate::classfile::{ClassFile, opcode};
use method::MethodVerifier;
use types::{Algorithm, Types};

/// Verifies every method of a file whose format has been checked.
pub fn verify(file: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), Failure> {
    if file.major >= JAVA_6 {
        match verify_by(Algorithm::Checking, None, file, hierarchy) {
            // Java 6 introduced stack maps, and forgave the tools that did not yet keep them right.
            Err(Failure::Rejected { class: VERIFY_ERROR, .. }) if file.major == JAVA_6 => {}
            verdict => return verdict,
        }
    }
    verify_without_stack_maps(file, hierarchy)
}

/// Works out the types whatever the file's version. What this accepts is as safe to run.
pub fn verify_without_stack_maps(file: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), Failure> {
    verify_by(Algorithm::Inference, None, file, hierarchy)
}

/// The same, but a method's operand stack may be deeper than it says. Register code does not go by that number.
pub fn verify_types_alone(file: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), Failure> {
    verify_by(Algorithm::Inference, Some(u16::MAX), file, hierarchy)
}

/// What the verifier must know about other classes. Each name is loaded, and not linked, through the
/// loader of the class being verified. No name is an array's.
pub trait Hierarchy {
    /// The name that means the class being verified. A hidden class's is not the one in its file,
    /// which in a descriptor means some other class.
    fn own_name(&self) -> &'static str;

    /// Whether the class being verified has a proper superclass of this name. Loads nothing.
    fn extends(&self, class: &str) -> bool;

    fn is_interface(&mut self, class: &str) -> Result<bool, LoadFailed>;

    /// Whether `class` is `ancestor` or extends it. Loads `class` first.
    fn is_subclass(&mut self, class: &str, ancestor: &str) -> Result<bool, LoadFailed>;

    /// The nearest superclass of both whose name means that same class to this loader.
    fn common_superclass(&mut self, one: &str, other: &str) -> Result<&'static str, LoadFailed>;

    /// Whether `class` is the name of a proper superclass of the class being verified, and the field
    /// or method (as the descriptor shows) found by looking there and then in its superclasses is
    /// protected and declared in another run-time package. Loads nothing.
    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> bool;
}

/// A class could not be loaded. The [`Hierarchy`] keeps the reason.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LoadFailed;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Failure {
    /// `class` is the error to throw: `java/lang/VerifyError` or, for a malformed table, `java/lang/ClassFormatError`.
    Rejected {
        class: &'static str,
        message: String,
    },
    LoadFailed,
}

fn verify_by(
    algorithm: Algorithm,
    max_stack: Option<u16>,
    file: &ClassFile<'_>,
    hierarchy: &mut dyn Hierarchy,
) -> Result<(), Failure> {
    let mut types = Types::new(file, hierarchy, algorithm);
    for method in &file.methods {
        let Some(mut code) = method.code() else { continue };
        code.max_stack = max_stack.unwrap_or(code.max_stack);
        let mut verifier = MethodVerifier::new(&mut types, method, code);
        let verdict = match algorithm {
            Algorithm::Checking => verifier.check(),
            Algorithm::Inference => verifier.infer(),
        };
        verdict.map_err(|fault| match *fault {
            Failure::Rejected { class, message } => {
                let (name, signature) = (method.name(&file.pool), method.descriptor(&file.pool));
                let (bci, instruction) = (verifier.bci, opcode::mnemonic(code.bytecode[verifier.bci]));
                let message =
                    format!("{message}, in {}.{name}{signature} at bytecode {bci} ({instruction})", file.name());
                Failure::Rejected { class, message }
            }
            Failure::LoadFailed => Failure::LoadFailed,
        })?;
    }
    Ok(())
}

const VERIFY_ERROR: &str = "java/lang/VerifyError";

/// The failure is boxed so that success is one word, and its message does not yet say where.
type Verified<T = ()> = Result<T, Box<Failure>>;

impl From<LoadFailed> for Box<Failure> {
    fn from(_: LoadFailed) -> Box<Failure> {
        Box::new(Failure::LoadFailed)
    }
}

#[cold]
fn invalid(cause: impl ToString) -> Box<Failure> {
    Box::new(Failure::Rejected { class: VERIFY_ERROR, message: cause.to_string() })
}

#[cold]
fn malformed(cause: impl ToString) -> Box<Failure> {
    Box::new(Failure::Rejected { class: "java/lang/ClassFormatError", message: cause.to_string() })
}

/// Fails with a `VerifyError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::invalid(format_args!($($message)+)));
        }
    };
}
use require;

/// The most types that the frames of one method may hold in all. A few kilobytes of class file can
/// describe gigabytes of frames; real methods stay a hundred times below this.
const MAX_STORED_TYPES: usize = 1 << 25;
