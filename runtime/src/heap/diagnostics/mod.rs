//! What the heap tells about itself: logs, statistics, dumps, the account of a full heap, and a check of it all.

pub(super) mod culprit;
pub mod flags;
pub mod gzip;
pub(super) mod history;
pub(super) mod hprof;
pub(super) mod report;
pub(super) mod verify;
