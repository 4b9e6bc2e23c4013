//! `Reference.get` never gives a doomed referent, however it races with the thread that clears the reference. The steps are
//! those of `references::settle` and `verdicts::referent_of`.

use loom::sync::Arc;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, fence};

struct Reference {
    has_referent: AtomicBool,
    is_tagged: AtomicBool,
}

fn check(has_fences: bool) {
    loom::model(move || {
        let reference = Arc::new(Reference { has_referent: AtomicBool::new(true), is_tagged: AtomicBool::new(true) });
        let theirs = Arc::clone(&reference);
        let collector = loom::thread::spawn(move || {
            theirs.has_referent.store(false, Relaxed);
            has_fences.then(|| fence(Release));
            theirs.is_tagged.store(false, Relaxed);
        });
        let is_doomed = reference.is_tagged.load(Relaxed);
        has_fences.then(|| fence(Acquire));
        assert!(is_doomed || !reference.has_referent.load(Relaxed), "the program has a doomed referent");
        collector.join().unwrap();
    });
}

#[test]
fn the_tag_outlasts_the_referent() {
    check(true);
}

#[test]
#[should_panic = "the program has a doomed referent"]
fn that_needs_the_fences() {
    check(false);
}
