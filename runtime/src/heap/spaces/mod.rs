//! The memory of the heap and the tables beside it. Nothing here decides when to collect.

pub(super) mod bitmap;
pub(super) mod cards;
pub(super) mod eden;
pub(super) mod filler;
pub(super) mod islands;
pub(super) mod mapping;
pub mod metaspace;
pub(super) mod old;
pub(super) mod roles;
pub(super) mod space;
pub(super) mod vacancies;
