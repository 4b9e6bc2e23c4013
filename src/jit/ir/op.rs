//! The operations of the SSA form. [`table`](super::table) has what each may do.

mod lanes;
mod leaf;

pub use lanes::*;
pub use leaf::Leaf;

use super::{Access, Facts, FieldRef, Routine};
use bromo_runtime::code::{Binary, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Class, Kind, Method};

/// The size of a [`Type::Vector`].
pub const VECTOR_BYTES: i64 = 16;

/// Conditions are `Int`s, and methods are `Long`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    /// The word by which an object's header names its class.
    Class,
    /// A place inside an object, good until the next safepoint.
    Address,
    /// See [`proofs`](super::proofs).
    Proof,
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
            Type::Void | Type::Proof => Kind::Void,
            Type::Int | Type::Class => Kind::Int,
            Type::Long | Type::Address => Kind::Long,
            Type::Float => Kind::Float,
            Type::Double => Kind::Double,
            Type::Ref => Kind::Reference,
            Type::Vector(lane) => lane,
        }
    }

    /// Whether an interpreter's register can hold it.
    pub fn is_javas(self) -> bool {
        matches!(self, Type::Int | Type::Long | Type::Float | Type::Double | Type::Ref)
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
    /// Gives a vector of these lanes.
    Lanes(Lanewise, Kind),
    /// `vector`: its lane with this number.
    Lane(u8),
    /// `mask`: a bit for each lane.
    MaskBits,
    /// `first, stop, arguments...`: runs one of [`Graph::leaves`](super::Graph::leaves), and gives its block.
    Leaf(u32),

    /// The proof of whatever holds at its place.
    Anchor,
    /// `condition`: exits unless it holds, and is the proof that it does.
    Guard(Reason),
    /// `reference`: the same, with these facts too.
    Refine(Facts),

    /// `object`
    ClassOf,
    /// `array`
    Length,
    /// `class`: its `java.lang.Class`.
    Mirror,
    /// `mirror`: the class that it stands for.
    Mirrored,
    /// `array`: the class of its elements.
    Component,
    /// `class`: the [`Kind`] of its elements, which is `Void` unless it is an array's.
    ElementKind,
    /// `class`: that of its arrays, or zero if none has been asked for yet.
    ArrayClass,
    /// `class, superclass`
    IsSubtype,
    /// `object, class`, with the answer for null.
    InstanceOf {
        null: bool,
    },
    /// Whether this thread may use the class: it is initialised, or this thread is initialising it.
    IsInitialized(&'static Class),
    /// `receiver`: the method that its class selects, or zero if that lacks the interface.
    Dispatch(&'static Method),
    /// Where no virtual thread is mounted or unmounted. One that yields finds itself the current thread again.
    CurrentThread,
    /// The current thread at this moment, or the platform thread that is running the code.
    ThreadNow {
        is_carrier: bool,
    },
    /// `object`
    IdentityHash,
    /// `reference, referent`: what `Reference.get` gives, which is null if the collector is about to clear it.
    Referent,

    /// `base, [index]`
    Load(Access),
    /// `base, [index], value`
    Store(Access),
    /// `base, [index], expected, value`: what was there.
    CompareAndSwap(Access),
    /// `base, [index], value`: what was there.
    GetAndAdd(Access),
    GetAndSet(Access),
    /// `base, [index]`: tells the collector that a reference has just been written there.
    Barrier(Access),
    /// `object, bytes`
    Address,
    /// Two objects or addresses: how many bytes the first lies above the second.
    Distance,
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
    EndedAbruptly,
    /// `[result]`: the exception of that call. Exits if the frame is invalid.
    Catch,
    /// `exception`: makes it pending.
    Throw,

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
