//! Arithmetic on scalars.

use super::Lowerer;
use crate::jit::ir::{Op, Type, Value};
use crate::jit::routines;
use bromo_runtime::code::{Binary, Unary};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;

impl Lowerer<'_> {
    pub(super) fn zero(&mut self, ty: clif::Type) -> clif::Value {
        match ty {
            types::F32 => self.f.ins().f32const(0.0),
            types::F64 => self.f.ins().f64const(0.0),
            _ => self.f.ins().iconst(ty, 0),
        }
    }

    pub(super) fn simple(&mut self, op: Op, ty: clif::Type, inputs: &[Value]) -> clif::Value {
        if let (Op::Select, &[condition, yes, no]) = (op, inputs) {
            let (yes, no) = (self.get(yes), self.get(no));
            let truth = if self.graph[condition].is_fused { self.truth_of(condition) } else { self.get(condition) };
            return self.f.ins().select(truth, yes, no);
        }
        let values: smallvec::SmallVec<[_; 3]> = inputs.iter().map(|&input| self.get(input)).collect();
        match (op, &values[..]) {
            (Op::FusedMultiplyAdd, &[a, b, c]) => self.f.ins().fma(a, b, c),
            (Op::FloatMin, &[a, b]) => self.f.ins().fmin(a, b),
            (Op::FloatMax, &[a, b]) => self.f.ins().fmax(a, b),
            (Op::NativeMath(address), _) => {
                let unused = self.word(0);
                self.call_math(address, &[&[unused; 2], &values[..]].concat(), ty)
            }
            (Op::Address, &[object, bytes]) => self.f.ins().iadd(object, bytes),
            (Op::Distance, &[a, b]) => self.f.ins().isub(a, b),
            (Op::MaskBits, &[mask]) => self.f.ins().vhigh_bits(ty, mask),
            _ => unreachable!("{op} is in a block, with {} inputs", inputs.len()),
        }
    }

    /// Rust's arithmetic is what the interpreter runs, so the two tiers agree to the last bit.
    fn call_math(&mut self, address: usize, args: &[clif::Value], ty: clif::Type) -> clif::Value {
        let (address, result) = (self.native(address), if ty == types::F32 { Type::Float } else { Type::Double });
        self.call_address(CallConv::SystemV, address, args, result).expect("it has a result")
    }

    pub(super) fn unary(&mut self, operation: Unary, ty: clif::Type, input: Value) -> clif::Value {
        use Unary::*;
        let x = self.get(input);
        match operation {
            INeg | LNeg => self.f.ins().ineg(x),
            FNeg | DNeg => self.f.ins().fneg(x),
            I2L => self.f.ins().sextend(ty, x),
            L2I => self.f.ins().ireduce(ty, x),
            I2F | I2D | L2F | L2D => self.f.ins().fcvt_from_sint(ty, x),
            F2I | F2L | D2I | D2L => self.f.ins().fcvt_to_sint_sat(ty, x),
            F2D => self.f.ins().fpromote(ty, x),
            D2F => self.f.ins().fdemote(ty, x),
            I2B | I2C | I2S => {
                let narrow = self.f.ins().ireduce(if operation == I2B { types::I8 } else { types::I16 }, x);
                if operation == I2C { self.f.ins().uextend(ty, narrow) } else { self.f.ins().sextend(ty, narrow) }
            }
            FloatToBits | BitsToFloat | DoubleToBits | BitsToDouble => self.f.ins().bitcast(ty, MemFlagsData::new(), x),
            FAbs | DAbs => self.f.ins().fabs(x),
            Sqrt => self.f.ins().sqrt(x),
            Floor => self.f.ins().floor(x),
            Ceil => self.f.ins().ceil(x),
            Rint => self.f.ins().nearest(x),
            Sin | Cos | Tan | Exp | Log | Log10 => self.call_math(routines::unary_math(operation), &[x], ty),
            IReverseBytes | LReverseBytes => self.f.ins().bswap(x),
            IBitCount | LBitCount | ILeadingZeros | LLeadingZeros | ITrailingZeros | LTrailingZeros => {
                let count = match operation {
                    IBitCount | LBitCount => self.f.ins().popcnt(x),
                    ILeadingZeros | LLeadingZeros => self.f.ins().clz(x),
                    _ => self.f.ins().ctz(x),
                };
                if self.graph[input].ty == Type::Long { self.f.ins().ireduce(ty, count) } else { count }
            }
        }
    }

    pub(super) fn binary(&mut self, operation: Binary, ty: clif::Type, left: Value, right: Value) -> clif::Value {
        use Binary::*;
        let (a, constant) = (self.get(left), self.graph.integer(right));
        // A shift and an addition take less time than a multiplication.
        if let (IMul | LMul, Some(factor @ 3..0x4000_0000)) = (operation, constant)
            && let Some(near) = [factor - 1, factor + 1].into_iter().find(|near| near.count_ones() == 1)
        {
            let shifted = self.f.ins().ishl_imm_u(a, i64::from(near.ilog2()));
            return if near < factor { self.f.ins().iadd(shifted, a) } else { self.f.ins().isub(shifted, a) };
        }
        let b = self.get(right);
        match operation {
            IAdd | LAdd => self.f.ins().iadd(a, b),
            ISub | LSub => self.f.ins().isub(a, b),
            IMul | LMul => self.f.ins().imul(a, b),
            IAnd | LAnd => self.f.ins().band(a, b),
            IOr | LOr => self.f.ins().bor(a, b),
            IXor | LXor => self.f.ins().bxor(a, b),
            IShl | LShl => self.f.ins().ishl(a, b),
            IShr | LShr => self.f.ins().sshr(a, b),
            IUshr | LUshr => self.f.ins().ushr(a, b),
            IMin | LMin => self.f.ins().smin(a, b),
            IMax | LMax => self.f.ins().smax(a, b),
            MulHigh => self.f.ins().smulhi(a, b),
            FAdd | DAdd => self.f.ins().fadd(a, b),
            FSub | DSub => self.f.ins().fsub(a, b),
            FMul | DMul => self.f.ins().fmul(a, b),
            FDiv | DDiv => self.f.ins().fdiv(a, b),
            FRem | DRem | Pow => self.call_math(routines::binary_math(operation), &[a, b], ty),
            IRem | LRem => self.f.ins().srem(a, b),
            IDiv | LDiv => self.divide(ty, a, b),
            LCmp | FCmpL | FCmpG | DCmpL | DCmpG => self.three_way(operation, a, b),
        }
    }

    /// The processor traps on the smallest value over minus one, where Java wraps. For `srem`, Cranelift sees to that.
    fn divide(&mut self, ty: clif::Type, dividend: clif::Value, divisor: clif::Value) -> clif::Value {
        let (negates, done) = (self.new_cold_block(), self.new_block());
        let is_minus_one = self.f.ins().icmp_imm_s(IntCC::Equal, divisor, -1);
        self.leave_if(is_minus_one, negates);
        let quotient = self.f.ins().sdiv(dividend, divisor);
        self.jump(done, &[quotient]);
        self.f.switch_to_block(negates);
        let negated = self.f.ins().ineg(dividend);
        self.jump(done, &[negated]);
        self.f.switch_to_block(done);
        self.f.append_block_param(done, ty)
    }

    fn three_way(&mut self, operation: Binary, a: clif::Value, b: clif::Value) -> clif::Value {
        let [greater, less] = match operation {
            Binary::LCmp => [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|it| self.f.ins().icmp(it, a, b)),
            Binary::FCmpL | Binary::DCmpL => {
                [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan].map(|it| self.f.ins().fcmp(it, a, b))
            }
            _ => [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan].map(|it| self.f.ins().fcmp(it, a, b)),
        };
        let difference = self.f.ins().isub(greater, less);
        self.f.ins().sextend(types::I32, difference)
    }
}
