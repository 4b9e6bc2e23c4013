//! Turns a loop's body into a [`Kernel`].
//!
//! Ints take the narrowest lanes in which the loop gives the same results. A narrow lane holds an int's low bits, which
//! is enough for sums, products and bits. A comparison or a shift to the right needs the whole int to fit.

use super::body::Body;
use super::kernel::{Kernel, Step, StepId, Stream, Work};
use super::reductions::reductions;
use super::spans::Span;
use crate::jit::ir::*;
use crate::jit::opt::counted::Counted;
use bromo_runtime::code::Binary::{self, *};
use bromo_runtime::code::Unary::{self, *};
use bromo_runtime::object::Kind;
use rustc_hash::FxHashMap;

pub(super) type Outcome<T = StepId> = Result<T, &'static str>;

pub(super) const NO_FORM: &str = "an operation has no vector form";

pub(super) struct Translator<'a> {
    pub graph: &'a Graph,
    pub flow: &'a Flow,
    pub looped: &'a Loop,
    body: &'a Body,
    counted: &'a Counted,
    int_lane: Kind,
    pub kernel: Kernel,
    done: FxHashMap<Value, StepId>,
}

pub(super) fn translate(graph: &Graph, flow: &Flow, looped: &Loop, counted: &Counted, body: &Body) -> Outcome<Kernel> {
    let attempt = |int_lane| {
        let (kernel, done) = Default::default();
        Translator { graph, flow, looped, body, counted, int_lane, kernel, done }.run()
    };
    attempt(Kind::Byte).or_else(|_| attempt(Kind::Short)).or_else(|_| attempt(Kind::Int))
}

pub(super) fn require(holds: bool) -> Outcome<()> {
    if holds { Ok(()) } else { Err(NO_FORM) }
}

