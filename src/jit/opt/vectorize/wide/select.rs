//! Chooses the AVX2 instructions for a kernel's steps, with as many registers as it likes.

use super::BYTES;
use super::program::{Input, Program, Register};
use super::vex::*;
use crate::jit::ir::{Comparison, Lanewise, Value, integer_lane, is_floating, lane_bytes};
use crate::jit::opt::vectorize::kernel::{Kernel, Reduction, Step, StepId, Work};
use bromo_runtime::object::Kind;
use cranelift_entity::SecondaryMap;

/// The predicates of floating-point comparisons.
const EQUAL: u8 = 0;
const LESS: u8 = 1;
const AT_MOST: u8 = 2;
const UNORDERED: u8 = 3;
const ORDERED: u8 = 7;

struct Selector<'a> {
    kernel: &'a Kernel,
    program: Program,
    made: SecondaryMap<StepId, Option<Register>>,
    lanes: usize,
    /// The lane of the step at hand.
    lane: Kind,
}

/// `first` stands for the counter's first value.
pub(super) fn select(kernel: &Kernel, first: Value, keeps_fixed: bool) -> Program {
    let (program, lanes) = (Program::new(keeps_fixed), kernel.lanes(BYTES));
    let mut selector = Selector { kernel, program, made: SecondaryMap::new(), lanes, lane: Kind::Int };
    let start = |reduction: &Reduction| {
        selector.program.carry(|program| program.constant(lane_bytes(reduction.lane, |_| reduction.neutral)))
    };
    let mut gathered: Vec<Register> = kernel.reductions.iter().map(start).collect();
    let pairs = kernel.pairs.iter().flatten();
    gathered.extend(pairs.clone().map(|pair| selector.program.carry(|program| program.halves(pair.start))));
    for (id, step) in &kernel.steps {
        selector.lane = step.lane;
        selector.made[id] = selector.step(id, step, first, &gathered);
    }
    for (next, register) in kernel.reductions.iter().map(|it| it.next).chain(pairs.map(|it| it.next)).zip(gathered) {
        let next = selector.get(next);
        selector.program.next.push((register, next));
        selector.program.results.push(register);
    }
    selector.program.read_memory_in_place();
    selector.program
}

