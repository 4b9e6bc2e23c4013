//! A graph's natural loops.

use super::{Alias, Block, Copier, Edge, End, Flow, Graph, Op, SiteId, StateId, Value, ValueSet};
use cranelift_entity::SecondaryMap;

pub struct Loop {
    pub header: Block,
    /// With those of inner loops, in the graph's order.
    pub blocks: Vec<Block>,
    /// The blocks that jump back.
    pub latches: Vec<Block>,
    /// The only block that enters the loop, if it does nothing but jump there.
    pub preheader: Option<Block>,
    pub is_innermost: bool,
    parent: Option<usize>,
}

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<usize>>,
    /// Some cycle has several entries, and is not listed.
    pub has_irreducible: bool,
}

impl Loops {
    pub fn of(graph: &Graph, flow: &Flow) -> Loops {
        let mut loops = Loops { all: Vec::new(), innermost: SecondaryMap::new(), has_irreducible: false };
        for &header in flow.order.iter().rev().filter(|&&block| flow.is_header(block)) {
            let sources = flow.predecessors[header].iter().map(|edge| edge.0);
            let (entries, latches): (Vec<_>, Vec<_>) = sources.partition(|&source| flow.is_forward(source, header));
            if !latches.iter().all(|&latch| flow.dominates(header, latch)) {
                loops.has_irreducible = true;
                continue;
            }
            let preheader = match entries[..] {
                [only] if matches!(graph[only].end, End::Jump(_)) => Some(only),
                _ => None,
            };
            let found = Loop { header, blocks: Vec::new(), latches, preheader, is_innermost: true, parent: None };
            loops.add(found, flow);
        }
        for &block in &flow.order {
            let mut next = loops.innermost[block];
            while let Some(index) = next {
                loops.all[index].blocks.push(block);
                next = loops.all[index].parent;
            }
        }
        loops
    }

    /// Claims the blocks that reach a latch without passing the header.
    fn add(&mut self, mut found: Loop, flow: &Flow) {
        let index = self.all.len();
        self.innermost[found.header] = Some(index);
        let mut pending = found.latches.clone();
        while let Some(mut block) = pending.pop() {
            match self.innermost[block] {
                None => self.innermost[block] = Some(index),
                Some(mut inner) => {
                    while let Some(parent) = self.all.get(inner).and_then(|inner| inner.parent) {
                        inner = parent;
                    }
                    if inner == index {
                        continue;
                    }
                    (self.all[inner].parent, found.is_innermost) = (Some(index), false);
                    block = self.all[inner].header;
                }
            }
            pending.extend(flow.predecessors[block].iter().map(|edge| edge.0));
        }
        self.all.push(found);
    }

    /// The innermost loop around a block.
    pub fn around(&self, block: Block) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.all[index])
    }

    pub fn headed_by(&self, block: Block) -> Option<&Loop> {
        self.around(block).filter(|looped| looped.header == block)
    }

    /// Whether each cycle around this loop has a poll that is not in it. Where a loop has or had several entries, its
    /// poll need not be in its header.
    pub fn poll_around(&self, graph: &Graph, inner: &Loop) -> bool {
        let mut enclosing = std::iter::successors(inner.parent, |&index| self.all[index].parent);
        !self.has_irreducible && enclosing.all(|index| self.all[index].poll(graph).is_some())
    }

    /// Those that have no loop inside them.
    pub fn innermost(&self) -> impl Iterator<Item = &Loop> {
        self.all.iter().filter(|looped| looped.is_innermost)
    }

    /// Of those, the ones in which a fair share of the graph's time goes, the hottest first.
    pub fn hot_innermost(&self, graph: &Graph) -> Vec<&Loop> {
        let least = graph.least_hot_frequency();
        let mut hot: Vec<&Loop> = self.innermost().filter(|looped| graph[looped.header].frequency >= least).collect();
        hot.sort_by(|a, b| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
        hot
    }

    pub fn contains(&self, outer: &Loop, block: Block) -> bool {
        let mut enclosing = std::iter::successors(self.innermost[block], |&index| self.all[index].parent);
        enclosing.any(|index| self.all[index].header == outer.header)
    }
}

impl Loop {
    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| graph[block].nodes.iter().copied())
    }

    /// The poll that starts each iteration, unless it has been removed. Only pure nodes come before it.
    pub fn poll(&self, graph: &Graph) -> Option<Value> {
        let first = graph[self.header].nodes.iter().copied().find(|&node| !graph[node].op.is_pure())?;
        matches!(graph[first].op, Op::Poll { .. }).then_some(first)
    }

    /// Where the loop is in the source.
    pub fn site(&self, graph: &Graph) -> SiteId {
        self.nodes(graph).next().map_or(Graph::ROOT, |first| graph[first].site)
    }

    pub fn entry<'a>(&self, graph: &'a Graph) -> Option<&'a Edge> {
        graph[self.preheader?].end.edges().first()
    }

    /// The state in which the first iteration starts, for guards in the preheader.
    pub fn entry_state(&self, graph: &mut Graph) -> Option<StateId> {
        let args = self.entry(graph)?.args.clone();
        self.state_at_start(graph, &args, self.preheader?)
    }

    /// The state in which an iteration with these arguments starts. What that needs is computed in `block`.
    pub fn state_at_start(&self, graph: &mut Graph, args: &[Value], block: Block) -> Option<StateId> {
        let (poll, header) = (self.poll(graph)?, &graph[self.header]);
        let ahead: Vec<Value> = header.nodes.iter().copied().take_while(|&node| node != poll).collect();
        let mut copier = Copier::with(&header.params, args);
        ahead.into_iter().for_each(|node| _ = copier.node(graph, node, block));
        graph[poll].state.map(|state| copier.state(graph, state))
    }

    /// The memory that may change while it runs.
    pub fn writes(&self, graph: &Graph) -> Vec<Alias> {
        let mut writes = Vec::new();
        for alias in self.nodes(graph).filter_map(|node| graph[node].op.writes()) {
            writes.extend((!writes.contains(&alias)).then_some(alias));
        }
        writes
    }

    /// Its parameters and nodes.
    pub fn values(&self, graph: &Graph) -> ValueSet {
        self.blocks.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].nodes)).copied().collect()
    }

    /// How many iterations the profile expects of each entry.
    pub fn trips(&self, graph: &Graph) -> f32 {
        self.preheader.map_or(1.0, |preheader| graph[self.header].frequency / graph[preheader].frequency)
    }
}
