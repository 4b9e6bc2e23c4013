//! Runs each pass on the graphs in `tests/passes/NAME.ir`, and the checker on those in `check.ir`. No JDK takes part.
//!
//! `docs/testing.md` describes the files.

use super::{PASSES, Pass, shuffled};
use crate::jit::ir::Graph;
use bromo_runtime::code::Trouble;
use std::collections::BTreeSet;

/// They act only on instances of loaded classes.
const WITHOUT_TEXT: [&str; 2] = ["escape", "recheck"];
const SHUFFLES: u64 = 40;
const UNCHANGED: &str = "unchanged";

type Verdict = Result<(), String>;

struct Case {
    title: String,
    input: String,
    expected: String,
}

impl Case {
    fn graph(&self) -> Result<Graph, String> {
        let mut graph: Graph = self.input.parse()?;
        graph.has_proofs = !self.input.starts_with("; erased");
        for name in self.input.lines().filter_map(|line| line.strip_prefix("; has had ")) {
            graph.presumed_troubles |= Trouble::from_name(name).ok_or(format!("{name} is no trouble"))?;
        }
        Ok(graph)
    }
}

fn cases(name: &str) -> Vec<Case> {
    let path = format!("{}/tests/passes/{name}.ir", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let case = |text: &str| {
        let (title, rest) = text.split_once('\n')?;
        let (input, expected) = rest.split_once("\n--")?;
        Some(Case { title: format!("{name}.ir: {title}"), input: input.into(), expected: expected.trim().into() })
    };
    text.split("== ").skip(1).map(|text| case(text).unwrap_or_else(|| panic!("{path}: no '--' in {text}"))).collect()
}

/// Each pass that has a file, once.
fn passes() -> impl Iterator<Item = &'static Pass> {
    let mut seen = BTreeSet::from(WITHOUT_TEXT);
    PASSES.iter().filter(move |pass| seen.insert(pass.name))
}

/// Reports all the cases that fail, not only the first.
fn require_all<T>(cases: impl Iterator<Item = (T, Case)>, test: impl Fn(T, &Case) -> Verdict) {
    let failures = cases.filter_map(|(with, case)| Some(format!("== {}\n{}", case.title, test(with, &case).err()?)));
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn cases_of_passes() -> impl Iterator<Item = (&'static Pass, Case)> {
    passes().flat_map(|pass| cases(pass.name).into_iter().map(move |case| (pass, case)))
}

fn run_checked(pass: &Pass, graph: &mut Graph) -> Verdict {
    (pass.run)(graph);
    graph.apply_replacements();
    graph.check().map_err(|fault| format!("after {}, {fault}:\n{graph}", pass.name))
}

/// Without comments and indentation, and with values and blocks numbered in the order in which they are first named.
fn normalised(text: &str) -> String {
    let lines = text.lines().map(|line| line.split(';').next().unwrap_or(line).trim()).filter(|it| !it.is_empty());
    let (text, mut names) = (Vec::from_iter(lines).join("\n") + "\n", Vec::new());
    let is_separator = |it: char| !it.is_alphanumeric();
    let renumbered = text.split_inclusive(is_separator).map(|piece| {
        let (word, separator) = piece.split_at(piece.find(is_separator).unwrap_or(piece.len()));
        if !word.starts_with(['v', 'b']) || word[1..].parse::<u32>().is_err() {
            return piece.to_string();
        }
        names.extend((!names.contains(&word)).then_some(word));
        format!("{}{}{separator}", &word[..1], names.iter().take_while(|&&it| it != word).count())
    });
    renumbered.collect()
}

#[test]
fn each_pass_does_what_its_cases_expect() {
    require_all(cases_of_passes(), |pass, case| {
        let mut graph = case.graph()?;
        graph.check()?;
        let before = graph.to_string();
        run_checked(pass, &mut graph)?;
        let after = graph.to_string();
        let has_count = |line: &str| {
            let (count, text) = line.split_once(" x ").unwrap_or_default();
            count.parse() == Ok(after.lines().filter(|line| line.contains(text)).count())
        };
        let is_right = match case.expected.as_str() {
            UNCHANGED => after == before,
            expected if expected.contains("):") => normalised(&after) == normalised(expected),
            counts => !counts.is_empty() && counts.lines().all(has_count),
        };
        is_right.then_some(()).ok_or(format!("expected:\n{}\nbut found:\n{after}", case.expected))
    });
}

#[test]
fn each_pass_has_a_case_that_it_changes_and_one_that_it_leaves() {
    for pass in passes() {
        let kinds = BTreeSet::from_iter(cases(pass.name).iter().map(|case| case.expected == UNCHANGED));
        assert_eq!(kinds.len(), 2, "{}.ir lacks one of them", pass.name);
    }
}

#[test]
fn every_order_of_the_passes_keeps_each_case_well_formed() {
    require_all(cases_of_passes().filter(|(pass, _)| pass.is_optional), |_, case| {
        (0..SHUFFLES).map(|seed| shuffled(PASSES, seed)).try_for_each(|order| {
            let (mut graph, names) = (case.graph()?, Vec::from_iter(order.iter().map(|pass| pass.name)));
            order.iter().try_for_each(|pass| run_checked(pass, &mut graph)).map_err(|it| format!("{names:?}\n{it}"))
        })
    });
}

#[test]
fn a_graph_prints_as_it_was_written() {
    require_all(cases_of_passes(), |_, case| {
        let printed = case.graph()?.to_string();
        // The order of the blocks follows from their frequencies.
        let lines = |text: &str| {
            BTreeSet::from_iter(
                text.lines()
                    .map(|it| it.split(';').take(1).map(str::trim).collect::<String>())
                    .filter(|it| !it.is_empty()),
            )
        };
        let is_faithful = lines(&printed) == lines(&case.input) && printed.parse::<Graph>()?.to_string() == printed;
        is_faithful.then_some(()).ok_or(printed)
    });
}

#[test]
fn the_checker_finds_each_broken_rule() {
    require_all(cases("check").into_iter().map(|case| ((), case)), |(), case| match case.graph()?.check() {
        Err(fault) if fault == case.expected => Ok(()),
        verdict => Err(format!("expected: {}\nbut found: {verdict:?}", case.expected)),
    });
}
