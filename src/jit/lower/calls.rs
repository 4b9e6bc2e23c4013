//! Calls to Java methods and to the runtime, and what follows every safepoint: the comparison of the
//! stack pointer with the thread's watermark, which catches both an exception and an invalid frame.

use super::finish::CALL;
use super::places::Rejoin;
use super::{JAVA, Lowerer, Symbol, machine_type, signature};
use crate::jit::ir::{Service, Type, Value};
use crate::jit::polish::{Call, Kept};
use crate::jit::routines::{self, Routine};
use bromo_runtime::arch;
use bromo_runtime::interpreter::services;
use bromo_runtime::object::Method;
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::thread::Thread;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;
use std::mem::offset_of;

impl Lowerer<'_> {
    pub(super) fn thread_field(&mut self, ty: clif::Type, offset: usize) -> clif::Value {
        let thread = self.f.ins().get_pinned_reg(types::I64);
        self.read(ty, thread, offset)
    }

    pub(super) fn set_thread_field(&mut self, offset: usize, value: clif::Value) {
        let thread = self.f.ins().get_pinned_reg(types::I64);
        self.f.ins().store(MemFlagsData::trusted(), value, thread, offset as i32);
    }

    pub(super) fn call_address(
        &mut self,
        convention: CallConv,
        address: clif::Value,
        args: &[clif::Value],
        result: Type,
    ) -> Option<clif::Value> {
        let params: SmallVec<[_; 8]> = args.iter().map(|&arg| self.f.func.dfg.value_type(arg)).collect();
        let kept = match convention {
            JAVA => Kept::Nothing,
            CallConv::PreserveAll => Kept::All,
            _ => Kept::AsInC,
        };
        let (arguments, around) = (params.iter().filter(|ty| ty.is_int()).count(), self.f.srcloc());
        self.f.set_srcloc(SourceLoc::new(self.calls.len() as u32 | CALL));
        self.calls.push((Call { arguments, kept }, around));
        let known = self.signatures.entry((convention, params.clone(), result));
        let signature = *known.or_insert_with(|| self.f.import_signature(signature(convention, params, result)));
        let call = self.f.ins().call_indirect(signature, address, args);
        self.f.set_srcloc(around);
        self.f.inst_results(call).first().copied()
    }

    pub(super) fn call_runtime(
        &mut self,
        service: services::Service,
        [a, b]: [clif::Value; 2],
        result: Type,
    ) -> Option<clif::Value> {
        let (stub, service) = (self.native(arch::into_runtime as *const () as usize), self.native(service as usize));
        self.call_address(CallConv::SystemV, stub, &[service, a, b], result)
    }

    /// Leaves every register as it is. The operands go through memory, since fixing them to registers
    /// would disturb the allocation on the fast path. The service's result is then the [`Self::answer`].
    pub(super) fn call_preserving(&mut self, service: services::Service, operands: &[clif::Value]) {
        let (thread, service) = (self.f.ins().get_pinned_reg(types::I64), self.native(service as usize));
        for (index, &word) in [service].iter().chain(operands).enumerate() {
            let (word, offset) = (self.as_word(word), offset_of!(Thread, stack.request) + index * size_of::<u64>());
            self.f.ins().store(MemFlagsData::trusted(), word, thread, offset as i32);
        }
        let stub = self.native(arch::into_runtime_preserving as *const () as usize);
        self.call_address(CallConv::PreserveAll, stub, &[], Type::Void);
    }

    /// `usual`, or the service's answer about `object` if `is_rare` is not zero.
    pub(super) fn ask_if(
        &mut self,
        is_rare: clif::Value,
        service: services::Service,
        object: clif::Value,
        usual: clif::Value,
    ) -> clif::Value {
        let (slow, done, ty) = (self.new_cold_block(), self.new_block(), self.f.func.dfg.value_type(usual));
        self.f.ins().brif(is_rare, slow, &[], done, &[usual.into()]);
        self.f.switch_to_block(slow);
        self.call_preserving(service, &[object]);
        let answer = self.answer(ty);
        self.jump(done, &[answer]);
        self.f.switch_to_block(done);
        self.f.append_block_param(done, ty)
    }

    pub(super) fn answer(&mut self, ty: clif::Type) -> clif::Value {
        self.thread_field(ty, offset_of!(Thread, stack.answer))
    }

    pub(super) fn is_interrupted(&mut self, holds: bool) -> clif::Value {
        let (pointer, watermark) =
            (self.f.ins().get_stack_pointer(types::I64), self.thread_field(types::I64, offset_of!(Thread, watermark)));
        self.f.ins().icmp(
            if holds { IntCC::UnsignedGreaterThanOrEqual } else { IntCC::UnsignedLessThan },
            pointer,
            watermark,
        )
    }

    /// Runs `exit` in a cold block if the condition holds.
    fn exit_if(&mut self, condition: clif::Value, next: clif::Block, exit: impl FnOnce(&mut Self)) {
        let away = self.new_cold_block();
        self.f.ins().brif(condition, away, &[], next, &[]);
        self.f.switch_to_block(away);
        exit(self);
        self.f.switch_to_block(next);
    }

    fn after_call(&mut self, node: Value, catches: bool, result: Option<clif::Value>) -> Option<clif::Value> {
        self.forget_registers();
        if !catches {
            let (is_interrupted, next, site) = (self.is_interrupted(true), self.new_block(), self.graph[node].site);
            self.exit_if(is_interrupted, next, |lowerer| {
                lowerer.exit(lowerer.state_of(node), Reason::AfterCall, site, result)
            });
            self.stress(node, Reason::AfterCall, result);
        }
        result
    }

    pub(super) fn call(&mut self, node: Value, catches: bool) -> Option<clif::Value> {
        let (live, data) = (self.store_for_call(), &self.graph[node]);
        let args: SmallVec<[_; 8]> = data.inputs.iter().map(|&input| self.get(input)).collect();
        let entry = self.read(types::I64, args[0], offset_of!(Method, entry));
        let entry =
            if self.graph.watched_calls.contains(&data.site) { self.now_and_then_sampled(entry) } else { entry };
        let result = self.safepoint(node, &live, |lowerer| lowerer.call_address(JAVA, entry, &args, data.ty));
        self.after_call(node, catches, result)
    }

    /// The stub into the interpreter can call any method, and takes a sample when the thread's count has run out.
    fn now_and_then_sampled(&mut self, entry: clif::Value) -> clif::Value {
        let offset = offset_of!(Thread, stack.calls_until_sample);
        let before = self.thread_field(types::I32, offset);
        let after = self.f.ins().iadd_imm_s(before, -1);
        self.set_thread_field(offset, after);
        let stub = self.symbol(Symbol::InterpreterEntry);
        let is_due = self.f.ins().icmp_imm_s(IntCC::SignedLessThan, after, 0);
        self.f.ins().select(is_due, stub, entry)
    }

    pub(super) fn service(&mut self, node: Value, service: Service, catches: bool) -> Option<clif::Value> {
        let function: services::Service = match service {
            Service::Constructed => services::constructed,
            Service::NewMultiArray => services::new_multi_array,
            Service::Fail(Reason::Null) => services::throw_null,
            Service::Fail(Reason::Bounds) => services::throw_bounds,
            Service::Fail(Reason::ZeroDivisor) => services::throw_zero_divisor,
            Service::Fail(Reason::Cast) => services::throw_cast,
            Service::Fail(_) => services::throw_array_store,
        };
        let (live, data) = (self.store_for_call(), &self.graph[node]);
        let operands = [0, 1].map(|index| {
            let operand = match data.inputs.get(index) {
                Some(&input) => self.get(input),
                None => self.word(0),
            };
            self.as_word(operand)
        });
        let result = self.safepoint(node, &live, |lowerer| lowerer.call_runtime(function, operands, data.ty));
        self.after_call(node, catches, result)
    }

    pub(super) fn routine(&mut self, node: Value, routine: &Routine) -> clif::Value {
        let data = &self.graph[node];
        let mut args = SmallVec::<[_; 8]>::new();
        for &input in &data.inputs {
            let register = self.get(input);
            args.push(self.as_word(register));
        }
        let address = self.native((routine.address)());
        let answer = self.call_address(CallConv::SystemV, address, &args, Type::Long).expect("a routine has a result");
        if let Some(state) = data.state {
            let (has_declined, next) =
                (self.f.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, answer, routines::TOO_LONG), self.new_block());
            self.exit_if(has_declined, next, |lowerer| lowerer.exit(state, Reason::Intrinsic, data.site, None));
        }
        answer
    }

    pub(super) fn catch(&mut self, node: Value) -> clif::Value {
        let (data, nothing) = (&self.graph[node], self.word(0));
        let result = data.inputs.first().map(|&result| self.get(result));
        let exception = self.call_runtime(services::catch, [nothing; 2], Type::Ref).expect("it has a result");
        let (is_invalid, next) = (self.f.ins().icmp_imm_s(IntCC::Equal, exception, 0), self.new_block());
        self.exit_if(is_invalid, next, |lowerer| {
            lowerer.exit(lowerer.state_of(node), Reason::AfterCall, data.site, result)
        });
        exception
    }

    pub(super) fn throw(&mut self, exception: Value) {
        let exception = self.get(exception);
        self.call_runtime(services::throw, [exception; 2], Type::Void);
    }

    /// Fills the current block, a cold one, with a call to a service at which objects may move.
    pub(super) fn slow_path(
        &mut self,
        node: Value,
        (live, rejoin): (&[Value], &Rejoin),
        (service, operands): (services::Service, &[clif::Value]),
        reason: Reason,
    ) {
        let (graph, state) = (self.graph, self.state_of(node));
        let mut needed = self.unstored_in(state);
        needed.extend(
            live.iter().copied().filter(|&it| graph[it].ty == Type::Ref && !needed.contains(&it)).collect::<Vec<_>>(),
        );
        needed.into_iter().for_each(|value| self.store_aside(value));
        self.safepoint(node, live, |lowerer| lowerer.call_preserving(service, operands));
        let (is_interrupted, next) = (self.is_interrupted(true), self.new_cold_block());
        self.exit_if(is_interrupted, next, |lowerer| lowerer.exit_stored(state, reason, graph[node].site));
        let result = (graph[node].ty != Type::Void).then(|| self.answer(machine_type(graph[node].ty)));
        self.rejoin(rejoin, result, true);
    }

    /// One comparison covers both a full stack and a request to stop.
    pub(super) fn poll(&mut self, node: Value, is_entry: bool) {
        let live = self.take_live();
        let (rejoin, slow) = (self.new_rejoin(&live, None), self.new_cold_block());
        let limit = self.thread_field(types::I64, offset_of!(Thread, limit));
        let must_stop = match is_entry {
            true => {
                let pointer = self.f.ins().get_stack_pointer(types::I64);
                self.f.ins().icmp(IntCC::UnsignedLessThan, pointer, limit)
            }
            false => self.f.ins().icmp_imm_s(IntCC::Equal, limit, -1),
        };
        self.leave_if(must_stop, slow);
        self.rejoin(&rejoin, None, false);
        self.f.switch_to_block(slow);
        let is_entry = self.word(is_entry.into());
        self.slow_path(node, (&live, &rejoin), (services::poll, &[is_entry]), Reason::AfterPause);
        self.continue_after(rejoin);
    }
}
