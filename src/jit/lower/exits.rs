//! The ways back to the interpreter, and the tables that describe frames to the runtime.

use super::finish::SAFEPOINT;
use super::{Lowerer, machine_type};
use crate::jit::ir::{Op, Presence, SiteId, StateId, Type, Value};
use bromo_runtime::interpreter::{debugger, services};
use bromo_runtime::object::Kind;
use bromo_runtime::object::compiled::{Exit, Location, Reason, RemovedObject, Safepoint, Scope};
use bromo_runtime::options;
use bromo_runtime::thread::Thread;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc, types};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::mem::offset_of;

#[derive(Default)]
pub(super) struct Scopes {
    of_site: SecondaryMap<SiteId, Option<u32>>,
    of_state: SecondaryMap<StateId, Option<u32>>,
}

impl Lowerer<'_> {
    fn new_scope(&mut self, site: SiteId, caller: Option<u32>, first_register: usize) -> u32 {
        let (site, registers) = (self.graph.sites[site], first_register as u32..self.tables.registers.len() as u32);
        let bci = site.code.note(site.pc).bci;
        self.tables.scopes.push(Scope { code: site.code, pc: site.pc, bci, caller, registers });
        self.tables.scopes.len() as u32 - 1
    }

    /// A scope that says only where the code is.
    fn site_scope(&mut self, site: SiteId) -> u32 {
        self.scopes.of_site[site].unwrap_or_else(|| {
            let caller = self.graph.sites[site].caller.map(|caller| self.site_scope(caller));
            let scope = self.new_scope(site, caller, self.tables.registers.len());
            *self.scopes.of_site[site].insert(scope)
        })
    }

    pub(super) fn locate(&mut self, site: SiteId) {
        let scope = self.site_scope(site);
        self.f.set_srcloc(SourceLoc::new(scope));
    }

    /// Makes a safepoint of the call that `emit` adds. `live` is in its slots.
    pub(super) fn safepoint<R>(&mut self, node: Value, live: &[Value], emit: impl FnOnce(&mut Self) -> R) -> R {
        let (graph, first) = (self.graph, self.tables.reference_slots.len() as u32);
        let references = live.iter().filter(|&&value| graph[value].ty == Type::Ref);
        self.tables.reference_slots.extend(references.map(|&value| self.slots.of(value)));
        // The exit that follows the call shares this scope, so it costs nothing more.
        let state = self.state_scope(self.state_of(node));
        // A debugger must see the frames whose registers it reads.
        let scope = if debugger::is_present() { state } else { self.site_scope(graph[node].site) };
        let before = self.f.srcloc();
        self.f.set_srcloc(SourceLoc::new(self.tables.safepoints.len() as u32 | SAFEPOINT));
        let references = first..self.tables.reference_slots.len() as u32;
        self.tables.safepoints.push(Safepoint { return_offset: 0, scope, state, references });
        let result = emit(self);
        self.f.set_srcloc(before);
        result
    }

    fn state_scope(&mut self, state: StateId) -> u32 {
        if let Some(known) = self.scopes.of_state[state] {
            return known;
        }
        let (removed, first) = (&self.graph.states[state].removed, self.tables.objects.len() as u32);
        let virtuals =
            removed.iter().filter_map(|it| if let Presence::Virtual(object) = &it.1 { Some(object) } else { None });
        for object in virtuals {
            let (graph, mut fields) = (self.graph, Vec::new());
            for &(access, value) in object.fields.iter().filter(|field| graph.bits(field.1) != Some(0)) {
                let offset = access.offset as u32;
                if let Type::Vector(_) = graph[value].ty {
                    let slot = self.slots.of(value);
                    let half =
                        |at: u16| (offset + u32::from(at) * 8, Kind::Long, Location::Slot(slot + at, Kind::Long));
                    fields.extend([0, 1].map(half));
                } else {
                    fields.push((offset, access.kind, self.location(value, removed, first)));
                }
            }
            let shared_boxes = object.shared_boxes.map(|boxes| self.location(boxes, removed, first));
            let (class, length, locks) = (object.class, object.length, object.locks);
            self.tables.objects.push(RemovedObject { class, length, fields: fields.into(), locks, shared_boxes });
        }
        let scope = self.frame_scope(state, removed, first).0;
        *self.scopes.of_state[state].insert(scope)
    }

    /// Also says whether the scope can serve other exits, which it can unless it names removed objects.
    fn frame_scope(&mut self, id: StateId, removed: &[(Value, Presence)], first_object: u32) -> (u32, bool) {
        let (graph, state) = (self.graph, &self.graph.states[id]);
        if let Some(known) = self.scopes.of_state[id].filter(|_| state.removed.is_empty()) {
            return (known, true);
        }
        let caller = state.caller.map(|caller| self.frame_scope(caller, removed, first_object));
        let first = self.tables.registers.len();
        for &(register, value) in &state.registers {
            let location = self.location(value, removed, first_object);
            self.tables.registers.push((register, location));
        }
        let scope = self.new_scope(state.site, caller.map(|it| it.0), first);
        let is_shared = caller.is_none_or(|it| it.1) && state.registers.iter().all(|it| graph[it.1].op != Op::Removed);
        self.scopes.of_state[id] = is_shared.then_some(scope);
        (scope, is_shared)
    }

    fn location(&mut self, value: Value, removed: &[(Value, Presence)], first_object: u32) -> Location {
        match self.graph[value].op {
            Op::Const(bits) => {
                u32::try_from(bits).map_or(Location::Wide(bits as u32, (bits >> 32) as u32), Location::Bits)
            }
            Op::Object(index) => Location::Constant(index),
            Op::Removed => {
                let place = removed.iter().position(|it| it.0 == value).expect("a state describes its removed objects");
                let earlier = removed[..place].iter().filter(|it| matches!(it.1, Presence::Virtual(_))).count();
                match removed[place].1 {
                    Presence::Allocated(allocation) => self.location(allocation, removed, first_object),
                    Presence::Virtual(_) => Location::Removed(first_object + earlier as u32),
                }
            }
            _ => Location::Slot(self.slots.of(value), self.graph[value].ty.kind()),
        }
    }

    fn exit_number(&mut self, state: StateId, reason: Reason, site: SiteId, flags: u32) -> clif::Value {
        let exit = Exit { scope: self.state_scope(state), cause: self.site_scope(site), reason };
        self.tables.exits.push(exit);
        self.word((self.tables.exits.len() - 1) | flags as usize)
    }

    /// The state's values that are not in their slots.
    pub(super) fn unstored_in(&self, state: StateId) -> SmallVec<[Value; 16]> {
        let mut values = SmallVec::<[Value; 16]>::new();
        for frame in self.graph.frames(state) {
            self.graph.states[frame].for_each_value(|value| {
                if !self.graph[value].op.is_constant()
                    && !self.places.stored.contains(value)
                    && !values.contains(&value)
                {
                    values.push(value);
                }
            });
        }
        values
    }

    /// Ends the block by leaving for the interpreter. `result` is that of a call that has just returned.
    pub(super) fn exit(&mut self, state: StateId, reason: Reason, site: SiteId, result: Option<clif::Value>) {
        let number = self.exit_number(state, reason, site, 0);
        self.store_and_leave(state, number, result);
    }

    /// The same, on a path that has stored the state already.
    pub(super) fn exit_stored(&mut self, state: StateId, reason: Reason, site: SiteId) {
        let number = self.exit_number(state, reason, site, 0);
        self.leave(number, None);
    }

    fn store_and_leave(&mut self, state: StateId, mut number: clif::Value, result: Option<clif::Value>) {
        if let Some((_, stub)) = self.places.exit_stub.filter(|stub| stub.0 == state && result.is_none()) {
            return self.jump(stub, &[number]);
        }
        let unstored = self.unstored_in(state);
        if !unstored.is_empty() && result.is_none() {
            let stub = self.new_cold_block();
            self.jump(stub, &[number]);
            number = self.f.append_block_param(stub, types::I64);
            self.f.switch_to_block(stub);
            self.places.exit_stub = Some((state, stub));
        }
        unstored.into_iter().for_each(|value| self.store_aside(value));
        self.leave(number, result);
    }

    fn leave(&mut self, number: clif::Value, result: Option<clif::Value>) {
        let kind = usize::from(result.is_some());
        let block = self.exit_blocks[kind].unwrap_or_else(|| self.new_cold_block());
        self.exit_blocks[kind] = Some(block);
        let args: SmallVec<[_; 2]> = [number].into_iter().chain(result.map(|result| self.as_word(result))).collect();
        self.jump(block, &args);
    }

    /// The interpreter finishes the call, and this frame returns its result.
    pub(super) fn fill_exit_blocks(&mut self) {
        for (has_result, block) in [false, true].into_iter().zip(self.exit_blocks) {
            let Some(block) = block else { continue };
            let number = self.f.append_block_param(block, types::I64);
            let result = if has_result { self.f.append_block_param(block, types::I64) } else { number };
            self.f.switch_to_block(block);
            let answer = self.call_runtime(services::leave, [number, result], self.result);
            self.f.ins().return_(answer.as_slice());
        }
    }

    /// Under `-XX:+DeoptimizeALot`, now and then takes a node's exit for no reason.
    pub(super) fn stress(&mut self, node: Value, reason: Reason, result: Option<clif::Value>) {
        if !options::get().jit.deoptimize_a_lot {
            return;
        }
        let offset = offset_of!(Thread, stack.checks_until_stress);
        let before = self.thread_field(types::I32, offset);
        let after = self.f.ins().iadd_imm_s(before, -1);
        self.set_thread_field(offset, after);
        let (is_due, forced, next) =
            (self.f.ins().icmp_imm_s(IntCC::SignedLessThan, after, 0), self.new_cold_block(), self.new_block());
        self.f.ins().brif(is_due, forced, &[], next, &[]);
        self.f.switch_to_block(forced);
        let number = self.exit_number(self.state_of(node), reason, self.graph[node].site, services::FORCED);
        self.store_and_leave(self.state_of(node), number, result);
        self.f.switch_to_block(next);
    }

    /// A value as an interpreter's register holds it.
    pub(super) fn as_word(&mut self, value: clif::Value) -> clif::Value {
        let ty = self.f.func.dfg.value_type(value);
        let integer = if ty.is_float() { self.f.ins().bitcast(ty.as_int(), MemFlagsData::new(), value) } else { value };
        if ty.bits() < machine_type(Type::Long).bits() { self.f.ins().uextend(types::I64, integer) } else { integer }
    }
}
