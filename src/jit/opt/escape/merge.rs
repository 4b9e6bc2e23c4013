//! Virtual objects where paths meet.
//!
//! An object that is virtual on every path stays so, and its fields become parameters. Different
//! objects that arrive in one parameter become one virtual object, provided that nothing else
//! refers to them, for then nothing can compare them. All others are allocated before the jump.
//!
//! The Vector API's objects never change and promise no identity. So a parameter takes a *copy* of one, payload and all,
//! whatever else refers to it.

use super::{Analysis, Point, remove};
use crate::jit::ir::*;
use smallvec::SmallVec;

const REASON: &str = "paths meet that have different objects";

/// What a loop's first block has assumed of the paths that come back to it.
#[derive(Default)]
pub(super) struct Header {
    /// Its parameters as they were.
    params: Vec<Value>,
    objects: Vec<(Value, VirtualObject)>,
    /// The fields that became parameters, in that order.
    carried: Vec<(Value, usize)>,
}

/// An object after the merge, and what it was on each path.
type Merged = (Value, Values);

struct Meeting {
    block: Block,
    is_header: bool,
    params: Vec<Value>,
    points: Vec<Point>,
    /// By path.
    args: Vec<Values>,
}

fn is_alike(graph: &Graph, a: &VirtualObject, b: &VirtualObject) -> bool {
    let layout = |&(access, value): &(Access, Value)| (access.offset, access.kind, graph[value].ty);
    (a.class, a.length, a.shared_boxes, a.locks) == (b.class, b.length, b.shared_boxes, b.locks)
        && a.fields.iter().map(layout).eq(b.fields.iter().map(layout))
}

fn only(values: &[Value]) -> Option<Value> {
    values.iter().all(|&value| value == values[0]).then(|| values[0])
}

impl Meeting {
    /// The objects, one for each path, if all are virtual and alike.
    fn virtuals(&self, graph: &Graph, ids: &[Value]) -> Option<SmallVec<[&VirtualObject; 2]>> {
        let objects: SmallVec<[_; 2]> =
            self.points.iter().zip(ids).map(|(point, &id)| point.get_virtual(id)).collect::<Option<_>>()?;
        objects.iter().all(|object| is_alike(graph, object, objects[0])).then_some(objects)
    }

    /// What each path gives for the block's parameter at `index`.
    fn incoming(&self, index: usize) -> Values {
        self.args.iter().map(|args| args[index]).collect()
    }

    fn on_each_path(&self, value: Value) -> Values {
        self.points.iter().map(|_| value).collect()
    }
}

