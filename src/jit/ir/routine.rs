//! What the graph knows of a Rust function that compiled code calls.

use super::Alias;

/// It is no safepoint. If it `may_decline`, it then changes nothing. Routines are compared by identity.
pub struct Routine {
    pub name: &'static str,
    pub address: fn() -> usize,
    pub writes: Option<Alias>,
    pub may_decline: bool,
}

impl Routine {
    pub fn offset_in_executable(&self) -> usize {
        (self.address)().wrapping_sub(bromo_runtime::saved::executable::base())
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Routine) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Routine {}

impl std::hash::Hash for Routine {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name)
    }
}
