//! The security manager's say in which packages a class may name, in the releases that still have one.

use crate::object::{Class, Handle, JResult, known};
use crate::thread::Thread;
use std::cell::Cell;

thread_local! {
    /// A security manager's own code has classes to resolve too.
    static IS_CHECKING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn has_manager() -> bool {
    known::SYSTEM_SECURITY.bound().is_some_and(|field| !known::SYSTEM.get().mirror().obj().get(field).is_null())
}

/// Asks whether `from`, having found `class` through `loader`, may use its package.
pub fn check_package_access(t: &'static Thread, from: &Class, loader: Handle, class: &Class) -> JResult<()> {
    let class = class.innermost();
    if !has_manager() || loader.is_null() || class.is_primitive() || IS_CHECKING.get() {
        return Ok(());
    }
    t.scope(|| {
        let domain = t.field(from.mirror(), &known::CLASS_PROTECTION_DOMAIN);
        let descriptor = "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
        let check = known::LOADER.get().declared_method("checkPackageAccess", descriptor);
        let Some(check) = check.filter(|_| !domain.is_null()) else { return Ok(()) };
        IS_CHECKING.set(true);
        let result = super::call(t, check, &[loader.into(), class.mirror().into(), domain.into()]);
        IS_CHECKING.set(false);
        result.map(drop)
    })
}
