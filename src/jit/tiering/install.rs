//! The last step of a compilation: checks what the code assumes, and lets calls or a loop reach it.

use super::backend::Placed;
use super::cache::Piece;
use super::failure::Failure;
use super::samples::Samples;
use crate::jit::build::{Dependencies, Terms};
use crate::jit::saved::Image;
use bromo_runtime::arch;
use bromo_runtime::code::Pc;
use bromo_runtime::object::compiled::{self, CompiledCode};
use bromo_runtime::object::{Code, Method, known};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// What the compiler keeps with each piece of code.
pub struct Installed {
    _memory: Piece,
    pub terms: Terms,
    /// The size of its graph.
    pub nodes: usize,
    /// How often a failed guess has sent it to the interpreter.
    pub exits: AtomicU32,
    pub errands: AtomicUsize,
    pub samples: Mutex<Samples>,
}

impl Installed {
    pub fn of(code: &CompiledCode) -> &Installed {
        code.installed.downcast_ref().expect("all code is installed here")
    }
}

/// Reaches no safepoint, so nothing that the code assumes can change between the checks and its first use.
pub fn install(
    code: &'static Code,
    loop_entry: Option<Pc>,
    terms: &Terms,
    Placed { piece, constants, image: Image { tables, slots_below_frame, classes, nodes, expected_gaps, .. } }: Placed,
    Dependencies { objects, assumptions, inlined, intrinsics, call_site_targets, .. }: Dependencies,
) -> Result<&'static CompiledCode, Failure> {
    let has_target = |&[site, target]: &[u32; 2]| {
        objects[site as usize].obj().get(&known::CALL_SITE_TARGET) == objects[target as usize].obj()
    };
    // A frame may go on looping in superseded code, but no call starts there.
    let is_current = (loop_entry.is_some() || code.is_current())
        && inlined.iter().all(|callee| callee.is_current())
        && !intrinsics.iter().any(|method| method.is_rewritten());
    let is_armed = inlined.iter().chain([&code]).any(|it| it.is_armed()) || intrinsics.iter().any(|it| it.is_armed());
    if !is_current
        || is_armed
        || !assumptions.iter().all(|assumption| assumption.rely())
        || !call_site_targets.iter().all(has_target)
    {
        return Err(Failure::Outdated);
    }
    constants.iter().zip(&objects).for_each(|(root, object)| root.set(object.obj()));
    let bodies = inlined.iter().chain([&code]).map(|code| code.method);
    let contents: BTreeSet<_> = bodies.chain(intrinsics).map(Method::address).collect();
    let (retired, invalid, has_exited, hidden_frames, keeper, exits, errands) = Default::default();
    let new = compiled::register(CompiledCode {
        method: code.method,
        source: code,
        contents: Vec::from_iter(contents).into(),
        loop_entry,
        range: piece.range.clone(),
        installed: Box::new(Installed {
            _memory: piece,
            terms: terms.clone(),
            nodes,
            exits,
            errands,
            samples: Mutex::new(Samples::new(expected_gaps)),
        }),
        constants,
        classes: classes.into(),
        assumptions: assumptions.into(),
        call_site_targets: call_site_targets.into(),
        slots_below_frame,
        tables,
        retired,
        invalid,
        has_exited,
        hidden_frames,
        keeper,
    });
    arch::code_written(new.range.clone());
    match loop_entry {
        Some(_) => code.add_loop_entry(new),
        None => code.method.entry.store(new.range.start, Release),
    }
    Ok(new)
}