impl Analysis<'_> {
    pub(super) fn enter(&mut self, block: Block) -> Point {
        let flow = self.flow;
        let edges: Vec<_> =
            flow.predecessors[block].iter().copied().filter(|it| flow.is_forward(it.0, block)).collect();
        let (is_header, params) = (flow.is_header(block), self.graph[block].params.clone());
        let mut point = Point { block: Some(block), ..Point::default() };
        let live: Vec<Value> = self.liveness.live_in[block].iter().map(|&value| self.graph.resolve(value)).collect();
        if is_header {
            self.headers.insert(block, Header { params: params.clone(), ..Header::default() });
        }
        if edges.iter().all(|&(source, _)| self.ends[source].objects.is_empty()) {
            return point;
        } else if let ([(source, _)], [], false) = (&edges[..], &params[..], is_header) {
            point.objects = self.ends[*source].reachable_from(live.into_iter());
            return point;
        }

        let args_of = |&(source, edge): &(Block, usize)| {
            self.graph[source].end.edges()[edge].args.iter().map(|&arg| self.graph.resolve(arg)).collect()
        };
        let points = edges.iter().map(|&(source, _)| self.ends[source].clone()).collect();
        let mut meeting =
            Meeting { block, is_header, params: params.clone(), points, args: edges.iter().map(args_of).collect() };
        for (&param, &arg) in params.iter().zip(&meeting.args[0]) {
            if meeting.points[0].get_virtual(arg).is_some_and(|object| is_vector_class(object.class)) {
                let payload = self.graph.new_node(Op::Removed, Type::Ref, &[], self.graph[arg].site);
                self.payloads.insert(param, payload);
            }
        }
        let merged = self.reconcile(&mut meeting, &params, &live);
        let mut args = self.keep_real_params(&meeting, &params, &merged);
        for (id, ids) in merged {
            let presence = self.join(&meeting, id, &ids, &mut args);
            point.set(id, presence);
        }
        edges.iter().zip(args).for_each(|(&(source, edge), args)| self.graph[source].end.edges_mut()[edge].args = args);
        point
    }

    fn is_copy(&self, id: Value) -> bool {
        self.payloads.contains_key(&id) || self.owner_of(id).is_some()
    }

    /// The parameter whose payload this stands for.
    fn owner_of(&self, id: Value) -> Option<Value> {
        self.payloads.iter().find(|entry| *entry.1 == id).map(|entry| *entry.0)
    }

    /// Of vectors that meet in a parameter, the payloads, if those are virtual too.
    fn merged_payload(&self, meeting: &Meeting, id: Value, objects: &[&VirtualObject]) -> Option<Merged> {
        let payload = *self.payloads.get(&id).filter(|_| meeting.params.contains(&id))?;
        let ids: Values = objects.iter().map(|object| object.fields[0].1).collect();
        meeting.virtuals(self.graph, &ids).is_some().then_some((payload, ids))
    }

    /// Allocates objects on their paths until all that are left can be merged.
    fn reconcile(&mut self, meeting: &mut Meeting, params: &[Value], live: &[Value]) -> Vec<Merged> {
        loop {
            match self.choose(meeting, params, live) {
                Ok(merged) => return merged,
                Err(conflict) => {
                    for (point, id) in meeting.points.iter_mut().zip(conflict) {
                        if self.real(point, id, REASON) == id && point.get_virtual(id).is_some() {
                            // It is pinned now. This attempt goes on only to find more pins.
                            point.set(id, Presence::Allocated(id));
                        }
                    }
                }
            }
        }
    }

    /// Takes from the block the parameters that are now virtual objects. Gives each path's arguments for the rest.
    fn keep_real_params(&mut self, meeting: &Meeting, params: &[Value], merged: &[Merged]) -> Vec<Values> {
        let (block, is_header) = (meeting.block, meeting.is_header);
        let mut args = vec![Values::new(); meeting.points.len()];
        self.graph[block].params.clear();
        for (index, &param) in params.iter().enumerate() {
            let incoming = meeting.incoming(index);
            if merged.iter().any(|object| object.0 == param) {
                self.graph[param].site = self.graph[incoming[0]].site;
                self.sources.insert(param, incoming);
                remove(self.graph, param);
            } else if let Some(same) = only(&incoming).filter(|_| !is_header) {
                self.graph.replace(param, same);
            } else {
                self.graph[block].params.push(param);
                args.iter_mut()
                    .zip(&meeting.points)
                    .zip(incoming)
                    .for_each(|((args, it), arg)| args.push(it.settled(arg)));
            }
        }
        args
    }

    /// The objects that there are after the merge, or else values, one on each path, that must first be real.
    fn choose(&self, meeting: &Meeting, params: &[Value], live: &[Value]) -> Result<Vec<Merged>, Values> {
        let is_object = |value: Value| meeting.points[0].get(value).is_some();
        let is_pinned = |id: Value| [None, Some(meeting.block)].iter().any(|&place| self.pins.contains(&(place, id)));
        let require_real = |values: Values| {
            let has_virtual = meeting.points.iter().zip(&values).any(|(point, &it)| point.get_virtual(it).is_some());
            if has_virtual { Err(values) } else { Ok(()) }
        };
        let mut pending: Vec<Merged> =
            live.iter().filter(|&&value| is_object(value)).map(|&id| (id, meeting.on_each_path(id))).collect();
        for (index, &param) in params.iter().enumerate() {
            let incoming = meeting.incoming(index);
            match only(&incoming).filter(|_| !meeting.is_header) {
                Some(same) => pending.extend(is_object(same).then_some((same, incoming))),
                None if meeting.virtuals(self.graph, &incoming).is_some_and(|it| it[0].locks == 0)
                    && !is_pinned(param) =>
                {
                    pending.push((param, incoming));
                }
                None => require_real(incoming)?,
            }
        }
        let mut merged: Vec<Merged> = Vec::new();
        while let Some((id, ids)) = pending.pop() {
            if merged.iter().any(|earlier| earlier.0 == id) {
                continue;
            }
            let shares = |other: &Merged| other.1.iter().zip(&ids).any(|(a, b)| a == b) && !self.is_copy(other.0);
            let is_shared = merged.iter().any(shares) && !self.is_copy(id);
            match meeting.virtuals(self.graph, &ids).filter(|_| !is_shared && !is_pinned(id)) {
                None => require_real(ids.clone())?,
                Some(objects) if let Some(payload) = self.merged_payload(meeting, id, &objects) => {
                    pending.push(payload)
                }
                Some(objects) => {
                    for field in 0..objects[0].fields.len() {
                        let values: Values = objects.iter().map(|object| object.fields[field].1).collect();
                        match only(&values) {
                            Some(same) => pending.extend(is_object(same).then_some((same, values))),
                            None => require_real(values)?,
                        }
                    }
                }
            }
            merged.push((id, ids));
        }
        Ok(merged)
    }

    /// Makes parameters for whatever differs between the paths.
    fn join(&mut self, meeting: &Meeting, id: Value, ids: &[Value], args: &mut [Values]) -> Presence {
        let mut pass = |graph: &mut Graph, values: &[Value], may_change: bool| {
            let settled: Values =
                meeting.points.iter().zip(values).map(|(point, &value)| point.settled(value)).collect();
            only(&settled).filter(|_| !may_change).unwrap_or_else(|| {
                args.iter_mut().zip(&settled).for_each(|(args, &value)| args.push(value));
                let param = graph.new_param(meeting.block, graph[settled[0]].ty);
                graph[param].facts = if may_change { Facts::default() } else { Facts::of_param(graph, &settled) };
                param
            })
        };
        let Some(objects) = meeting.virtuals(self.graph, ids) else {
            return Presence::Allocated(pass(self.graph, ids, false));
        };
        let (mut joined, payload) = (objects[0].clone(), self.merged_payload(meeting, id, &objects));
        for (index, (_, field)) in joined.fields.iter_mut().enumerate() {
            if let Some((payload, _)) = payload {
                *field = payload;
                continue;
            }
            let values: Values = objects.iter().map(|object| object.fields[index].1).collect();
            let may_change = meeting.is_header && meeting.points[0].get_virtual(values[0]).is_none();
            if may_change || only(&values).is_none() {
                *field = pass(self.graph, &values, may_change);
            }
            if may_change && let Some(header) = self.headers.get_mut(&meeting.block) {
                header.carried.push((id, index));
            }
        }
        if let Some(header) = self.headers.get_mut(&meeting.block) {
            header.objects.push((id, joined.clone()));
        }
        Presence::Virtual(joined)
    }

    /// Fills in an edge that goes back to a loop's header, and checks what the header assumed.
    pub(super) fn come_back(&mut self, point: &mut Point, edge: usize) {
        let Edge { target, args: given } = self.graph[point.block()].end.edges()[edge].clone();
        let header = self.headers.remove(&target).unwrap_or_default();
        let given: Values = given.iter().map(|&arg| self.graph.resolve(arg)).collect();
        let given_for = |id: Value| header.params.iter().position(|&param| param == id).map_or(id, |at| given[at]);
        let own_payload = |&(id, _): &(Value, VirtualObject)| {
            let owner = self.owner_of(id).filter(|owner| header.params.contains(owner))?;
            Some((
                id,
                owner,
                point.get_virtual(given_for(owner)).and_then(|it| it.fields.first()).map_or(id, |it| it.1),
            ))
        };
        let payloads: Vec<(Value, Value, Value)> = header.objects.iter().filter_map(own_payload).collect();
        let payload = |id: Value| payloads.iter().find(|it| it.0 == id);
        let source_of = |id: Value| payload(id).map_or_else(|| given_for(id), |&(_, _, source)| source);
        let mut args = Values::new();
        for (&param, &arg) in header.params.iter().zip(&given) {
            if self.graph[param].op != Op::Removed {
                args.push(self.real(point, arg, REASON));
            }
        }
        for &(id, index) in &header.carried {
            let field = point.get_virtual(source_of(id)).and_then(|object| object.fields.get(index).copied());
            args.extend(field.map(|(_, value)| self.real(point, value, REASON)));
        }
        for (id, assumed) in &header.objects {
            let source = source_of(*id);
            let shares = |other: Value| other != *id && source_of(other) == source && !self.is_copy(other);
            let is_shared = header.objects.iter().any(|other| shares(other.0)) && !self.is_copy(*id);
            let is_kept = |object: &VirtualObject| {
                let mut fields = object.fields.iter().zip(&assumed.fields).enumerate();
                is_alike(self.graph, object, assumed)
                    && fields.all(|(index, (now, then))| {
                        header.carried.contains(&(*id, index))
                            || payload(then.1).is_some()
                            || now.1 == then.1 && !header.params.contains(&now.1)
                    })
            };
            if is_shared || !point.get_virtual(source).is_some_and(is_kept) {
                self.pin(Some(target), payload(*id).map_or(*id, |&(_, owner, _)| owner));
            }
            self.sources.entry(*id).or_default().extend((source != *id).then_some(source));
        }
        self.graph[point.block()].end.edges_mut()[edge].args = args;
        self.headers.insert(target, header);
    }
}
