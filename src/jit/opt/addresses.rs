//! Computes the fixed part of an element's address ahead of its loop.
//!
//! In `array[counter + base]` only the counter changes. Without a safepoint in the loop no array moves, so the address
//! of `array[base]` stays good, and each access is one instruction from there.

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
            }
        }
    }
}
