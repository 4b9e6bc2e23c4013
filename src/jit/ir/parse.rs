//! Reads a graph as [`print`](super::print) writes it, for tests. It has nothing that needs a loaded class.
//!
//! The graph belongs to no method. A block runs once and a branch holds half the time, unless a comment says otherwise.

use super::table::Gives;
use super::*;
use bromo_runtime::code::{Binary::*, Unary::*};
use bromo_runtime::object::Kind;
use bromo_runtime::object::compiled::Reason;
use cranelift_entity::EntityRef;
use std::str::FromStr;

type Parsed<T> = Result<T, String>;

static COPY: Routine = Routine { name: "copy", address: || 0, writes: Some(Alias::Any), may_decline: true };

const TYPES: [Type; 7] =
    [Type::Vector(Kind::Int), Type::Int, Type::Long, Type::Float, Type::Double, Type::Ref, Type::Class];
const KINDS: [Kind; 6] = [Kind::Byte, Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const REASONS: [Reason; 5] =
    [Reason::Null, Reason::Bounds, Reason::ZeroDivisor, Reason::Unreached, Reason::HoistedCheck];

/// Those that can be read. Each is recognised by how it prints, so a test that wants another only has to list it.
fn operations() -> Vec<Op> {
    let mut all = vec![Op::Not, Op::Select, Op::Anchor, Op::Refine(Facts::NON_NULL), Op::Length, Op::Address];
    all.extend([Op::MaskBits, Op::Lock, Op::Unlock, Op::Resume, Op::Call { catches: false }, Op::Routine(&COPY)]);
    all.extend([true, false].map(|is_entry| Op::Poll { is_entry }));
    all.extend([Comparison::Eq, Comparison::Lt, Comparison::Below].map(Op::Compare));
    all.extend([I2L, L2I].map(Op::Unary));
    all.extend([IAdd, ISub, IMul, IDiv, IRem, IAnd, IXor, LAdd, LMul, LDiv, FAdd, FMul].map(Op::Binary));
    all.extend(REASONS.map(Op::Guard));
    all.extend(KINDS.map(Op::NewArray));
    for element in KINDS.map(Access::element) {
        let raw = Access { offset: 0, shift: 0, alias: Alias::Any, ..element };
        let accesses = [element, raw, Access { order: Order::Volatile, ..raw }];
        all.extend(accesses.into_iter().flat_map(|access| [Op::Load(access), Op::Store(access)]));
    }
    all
}

impl FromStr for Graph {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Graph> {
        let mut parser = Parser { graph: Graph::without_method(), block: Graph::ENTRY };
        // Values and blocks keep their numbers, and may be named ahead of their definitions.
        for word in text.split(|it: char| !it.is_alphanumeric()) {
            while entity(word, "v").is_ok_and(|value| !parser.graph.nodes.is_valid(value)) {
                parser.graph.new_node(Op::Param, Type::Void, &[], Graph::ROOT);
            }
            while entity(word, "b").is_ok_and(|block| !parser.graph.blocks.is_valid(block)) {
                parser.graph.new_block(1.0);
            }
        }
        text.lines().try_for_each(|line| parser.line(line).map_err(|fault| format!("{fault} in: {line}")))?;
        Ok(parser.graph)
    }
}

struct Parser {
    graph: Graph,
    block: Block,
}

impl Parser {
    fn line(&mut self, line: &str) -> Parsed<()> {
        let (code, comment) = split(line, ";");
        let figure = |label: &str| comment.strip_prefix(label).map(|rest| number(split(rest, " ").0)).transpose();
        let (code, state) = code.split_once('@').map_or((code, None), |(code, state)| (code.trim(), Some(state)));
        let state = state.map(|state| self.state(state)).transpose()?;
        self.graph[self.block].end = match split(code, " ") {
            ("", _) => return Ok(()),
            _ if code.contains("):") => return self.heading(code, figure("runs ")?.unwrap_or(1.0)),
            ("Jump", edge) => End::Jump(self.edge(edge)?),
            ("Branch", rest) => {
                let (condition, edges) = split(rest, ",");
                let (yes, no) = split(edges, "),");
                let (edges, probability) = ([self.edge(yes)?, self.edge(no)?], figure("holds ")?.unwrap_or(0.5));
                End::Branch { condition: self.operand(condition)?, edges, probability }
            }
            ("Return", result) => End::Return(self.operands(result)?.first().copied()),
            (word, _) if let Some(reason) = REASONS.into_iter().find(|it| word == format!("Exit({it:?})")) => {
                End::Exit { reason, state: state.ok_or("no state")?, site: Graph::ROOT }
            }
            _ => return self.node(code, state),
        };
        Ok(())
    }

    fn heading(&mut self, code: &str, frequency: f32) -> Parsed<()> {
        let (name, rest) = split(code, "(");
        let (params, marks) = split(rest, "):");
        self.block = entity(name, "b")?;
        for (name, ty) in items(params).map(|param| split(param, ":")) {
            let (param, object): (Value, _) = (entity(name, "v")?, ty.strip_prefix("non-null "));
            self.graph[param].ty = type_named(object.unwrap_or(ty))?;
            self.graph[param].facts.is_non_null = object.is_some();
            self.graph[self.block].params.push(param);
        }
        let data = &mut self.graph[self.block];
        (data.frequency, data.is_brief) = (frequency, marks.ends_with("brief"));
        if let Some((counter, way)) = marks.split_once(" counts ") {
            data.counter = Some(Counter { param: entity(counter, "v")?, counts_up: way.starts_with("up") });
        }
        Ok(())
    }

    fn node(&mut self, code: &str, state: Option<StateId>) -> Parsed<()> {
        let (code, proof) = split(code, " by ");
        let (result, computation) = code.split_once(" = ").unwrap_or(("", code));
        let (name, declared) = split(result, ":");
        let with_inputs = |op: Op| {
            let rest = computation.strip_prefix(&op.to_string())?;
            (rest.is_empty() || rest.starts_with(' ')).then_some((op, rest))
        };
        let (op, inputs) = operations().into_iter().find_map(with_inputs).ok_or("an unknown operation")?;
        let ty = match (op.row().result, op) {
            _ if !declared.is_empty() => type_named(declared)?,
            (Gives::Only(ty), _) => ty,
            (_, Op::Unary(unary)) => Type::of(unary.result()),
            (_, Op::Binary(binary)) => Type::of(binary.result()),
            _ => op.access().map_or(Type::Void, |access| Type::of(access.kind)),
        };
        let (inputs, proof) = (self.operands(inputs)?, self.operands(proof)?.first().copied());
        let made = self.graph.new_node(op, ty, &inputs, Graph::ROOT);
        let value = if name.is_empty() { made } else { entity(name, "v")? };
        self.graph[value] = Node { proof, state, ..self.graph[made].clone() };
        self.graph[self.block].nodes.push(value);
        Ok(())
    }

    /// Frames come innermost first, each with an `@` ahead of it but for the first.
    fn state(&mut self, text: &str) -> Parsed<StateId> {
        let (frame, callers) = split(text, "@");
        let caller = (!callers.is_empty()).then(|| self.state(callers)).transpose()?;
        let (site, registers) = split(frame.trim_end_matches('}'), "{");
        let site = if site.is_empty() { Graph::ROOT } else { entity(site, "site")? };
        let register = |(name, value): (&str, &str)| Ok((number(name.trim_start_matches('r'))?, self.operand(value)?));
        let registers = items(registers).map(|it| split(it, "=")).map(register).collect::<Parsed<_>>()?;
        Ok(self.graph.states.push(State { site, caller, registers, removed: Vec::new() }))
    }

    fn edge(&mut self, text: &str) -> Parsed<Edge> {
        let (target, args) = split(text.trim_end_matches(')'), "(");
        Ok(Edge { target: entity(target, "b")?, args: self.operands(args)? })
    }

    fn operands(&mut self, text: &str) -> Parsed<Values> {
        items(text).map(|item| self.operand(item)).collect()
    }

    fn operand(&mut self, text: &str) -> Parsed<Value> {
        let (ty, bits) = match text {
            "null" => (Type::Ref, 0),
            _ if text.starts_with('v') => return entity(text, "v"),
            _ if let Some(digits) = text.strip_suffix('L') => (Type::Long, number::<i64>(digits)? as u64),
            _ if let Some(digits) = text.strip_suffix('f') => (Type::Float, number::<f32>(digits)?.to_bits().into()),
            _ if text.contains('.') => (Type::Double, number::<f64>(text)?.to_bits()),
            _ => (Type::Int, (number::<i32>(text)? as u32).into()),
        };
        Ok(self.graph.constant(Op::Const(bits), ty))
    }
}

/// What comes before the first separator, and what comes after it, if anything.
fn split<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    let (before, after) = text.split_once(separator).unwrap_or((text, ""));
    (before.trim(), after.trim())
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn number<T: FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("'{text}' is no number"))
}

fn entity<T: EntityRef>(text: &str, prefix: &str) -> Parsed<T> {
    number(text.strip_prefix(prefix).ok_or(format!("'{text}' does not start with '{prefix}'"))?).map(T::new)
}

fn type_named(name: &str) -> Parsed<Type> {
    TYPES.into_iter().find(|ty| format!("{ty:?}") == name).ok_or(format!("'{name}' is no type"))
}
