//! Reads `grammar.txt`, whose head explains the notation, and grows trees of Java text from it.

use std::collections::HashMap;
use std::sync::LazyLock;

use fastrand::Rng;

/// How deep expressions and statements nest at most.
const EXPRESSION_DEPTH: u32 = 3;
const STATEMENT_DEPTH: u32 = 3;
/// Loops and calls around any one statement. Each multiplies the running time.
const REPETITION_DEPTH: u32 = 2;

struct Rule {
    is_expression: bool,
    productions: Vec<Production>,
}

struct Production {
    weight: u32,
    condition: &'static str,
    text: String,
}

static RULES: LazyLock<HashMap<&str, Rule>> = LazyLock::new(|| {
    let mut rules = HashMap::new();
    let mut symbol = "";
    for line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(body) = line.strip_prefix("  ") else {
            let (name, choices) = line.split_once(':').expect("a rule starts with its name and a colon");
            symbol = name.trim_start_matches("expression ");
            let choices =
                choices.split_whitespace().map(|word| Production { weight: 1, condition: "", text: word.into() });
            rules.insert(symbol, Rule { is_expression: symbol != name, productions: choices.collect() });
            continue;
        };
        let productions = &mut rules.get_mut(symbol).expect("a production before any rule").productions;
        if body.starts_with(' ') {
            productions.last_mut().expect("a continuation of nothing").text += body.trim();
        } else {
            let (head, text) = body.split_once(' ').unwrap_or((body, ""));
            let (weight, condition) = head.split_once('?').unwrap_or((head, ""));
            productions.push(Production { weight: weight.parse().expect(line), condition, text: text.trim().into() });
        }
    }
    rules
});

/// What surrounds the text being grown.
#[derive(Clone, Copy, Default)]
struct Place {
    expressions: u32,
    statements: u32,
    /// Loops in this method.
    loops: u32,
    /// Calls between the case's entry and this method.
    calls: u32,
}

impl Place {
    fn allows(self, condition: &str) -> bool {
        match condition {
            "" => true,
            "nest" => self.statements <= STATEMENT_DEPTH,
            "loop" => self.allows("nest") && self.loops + self.calls < REPETITION_DEPTH,
            "inloop" => self.loops > 0,
            "call" => self.calls == 0 && self.loops < REPETITION_DEPTH,
            "leaf" => self.calls < 2,
            _ => panic!("the grammar has an unknown condition: {condition}"),
        }
    }

    fn inside(self, symbol: &str, rule: &Rule) -> Place {
        match symbol {
            "statement" => Place { statements: self.statements + 1, expressions: 0, ..self },
            "body" => Place { loops: self.loops + 1, ..self },
            "helper" => Place { calls: 1, statements: 1, ..self },
            "leaf" => Place { calls: 2, statements: STATEMENT_DEPTH, ..self },
            _ => Place { expressions: self.expressions + u32::from(rule.is_expression), ..self },
        }
    }
}

/// One use of a rule: its production's text, cut at each symbol, and what those symbols became.
#[derive(Clone)]
pub struct Node {
    pub symbol: &'static str,
    texts: Vec<String>,
    pub children: Vec<Node>,
}

pub fn grow_case(random: &mut Rng) -> Node {
    grow("case", Place::default(), &mut Some(random))
}

/// The text that takes the first production at every step.
pub fn simplest(symbol: &str) -> Node {
    grow(symbol, Place::default(), &mut None)
}

fn grow(symbol: &str, outside: Place, random: &mut Option<&mut Rng>) -> Node {
    let (&symbol, rule) = RULES.get_key_value(symbol).unwrap_or_else(|| panic!("the grammar has no rule {symbol}"));
    let place = outside.inside(symbol, rule);
    let production = random.as_mut().map_or(&rule.productions[0], |random| choose(rule, place, random));
    let text = production.text.replace("$k", &format!("k{}", place.loops));
    let text = text.replace("$n", &format!("k{}", place.loops + 1)).replace("$e", &format!("e{}", place.statements));
    let children = text.split('`').skip(1).step_by(2).map(|symbol| grow(symbol, place, random)).collect();
    Node { symbol, texts: text.split('`').step_by(2).map(String::from).collect(), children }
}

fn choose(rule: &'static Rule, place: Place, random: &mut Rng) -> &'static Production {
    // The deeper an expression lies, the likelier it is to take its first production, which ends it.
    if rule.is_expression && random.u32(0..=EXPRESSION_DEPTH) + 1 < place.expressions {
        return &rule.productions[0];
    }
    let allowed = rule.productions.iter().filter(|production| place.allows(production.condition));
    let tickets: Vec<_> = allowed.flat_map(|production| (0..production.weight).map(move |_| production)).collect();
    random.choice(tickets).expect("a rule with nothing to choose")
}

impl Node {
    pub fn text(&self) -> String {
        let mut text = self.texts[0].clone();
        for (child, after) in self.children.iter().zip(&self.texts[1..]) {
            text += &child.text();
            text += after;
        }
        text
    }

    /// The text as a class of that name, with one statement on each line.
    pub fn to_java(&self, class: &str) -> String {
        let mut java = String::from("\n");
        let (mut blocks, mut parentheses) = (0, 0);
        for character in self.text().replace("$c", class).chars() {
            blocks -= usize::from(character == '}');
            if java.ends_with('\n') {
                if character == ' ' {
                    continue;
                }
                java += &"    ".repeat(blocks);
            }
            java.push(character);
            blocks += usize::from(character == '{');
            parentheses += i32::from(character == '(') - i32::from(character == ')');
            if parentheses == 0 && matches!(character, '{' | '}' | ';') {
                java.push('\n');
            }
        }
        java
    }
}
