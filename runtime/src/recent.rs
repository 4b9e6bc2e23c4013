//! The last few times that compiled code was left or given up, which a crash report lists.

use parking_lot::Mutex;
use std::collections::VecDeque;

const MOST_EVENTS: usize = 10;

static EVENTS: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

pub fn remember(event: String) {
    let mut events = EVENTS.lock();
    events.truncate(MOST_EVENTS - 1);
    events.push_front(event);
}

/// The newest first. There are none if the crashed thread was adding one.
pub fn events() -> VecDeque<String> {
    EVENTS.try_lock().map(|events| events.clone()).unwrap_or_default()
}
