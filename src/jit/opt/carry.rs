//! Carries what one iteration stores to the next one's load in a register.
//!
//! A load that waits for a store takes several cycles, and in a recurrence such as `seed = f(seed)` or
//! `a[i] = f(a[i - 1])` those add up. So the place's value becomes a parameter of the loop, loaded once ahead of it.
//! The stores stay, so memory is always what the interpreter would expect. A field that only a rare call may change is
//! carried too, and loaded again after that call.

use super::counted::Counted;
use super::number::as_loaded;
use crate::jit::events::Decision;
use crate::jit::ir::*;
use bromo_runtime::code::{Binary, Trouble, Unary};
use bromo_runtime::object::compiled::Reason;
use bromo_runtime::object::{Kind, layout};
use rustc_hash::FxHashMap;

/// Each takes a register.
const MOST_PLACES: usize = 3;
/// So many of a loop's loads are looked at.
const MOST_CANDIDATES: usize = 24;
const FEWEST_TRIPS: f32 = 4.0;
/// A load must run in this share of the iterations...
const USUAL: f32 = 0.4;
/// ...and at most this share may have to load the value again after all.
const RARE: f32 = 0.1;

/// A field or an element, by the inputs of a load.
#[derive(Clone)]
struct Place {
    access: Access,
    inputs: Values,
}

enum Touch {
    Loads,
    Stores(Value),
    MayWrite,
    None,
}

impl Place {
    fn touch(&self, graph: &Graph, node: Value) -> Touch {
        let (op, inputs) = graph.parts(node);
        let is_alike = |access: &Access| {
            Access { offset: self.access.offset, ..*access } == self.access
                && op.place(inputs).iter().map(|&it| graph.root(it)).eq(self.inputs.iter().map(|&it| graph.root(it)))
        };
        match (op, op.access().filter(is_alike).map(|access| access.offset.abs_diff(self.access.offset) as usize)) {
            _ if inputs.iter().chain([&node]).any(|&it| matches!(graph[it].ty, Type::Vector(_))) => Touch::MayWrite,
            (Op::Load(_), Some(0)) => Touch::Loads,
            (Op::Store(_), Some(0)) => Touch::Stores(inputs[inputs.len() - 1]),
            (Op::Store(_), Some(distance)) if distance >= self.access.kind.size() => Touch::None,
            _ if op.writes().is_some_and(|alias| self.access.alias.is_changed_by(alias)) => Touch::MayWrite,
            _ => Touch::None,
        }
    }
}

struct Carrier<'a> {
    graph: &'a mut Graph,
    flow: &'a Flow,
    looped: &'a Loop,
}

pub fn run(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let loops = Loops::of(graph, &flow);
    for looped in loops.hot_innermost(graph) {
        if looped.trips(graph) < FEWEST_TRIPS || loops.has_irreducible {
            continue;
        }
        let usual = USUAL * graph[looped.header].frequency;
        let nodes = looped.blocks.iter().filter(|&&it| graph[it].frequency >= usual).flat_map(|&it| &graph[it].nodes);
        let is_load = |&node: &Value| matches!(graph[node].op, Op::Load(access) if access.is_ordinary());
        let loads: Vec<Value> = nodes.copied().filter(is_load).take(MOST_CANDIDATES).collect();
        let mut carrier = Carrier { graph, flow: &flow, looped };
        loads.into_iter().filter_map(|load| carrier.carry(load)).take(MOST_PLACES).for_each(drop);
    }
}

