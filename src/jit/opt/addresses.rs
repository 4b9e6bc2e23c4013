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
        let (varying, mut addresses) = (looped.values(graph), FxHashMap::default());
        if varying.members().iter().any(|&node| graph[node].op.is_safepoint()) {
            continue;
        }
        for &node in varying.members() {
            let (op, inputs) = graph.parts(node);
            if let Some(Access { alias: Alias::Element(_), shift, .. }) = op.access()
                && let &[array, index] = op.place(inputs)
                && let (Op::Binary(LAdd), &[from, base]) = graph.parts(index)
                && (from, graph[array].ty) == (counter, Type::Ref)
                && !varying.contains(array)
                && !varying.contains(base)
            {
                let address = *addresses.entry((graph.root(array), base, shift)).or_insert_with(|| {
                    let mut e = Appender { graph, block, site };
                    let bytes = e.binary_with(LShl, base, shift.into());
                    e.append(Op::Address, Type::Address, &[array, bytes])
                });
                graph[node].inputs[..2].copy_from_slice(&[address, counter]);
            } else {
                step_through_buffer(&mut Appender { graph, block, site }, &varying, counter, node);
            }
        }
    }
}

/// Makes an element's access of one that `Unsafe` makes at an offset in bytes, if that goes up by its size.
fn step_through_buffer(e: &mut Appender, varying: &ValueSet, counter: Value, node: Value) -> Option<()> {
    let (Op::Load(access) | Op::Store(access), &[object, offset, ..]) = e.graph.parts(node) else { return None };
    let is_raw = matches!(access, Access { alias: Alias::Raw(_), shift: 0, .. }) && e.graph[object].ty == Type::Ref;
    (is_raw && !varying.contains(object)).then_some(())?;
    let offset =
        Affine::of(e, varying, &|_, it| it == counter, offset).filter(|it| it.scale == access.kind.size() as i64)?;
    // Accesses from one address are seen to keep their distance.
    let is_same = |&&it: &&Value| e.graph.parts(it) == (Op::Address, &[object, offset.base][..]);
    let made =
        e.graph[e.block].nodes.iter().rev().take_while(|&&it| !e.graph[it].op.is_safepoint()).find(is_same).copied();
    let address = made.unwrap_or_else(|| e.append(Op::Address, Type::Address, &[object, offset.base]));
    let (node, access) = (&mut e.graph[node], Access { shift: access.kind.shift() as u8, ..access });
    node.op = if let Op::Load(_) = node.op { Op::Load(access) } else { Op::Store(access) };
    node.inputs[..2].copy_from_slice(&[address, counter]);
    Some(())
}
