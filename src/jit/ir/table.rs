//! The one table of what each operation takes, gives and does. The passes act on it, and the checker enforces it.
//!
//! The match has no default arm, so a new operation does not compile until it has a row.

use super::{Access, Alias, Op, Order, Type};

pub struct Row {
    pub operands: &'static [Operand],
    pub result: Gives,
    pub effect: Effect,
    /// The memory that may hold something else afterwards, by this thread's doing or, after an acquire, by another's.
    pub writes: Option<Alias>,
    /// Whether it may leave for the interpreter, which takes a frame state.
    pub exits: Exits,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operand {
    Is(Type),
    /// A reference whose facts say that it is not null.
    Object,
    /// Of the result's type.
    LikeResult,
    /// Of the type of the operand before.
    LikePrevious,
    /// What the table of Java's arithmetic says.
    Arithmetic,
    /// An object or an address in one, and perhaps an index. `Unsafe` may pass null.
    Place,
    /// A value of the access's kind, or a vector of those.
    Stored,
    /// Of any lanes.
    Vector,
    Any,
    /// Any number of any values.
    Rest,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    Only(Type),
    /// What the table of Java's arithmetic says.
    Arithmetic,
    /// A value of the access's kind, or a vector of those.
    Loaded,
    /// What its maker says.
    Declared,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It belongs to no block.
    Constant,
    /// The same inputs give the same result, and nothing else happens. It may go wherever its inputs and proof are.
    Pure,
    /// Its result depends on where it is, but it can go if nothing uses that.
    Observes,
    /// It stays, and so does its order among the others that do.
    Acts,
    /// A safepoint, which can go if it cannot fail and nothing uses its object.
    Allocates { may_fail: bool },
    /// A safepoint on its slow path only.
    Pauses,
    /// A safepoint that always leaves compiled code, so that no register survives it.
    Calls,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exits {
    Never,
    /// If it has a state.
    Maybe,
    Always,
}

const INT: Operand = Operand::Is(Type::Int);
const LONG: Operand = Operand::Is(Type::Long);
const REF: Operand = Operand::Is(Type::Ref);
const CLASS: Operand = Operand::Is(Type::Class);

impl Op {
    #[inline(always)]
    pub fn row(self) -> Row {
        use {Effect::*, Gives::*, Operand::*};
        let row = |operands, result, effect| Row { operands, result, effect, writes: None, exits: Exits::Never };
        let exiting = |row: Row| Row { exits: Exits::Always, ..row };
        let fencing = |row: Row| Row { writes: Some(Alias::Any), ..row };
        let (nothing, condition, reference) = (Only(Type::Void), Only(Type::Int), Only(Type::Ref));
        match self {
            Op::Const(_) => row(&[], Declared, Constant),
            Op::Class(_) => row(&[], Only(Type::Class), Constant),
            Op::Method(_) => row(&[], Only(Type::Long), Constant),
            Op::Object(_) | Op::Removed => row(&[], reference, Constant),
            Op::Param => row(&[], Declared, Observes),
            Op::Register(_) => row(&[LONG], Declared, Observes),

            Op::Unary(_) => row(&[Operand::Arithmetic], Gives::Arithmetic, Pure),
            Op::Binary(_) => row(&[Operand::Arithmetic; 2], Gives::Arithmetic, Pure),
            Op::FusedMultiplyAdd => row(&[LikeResult; 3], Declared, Pure),
            Op::FloatMin | Op::FloatMax => row(&[LikeResult; 2], Declared, Pure),
            Op::NativeMath(_) => row(&[Rest], Only(Type::Double), Pure),
            Op::Compare(_) => row(&[Any, LikePrevious], condition, Pure),
            Op::Not => row(&[INT], condition, Pure),
            Op::Select => row(&[INT, LikeResult, LikeResult], Declared, Pure),
            Op::Lanes(operation, lane) => row(operation.operands(), Only(Type::Vector(lane)), Pure),
            Op::Lane(_) => row(&[Vector], Declared, Pure),
            Op::MaskBits => row(&[Vector], Only(Type::Int), Pure),
            Op::Leaf(_) => fencing(row(&[LONG, LONG, Rest], Only(Type::Address), Acts)),

            Op::Anchor => row(&[], Only(Type::Proof), Observes),
            Op::Guard(_) => exiting(row(&[INT], Only(Type::Proof), Acts)),
            Op::Refine(_) => row(&[REF], reference, Pure),

            Op::ClassOf | Op::Mirrored | Op::Component => row(&[Object], Only(Type::Class), Pure),
            Op::Length => row(&[Object], Only(Type::Int), Pure),
            Op::Dispatch(_) => row(&[Object], Only(Type::Long), Pure),
            Op::Mirror => row(&[CLASS], reference, Pure),
            Op::ElementKind => row(&[CLASS], Only(Type::Int), Pure),
            Op::ArrayClass => row(&[CLASS], Only(Type::Class), Observes),
            Op::IsSubtype => row(&[CLASS, CLASS], condition, Pure),
            Op::InstanceOf { .. } => row(&[REF, CLASS], condition, Pure),
            Op::IsInitialized(_) => fencing(row(&[], condition, Observes)),
            Op::CurrentThread => row(&[], reference, Pure),
            Op::ThreadNow { .. } => row(&[], reference, Observes),
            Op::IdentityHash => row(&[Object], Only(Type::Int), Acts),
            Op::Referent => row(&[Object, REF], reference, Acts),

            Op::Load(Access { order: Order::Plain, .. }) => row(&[Place], Loaded, Observes),
            Op::Load(_) => fencing(row(&[Place], Loaded, Acts)),
            Op::Store(Access { order: Order::Plain, alias, .. }) => {
                Row { writes: Some(alias.extent()), ..row(&[Place, Stored], nothing, Acts) }
            }
            Op::Store(_) => fencing(row(&[Place, Stored], nothing, Acts)),
            Op::CompareAndSwap(_) => fencing(row(&[Place, Stored, Stored], Loaded, Acts)),
            Op::GetAndAdd(_) | Op::GetAndSet(_) => fencing(row(&[Place, Stored], Loaded, Acts)),
            Op::Barrier(_) => row(&[Place], nothing, Acts),
            Op::Address => row(&[REF, LONG], Only(Type::Address), Observes),
            Op::Distance => row(&[Any, Any], Only(Type::Long), Observes),
            Op::Fence { .. } => fencing(row(&[], nothing, Acts)),
            Op::Publish | Op::KeepAlive => row(&[Any], nothing, Acts),

            Op::New(_) => exiting(row(&[], reference, Allocates { may_fail: false })),
            Op::NewArray(_) => exiting(row(&[CLASS, INT], reference, Allocates { may_fail: true })),
            Op::Box(_) => exiting(row(&[Any, REF], reference, Allocates { may_fail: false })),
            Op::Lock => Row { exits: Exits::Maybe, ..fencing(row(&[Object], nothing, Pauses)) },
            Op::Unlock => exiting(row(&[Object], nothing, Acts)),
            Op::Call { .. } => exiting(fencing(row(&[LONG, Rest], Declared, Calls))),
            Op::Service { .. } => exiting(fencing(row(&[Rest], Declared, Calls))),
            Op::Routine(routine) => {
                let exits = if routine.may_decline { Exits::Maybe } else { Exits::Never };
                Row { writes: routine.writes, exits, ..row(&[Rest], Only(Type::Long), Acts) }
            }
            Op::EndedAbruptly => row(&[], condition, Acts),
            Op::Catch => exiting(row(&[Rest], reference, Acts)),
            Op::Throw => row(&[REF], nothing, Acts),
            Op::Poll { .. } => exiting(row(&[], nothing, Pauses)),
            Op::Resume => exiting(row(&[], nothing, Acts)),
        }
    }

    pub fn is_constant(self) -> bool {
        self.row().effect == Effect::Constant
    }

    pub fn is_pure(self) -> bool {
        self.row().effect == Effect::Pure
    }

    /// Whether it can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        matches!(self.row().effect, Effect::Pure | Effect::Observes | Effect::Allocates { may_fail: false })
    }

    pub fn is_call(self) -> bool {
        self.row().effect == Effect::Calls
    }

    pub fn is_allocation(self) -> bool {
        matches!(self.row().effect, Effect::Allocates { .. })
    }

    /// Whether objects may move while it runs.
    pub fn is_safepoint(self) -> bool {
        matches!(self.row().effect, Effect::Allocates { .. } | Effect::Pauses | Effect::Calls)
    }

    pub fn writes(self) -> Option<Alias> {
        self.row().writes
    }

    /// Whether it only tells the passes something, and becomes no instruction.
    pub fn is_free(self) -> bool {
        matches!(self, Op::Anchor | Op::Refine(_) | Op::Resume)
    }

    /// The memory that its [`Operand::Place`] names.
    pub fn access(self) -> Option<Access> {
        use Op::*;
        match self {
            Load(it) | Store(it) | CompareAndSwap(it) | GetAndAdd(it) | GetAndSet(it) | Barrier(it) => Some(it),
            _ => None,
        }
    }

    /// Of an access's inputs, the base and perhaps the index.
    pub fn place<T>(self, inputs: &[T]) -> &[T] {
        &inputs[..inputs.len() + 1 - self.row().operands.len()]
    }
}