impl Selector<'_> {
    fn bytes(&self, lane: Kind) -> usize {
        if self.kernel.pairs.is_some() { BYTES } else { self.lanes * lane.size() }
    }

    fn is_wide(&self, lane: Kind) -> bool {
        self.bytes(lane) == BYTES
    }

    /// Of an instruction for each size of integer from bytes up, and then for floats and doubles, the one for this step.
    fn sized<const N: usize>(&self, opcodes: [Opcode; N]) -> Opcode {
        match self.lane {
            Kind::Float => opcodes[N - 2],
            Kind::Double => opcodes[N - 1],
            integer => opcodes[integer.shift() as usize],
        }
    }

    fn get(&mut self, id: StepId) -> Register {
        let Step { work, lane, .. } = self.kernel.steps[id];
        match work {
            Work::Constant(bits) => self.program.constant(lane_bytes(lane, |_| bits)),
            Work::Broadcast(scalar) => self.program.broadcast(lane, scalar),
            Work::Halves(halves) => self.program.halves(halves),
            _ => self.made[id].expect("a step follows its inputs"),
        }
    }

    fn emit(&mut self, opcode: Opcode, inputs: &[Register]) -> Register {
        self.emit_with(opcode, inputs, None)
    }

    fn emit_with(&mut self, opcode: Opcode, inputs: &[Register], immediate: impl Into<Option<u8>>) -> Register {
        let inputs: Vec<Input> = inputs.iter().map(|&input| Input::Register(input)).collect();
        self.program.add(opcode, self.is_wide(self.lane), &inputs, immediate.into())
    }

    fn constant(&mut self, bits: u64) -> Register {
        self.program.constant(lane_bytes(self.lane, |_| bits))
    }

    fn sign_bit(&mut self) -> Register {
        self.constant(1 << (8 * self.lane.size() - 1))
    }

    fn step(&mut self, id: StepId, step: &Step, first: Value, gathered: &[Register]) -> Option<Register> {
        let (lane, is_wide) = (step.lane, self.is_wide(step.lane));
        let bytes = self.bytes(lane);
        let moves = |opcodes: [Opcode; 3]| opcodes[bytes.ilog2().min(4) as usize - 2];
        Some(match step.work {
            // They are made where they are used.
            Work::Constant(_) | Work::Broadcast(_) | Work::Halves(_) | Work::Count(_) => return None,
            Work::Gathered(index) => gathered[index],
            Work::Load(stream) => {
                self.program.add(moves([VMOVD, VMOVQ, VMOVDQU]), is_wide, &[Input::Elements(stream)], None)
            }
            Work::Store(stream) => {
                let opcode = moves([VMOVD_OUT, VMOVQ_OUT, VMOVDQU_OUT]);
                let inputs = [Input::Register(self.get(step.inputs[0])), Input::Elements(stream)];
                self.program.add(opcode, is_wide, &inputs, None)
            }
            Work::Counter => {
                let add = self.sized([VPADDB, VPADDW, VPADDD, VPADDQ]);
                let counters = self.program.carry(|program| {
                    let inputs = [program.broadcast(lane, first), program.constant(lane_bytes(lane, |at| at as u64))];
                    program.add(add, true, &inputs.map(Input::Register), None)
                });
                let stride = self.constant(self.lanes as u64);
                let next = self.emit(add, &[counters, stride]);
                self.program.next.push((counters, next));
                counters
            }
            Work::Lanes(operation @ (Lanewise::Convert | Lanewise::ZeroExtend)) => {
                self.convert(operation, id, step.inputs[0])
            }
            Work::Lanes(operation @ (Lanewise::ShiftLeft | Lanewise::ShiftRight | Lanewise::ShiftRightUnsigned)) => {
                let shifted = self.get(step.inputs[0]);
                self.shift(operation, shifted, self.kernel.steps[step.inputs[1]].work)
            }
            Work::Lanes(operation) => {
                let inputs: Vec<Register> = step.inputs.iter().map(|&input| self.get(input)).collect();
                if let Lanewise::Compare(_) = operation {
                    self.lane = self.kernel.steps[step.inputs[0]].lane;
                }
                self.arithmetic(operation, &inputs)
            }
        })
    }

    fn arithmetic(&mut self, operation: Lanewise, inputs: &[Register]) -> Register {
        use Lanewise::*;
        let (is_floating, is_long) = (is_floating(self.lane), self.lane == Kind::Long);
        let opcode = match (operation, inputs) {
            (Reinterpret, &[same]) => return same,
            (Neg, &[x]) if is_floating => {
                let sign = self.sign_bit();
                return self.emit(VPXOR, &[x, sign]);
            }
            (Neg, &[x]) => {
                let zero = self.constant(0);
                return self.arithmetic(Sub, &[zero, x]);
            }
            (Abs, &[x]) if is_floating => {
                let magnitude = self.constant(!(1 << (8 * self.lane.size() - 1)));
                return self.emit(VPAND, &[x, magnitude]);
            }
            (Abs, &[x]) if is_long => {
                let negated = self.arithmetic(Neg, &[x]);
                return self.arithmetic(Max, &[x, negated]);
            }
            (Abs, _) => self.sized([VPABSB, VPABSW, VPABSD]),
            (Sqrt, _) => self.sized([VSQRTPS, VSQRTPD]),
            (Rint | Floor | Ceil, _) => {
                let direction = u8::from(operation == Floor) + 2 * u8::from(operation == Ceil);
                return self.emit_with(self.sized([VROUNDPS, VROUNDPD]), inputs, direction);
            }
            (Add, _) => self.sized([VPADDB, VPADDW, VPADDD, VPADDQ, VADDPS, VADDPD]),
            (Sub, _) => self.sized([VPSUBB, VPSUBW, VPSUBD, VPSUBQ, VSUBPS, VSUBPD]),
            (Mul, &[a, b]) if is_long => return self.long_product(a, b),
            (Mul, _) if is_floating => self.sized([VMULPS, VMULPD]),
            (Mul, _) if self.lane == Kind::Short => VPMULLW,
            (Mul, _) => VPMULLD,
            (WideningMul, &[a, b]) => {
                let spread = [a, b].map(|ints| self.emit(VPMOVZXDQ, &[ints]));
                return self.emit(VPMULDQ, &spread);
            }
            (Div, _) => self.sized([VDIVPS, VDIVPD]),
            (And, _) => VPAND,
            (Or, _) => VPOR,
            (Xor, _) => VPXOR,
            (Min | Max, &[a, b]) if is_floating => return self.floating_extreme(operation == Min, a, b),
            (Min | Max, &[a, b]) if is_long => {
                let is_greater = self.emit(VPCMPGTQ, &[a, b]);
                return self.arithmetic(Blend, &if operation == Max { [is_greater, a, b] } else { [is_greater, b, a] });
            }
            (Min, _) => self.sized([VPMINSB, VPMINSW, VPMINSD]),
            (Max, _) => self.sized([VPMAXSB, VPMAXSW, VPMAXSD]),
            (UnsignedMin, _) => self.sized([VPMINUB, VPMINUW, VPMINUD]),
            (UnsignedMax, _) => self.sized([VPMAXUB, VPMAXUW, VPMAXUD]),
            (FusedMultiplyAdd, _) => self.sized([VFMADD231PS, VFMADD231PD]),
            (Compare(comparison), &[a, b]) => return self.compare(comparison, a, b),
            (Blend, &[mask, yes, no]) => return self.emit(VPBLENDVB, &[no, yes, mask]),
            _ => unreachable!("no kernel has {operation:?} of {} inputs", inputs.len()),
        };
        self.emit(opcode, inputs)
    }

    /// From the products of 32-bit halves.
    fn long_product(&mut self, a: Register, b: Register) -> Register {
        let [a_high, b_high] = [a, b].map(|long| self.emit_with(VPSRLQ_BY, &[long], 32));
        let crossed = [self.emit(VPMULUDQ, &[a_high, b]), self.emit(VPMULUDQ, &[a, b_high])];
        let middle = self.emit(VPADDQ, &crossed);
        let parts = [self.emit_with(VPSLLQ_BY, &[middle], 32), self.emit(VPMULUDQ, &[a, b])];
        self.emit(VPADDQ, &parts)
    }

    /// The processor gives its second operand for two zeros and for NaN. Both orders together settle the sign of a zero,
    /// and a sum passes a NaN on.
    fn floating_extreme(&mut self, is_least: bool, a: Register, b: Register) -> Register {
        let opcode = self.sized(if is_least { [VMINPS, VMINPD] } else { [VMAXPS, VMAXPD] });
        let both = [self.emit(opcode, &[a, b]), self.emit(opcode, &[b, a])];
        let ordered = self.emit(if is_least { VPOR } else { VPAND }, &both);
        let is_nan = self.emit_with(self.sized([VCMPPS, VCMPPD]), &[a, b], UNORDERED);
        let nan = self.arithmetic(Lanewise::Add, &[a, b]);
        self.arithmetic(Lanewise::Blend, &[is_nan, nan, ordered])
    }

    fn compare(&mut self, comparison: Comparison, a: Register, b: Register) -> Register {
        match comparison {
            _ if is_floating(self.lane) => {
                self.emit_with(self.sized([VCMPPS, VCMPPD]), &[a, b], [EQUAL, LESS, AT_MOST][comparison as usize])
            }
            Comparison::Eq => self.emit(self.sized([VPCMPEQB, VPCMPEQW, VPCMPEQD, VPCMPEQQ]), &[a, b]),
            Comparison::Below => {
                let sign = self.sign_bit();
                let [a, b] = [a, b].map(|unsigned| self.emit(VPXOR, &[unsigned, sign]));
                self.compare(Comparison::Lt, a, b)
            }
            _ => self.emit(self.sized([VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ]), &[b, a]),
        }
    }

    fn shift(&mut self, operation: Lanewise, value: Register, count: Work) -> Register {
        use Lanewise::*;
        let size = self.lane.shift() as usize;
        match (operation, count) {
            // The sign is shifted in as a zero, and then spread by a subtraction.
            (ShiftRight, _) if self.lane == Kind::Long => {
                let sign = self.sign_bit();
                let [value, sign] = [value, sign].map(|it| self.shift(ShiftRightUnsigned, it, count));
                let flipped = self.emit(VPXOR, &[value, sign]);
                self.emit(VPSUBQ, &[flipped, sign])
            }
            (_, Work::Count(count)) => {
                let inputs = [self.program.broadcast(self.lane, count), self.constant(8 * self.lane.size() as u64 - 1)];
                let counts = self.emit(VPAND, &inputs);
                let opcode = match operation {
                    ShiftLeft => [VPSLLVD, VPSLLVQ][size - 2],
                    ShiftRight => VPSRAVD,
                    _ => [VPSRLVD, VPSRLVQ][size - 2],
                };
                self.emit(opcode, &[value, counts])
            }
            (_, Work::Constant(count)) => {
                let opcode = match operation {
                    ShiftLeft => [VPSLLW_BY, VPSLLD_BY, VPSLLQ_BY][size - 1],
                    ShiftRight => [VPSRAW_BY, VPSRAD_BY][size - 1],
                    _ => [VPSRLW_BY, VPSRLD_BY, VPSRLQ_BY][size - 1],
                };
                self.emit_with(opcode, &[value], count as u8)
            }
            _ => unreachable!("a shift's count is the same for all lanes"),
        }
    }

    fn convert(&mut self, operation: Lanewise, id: StepId, input: StepId) -> Register {
        let (Step { lane: from, work, .. }, to, x) = (&self.kernel.steps[input], self.lane, self.get(input));
        // An instruction is as wide as the wider of its sides.
        self.lane = if from.size() > to.size() { *from } else { to };
        match (*from, to) {
            (Kind::Int, Kind::Float) => self.emit(VCVTDQ2PS, &[x]),
            (Kind::Int, Kind::Double) => self.emit(VCVTDQ2PD, &[x]),
            (Kind::Float, Kind::Double) => self.emit(VCVTPS2PD, &[x]),
            (Kind::Double, Kind::Float) => self.emit(VCVTPD2PS, &[x]),
            (Kind::Long, Kind::Double) => self.long_to_double(x),
            // The processor gives the least int for NaN and for all that is out of range.
            (Kind::Float, _) => {
                let (raw, limit) = (self.emit(VCVTTPS2DQ, &[x]), self.constant(2f32.powi(31).to_bits().into()));
                let is_large = self.emit_with(VCMPPS, &[limit, x], AT_MOST);
                let inputs = [self.emit(VPXOR, &[raw, is_large]), self.emit_with(VCMPPS, &[x, x], ORDERED)];
                self.emit(VPAND, &inputs)
            }
            (Kind::Double, _) => {
                let is_number = self.emit_with(VCMPPD, &[x, x], ORDERED);
                let inputs = [self.emit(VPAND, &[x, is_number]), self.constant(f64::from(i32::MAX).to_bits())];
                let bounded = self.emit(VMINPD, &inputs);
                self.emit(VCVTTPD2DQ, &[bounded])
            }
            _ if from.size() > to.size() => self.truncate(x, to),
            _ => {
                let opcodes = match operation {
                    Lanewise::Convert => [VPMOVSXBW, VPMOVSXBD, VPMOVSXBQ, VPMOVSXWD, VPMOVSXWQ, VPMOVSXDQ],
                    _ => [VPMOVZXBW, VPMOVZXBD, VPMOVZXBQ, VPMOVZXWD, VPMOVZXWQ, VPMOVZXDQ],
                };
                let opcode = opcodes[[0, 3, 5][from.shift() as usize] + (to.shift() - from.shift()) as usize - 1];
                // From memory it reads enough to fill its result, and no store may lie between.
                let may_load = input.as_u32() + 1 == id.as_u32() && self.lanes * to.size() >= BYTES / 2;
                match *work {
                    Work::Load(stream) if may_load => {
                        self.program.add(opcode, self.is_wide(to), &[Input::Elements(stream)], None)
                    }
                    _ => self.emit(opcode, &[x]),
                }
            }
        }
    }

    /// Each half of a register gathers its own lanes' low bytes, and then the halves are joined.
    fn truncate(&mut self, x: Register, to: Kind) -> Register {
        let (from, half) = (self.lane, BYTES / 2);
        let source = |at: usize| (at % half / to.size() * from.size() + at % to.size()) % half;
        let pattern = self.program.constant(std::array::from_fn(|at| source(at) as u8));
        let low = self.emit(VPSHUFB, &[x, pattern]);
        if !self.is_wide(from) {
            return low;
        }
        let high = self.emit_with(VEXTRACTI128, &[low], 1);
        self.lane = to;
        let each_half = integer_lane(self.lanes * to.size() / 2);
        self.emit([VPUNPCKLWD, VPUNPCKLDQ, VPUNPCKLQDQ][each_half.shift() as usize - 1], &[low, high])
    }

    /// Each half of the long becomes the digits of a double, exactly. Only their sum is rounded.
    fn long_to_double(&mut self, x: Register) -> Register {
        let [low_scale, high_scale] = [2f64.powi(52), 2f64.powi(84) + 2f64.powi(63)];
        let [low_bits, high_bits, excess] =
            [low_scale, high_scale, low_scale + high_scale].map(|scale| self.constant(scale.to_bits()));
        let low = self.emit_with(VPBLENDD, &[low_bits, x], 0b0101_0101);
        let high = self.emit_with(VPSRLQ_BY, &[x], 32);
        let high = self.emit(VPXOR, &[high, high_bits]);
        let high = self.emit(VSUBPD, &[high, excess]);
        self.emit(VADDPD, &[high, low])
    }
}