impl Carrier<'_> {
    fn carry(&mut self, load: Value) -> Option<()> {
        let (graph, looped, preheader) = (&*self.graph, self.looped, self.looped.preheader?);
        let (varying, Node { op, inputs, proof, site, .. }) = (looped.values(graph), graph[load].clone());
        let now = Place { access: op.access().filter(|_| varying.contains(load))?, inputs };
        // An element needs its array's class to vouch for it, which a stored value does not have.
        (now.access.alias != Alias::Element(Kind::Reference)).then_some(())?;
        let is_fixed = !now.inputs.iter().chain(&proof).any(|&it| varying.contains(it));
        let (next, first_index) = if is_fixed { (now.clone(), None) } else { self.next_element(&now, &varying)? };
        self.is_worthwhile(&now, &next, is_fixed, load).then_some(())?;

        let first = match first_index {
            Some(parts) => self.load_first_element(&now, parts, load)?,
            None => Copier::default().node(self.graph, load, preheader),
        };
        let param = self.graph.new_node(Op::Param, self.graph[load].ty, &[], Graph::ROOT);
        let ends = self.follow(&now, Some(param), is_fixed.then_some(load));
        let ends = if is_fixed { ends } else { self.follow(&next, None, None) };
        self.add_param(looped.header, param, |source| if source == preheader { Some(first) } else { ends[&source] });
        self.graph.apply_replacements();
        self.graph.report(site, || Decision::LoadCarried);
        Some(())
    }

    /// For an element at the counter plus a fixed amount: the next iteration's, and the parts of the first one's index.
    fn next_element(&self, now: &Place, varying: &ValueSet) -> Option<(Place, Option<[Option<Value>; 2]>)> {
        let (graph, counted) = (&*self.graph, Counted::of(self.graph, self.looped).ok()?);
        let &[array, index] = &now.inputs[..] else { return None };
        let base = match graph.parts(index) {
            _ if varying.contains(array) || graph[array].ty != Type::Ref => return None,
            _ if !(Access { offset: layout::ELEMENTS as i32, ..now.access }).is_whole_element() => return None,
            _ if index == counted.counter => None,
            (Op::Binary(Binary::LAdd), &[from, by]) if from == counted.counter && !varying.contains(by) => Some(by),
            _ => return None,
        };
        let step = i32::try_from(graph.integer(counted.step)? << now.access.shift).ok()?;
        let access = Access { offset: now.access.offset.checked_add(step)?, ..now.access };
        Some((Place { access, ..now.clone() }, Some([Some(counted.first(graph)), base])))
    }

    /// Whether the load reads what the iteration before has stored, and little has to be loaded to know that.
    fn is_worthwhile(&self, now: &Place, next: &Place, is_fixed: bool, load: Value) -> bool {
        let (graph, looped) = (&*self.graph, self.looped);
        let (mut is_stored, mut is_untouched, mut reloads) = (false, true, 0.0);
        let (mut is_known, mut is_read) = (FxHashMap::default(), false);
        for &block in &looped.blocks {
            let mut sources = self.flow.predecessors[block].iter();
            let mut known = if block == looped.header { is_fixed } else { sources.all(|edge| is_known[&edge.0]) };
            for &node in &graph[block].nodes {
                is_read |= node == load && is_untouched;
                let is_usual = graph[block].frequency > RARE * graph[looped.header].frequency;
                is_untouched &= !is_usual || !matches!(now.touch(graph, node), Touch::MayWrite);
                match next.touch(graph, node) {
                    Touch::Stores(_) => (known, is_stored) = (true, true),
                    Touch::Loads => known = true,
                    Touch::MayWrite => known = false,
                    Touch::None => {}
                }
            }
            reloads += if known { 0.0 } else { graph[block].frequency };
            is_known.insert(block, known || is_fixed);
        }
        let is_cheap = !is_fixed || reloads <= RARE * graph[looped.header].frequency;
        is_read && (is_stored || is_fixed) && is_cheap && looped.latches.iter().all(|latch| is_known[latch])
    }

    /// The first iteration may not come to the load, so this one has a check of its own.
    fn load_first_element(&mut self, place: &Place, parts: [Option<Value>; 2], load: Value) -> Option<Value> {
        let (block, site, access) = (self.looped.preheader?, self.looped.site(self.graph), place.access);
        (!self.graph.has_trouble(site, Trouble::LOOP_BOUNDS)).then_some(())?;
        let state = self.looped.entry_state(self.graph)?;
        let mut e = Appender { graph: self.graph, block, site };
        let displacement = e.long((i64::from(access.offset) - layout::ELEMENTS as i64) >> access.shift);
        let index = parts.into_iter().flatten().fold(displacement, |sum, part| e.binary(Binary::LAdd, part, sum));
        let length = e.length(place.inputs[0]);
        let length = e.unary(Unary::I2L, length);
        let is_inside = e.test(Comparison::Below, index, length);
        e.guard(is_inside, Reason::LoopBounds, state);
        Some(e.append(Op::Load(Access::element(access.kind)), e.graph[load].ty, &[place.inputs[0], index]))
    }

    /// Replaces the loads of a place whose value is known, and gives that value at the end of each block. Where it has
    /// been lost by then, a copy of `reload` finds it again.
    fn follow(
        &mut self,
        place: &Place,
        start: Option<Value>,
        reload: Option<Value>,
    ) -> FxHashMap<Block, Option<Value>> {
        let mut ends: FxHashMap<Block, Option<Value>> = FxHashMap::default();
        for &block in &self.looped.blocks {
            let mut value = if block == self.looped.header { start } else { self.merged(block, &ends) };
            for node in self.graph.take_nodes(block) {
                match (place.touch(self.graph, node), value) {
                    (Touch::Loads, Some(known)) => {
                        self.graph.replace(node, known);
                        continue;
                    }
                    (Touch::Loads, None) => value = Some(node),
                    (Touch::Stores(stored), _) => {
                        let mut e = Appender { site: self.graph[node].site, graph: self.graph, block };
                        value = Some(as_loaded(&mut e, place.access.kind, stored));
                    }
                    (Touch::MayWrite, _) => value = None,
                    (Touch::None, _) => {}
                }
                self.graph[block].nodes.push(node);
            }
            ends.insert(block, value.or_else(|| Some(Copier::default().node(self.graph, reload?, block))));
        }
        ends
    }

    fn merged(&mut self, block: Block, ends: &FxHashMap<Block, Option<Value>>) -> Option<Value> {
        let values: Values = self.flow.predecessors[block].iter().map(|edge| ends[&edge.0]).collect::<Option<_>>()?;
        if values.iter().all(|&value| value == values[0]) {
            return Some(values[0]);
        }
        let param = self.graph.new_node(Op::Param, self.graph[values[0]].ty, &[], Graph::ROOT);
        self.add_param(block, param, |source| ends[&source]);
        Some(param)
    }

    /// It goes first, since a counted loop's counter must stay its last parameter.
    fn add_param(&mut self, block: Block, param: Value, from: impl Fn(Block) -> Option<Value>) {
        self.graph[block].params.insert(0, param);
        for &(source, edge) in &self.flow.predecessors[block] {
            let arg = from(source).expect("the value is known on every path");
            self.graph[source].end.edges_mut()[edge].args.insert(0, arg);
        }
    }
}
