//! A graph as text. The tests read it back with `parse.rs`.

use super::table::Gives;
use super::{Access, Alias, Block, Edge, End, Facts, Graph, Op, Order, Presence, SiteId, StateId, Type, Value};
use std::fmt::{self, Display, Formatter, from_fn};

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Graph {
    fn operand(&self, value: Value) -> impl Display {
        from_fn(move |out| match (self[value].op, self[value].ty) {
            (Op::Const(_), Type::Ref) => write!(out, "null"),
            (Op::Const(bits), Type::Float) => write!(out, "{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::Double) => write!(out, "{:?}", f64::from_bits(bits)),
            (Op::Const(bits), Type::Long) => write!(out, "{}L", bits as i64),
            (Op::Const(bits), _) => write!(out, "{}", bits as i32),
            (Op::Class(class), _) => write!(out, "{class}"),
            (Op::Method(method), _) => write!(out, "{method}"),
            (Op::Object(index), _) => write!(out, "{}#{index}", self.objects[index as usize].class),
            _ => write!(out, "{value}"),
        })
    }

    fn operands(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.target, self.operands(&edge.args))
    }

    fn place_of(&self, id: SiteId) -> String {
        match self.sites.get(id) {
            Some(site) => format!(" @ {}", site.code.place(site.pc)),
            None if id == Graph::ROOT => " @".into(),
            None => format!(" @ {id}"),
        }
    }

    fn heading(&self, block: Block) -> String {
        let data = &self[block];
        let params = list(data.params.iter().map(|&param| {
            format!("{param}: {}{:?}", if self[param].facts.is_non_null { "non-null " } else { "" }, self[param].ty)
        }));
        let counter =
            data.counter.map(|it| format!(" {} counts {}", it.param, if it.counts_up { "up" } else { "down" }));
        let brief = if data.is_brief { " brief" } else { "" };
        format!("{block}({params}):{}{brief}  ; runs {:.3} times", counter.unwrap_or_default(), data.frequency)
    }

    /// A node without its proof and state.
    fn computation(&self, value: Value) -> String {
        let node = &self[value];
        let result = match node.ty {
            Type::Void => String::new(),
            ty if node.op.row().result == Gives::Declared => format!("{value}: {ty:?} = "),
            _ => format!("{value} = "),
        };
        let lanes = if matches!(node.ty, Type::Vector(_)) { "Vector " } else { "" };
        let fused = if node.is_fused { "Fused " } else { "" };
        format!("{result}{fused}{lanes}{} {}", node.op, self.operands(&node.inputs)).trim_end().into()
    }

    fn state(&self, id: StateId, is_brief: bool) -> impl Display {
        from_fn(move |out| {
            if is_brief {
                return write!(out, "{}", self.place_of(self.states[id].site));
            }
            for frame in self.frames(id).map(|frame| &self.states[frame]) {
                let registers = frame.registers.iter().map(|&(at, value)| format!("r{at}={}", self.operand(value)));
                write!(out, "{} {{{}}}", self.place_of(frame.site), list(registers))?;
            }
            self.states[id].removed.iter().try_for_each(|(id, presence)| match presence {
                Presence::Allocated(value) => write!(out, " {id}={value}"),
                Presence::Virtual(object) => {
                    write!(out, " {id}={}({})", object.class, list(object.fields.iter().map(|it| self.operand(it.1))))
                }
            })
        })
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.order != Order::Plain {
            write!(out, "{:?} ", self.order)?;
        }
        match self.alias {
            Alias::Field(field) | Alias::Final(field) => write!(out, ".{field:?}"),
            Alias::Element(_) => write!(out, "{:?}+{}", self.kind, self.offset),
            Alias::Raw(_) => write!(out, "buffer {:?}+{}", self.kind, self.offset),
            Alias::Any => write!(out, "raw {:?}+{}", self.kind, self.offset),
        }
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Unary(unary) => write!(out, "{unary:?}"),
            Op::Binary(binary) => write!(out, "{binary:?}"),
            Op::Compare(comparison) => write!(out, "{comparison:?}"),
            Op::Load(access) => write!(out, "Load {access}"),
            Op::Store(access) => write!(out, "Store {access}"),
            Op::CompareAndSwap(access) => write!(out, "CompareAndSwap {access}"),
            Op::GetAndAdd(access) => write!(out, "GetAndAdd {access}"),
            Op::GetAndSet(access) => write!(out, "GetAndSet {access}"),
            Op::Refine(Facts { class, is_exact, is_non_null }) => {
                let class = class.map(|class| format!("{}{class}", if is_exact { "exactly " } else { "" }));
                write!(out, "Refine({})", list(is_non_null.then(|| "non-null".into()).into_iter().chain(class)))
            }
            Op::Barrier(_) => write!(out, "Barrier"),
            Op::Call { .. } => write!(out, "Call"),
            Op::Poll { is_entry } => write!(out, "Poll{}", if is_entry { "(entry)" } else { "" }),
            other => write!(out, "{other:?}"),
        }
    }
}

/// With `{:#}`, a frame state shows only its line.
impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let is_brief = out.alternate();
        for block in self.order() {
            let data = &self[block];
            writeln!(out, "{}", self.heading(block))?;
            for (value, node) in data.nodes.iter().map(|&value| (value, &self[value])) {
                write!(out, "    {}", self.computation(value))?;
                node.proof.map_or(Ok(()), |proof| write!(out, " by {proof}"))?;
                writeln!(out, "{}", node.state.map_or(String::new(), |state| self.state(state, is_brief).to_string()))?;
            }
            let edges = list(data.end.edges().iter().map(|edge| self.edge(edge)));
            match &data.end {
                End::Jump(_) => writeln!(out, "    Jump {edges}"),
                End::Branch { condition, probability, .. } => {
                    writeln!(out, "    Branch {}, {edges}  ; holds {probability:.3}", self.operand(*condition))
                }
                End::Switch { key, cases, .. } => writeln!(out, "    Switch {} {cases:?} {edges}", self.operand(*key)),
                End::Return(value) => writeln!(out, "    Return {}", self.operands(value.as_slice())),
                End::Exit { reason, state, .. } => {
                    writeln!(out, "    Exit({reason:?}){}", self.state(*state, is_brief))
                }
            }?;
        }
        Ok(())
    }
}
