//! The operations of the SSA form, and what each may do.

use crate::jit::routines::Routine;
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Field, Kind, Method, layout};

/// Conditions and class words are `Int`s; raw addresses and methods are `Long`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    /// Sixteen bytes of such lanes.
    Vector(Kind),
}

impl Type {
    pub fn of(kind: Kind) -> Type {
        match kind {
            Kind::Void => Type::Void,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::Ref,
            _ => Type::Int,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Type::Void => Kind::Void,
            Type::Int => Kind::Int,
            Type::Long => Kind::Long,
            Type::Float => Kind::Float,
            Type::Double => Kind::Double,
            Type::Ref => Kind::Reference,
            Type::Vector(lane) => lane,
        }
    }

    pub fn uses_float_register(self) -> bool {
        matches!(self, Type::Float | Type::Double | Type::Vector(_))
    }
}

/// Each operation's comment lists its inputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    // Constants belong to no block.
    /// A register's bits; zero is null.
    Const(u64),
    Class(&'static Class),
    Method(&'static Method),
    /// An index into [`Graph::objects`](super::Graph::objects).
    Object(u32),
    /// An allocation that escape analysis has removed. Only frame states name it.
    Removed,

    /// A block's parameter.
    Param,
    /// `frame`: a register of the interpreter frame that on-stack replacement takes over.
    Register(u16),

    Unary(Unary),
    /// A division's right input is known not to be zero.
    Binary(Binary),
    /// `a, b, c`: `a * b + c`, rounded once.
    FusedMultiplyAdd,
    /// `Math.min` and `Math.max` of floating-point numbers.
    FloatMin,
    FloatMax,
    /// Doubles: what the static JNI function at this address computes from them alone.
    NativeMath(usize),
    Compare(Comparison),
    Not,
    /// `condition, if true, if false`
    Select,
    /// `scalar`: a vector with that in every lane.
    Splat,
    Lane(u8),

    /// `object`, which is not null here or in the next.
    ClassOf,
    Length,
    /// `class`: its `java.lang.Class`.
    Mirror,
    /// `mirror`: the class that it stands for.
    Mirrored,
    /// `array class`
    Component,
    /// `class, superclass`
    IsSubtype,
    /// `object, class`, with the answer for null.
    InstanceOf {
        null: bool,
    },
    /// Whether this thread may use the class: it is initialised, or this thread is initialising it.
    IsInitialized(&'static Class),
    /// `class`: the method that it selects, or zero if it lacks the interface.
    Dispatch(&'static Method),
    CurrentThread,
    /// `object`
    IdentityHash,

    /// `base, [index]`
    Load(Access),
    /// `base, [index], value`
    Store(Access),
    /// `base, [index], expected, value`: what was there.
    CompareAndSwap(Access),
    /// `base, [index], value`: what was there.
    GetAndAdd(Access),
    GetAndSet(Access),
    /// `object, bytes`: a raw address, good until the next safepoint.
    Address,
    /// Keeps the compiler from moving accesses across it; if `full`, the processor too.
    Fence {
        full: bool,
    },
    /// `object`: orders its initialisation before later stores.
    Publish,
    /// `object`
    KeepAlive,

    New(&'static Class),
    /// `class, length`
    NewArray(Kind),
    /// `number, shared boxes`: `valueOf`, for the class with this field.
    Box(FieldRef),
    /// `object`. Without a state, no other thread can have seen it.
    Lock,
    Unlock,
    /// `method, arguments...`. Unless it `catches`, an exception leaves the frame.
    Call {
        catches: bool,
    },
    /// Up to two operands.
    Service {
        service: Service,
        catches: bool,
    },
    /// Runs Rust code that is no safepoint. With a state, exits if the routine declines.
    Routine(&'static Routine),
    /// Whether the call just made threw, or found this frame invalid.
    Interrupted,
    /// `[result]`: the exception of that call. Exits if the frame is invalid.
    Catch,
    /// `exception`: makes it pending.
    Throw,

    /// `condition`: exits unless it holds.
    Guard(Reason),
    Poll {
        is_entry: bool,
    },
    /// No code. Its state is where to resume if escape analysis puts an allocation here.
    Resume,
}

/// `Le` is only for floating-point numbers, and `Below` (unsigned) only for integers. NaN fails them all.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Comparison {
    Eq,
    Lt,
    Le,
    Below,
}

/// What the runtime does for compiled code at a safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Service {
    /// `class`
    NewFinalizable,
    /// `class, lengths`
    NewMultiArray,
    /// Throws the exception of a check that would exit for this reason.
    Fail(Reason),
}

/// The memory at `base + offset + (index << shift)`. An `Int` index is not negative.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    pub kind: Kind,
    pub offset: i32,
    pub shift: u8,
    pub alias: Alias,
    pub order: Order,
}

/// Accesses with different aliases never overlap, unless one is `Any`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Alias {
    Field(FieldRef),
    /// A field that only its constructor writes, so that no call changes it.
    Final(FieldRef),
    Element(Kind),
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

/// Whether not even reflection may change this instance field. The list is HotSpot's.
pub fn is_trusted_final(field: &'static Field) -> bool {
    let class = field.class;
    let is_value = matches!(
        class.name.strip_prefix("java/lang/"),
        Some("String" | "Integer" | "Long" | "Short" | "Byte" | "Character" | "Boolean" | "Float" | "Double")
    );
    let is_trusted_package = || {
        matches!(class.package(), "java/lang/invoke" | "sun/invoke" | "jdk/internal/foreign")
            || class.name.contains("FieldUpdater$")
    };
    // A handle's form is replaced by equivalent ones, but a call site's target really changes.
    field.is_final()
        && !field.is_static()
        && class.name != "java/lang/invoke/CallSite"
        && (class.is_hidden || class.is_boot() && (is_value || is_trusted_package()) || class.is_record())
}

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
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Class(_) | Op::Method(_) | Op::Object(_) | Op::Removed)
    }

    /// Whether the same inputs always give the same result, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        self.needs_check()
            || matches!(
                self,
                Unary(_)
                    | Binary(_)
                    | FusedMultiplyAdd
                    | FloatMin
                    | FloatMax
                    | NativeMath(_)
                    | Compare(_)
                    | Not
                    | Select
                    | Splat
                    | Lane(_)
                    | InstanceOf { .. }
                    | CurrentThread
                    | Mirror
                    | IsSubtype
            )
    }

    /// Whether it is pure, but safe only after the checks on its inputs.
    pub fn needs_check(self) -> bool {
        match self {
            Op::Binary(binary) => binary.is_division(),
            _ => matches!(self, Op::ClassOf | Op::Length | Op::Mirrored | Op::Component | Op::Dispatch(_)),
        }
    }

    /// Whether it can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => access.order == Order::Plain,
            Op::Register(_) | Op::Address | Op::IsInitialized(_) | Op::New(_) | Op::Box(_) => true,
            _ => self.is_pure(),
        }
    }

    /// Whether it always leaves compiled code, so that no register survives it.
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call { .. } | Op::Service { .. })
    }

    /// Whether objects may move while it runs.
    pub fn is_safepoint(self) -> bool {
        self.is_call() || matches!(self, Op::New(_) | Op::NewArray(_) | Op::Box(_) | Op::Lock | Op::Poll { .. })
    }

    /// The memory that may hold something else afterwards, by this thread's doing or, after an
    /// acquire, by another's.
    pub fn changes(self) -> Option<Alias> {
        match self {
            Op::Store(access) if access.order == Order::Plain => Some(access.alias),
            Op::Load(access) if access.order == Order::Plain => None,
            Op::Routine(routine) => routine.writes,
            Op::Load(_) | Op::Store(_) | Op::CompareAndSwap(_) | Op::GetAndAdd(_) | Op::GetAndSet(_) => {
                Some(Alias::Any)
            }
            Op::Fence { .. } | Op::Lock | Op::Call { .. } | Op::Service { .. } | Op::IsInitialized(_) => {
                Some(Alias::Any)
            }
            _ => None,
        }
    }
}

impl Alias {
    /// Whether a change to `changed` may change this memory.
    pub fn is_changed_by(self, changed: Alias) -> bool {
        match (self, changed) {
            (Alias::Final(_), _) => self == changed,
            (Alias::Any, _) | (_, Alias::Any) => true,
            _ => self == changed,
        }
    }
}
