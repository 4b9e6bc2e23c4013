//! Frame states, and the nodes that need one or end one.
//!
//! Guards share a state until the next side effect. The interpreter then starts a little early and
//! repeats work that nobody can observe, and the machine code keeps far fewer values for it.

use super::{Activation, Builder, Step};
use crate::jit::ir::{End, Node, Op, State, StateId, Test, Type, Value};
use bromo_runtime::code::RegisterSet;
use bromo_runtime::object::compiled::Reason;

/// A state since which nothing has had a side effect.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Resume {
    state: StateId,
    /// It cannot name an object that was allocated by this value or a later one.
    pub first_unseen: Value,
}

impl Builder {
    fn new_state(&mut self, depth: usize, live: RegisterSet) -> StateId {
        let (site, caller) = (self.site_of(depth), depth.checked_sub(1).map(|outer| self.state_during_in(outer)));
        let Activation { registers: values, arrays, .. } = &self.frames[depth];
        let named = live.iter().filter(|&register| arrays.as_ref().is_none_or(|arrays| !arrays.hold(register)));
        let named = named.filter_map(|register| Some((register, self.graph.root(values[usize::from(register)]?))));
        let registers = named.chain(arrays.iter().flat_map(|arrays| arrays.in_state())).collect();
        self.graph.states.push(State { site, caller, registers, removed: Vec::new() })
    }

    /// The state once the current instruction has begun, and will return or throw.
    pub(super) fn state_during(&mut self) -> StateId {
        self.state_during_in(self.frames.len() - 1)
    }

    fn state_during_in(&mut self, depth: usize) -> StateId {
        let Activation { code, pc, during_call, .. } = self.frames[depth];
        let state = during_call.unwrap_or_else(|| self.new_state(depth, code.live_across(pc)));
        *self.frames[depth].during_call.insert(state)
    }

    /// A state from which the interpreter would get here. The current instruction has had no effect yet.
    pub(super) fn resume_state(&mut self) -> StateId {
        let resume = self.here.resume.unwrap_or_else(|| {
            let state = self.new_state(self.frames.len() - 1, self.code().live_before(self.frame().pc));
            Resume { state, first_unseen: self.graph.nodes.next_key() }
        });
        self.here.resume.insert(resume).state
    }

    /// Lets escape analysis allocate here.
    pub(super) fn allow_allocation(&mut self) {
        if self.has_allocated {
            let state = self.resume_state();
            self.push_node(Op::Resume, Type::Void, &[], Some(state));
        }
    }

    /// Comes before a node through which any of these might escape.
    pub(super) fn allow_escape(&mut self, values: &[Value]) {
        let may_be_new = |node: &Node| {
            node.ty == Type::Ref && (node.op.is_allocation() || matches!(node.op, Op::Param | Op::Load(_)))
        };
        if values.iter().any(|&value| may_be_new(&self.graph[self.graph.root(value)])) {
            self.allow_allocation();
        }
    }

    /// Adds a node that may exit, after which the interpreter does its work again.
    pub(super) fn pausing(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        self.has_allocated |= op.is_allocation();
        let state = self.resume_state();
        self.push_node(op, ty, inputs, Some(state))
    }

    /// Adds a node that must not run twice.
    pub(super) fn effect(&mut self, op: Op, ty: Type, inputs: &[Value], state: Option<StateId>) -> Value {
        self.allow_escape(inputs);
        self.here.resume = None;
        self.push_node(op, ty, inputs, state)
    }

    pub(super) fn exit<T>(&mut self, reason: Reason) -> Step<T> {
        let (state, site) = (self.resume_state(), self.site());
        Err(self.end_block(End::Exit { reason, state, site }))
    }

    pub(super) fn guard(&mut self, condition: Value, reason: Reason) -> Step {
        match self.graph.bits(condition) {
            Some(0) => return self.exit(reason),
            Some(_) => {}
            None => {
                let guard = self.pausing(Op::Guard(reason), Type::Proof, &[condition]);
                self.known.assume(&mut self.graph, condition, true, Test::Guard(guard));
            }
        }
        Ok(())
    }
}