impl Translator<'_> {
    fn run(mut self) -> Outcome<Kernel> {
        let params = &self.graph[self.counted.header].params;
        let carried = &params[..params.len() - 1];
        for (index, &param) in carried.iter().enumerate() {
            let lane = self.lane_of(param)?;
            require(lane.size() >= Kind::Int.size())?;
            let gathered = self.step(Work::Gathered(index), lane, &[]);
            self.done.insert(param, gathered);
        }
        for touch in &self.body.accesses {
            let step = match touch.is_store {
                true => self.store(touch.stream, self.graph[touch.node].inputs[2])?,
                false if touch.is_fixed => self.step(Work::Broadcast(touch.node), self.lane_of(touch.node)?, &[]),
                false => self.load(touch.stream, touch.node)?,
            };
            self.done.insert(touch.node, step);
        }
        let next: Vec<StepId> =
            self.counted.next[..carried.len()].iter().map(|&it| self.value(it)).collect::<Outcome<_>>()?;
        self.kernel.reductions = reductions(&self.kernel, &next)?;
        Ok(self.kernel)
    }

    pub fn lane_of(&self, value: Value) -> Outcome<Kind> {
        match self.graph[value].ty {
            Type::Int => Ok(self.int_lane),
            ty @ (Type::Long | Type::Float | Type::Double) => Ok(ty.kind()),
            _ => Err(NO_FORM),
        }
    }

    fn step(&mut self, work: Work, lane: Kind, inputs: &[StepId]) -> StepId {
        let step = Step { work, lane, inputs: inputs.into() };
        let mut earlier = self.kernel.steps.iter().filter(|_| !matches!(work, Work::Load(_) | Work::Store(_)));
        earlier.find(|it| *it.1 == step).map(|it| it.0).unwrap_or_else(|| self.kernel.steps.push(step))
    }

    pub fn lanes(&mut self, operation: Lanewise, lane: Kind, inputs: &[StepId]) -> StepId {
        match (operation, inputs) {
            (Lanewise::Convert | Lanewise::ZeroExtend, &[same]) if self.kernel.steps[same].lane == lane => same,
            _ => self.step(Work::Lanes(operation), lane, inputs),
        }
    }

    pub fn constant(&mut self, lane: Kind, bits: u64) -> StepId {
        self.step(Work::Constant(bits), lane, &[])
    }

    fn load(&mut self, stream: Stream, node: Value) -> Outcome {
        let (kind, lane) = (stream.access.kind, self.lane_of(node)?);
        require(kind.size() <= lane.size())?;
        let loaded = self.step(Work::Load(stream), stored_lane(kind), &[]);
        let is_unsigned = matches!(kind, Kind::Char | Kind::Boolean);
        Ok(self.lanes(if is_unsigned { Lanewise::ZeroExtend } else { Lanewise::Convert }, lane, &[loaded]))
    }

    fn store(&mut self, stream: Stream, value: Value) -> Outcome {
        let lane = stored_lane(stream.access.kind);
        require(lane.size() <= self.lane_of(value)?.size())?;
        let value = match self.graph.parts(value) {
            (Op::Unary(I2B), &[whole]) if lane == Kind::Byte && self.body.varying.contains(value) => whole,
            (Op::Unary(I2S | I2C), &[whole]) if lane != Kind::Int && self.body.varying.contains(value) => whole,
            _ => value,
        };
        let whole = self.value(value)?;
        let cut = self.lanes(Lanewise::Convert, lane, &[whole]);
        Ok(self.step(Work::Store(stream), lane, &[cut]))
    }

    pub fn value(&mut self, value: Value) -> Outcome {
        if let Some(&done) = self.done.get(&value) {
            return Ok(done);
        }
        let (graph, lane) = (self.graph, self.lane_of(value)?);
        let step = match graph.parts(value) {
            (Op::Const(bits), _) => self.constant(lane, bits),
            _ if !self.varies(value) => self.step(Work::Broadcast(value), lane, &[]),
            _ if value == self.counted.counter => self.step(Work::Counter, lane, &[]),
            (Op::Unary(L2I), &[wide]) if wide == self.counted.counter => self.step(Work::Counter, lane, &[]),
            (Op::Unary(operation), &[input]) => self.unary(operation, lane, input)?,
            (Op::Binary(operation), &[left, right]) => self.binary(operation, lane, [left, right])?,
            (Op::FusedMultiplyAdd, inputs) => self.apply(Lanewise::FusedMultiplyAdd, lane, inputs)?,
            (Op::FloatMin, inputs) => self.apply(Lanewise::Min, lane, inputs)?,
            (Op::FloatMax, inputs) => self.apply(Lanewise::Max, lane, inputs)?,
            (Op::Compare(_) | Op::Not, _) => {
                let mask = self.mask(value, lane)?;
                self.lanes(Lanewise::Neg, lane, &[mask])
            }
            (Op::Select, &[condition, yes, no]) => self.select(condition, [yes, no])?,
            (Op::Param, _) => self.merged(value)?,
            _ => return Err(NO_FORM),
        };
        self.done.insert(value, step);
        Ok(step)
    }

    pub fn varies(&self, value: Value) -> bool {
        self.body.varying.contains(value)
    }

    pub fn apply(&mut self, operation: Lanewise, lane: Kind, inputs: &[Value]) -> Outcome {
        let inputs: Vec<StepId> = inputs.iter().map(|&input| self.value(input)).collect::<Outcome<_>>()?;
        Ok(self.lanes(operation, lane, &inputs))
    }

    /// Whether the lanes of these values, which must hold them whole, are to be read with a sign.
    pub fn are_signed(&self, values: &[Value]) -> Outcome<bool> {
        let lane = self.lane_of(values[0])?;
        let spans = || values.iter().map(|&value| Span::of(self.graph, value));
        let is_signed = lane.size() >= Kind::Int.size() || spans().all(|span| span.fits_signed(lane));
        require(is_signed || spans().all(|span| span.fits_unsigned(lane))).map(|()| is_signed)
    }

    fn unary(&mut self, operation: Unary, lane: Kind, input: Value) -> Outcome {
        let lanewise = match operation {
            INeg | LNeg | FNeg | DNeg => Lanewise::Neg,
            FAbs | DAbs => Lanewise::Abs,
            Sqrt => Lanewise::Sqrt,
            Floor => Lanewise::Floor,
            Ceil => Lanewise::Ceil,
            Rint => Lanewise::Rint,
            I2B | I2S | I2C => return self.cut(operation, lane, input),
            // A double has so many more digits that rounding a root twice gives the same float.
            D2F if let (Op::Unary(Sqrt), &[double]) = self.graph.parts(input)
                && let (Op::Unary(F2D), &[float]) = self.graph.parts(double) =>
            {
                return self.apply(Lanewise::Sqrt, lane, &[float]);
            }
            I2L | I2F | I2D | L2I | L2D | F2I | F2D | D2I | D2F => Lanewise::Convert,
            FloatToBits | BitsToFloat | DoubleToBits | BitsToDouble => Lanewise::Reinterpret,
            _ => return Err(NO_FORM),
        };
        let is_whole = self.int_lane == Kind::Int || ![operation.operand(), operation.result()].contains(&Kind::Int);
        require(is_whole || operation == INeg)?;
        self.apply(lanewise, lane, &[input])
    }

    /// Keeps an int's low byte or bytes, and extends them again.
    fn cut(&mut self, operation: Unary, lane: Kind, input: Value) -> Outcome {
        let (whole, kept) = (self.value(input)?, if operation == I2B { 1 } else { 2 });
        if lane.size() <= kept {
            return Ok(whole);
        } else if operation == I2C {
            let mask = self.constant(lane, u16::MAX.into());
            return Ok(self.lanes(Lanewise::And, lane, &[whole, mask]));
        }
        let count = self.constant(Kind::Byte, 8 * (lane.size() - kept) as u64);
        let raised = self.lanes(Lanewise::ShiftLeft, lane, &[whole, count]);
        Ok(self.lanes(Lanewise::ShiftRight, lane, &[raised, count]))
    }

    pub fn binary(&mut self, operation: Binary, lane: Kind, inputs: [Value; 2]) -> Outcome {
        let [left, right] = inputs;
        let lanewise = match operation {
            IAdd | LAdd | FAdd | DAdd => Lanewise::Add,
            ISub | LSub | FSub | DSub => Lanewise::Sub,
            LMul if inputs.iter().all(|&input| self.is_widened_int(input)) => return self.widening_product(inputs),
            IMul | LMul | FMul | DMul if lane != Kind::Byte => Lanewise::Mul,
            FDiv | DDiv => Lanewise::Div,
            IAnd | LAnd => Lanewise::And,
            IOr | LOr => Lanewise::Or,
            IXor | LXor => Lanewise::Xor,
            IMax | LMax
                if matches!(self.graph.parts(right), (Op::Unary(INeg | LNeg), &[negated]) if negated == left)
                    && self.are_signed(&[left]) == Ok(true) =>
            {
                return self.apply(Lanewise::Abs, lane, &[left]);
            }
            IMin | LMin if self.are_signed(&inputs)? => Lanewise::Min,
            IMax | LMax if self.are_signed(&inputs)? => Lanewise::Max,
            IMin => Lanewise::UnsignedMin,
            IMax => Lanewise::UnsignedMax,
            IShl | IShr | IUshr | LShl | LShr | LUshr => return self.shift(operation, lane, left, right),
            _ => return Err(NO_FORM),
        };
        self.apply(lanewise, lane, &inputs)
    }

    fn is_widened_int(&self, long: Value) -> bool {
        let is_small = self.graph.integer(long).is_some_and(|constant| i32::try_from(constant).is_ok());
        self.int_lane == Kind::Int && (is_small || self.graph[long].op == Op::Unary(I2L))
    }

    fn widening_product(&mut self, longs: [Value; 2]) -> Outcome {
        let [a, b] = longs.map(|long| match self.graph.bits(long) {
            Some(bits) => Ok(self.constant(Kind::Int, bits)),
            None => self.value(self.graph[long].inputs[0]),
        });
        Ok(self.lanes(Lanewise::WideningMul, Kind::Long, &[a?, b?]))
    }

    fn shift(&mut self, operation: Binary, lane: Kind, value: Value, count: Value) -> Outcome {
        let (is_narrow, bits) = (lane.size() < Kind::Int.size(), 8 * lane.size() as u64);
        require(lane != Kind::Byte && !self.varies(count))?;
        let lanewise = match operation {
            IShl | LShl => Lanewise::ShiftLeft,
            IShr | LShr if self.are_signed(&[value])? => Lanewise::ShiftRight,
            _ if !is_narrow || Span::of(self.graph, value).fits_unsigned(lane) => Lanewise::ShiftRightUnsigned,
            _ => return Err(NO_FORM),
        };
        let count = match self.graph.bits(count).map(|count| count % bits.max(32)) {
            Some(constant) if constant < bits => self.constant(Kind::Byte, constant),
            None if !is_narrow => self.step(Work::Count(count), Kind::Byte, &[]),
            _ => return Err(NO_FORM),
        };
        let shifted = self.value(value)?;
        Ok(self.lanes(lanewise, lane, &[shifted, count]))
    }
}

fn stored_lane(element: Kind) -> Kind {
    if is_floating(element) { element } else { integer_lane(element.size()) }
}
