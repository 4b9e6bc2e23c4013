//! Which values are still needed at the start of each block. A frame state is a use like any other.

use super::{Block, Flow, Graph, StateId, Value};
use cranelift_entity::SecondaryMap;

/// A set with constant-time operations, which can be listed and cleared in time for its size.
#[derive(Default)]
pub struct ValueSet {
    members: Vec<Value>,
    places: SecondaryMap<Value, u32>,
}

impl ValueSet {
    pub fn contains(&self, value: Value) -> bool {
        self.members.get(self.places[value] as usize) == Some(&value)
    }

    /// Says whether it is new.
    pub fn insert(&mut self, value: Value) -> bool {
        let is_new = !self.contains(value);
        if is_new {
            self.places[value] = self.members.len() as u32;
            self.members.push(value);
        }
        is_new
    }

    pub fn remove(&mut self, value: Value) {
        if self.contains(value) {
            let place = self.places[value];
            self.members.swap_remove(place as usize);
            if let Some(&moved) = self.members.get(place as usize) {
                self.places[moved] = place;
            }
        }
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }

    pub fn members(&self) -> &[Value] {
        &self.members
    }
}

impl Extend<Value> for ValueSet {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, values: I) {
        values.into_iter().for_each(|value| _ = self.insert(value));
    }
}

impl FromIterator<Value> for ValueSet {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> ValueSet {
        let mut set = ValueSet::default();
        set.extend(values);
        set
    }
}

pub struct Liveness {
    /// Without the block's own parameters, and without constants.
    pub live_in: SecondaryMap<Block, Vec<Value>>,
}

impl Liveness {
    /// Follows only the values that `is_wanted` picks.
    pub fn of(graph: &Graph, flow: &Flow, is_wanted: impl Fn(Value) -> bool) -> Liveness {
        let mut home = graph.per_value(None);
        for &block in &flow.order {
            let defined = graph[block].params.iter().chain(&graph[block].nodes);
            defined.filter(|&&value| is_wanted(value)).for_each(|&value| home[value] = Some(block));
        }
        let mut uses = Vec::new();
        let mut last_user = graph.per_value(None);
        let mut last_reader: SecondaryMap<StateId, Option<Block>> = SecondaryMap::new();
        for &block in &flow.order {
            let mut note = |value: Value| {
                if home[value].is_some_and(|home| home != block) && last_user[value].replace(block) != Some(block) {
                    uses.push((value, block));
                }
            };
            let data = &graph[block];
            data.nodes.iter().flat_map(|&node| graph[node].dependencies()).for_each(&mut note);
            data.end.values().for_each(&mut note);
            for state in data.nodes.iter().filter_map(|&node| graph[node].state).chain(data.end.state()) {
                let unread = graph.frames(state).take_while(|&frame| last_reader[frame].replace(block) != Some(block));
                unread.for_each(|frame| graph.states[frame].for_each_value(&mut note));
            }
        }
        // A value is live on every path from a use back to its definition.
        uses.sort_unstable();
        let mut live_in = graph.per_block(Vec::new());
        let mut pending = Vec::new();
        for (value, user) in uses {
            pending.push(user);
            while let Some(block) = pending.pop() {
                if home[value] != Some(block) && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    pending.extend(flow.predecessors[block].iter().map(|edge| edge.0));
                }
            }
        }
        Liveness { live_in }
    }
}
