//! What makes a node safe, as part of the node.
//!
//! A load must not run above the check that protects it. Rather than have each pass work that link out again, the
//! graph holds it, so that moving a node is right wherever its inputs and its proof are available.
//!
//! A *proof* is a value that costs no code. A guard gives one: its condition holds from there on. An [`Op::Anchor`]
//! gives one for whatever holds at its own place, such as the condition of the branch that leads there, and never
//! moves. A pass that removes a check turns it into an anchor, which is right whatever the pass's reasons were.
//!
//! [`Op::Refine`] takes a reference and a proof, and gives a *view*: the same object, with more facts. Accesses take
//! views, and the reference under all of them is their *root*. An element's access and a division take a proof
//! themselves, of the index or the divisor.
//!
//! ```text
//! v3 = Guard(Null) v2
//! v4 = Refine(non-null) v0 by v3
//! v5 = Length v4
//! v6 = Below v1, v5
//! v7 = Guard(Bounds) v6
//! v8 = Load Int+16 v4, v1 by v7
//! ```
//!
//! A reference also has the class that the verifier found for it, from its definition on. So whoever replaces one by
//! a reference that was not verified alike must say [`Emit::trusting`](super::Emit::trusting).

use super::{Alias, Block, Facts, Graph, Op, SiteId, Type, Value};

impl Graph {
    /// A reference and each that it is a view of, down to the root.
    fn views(&self, value: Value) -> impl Iterator<Item = Value> {
        let under = |&view: &Value| matches!(self[view].op, Op::Refine(_)).then(|| self[view].inputs[0]);
        std::iter::successors(Some(value), under)
    }

    /// What stands for an object's identity. Any other value is its own root.
    pub fn root(&self, value: Value) -> Value {
        self.views(value).last().unwrap_or(value)
    }

    /// The view that last said something of the class, or else the root.
    pub fn class_view(&self, value: Value) -> Value {
        let says_class = |&view: &Value| !matches!(self[view].op, Op::Refine(Facts { class: None, .. }));
        self.views(value).find(says_class).unwrap_or(value)
    }

    /// Whether a claim holds of a reference wherever that is available.
    pub fn shows(&self, value: Value, claim: Facts) -> bool {
        let shows_class = |view: Value| match self[view].op {
            Op::Const(_) => true,
            Op::Refine(earlier) if earlier.implies_class_of(claim) => true,
            _ => self[view].facts.implies_class_of(claim),
        };
        (self[value].facts.is_non_null || !claim.is_non_null) && self.views(value).any(shows_class)
    }

    /// An array's length, if it need not be loaded.
    pub fn known_length(&self, array: Value) -> Option<i64> {
        match self.parts(self.root(array)) {
            (Op::NewArray(_), &[_, length]) => self.integer(length),
            _ => self.object(array)?.length.map(i64::from),
        }
    }

    /// Whether its inputs alone leave it open that a node is safe.
    pub fn needs_proof(&self, node: Value) -> bool {
        let (op, inputs) = self.parts(node);
        self.has_proofs
            && match (op, op.access()) {
                (Op::Refine(_), _) => true,
                (Op::Binary(binary), _) => binary.is_division() && self.integer(inputs[1]).is_none_or(|it| it == 0),
                (_, None) => false,
                (_, Some(access)) => match *op.place(inputs) {
                    [array, index] if access.is_whole_element() && self[index].ty == Type::Int => {
                        let within = self.integer(index).zip(self.known_length(array));
                        !within.is_some_and(|(index, length)| (0..length).contains(&index))
                    }
                    [_] => access.alias == Alias::Any,
                    _ => true,
                },
            }
    }

    /// Puts a node at the end of a block. If it lacks a proof that it needs, it is pinned there.
    pub fn place(&mut self, block: Block, node: Value) {
        if !self.needs_proof(node) {
            self[node].proof = None;
        } else if self[node].proof.is_none() {
            self[node].proof = Some(self.anchor(block, self[block].nodes.len(), self[node].site));
        }
        self[block].nodes.push(node);
    }

    /// An anchor after so many of a block's nodes.
    pub fn anchor(&mut self, block: Block, place: usize, site: SiteId) -> Value {
        let nodes = &self[block].nodes;
        let mut beside = nodes[..place].last().into_iter().chain(nodes.get(place));
        beside.find(|&&node| self[node].op == Op::Anchor).copied().unwrap_or_else(|| {
            let anchor = self.new_node(Op::Anchor, Type::Proof, &[], site);
            self[block].nodes.insert(place, anchor);
            anchor
        })
    }

    /// Removes the test of a guard that cannot fail where it is. What it protects stays below that place.
    pub fn settle_guard(&mut self, guard: Value) {
        let node = &mut self[guard];
        (node.op, node.state) = (Op::Anchor, None);
        node.inputs.clear();
    }
}
