//! Computes the fixed part of an element's address ahead of its loop.
//!
//! In `array[counter + base]` only the counter changes. Without a safepoint in the loop no array moves, so the address
//! of `array[base]` stays good, and each access is one instruction from there.

use super::affine::Affine;
use super::counted::Counted;
use crate::jit::ir::*;
use bromo_runtime::code::Binary::{LAdd, LShl};
use rustc_hash::FxHashMap;

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    for looped in Loops::of(graph, &flow).innermost() {
        let Ok(Counted { counter, preheader: block, site, .. }) = Counted::of(graph, looped) else { continue };
        let varying = looped.values(graph);
        if varying.members().iter().any(|&node| graph[node].op.is_safepoint()) {
            continue;
        }
        let e = Appender { graph, block, site };
        let mut stepper = Stepper { e, varying: &varying, counter, addresses: FxHashMap::default() };
        for &node in varying.members() {
            stepper.step_through_array(node).or_else(|| stepper.step_through_buffer(node));
        }
    }
}

struct Stepper<'a> {
    /// Ahead of the loop.
    e: Appender<'a>,
    varying: &'a ValueSet,
    counter: Value,
    /// By object, base and shift. Accesses from one address are seen to keep their distance.
    addresses: FxHashMap<(Value, Value, u8), Value>,
}

impl Stepper<'_> {
    fn step_through_array(&mut self, node: Value) -> Option<()> {
        let (graph, (op, inputs)) = (&*self.e.graph, self.e.graph.parts(node));
        let Access { alias: Alias::Element(_), shift, .. } = op.access()? else { return None };
        let &[array, index] = op.place(inputs) else { return None };
        let (Op::Binary(LAdd), &[from, base]) = graph.parts(index) else { return None };
        let is_fixed = !self.varying.contains(array) && !self.varying.contains(base);
        (is_fixed && (from, graph[array].ty) == (self.counter, Type::Ref))
            .then(|| self.step_from(node, array, base, shift))
    }

    /// Makes an element's access of one that `Unsafe` makes at an offset in bytes, if that goes up by its size.
    fn step_through_buffer(&mut self, node: Value) -> Option<()> {
        let (graph, counter) = (&*self.e.graph, self.counter);
        let (Op::Load(access) | Op::Store(access), &[object, offset, ..]) = graph.parts(node) else { return None };
        let is_raw = matches!(access, Access { alias: Alias::Raw(_), shift: 0, .. }) && graph[object].ty == Type::Ref;
        (is_raw && !self.varying.contains(object)).then_some(())?;
        let offset = Affine::of(&mut self.e, self.varying, &|_, it| it == counter, offset)
            .filter(|it| it.scale == access.kind.size() as i64)?;
        self.step_from(node, object, offset.base, 0);
        let (node, access) = (&mut self.e.graph[node], Access { shift: access.kind.shift() as u8, ..access });
        node.op = if let Op::Load(_) = node.op { Op::Load(access) } else { Op::Store(access) };
        Some(())
    }

    /// Makes the access count from the address that lies `base << shift` bytes into the object.
    fn step_from(&mut self, node: Value, object: Value, base: Value, shift: u8) {
        let e = &mut self.e;
        let address = *self.addresses.entry((e.graph.root(object), base, shift)).or_insert_with(|| {
            let bytes = e.binary_with(LShl, base, shift.into());
            e.append(Op::Address, Type::Address, &[object, bytes])
        });
        e.graph[node].inputs[..2].copy_from_slice(&[address, self.counter]);
    }
}
