//! Linking: verification and preparation (JVMS 5.4). Resolution waits until an instruction needs it.

use super::load::load_in;
use super::{constraints, dispatch, exceptions, same_package};
use crate::classfile::Access;
use crate::log;
use crate::object::{Class, Edition, JResult, State, Thrown, known};
use crate::options::{self, Verify};
use crate::thread::{self, Thread};
use crate::verify::{self, Failure, Hierarchy, LoadFailed};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Links the class and its supertypes. One that fails stays unlinked, and fails again at the next attempt.
#[inline]
pub fn link(t: &'static Thread, class: &'static Class) -> JResult<()> {
    if class.is_linked() { Ok(()) } else { link_now(t, class) }
}

#[cold]
fn link_now(t: &'static Thread, class: &'static Class) -> JResult<()> {
    exceptions::check_stack(t)?;
    for supertype in class.superclass.iter().chain(&class.interfaces) {
        link(t, supertype)?;
    }
    if let Some(edition) = class.first_edition.as_ref().filter(|edition| needs_verification(edition)) {
        verify_bytecode(t, edition)?;
    }
    for (method, overridden) in dispatch::build_tables(class) {
        constraints::require_for_override(t, class, method, overridden)?;
        if !overridden.class.is_interface() {
            thread::break_assumption(t, &overridden.not_overridden);
        }
    }
    // Another thread may have got here first, and gone on to initialise it.
    let is_first = class.state.compare_exchange(State::Loaded as u8, State::Linked as u8, AcqRel, Acquire).is_ok();
    if is_first && !class.is_array() {
        (super::calls::needs().linked)(t, class);
    }
    Ok(())
}

fn needs_verification(edition: &Edition) -> bool {
    let class = edition.class();
    let is_trusted = class.is_boot() && !edition.is_transformed || edition.bytes.is_none();
    (!is_trusted || options::get().verify == Verify::All) && !known::MAGIC_ACCESSOR.is_supertype_of(class)
}

pub(super) fn verify_bytecode(t: &'static Thread, edition: &Edition) -> JResult<()> {
    let (class, file) = (edition.class(), &edition.file);
    let _timed = super::totals::Stopwatch::start();
    log!(CLASS_INIT, Info, "Start class verification for: {class}");
    let mut result = verify::verify(file, &mut Loaded { t, class });
    if matches!(result, Err(Failure::Rejected { .. })) {
        if class.is_boot() && edition.is_transformed {
            // HotSpot does not verify a boot class as it loads, so agents get away with wrong stack maps and sizes.
            result = verify::verify_types_alone(file, &mut Loaded { t, class });
        } else if options::get().verify == Verify::Lenient {
            result = verify::verify_without_stack_maps(file, &mut Loaded { t, class });
        }
    }
    log!(CLASS_INIT, Info, "End class verification for: {class}");
    result.map_err(|failure| match failure {
        Failure::Rejected { class, message } => t.throw(class, message),
        Failure::LoadFailed => Thrown,
    })
}

/// Answers the verifier's questions from the classes of one loader.
struct Loaded {
    t: &'static Thread,
    class: &'static Class,
}

impl Loaded {
    fn named(&self, name: &str) -> Result<&'static Class, LoadFailed> {
        if name == self.class.name {
            return Ok(self.class);
        }
        load_in(self.t, self.class.unit, name).map_err(|_| LoadFailed)
    }
}

impl Hierarchy for Loaded {
    fn own_name(&self) -> &'static str {
        self.class.name
    }

    fn extends(&self, class: &str) -> bool {
        self.class.ancestry().skip(1).any(|ancestor| ancestor.name == class)
    }

    fn is_interface(&mut self, class: &str) -> Result<bool, LoadFailed> {
        Ok(self.named(class)?.is_interface())
    }

    fn common_superclass(&mut self, one: &str, other: &str) -> Result<&'static str, LoadFailed> {
        let (one, other) = (self.named(one)?, self.named(other)?);
        for ancestor in one.ancestry().filter(|ancestor| other.is_subtype_of(ancestor)) {
            match self.named(ancestor.name) {
                Ok(visible) if visible == ancestor => return Ok(ancestor.name),
                Ok(_) => {}
                Err(LoadFailed) => _ = self.t.take_pending(),
            }
        }
        Ok(known::OBJECT.get().name)
    }

    fn is_subclass(&mut self, class: &str, ancestor: &str) -> Result<bool, LoadFailed> {
        let class = self.named(class)?;
        Ok(class.is_subtype_of(self.named(ancestor)?))
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> bool {
        let mut candidates = self.class.ancestry().skip(1).skip_while(|ancestor| ancestor.name != class);
        let member = candidates.find_map(|ancestor| {
            let access = if descriptor.starts_with('(') {
                ancestor.declared_method(name, descriptor)?.access
            } else {
                ancestor.declared_field(name, descriptor)?.access
            };
            Some((ancestor, access))
        });
        member.is_some_and(|(owner, access)| access.contains(Access::PROTECTED) && !same_package(owner, self.class))
    }
}
