//! The memory that a load or a store touches, and which accesses may overlap.

use bromo_runtime::object::{Field, Kind, layout};

/// The memory at `base + offset + (index << shift)`. An `Int` index is not negative.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    pub kind: Kind,
    pub offset: i32,
    pub shift: u8,
    pub alias: Alias,
    pub order: Order,
}

/// Accesses whose aliases have different [`extent`](Alias::extent)s never overlap, unless one is `Any`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Alias {
    Field(FieldRef),
    /// A field that only a constructor writes. No call changes it once it has been loaded.
    Final(FieldRef),
    Element(Kind),
    /// What `Unsafe` reaches in an array of this kind or, for bytes, outside the heap: a buffer's or a segment's contents.
    Raw(Kind),
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Order {
    Plain,
    /// An acquiring load or a releasing store.
    Ordered,
    Volatile,
}

/// A field, compared by identity.
#[derive(Clone, Copy)]
pub struct FieldRef(pub &'static Field);

impl Access {
    pub fn field(field: &'static Field) -> Access {
        let alias = if is_trusted_final(field) { Alias::Final } else { Alias::Field }(FieldRef(field));
        let order = if field.is_volatile() { Order::Volatile } else { Order::Plain };
        Access { kind: field.kind, offset: field.offset as i32, shift: 0, alias, order }
    }

    pub fn element(kind: Kind) -> Access {
        // The same instructions serve byte and boolean arrays.
        let kind = if kind == Kind::Boolean { Kind::Byte } else { kind };
        let (offset, shift) = (layout::ELEMENTS as i32, kind.shift() as u8);
        Access { kind, offset, shift, alias: Alias::Element(kind), order: Order::Plain }
    }

    /// The characters of a UTF-16 string lie in a byte array.
    pub fn utf16() -> Access {
        Access { kind: Kind::Char, shift: 1, ..Access::element(Kind::Byte) }
    }

    /// Whether its index counts an array's own elements, from the first.
    pub fn is_whole_element(self) -> bool {
        self == Access::element(self.kind)
    }

    /// Whether it may be reused or moved: it orders nothing, and its alias is known.
    pub fn is_ordinary(self) -> bool {
        self.order == Order::Plain && !self.alias.is_unsafes()
    }
}

impl Alias {
    pub fn is_unsafes(self) -> bool {
        matches!(self, Alias::Raw(_) | Alias::Any)
    }

    /// The memory that a store to it may change.
    pub const fn extent(self) -> Alias {
        if let Alias::Raw(kind) = self { Alias::Element(kind) } else { self }
    }

    /// Whether a change to `changed` may change this memory.
    pub fn is_changed_by(self, changed: Alias) -> bool {
        match (self, changed) {
            (Alias::Final(_), _) => self == changed,
            (Alias::Any, _) | (_, Alias::Any) => true,
            _ => self == changed,
        }
    }
}

/// Whether not even reflection may change this instance field. The list is HotSpot's.
pub fn is_trusted_final(field: &'static Field) -> bool {
    let class = field.class;
    let is_value = matches!(
        class.name.strip_prefix("java/lang/"),
        Some("String" | "Integer" | "Long" | "Short" | "Byte" | "Character" | "Boolean" | "Float" | "Double")
    );
    let is_trusted_package = || {
        matches!(class.package(), "java/lang/invoke" | "sun/invoke" | "java/lang/foreign")
            || matches!(class.package(), "jdk/internal/foreign" | "jdk/internal/foreign/layout")
            || matches!(class.package(), "jdk/incubator/vector" | "jdk/internal/vm/vector")
            || class.name.contains("FieldUpdater$")
    };
    // A handle's form is replaced by equivalent ones, but a call site's target really changes.
    field.is_final()
        && !field.is_static()
        && class.name != "java/lang/invoke/CallSite"
        && (class.is_hidden || class.is_boot() && (is_value || is_trusted_package()) || class.is_record())
}

impl PartialEq for FieldRef {
    fn eq(&self, other: &FieldRef) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for FieldRef {}

impl std::hash::Hash for FieldRef {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl std::fmt::Debug for FieldRef {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.0.name)
    }
}
