//! The start of a comparison of two strings. Most that differ do so in length or at once, which needs no call.

use super::{Builder, Dead, Outcome, Step};
use crate::jit::ir::{Access, Emit, Facts, Value};
use bromo_runtime::code::Condition;
use bromo_runtime::object::Kind;

/// Nothing counts the outcomes, as the library's loop is not what runs.
const DIFFERENT_PROBABILITY: f32 = 0.4;
const SHORT_PROBABILITY: f32 = 0.05;

impl Builder {
    /// Goes on only where two strings' bytes are alike in number and at their start, and there are more.
    pub(super) fn tell_texts_apart(&mut self, texts: [Value; 2], outcomes: &mut Vec<Outcome>) -> Step {
        let texts = texts.map(|text| self.trusting(text, Facts::NON_NULL));
        let [length, other_length] = texts.map(|text| self.length(text));
        let differ = self.compare(Condition::Ne, length, other_length);
        self.answer_if(differ, DIFFERENT_PROBABILITY, false, outcomes)?;
        let length = if self.graph.bits(other_length).is_some() { other_length } else { length };
        let are_empty = self.compare_with(Condition::Eq, length, 0);
        self.answer_if(are_empty, SHORT_PROBABILITY, true, outcomes)?;
        let start = self.int(0);
        let [first, other_first] =
            texts.map(|text| self.load(Access::element(Kind::Byte), &[text, start], Facts::default()));
        let differ = self.compare(Condition::Ne, first, other_first);
        self.answer_if(differ, DIFFERENT_PROBABILITY, false, outcomes)?;
        let are_done = self.compare_with(Condition::Eq, length, 1);
        self.answer_if(are_done, SHORT_PROBABILITY, true, outcomes)
    }

    fn answer_if(&mut self, condition: Value, probability: f32, answer: bool, outcomes: &mut Vec<Outcome>) -> Step {
        let (result, [holds, fails]) = (Some(self.int(answer.into())), self.split(condition, probability));
        outcomes.extend(holds.map(|path| Outcome { path, result }));
        self.continue_on(fails.ok_or(Dead)?);
        Ok(())
    }
}
