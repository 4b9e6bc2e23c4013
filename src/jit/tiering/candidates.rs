//! The saved compilations of one method that this run may still come to use.
//!
//! The best often needs classes that the program loads late. So a run takes the best that fits, and tries the better ones
//! again whenever the method draws attention to itself, ever less often.

use crate::jit::saved::Version;
use bromo_runtime::code::Pc;

#[derive(Default)]
pub struct Candidates {
    /// The best first. None until the store has been asked.
    versions: Option<Vec<Version>>,
    /// Since the method's code last changed.
    occasions: u32,
    pub is_requested: bool,
    /// That of the last one to be used.
    pub progress: u32,
}

impl Candidates {
    pub fn fill(&mut self, saved: &[Version]) {
        self.versions.get_or_insert_with(|| saved.to_vec());
    }

    pub fn versions(&self) -> &[Version] {
        self.versions.as_deref().unwrap_or_default()
    }

    /// Counts an occasion, and says whether to try now. It is then marked as requested.
    pub fn request(&mut self, includes_loops: bool) -> bool {
        if self.is_requested || !self.versions().iter().any(|version| includes_loops || version.loop_entry.is_none()) {
            return false;
        }
        self.occasions = self.occasions.saturating_add(1);
        // 1, 2, 3, 4, 6, 8, 12 and so on.
        self.is_requested = self.occasions >> self.occasions.trailing_zeros() <= 3;
        self.is_requested
    }

    pub fn restart(&mut self) {
        self.occasions = 0;
    }

    pub fn remove(&mut self, version: Version) {
        self.versions.iter_mut().for_each(|versions| versions.retain(|&other| other != version));
    }

    /// The entry has code now, which ranks as `progress` and `offset` say.
    pub fn outrank(&mut self, entry: Option<Pc>, progress: u32, offset: u64) {
        let is_better =
            |other: &Version| other.loop_entry != entry || (other.progress, other.offset) > (progress, offset);
        self.versions.iter_mut().for_each(|versions| versions.retain(is_better));
        (self.progress, self.occasions) = (progress, 0);
    }
}

#[test]
fn only_better_versions_are_tried_and_ever_less_often() {
    let version = |progress, loop_entry| Version { progress, offset: 0, length: 0, loop_entry };
    let mut candidates = Candidates::default();
    candidates.fill(&[version(9, None), version(5, None), version(1, None), version(1, Some(3))]);
    candidates.outrank(None, 5, 0);
    assert_eq!(candidates.versions(), [version(9, None), version(1, Some(3))]);
    let mut is_tried = |_: &u32| candidates.request(false) && std::mem::take(&mut candidates.is_requested);
    assert_eq!(Vec::from_iter((1..20).filter(&mut is_tried)), [1, 2, 3, 4, 6, 8, 12, 16]);
}
