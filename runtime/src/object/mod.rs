//! The shapes of objects, classes, methods and frames. The interpreter, the collector and the
//! compiler all take their offsets from here.

mod assumption;
mod class;
mod code;
pub mod compiled;
mod edition;
mod elements;
mod errand;
mod field;
mod frame;
mod getter;
mod handle;
pub mod known;
pub mod layout;
mod literals;
mod method;
mod module;
mod obj;
mod pool;
pub mod references;
mod root;
mod slot;
mod string;
mod unit;
mod value;
pub mod versions;

pub use crate::classfile::Kind;
pub use assumption::Assumption;
pub use class::*;
pub use code::*;
pub(crate) use edition::Revision;
pub use edition::{Edition, HeldEdition};
pub use elements::Elements;
pub use errand::Errand;
pub use field::*;
pub use frame::*;
pub use handle::*;
pub use method::*;
pub use module::*;
pub use obj::*;
pub use pool::*;
pub use root::*;
pub use slot::*;
pub use string::*;
pub use unit::*;
pub use value::*;
