//! The values that an int can have, which tell whether a narrow lane holds all of it.

use crate::jit::ir::*;
use bromo_runtime::code::Binary::*;
use bromo_runtime::code::Unary::*;
use bromo_runtime::object::Kind;

const DEEPEST: u32 = 6;

/// Both ends are included.
#[derive(Clone, Copy)]
pub(super) struct Span(i64, i64);

impl Span {
    pub fn of(graph: &Graph, value: Value) -> Span {
        span(graph, value, DEEPEST)
    }

    fn of_kind(kind: Kind) -> Span {
        match kind {
            Kind::Char | Kind::Boolean => Span::unsigned(kind),
            _ => Span(-1 << (8 * kind.size() - 1), (1 << (8 * kind.size() - 1)) - 1),
        }
    }

    fn unsigned(lane: Kind) -> Span {
        Span(0, (1 << (8 * lane.size())) - 1)
    }

    pub fn with(self, other: Span) -> Span {
        Span(self.0.min(other.0), self.1.max(other.1))
    }

    fn is_within(self, outer: Span) -> bool {
        outer.0 <= self.0 && self.1 <= outer.1
    }

    pub fn fits_signed(self, lane: Kind) -> bool {
        self.is_within(Span::of_kind(lane))
    }

    pub fn fits_unsigned(self, lane: Kind) -> bool {
        self.is_within(Span::unsigned(lane))
    }
}

fn span(graph: &Graph, value: Value, depth: u32) -> Span {
    let any = Span::of_kind(Kind::Int);
    let of = |input: Value| if depth == 0 { any } else { span(graph, input, depth - 1) };
    let found = match graph.parts(value) {
        _ if let Some(constant) = graph.integer(value) => Span(constant, constant),
        (Op::Load(access), _) => Span::of_kind(access.kind),
        (Op::Compare(_) | Op::Not, _) => Span(0, 1),
        (Op::Select, &[_, yes, no]) => of(yes).with(of(no)),
        (Op::Unary(I2B), _) => Span::of_kind(Kind::Byte),
        (Op::Unary(I2S), _) => Span::of_kind(Kind::Short),
        (Op::Unary(I2C), _) => Span::of_kind(Kind::Char),
        (Op::Unary(INeg), &[input]) => {
            let Span(low, high) = of(input);
            Span(-high, -low)
        }
        (Op::Binary(operation @ (IAdd | ISub | IMul | IAnd | IMin | IMax | IShr | IUshr)), &[left, right]) => {
            match (operation, of(left), of(right)) {
                (IAdd, a, b) => Span(a.0 + b.0, a.1 + b.1),
                (ISub, a, b) => Span(a.0 - b.1, a.1 - b.0),
                (IMul, a, b) => [a.0 * b.1, a.1 * b.0, a.1 * b.1]
                    .iter()
                    .fold(Span(a.0 * b.0, a.0 * b.0), |all, &it| all.with(Span(it, it))),
                (IAnd, _, Span(0.., high)) | (IAnd, Span(0.., high), _) => Span(0, high),
                (IMin, a, b) => Span(a.0.min(b.0), a.1.min(b.1)),
                (IMax, a, b) => Span(a.0.max(b.0), a.1.max(b.1)),
                (IShr, a, b) | (IUshr, a @ Span(0.., _), b) if b.0 == b.1 => Span(a.0 >> (b.0 & 31), a.1 >> (b.0 & 31)),
                _ => any,
            }
        }
        _ => any,
    };
    if found.is_within(any) { found } else { any }
}
