//! The life of a class, as chapter 5 of the JVM specification tells it.
//!
//! | Step | Files |
//! |---|---|
//! | Find the bytes | `load`, `boot_path`, `image`, `shortcut`, `class_path` |
//! | Derive the class | `define`, `supertypes`, `layout`, `mirror`, `array` |
//! | Link it | `link`, `dispatch` |
//! | Initialise it | `initialize` |
//! | Resolve its references | `resolve`, `lookup`, `dynamic`, `remembered`, `ahead`, `unnoticed`, with the checks in `access`, `modules`, `constraints`, `security` |
//! | Let agents change it | `transform`, `redefine`, `compatibility` |
//! | Free it | `unload` |
//!
//! Threads may race through every step but initialisation: each does the work, and the first result stands.
//! So no lock is held while a class loader's Java code runs.

mod access;
pub mod ahead;
mod array;
mod boot_path;
mod bootstrap;
mod boxing;
mod calls;
mod class_path;
mod compatibility;
mod constraints;
mod define;
mod describe;
mod dispatch;
mod dynamic;
pub mod exceptions;
mod image;
mod initialize;
mod layout;
mod link;
mod load;
mod lookup;
mod mirror;
pub mod modules;
mod redefine;
mod remembered;
mod resolve;
mod security;
mod shortcut;
mod supertypes;
mod totals;
mod trace;
mod transform;
mod unload;
pub mod unnoticed;
mod unpack;

pub use crate::object::Linkage;
pub use access::{can_access_class, can_access_member, nest_host, same_package};
pub use array::array_of;
pub use boot_path::{append_to_boot_path, image_bytes, is_jar, open_image};
pub use bootstrap::bootstrap;
pub use boxing::{box_value, unbox};
pub(crate) use calls::{NEEDS, Needs, register_finalizer};
pub use calls::{call, call_static, call_virtual, construct};
pub use compatibility::Refusal;
pub use define::{Definition, Hidden, define};
pub use describe::{describe_loader, describe_method};
pub use dynamic::{method_type, resolve_call_site, resolve_constant};
pub use initialize::initialize;
pub use link::link;
pub use load::{find_boot, find_loaded, for_name, load, load_boot, load_known, load_type, unit_of};
pub use lookup::{find_field, find_method, link_field, link_method};
pub use redefine::{is_modifiable, redefine};
pub use resolve::{resolve_call, resolve_class, resolve_field};
pub use security::check_package_access;
pub use totals::{Totals, totals};
pub use transform::{Occasion, Transformed};
pub use unload::unload_units;

const ABSTRACT_METHOD: &str = "java/lang/AbstractMethodError";
const ILLEGAL_ACCESS: &str = "java/lang/IllegalAccessError";
const INCOMPATIBLE_CHANGE: &str = "java/lang/IncompatibleClassChangeError";
const LINKAGE: &str = "java/lang/LinkageError";
const NO_CLASS_DEFINITION: &str = "java/lang/NoClassDefFoundError";
