//! What the code that dominates a point has already computed, tested and refined.

use super::{Alias, Block, Comparison, DominatorPath, Facts, Graph, Node, Op, SiteId, Type, Value, Values};
use bromo_runtime::object::Kind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An operation on some objects and numbers, whichever views of them it takes.
#[derive(PartialEq, Eq, Hash)]
pub struct Expression {
    op: Op,
    inputs: Values,
    /// For a load, a number that changes whenever its memory may.
    version: u32,
}

impl Expression {
    pub fn new(graph: &Graph, op: Op, inputs: &[Value], version: u32) -> Expression {
        let identity = |&input: &Value| match op {
            // Its result has all that its inputs say.
            Op::Select => input,
            // An array's class vouches for its elements, so one that is loaded after a cast says more than one before.
            Op::Load(access) if access.alias == Alias::Element(Kind::Reference) => graph.class_view(input),
            _ => graph.root(input),
        };
        Expression { op, inputs: inputs.iter().map(identity).collect(), version }
    }
}

/// How a condition came to be known.
#[derive(Clone, Copy)]
pub enum Test {
    Guard(Value),
    /// The one edge into this block is taken only then.
    Edge(Block),
}

impl Test {
    fn proof(self, graph: &mut Graph, site: SiteId) -> Value {
        match self {
            Test::Guard(guard) => guard,
            Test::Edge(block) => graph.anchor(block, 0, site),
        }
    }
}

/// What a test has found out about a reference.
pub struct Claim {
    object: Value,
    facts: Facts,
    test: Test,
    site: SiteId,
}

type Entries<T> = SmallVec<[(Block, T); 2]>;

/// Each entry is tagged with a block, and counts where that block dominates.
#[derive(Default)]
pub struct Known {
    pub path: DominatorPath,
    expressions: FxHashMap<Expression, (Block, Value)>,
    truths: FxHashMap<Value, Entries<(bool, Test)>>,
    /// By root. Each is a view of the last one before it that dominates it.
    views: FxHashMap<Value, Entries<Value>>,
}

impl Known {
    pub fn find(&self, expression: &Expression) -> Option<Value> {
        self.expressions.get(expression).filter(|(block, _)| self.path.contains(*block)).map(|found| found.1)
    }

    pub fn remember(&mut self, expression: Expression, value: Value) {
        self.expressions.insert(expression, (self.path.current(), value));
    }

    fn tested(&self, condition: Value) -> Option<(bool, Test)> {
        self.path.latest(self.truths.get(&condition)?)
    }

    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.tested(condition).map(|(holds, _)| holds)
    }

    /// The view of a reference that says the most here. Any other value is its own.
    pub fn view(&self, graph: &Graph, value: Value) -> Value {
        if graph[value].ty != Type::Ref || graph[value].op.is_constant() {
            return value;
        }
        let mut views = self.views.get(&graph.root(value)).into_iter().flatten().rev();
        views.find(|(block, _)| self.path.contains(*block)).map_or(value, |view| view.1)
    }

    /// Puts a node at the end of a block, with the best views of its inputs and the earliest proof that there is.
    pub fn place(&mut self, graph: &mut Graph, block: Block, node: Value) {
        for index in 0..graph[node].inputs.len() {
            graph[node].inputs[index] = self.view(graph, graph[node].inputs[index]);
        }
        if let Some(test) = self.test_that_protects(graph, node) {
            graph[node].proof = Some(test.proof(graph, graph[node].site));
        }
        graph.place(block, node);
        if let (Op::Refine(claim), &[under]) = graph.parts(node) {
            graph[node].facts = graph[under].facts.and(claim);
            self.views.entry(graph.root(under)).or_default().push((block, node));
        }
    }

    /// The test that an element's index is within bounds, or that a divisor is not zero.
    fn test_that_protects(&self, graph: &mut Graph, node: Value) -> Option<Test> {
        let Node { op, ty, .. } = graph[node];
        let (comparison, operands, wanted) = match (op, op.access(), &graph[node].inputs[..]) {
            (Op::Binary(binary), _, &[_, divisor]) if binary.is_division() => {
                (Comparison::Eq, [divisor, graph.zero(ty)], false)
            }
            (_, Some(access), inputs) if access.is_whole_element() => {
                let &[array, index] = op.place(inputs) else { return None };
                (Comparison::Below, [index, self.length(graph, array)?], true)
            }
            _ => return None,
        };
        let condition = self.find(&Expression::new(graph, Op::Compare(comparison), &operands, 0))?;
        self.tested(condition).filter(|&(holds, _)| holds == wanted).map(|(_, test)| test)
    }

    fn length(&self, graph: &mut Graph, array: Value) -> Option<Value> {
        match (graph.parts(graph.root(array)), graph.known_length(array)) {
            ((Op::NewArray(_), &[_, length]), _) => Some(length),
            (_, Some(length)) => Some(graph.constant(Op::Const(length as u64), Type::Int)),
            _ => self.find(&Expression::new(graph, Op::Length, &[array], 0)),
        }
    }

    /// Notes that from here on `condition` holds, or does not, and refines the reference that it is about.
    pub fn assume(&mut self, graph: &mut Graph, condition: Value, holds: bool, test: Test) {
        self.note(graph, condition, holds, test).into_iter().for_each(|claim| self.refine(graph, claim));
    }

    /// The first half of that.
    pub fn note(&mut self, graph: &Graph, condition: Value, holds: bool, test: Test) -> Option<Claim> {
        let (condition, is_same) = graph.peel_not(condition);
        if graph[condition].op.is_constant() {
            return None;
        }
        self.truths.entry(condition).or_default().push((self.path.current(), (holds == is_same, test)));
        let (object, facts) = claim_of(graph, condition, holds == is_same)?;
        Some(Claim { object, facts, test, site: graph[condition].site })
    }

    /// Makes a view that shows the claim, unless there is one.
    pub fn refine(&mut self, graph: &mut Graph, Claim { object, facts, test, site }: Claim) {
        if !graph.shows(self.view(graph, object), facts) {
            let view = graph.new_node(Op::Refine(facts), Type::Ref, &[object], site);
            graph[view].proof = Some(test.proof(graph, site));
            self.place(graph, self.path.current(), view);
        }
    }
}

/// What a condition's outcome says of a reference.
fn claim_of(graph: &Graph, condition: Value, holds: bool) -> Option<(Value, Facts)> {
    let (op, &[left, right]) = graph.parts(condition) else { return None };
    let object = if let (Op::ClassOf, &[object]) = graph.parts(left) { Some(object) } else { None };
    match (op, holds, graph.class(right)) {
        (Op::Compare(Comparison::Eq), false, _) if graph[right].ty == Type::Ref => {
            graph.bits(right).map(|_| (left, Facts::NON_NULL))
        }
        (Op::Compare(Comparison::Eq), true, Some(class)) => Some((object?, Facts::exactly(class))),
        (Op::IsSubtype, true, Some(class)) => Some((object?, Facts::instance_or_null(class))),
        (Op::InstanceOf { null }, true, Some(class)) => {
            Some((left, Facts { is_non_null: !null, ..Facts::instance_or_null(class) }))
        }
        (Op::InstanceOf { null }, ..) if holds != null => Some((left, Facts::NON_NULL)),
        _ => None,
    }
}
