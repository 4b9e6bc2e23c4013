//! Makes a failing case smaller, by replacing its parts with simpler ones for as long as it still fails.
//!
//! Cases are independent, so one compilation and one run try many candidates at once.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::CASES_PER_PROGRAM;
use super::grammar::{self, Node};
use crate::jvm::Result;

const TIME_LIMIT: Duration = Duration::from_secs(150);

/// Put `replacement` at the node that these child indices lead to.
struct Edit {
    path: Vec<usize>,
    replacement: Node,
    saving: usize,
}

/// A smaller case that still fails; `None` if the case does not fail on its own. `first_failure` runs some cases as
/// one program, and gives the index of the first that goes wrong.
pub fn shrink(mut case: Node, first_failure: impl Fn(&[Node]) -> Result<Option<usize>>) -> Result<Option<Node>> {
    let fails_alone = |case: &Node| first_failure(std::slice::from_ref(case)).map(|failure| failure.is_some());
    if !fails_alone(&case)? {
        return Ok(None);
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let original = case.clone();
    // Edits come largest first, and those before this one were found to hide the failure.
    let mut next = 0;
    while Instant::now() < deadline {
        let mut edits = Vec::new();
        collect_edits(&case, &mut Vec::new(), &mut edits);
        edits.sort_by_key(|edit| Reverse(edit.saving));
        let edits = edits.get(next..).unwrap_or_default();
        if edits.is_empty() {
            break;
        }
        let mut candidates: Vec<Node> = edits.iter().take(CASES_PER_PROGRAM).map(|edit| edited(&case, edit)).collect();
        match first_failure(&candidates)? {
            Some(failed) if failed < candidates.len() => {
                case = candidates.swap_remove(failed);
                // The edit has also removed some of those before it, so step back a little.
                next = (next + failed) / 2;
            }
            _ => next += candidates.len(),
        }
    }
    Ok(Some(if fails_alone(&case)? { case } else { original }))
}

fn edited(case: &Node, edit: &Edit) -> Node {
    let mut copy = case.clone();
    *edit.path.iter().fold(&mut copy, |node, &index| &mut node.children[index]) = edit.replacement.clone();
    copy
}

/// Each node may become its symbol's simplest text, or one of the nearest nodes of that symbol inside it.
fn collect_edits(node: &Node, path: &mut Vec<usize>, edits: &mut Vec<Edit>) {
    let mut replacements = vec![grammar::simplest(node.symbol)];
    collect_nearest(node, node.symbol, &mut replacements);
    let length = node.text().len();
    for replacement in replacements {
        let text = replacement.text();
        // These would not compile outside their loop.
        if text.len() < length && !text.contains("break;") && !text.contains("continue;") {
            edits.push(Edit { path: path.clone(), replacement, saving: length - text.len() });
        }
    }
    for (index, child) in node.children.iter().enumerate() {
        path.push(index);
        collect_edits(child, path, edits);
        path.pop();
    }
}

fn collect_nearest(node: &Node, symbol: &str, found: &mut Vec<Node>) {
    for child in &node.children {
        if child.symbol == symbol { found.push(child.clone()) } else { collect_nearest(child, symbol, found) }
    }
}
