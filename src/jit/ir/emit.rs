//! Adding nodes to a graph, folded as they come.

use super::{Block, Comparison, Facts, Graph, Op, SiteId, StateId, Type, Value, fold};
use bromo_runtime::code::{Binary, Condition, Unary};
use bromo_runtime::object::Class;
use bromo_runtime::object::compiled::Reason;

/// How far back in its block an [`Appender`] looks for an equal node.
const RECENT_NODES: usize = 48;

/// A place at which nodes can be added.
pub trait Emit: Sized {
    fn graph(&self) -> &Graph;
    fn graph_mut(&mut self) -> &mut Graph;

    /// Adds a node that does not fold, or gives an equal one.
    fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value;

    /// The view of a reference that a node would take here.
    fn view(&self, value: Value) -> Value {
        value
    }

    /// What holds of a reference here.
    fn facts(&self, value: Value) -> Facts {
        self.graph()[self.view(value)].facts
    }

    /// A view of which `claim` holds, on the caller's word. Unless that is known already, it is pinned here.
    fn trusting(&mut self, value: Value, claim: Facts) -> Value {
        self.add(Op::Refine(claim), Type::Ref, &[value])
    }

    /// A reference with the tests of its class so far behind it, for code that was verified to get a narrower class.
    fn as_tested(&self, value: Value) -> Value {
        self.graph().class_view(self.view(value))
    }

    /// A reference that has been stored in an array of exactly this class, with the store's check behind it.
    fn as_element(&mut self, value: Value, array: &Class) -> Value {
        let component = array.component.filter(|component| !component.is_interface());
        component.map_or(value, |component| self.trusting(value, Facts::instance_or_null(component)))
    }

    fn add(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        self.fold(op, ty, inputs).unwrap_or_else(|| self.append(op, ty, inputs))
    }

    /// A simpler value that equals the operation, if there is one.
    fn fold(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Option<Value> {
        fold::fold(self, op, ty, inputs)
    }

    fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.graph_mut().constant(Op::Const(bits), ty)
    }

    /// An `Int` or a `Long`.
    fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.bits(ty, if ty == Type::Int { (value as u32).into() } else { value as u64 })
    }

    fn int(&mut self, value: i32) -> Value {
        self.integer(Type::Int, value.into())
    }

    fn long(&mut self, value: i64) -> Value {
        self.integer(Type::Long, value)
    }

    fn null(&mut self) -> Value {
        self.bits(Type::Ref, 0)
    }

    fn class(&mut self, class: &'static Class) -> Value {
        self.graph_mut().constant(Op::Class(class), Type::Class)
    }

    fn unary(&mut self, unary: Unary, input: Value) -> Value {
        self.add(Op::Unary(unary), Type::of(unary.result()), &[input])
    }

    fn binary(&mut self, binary: Binary, left: Value, right: Value) -> Value {
        self.add(Op::Binary(binary), Type::of(binary.result()), &[left, right])
    }

    fn binary_with(&mut self, binary: Binary, left: Value, right: i64) -> Value {
        let right = self.integer(Type::of(binary.right_operand()), right);
        self.binary(binary, left, right)
    }

    fn test(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.add(Op::Compare(comparison), Type::Int, &[left, right])
    }

    fn not(&mut self, condition: Value) -> Value {
        self.add(Op::Not, Type::Int, &[condition])
    }

    /// Compares integers or references.
    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        match condition {
            Condition::Eq => self.test(Comparison::Eq, left, right),
            Condition::Lt => self.test(Comparison::Lt, left, right),
            Condition::Gt => self.test(Comparison::Lt, right, left),
            Condition::Ne | Condition::Ge | Condition::Le => {
                let opposite = self.compare(condition.negated(), left, right);
                self.not(opposite)
            }
        }
    }

    fn compare_with(&mut self, condition: Condition, left: Value, right: i64) -> Value {
        let right = self.integer(self.graph()[left].ty, right);
        self.compare(condition, left, right)
    }

    fn is_non_null(&mut self, value: Value) -> Value {
        self.compare_with(Condition::Ne, value, 0)
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.add(Op::Select, self.graph()[if_true].ty, &[condition, if_true, if_false])
    }

    fn class_of(&mut self, object: Value) -> Value {
        self.add(Op::ClassOf, Type::Class, &[object])
    }

    /// The class that a `java.lang.Class` stands for.
    fn class_in(&mut self, mirror: Value) -> Value {
        self.add(Op::Mirrored, Type::Class, &[mirror])
    }

    fn length(&mut self, array: Value) -> Value {
        self.add(Op::Length, Type::Int, &[array])
    }
}

/// Adds nodes at the end of a block.
pub struct Appender<'a> {
    pub graph: &'a mut Graph,
    pub block: Block,
    pub site: SiteId,
}

impl Appender<'_> {
    pub fn guard(&mut self, condition: Value, reason: Reason, state: StateId) {
        if self.graph.bits(condition) != Some(1) {
            let guard = self.append(Op::Guard(reason), Type::Proof, &[condition]);
            self.graph[guard].state = Some(state);
        }
    }
}

impl Emit for Appender<'_> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn graph_mut(&mut self) -> &mut Graph {
        self.graph
    }

    fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let mut recent = self.graph[self.block].nodes.iter().rev().take(if op.is_pure() { RECENT_NODES } else { 0 });
        if let Some(&equal) = recent.find(|&&node| self.graph.parts(node) == (op, inputs) && self.graph[node].ty == ty)
        {
            return equal;
        }
        let node = self.graph.new_node(op, ty, inputs, self.site);
        self.graph.place(self.block, node);
        node
    }
}
