//! Fused instructions: one handler runs an instruction and the next, with no dispatch between them.
//!
//! An instruction is stored with a *form*: its [`Op`] alone, or its `Op` and that of its successor. The successor
//! stays in place, so jumps to it, profiles and the compiler see nothing of this.

use super::instruction::OPS;
use super::{Op, Pc, RegisterCode};

/// Hands a macro the operations that fuse: any leader with any follower. They are those that run most often,
/// and linking never changes one of them into another.
macro_rules! with_fusions {
    ($callback:ident) => {
        $callback! {
            leaders [
                Move Const IAdd IAddImm DMul ArrayLength LoadInt LoadRef GetField32 GetFieldRef PutFieldRef GetStaticRef
            ]
            followers [
                Move Const IAdd IAddImm DAdd ArrayLength LoadInt LoadDouble LoadRef GetField32 GetFieldRef PutField32
                PutFieldRef IfGe IfEqImm IfNull IfNotNull Goto Loop Return ReturnVoid Probe
            ]
        }
    };
}
pub(crate) use with_fusions;

macro_rules! define {
    (leaders [$($leader:ident)*] followers [$($follower:ident)*]) => {
        const LEADERS: &[Op] = &[$(Op::$leader),*];
        const FOLLOWERS: &[Op] = &[$(Op::$follower),*];
    };
}
with_fusions!(define);

/// The plain forms come first, in the order of `Op`; then a row of followers for each leader.
pub const FORM_COUNT: usize = OPS.len() + LEADERS.len() * FOLLOWERS.len();

/// The `Op` that each form starts with.
pub(super) static OP_OF_FORM: [Op; FORM_COUNT] = {
    let (mut ops, mut form) = ([Op::Move; FORM_COUNT], 0);
    while form < FORM_COUNT {
        ops[form] = if form < OPS.len() { OPS[form] } else { LEADERS[(form - OPS.len()) / FOLLOWERS.len()] };
        form += 1;
    }
    ops
};

/// For each `Op`, its place in `list`.
const fn places(list: &[Op]) -> [Option<u8>; OPS.len()] {
    let (mut places, mut place) = ([None; OPS.len()], 0);
    while place < list.len() {
        places[list[place] as usize] = Some(place as u8);
        place += 1;
    }
    places
}

fn fused_form(first: Op, second: Op) -> Option<u16> {
    static ROWS: [Option<u8>; OPS.len()] = places(LEADERS);
    static COLUMNS: [Option<u8>; OPS.len()] = places(FOLLOWERS);
    let (row, column) = (usize::from(ROWS[first as usize]?), usize::from(COLUMNS[second as usize]?));
    Some((OPS.len() + row * FOLLOWERS.len() + column) as u16)
}

impl RegisterCode {
    pub(super) fn fuse_all(&self) {
        (1..self.instructions.len()).for_each(|second| self.fuse(second));
    }

    /// For an instruction that has just been linked. A race can lose a fusion, but not make a wrong one.
    pub fn fuse_around(&self, pc: Pc) {
        (pc.max(1) as usize..self.instructions.len().min(pc as usize + 2)).for_each(|second| self.fuse(second));
    }

    fn fuse(&self, second: usize) {
        let first = &self.instructions[second - 1];
        if let Some(form) = fused_form(first.op(), self.instructions[second].op()) {
            first.set_form(form);
        }
    }
}

#[test]
fn a_fused_form_keeps_the_meaning_of_its_first_instruction() {
    let pairs = OPS.iter().flat_map(|&first| OPS.iter().map(move |&second| (first, second)));
    let mut forms = Vec::new();
    for (first, form) in pairs.filter_map(|(first, second)| Some((first, fused_form(first, second)?))) {
        assert_eq!(OP_OF_FORM[usize::from(form)], first);
        forms.push(usize::from(form));
    }
    forms.sort();
    assert_eq!(forms, Vec::from_iter(OPS.len()..FORM_COUNT));
}
