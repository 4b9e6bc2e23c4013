//! The operations of the SSA form, and what each may do.

use super::{Access, Alias, FieldRef, Order, Routine};
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Kind, Method};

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
    /// `object`, which may have a finalizer
    Constructed,
    /// `class, lengths`
    NewMultiArray,
    /// Throws the exception of a check that would exit for this reason.
    Fail(Reason),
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

    pub fn is_allocation(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(_) | Op::Box(_))
    }

    /// Whether objects may move while it runs.
    pub fn is_safepoint(self) -> bool {
        self.is_call() || self.is_allocation() || matches!(self, Op::Lock | Op::Poll { .. })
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
