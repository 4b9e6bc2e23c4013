//! The order of a graph's blocks, their predecessors and their dominators.

use super::{Block, End, Graph, Value};
use cranelift_entity::SecondaryMap;
use std::ops::Index;

/// Older knowledge of a value is forgotten. That is always safe, and keeps a method with many branches linear.
const RECENT_ENTRIES: usize = 16;

/// An edge, as its source block and its index among that block's edges.
pub type EdgeId = (Block, usize);

/// A snapshot of the control flow. A pass that changes edges takes a new one.
pub struct Flow {
    /// The reachable blocks in reverse postorder: each after all that reach it by a forward edge.
    pub order: Vec<Block>,
    /// Each block's place in `order`.
    pub rank: SecondaryMap<Block, u32>,
    pub predecessors: Predecessors,
    /// The entry is its own.
    dominator: SecondaryMap<Block, Block>,
}

impl Flow {
    pub fn of(graph: &Graph) -> Flow {
        let order = graph.order();
        let mut flow = Flow {
            order: Vec::new(),
            rank: graph.per_block(u32::MAX),
            predecessors: Predecessors::of(graph, &order),
            dominator: graph.per_block(Graph::ENTRY),
        };
        (0..).zip(&order).for_each(|(rank, &block)| flow.rank[block] = rank);
        // Forward edges are enough, unless a loop has several entries.
        flow.update_dominators(&order, Flow::is_forward);
        let has_one_entry = |&block: &Block| {
            let mut sources = flow.predecessors[block].iter().map(|edge| edge.0);
            sources.all(|source| flow.is_forward(source, block) || flow.dominates(block, source))
        };
        if !order.iter().all(has_one_entry) {
            while flow.update_dominators(&order, |_, _, _| true) {}
        }
        Flow { order, ..flow }
    }

    /// One sweep, over the edges that `counts`. Says whether it has changed anything.
    fn update_dominators(&mut self, order: &[Block], counts: impl Fn(&Flow, Block, Block) -> bool) -> bool {
        let mut has_changed = false;
        for &block in &order[1..] {
            let sources = self.predecessors[block].iter().map(|edge| edge.0).filter(|&it| counts(self, it, block));
            let dominator = sources.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Graph::ENTRY);
            has_changed |= std::mem::replace(&mut self.dominator[block], dominator) != dominator;
        }
        has_changed
    }

    pub fn is_forward(&self, source: Block, target: Block) -> bool {
        self.rank[source] < self.rank[target]
    }

    /// Whether some edge comes back to the block.
    pub fn is_header(&self, block: Block) -> bool {
        self.predecessors[block].iter().any(|&(source, _)| !self.is_forward(source, block))
    }

    /// How many edges enter each block, for a pass to keep up to date as it moves them.
    pub fn edges_in(&self) -> SecondaryMap<Block, usize> {
        let mut counts = SecondaryMap::new();
        counts.resize(self.predecessors.spans.values().len());
        self.order.iter().for_each(|&block| counts[block] = self.predecessors[block].len());
        counts
    }

    /// If one way of a branch is all that enters the block: its condition, and whether that holds there.
    pub fn entry_condition(&self, graph: &Graph, block: Block) -> Option<(Value, bool)> {
        let [(source, _)] = self.predecessors[block][..] else { return None };
        let End::Branch { condition, edges, .. } = &graph[source].end else { return None };
        Some((*condition, edges[0].target == block))
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        (block != Graph::ENTRY).then(|| self.dominator[block])
    }

    pub fn dominates(&self, above: Block, mut block: Block) -> bool {
        while self.rank[block] > self.rank[above] {
            block = self.dominator[block];
        }
        block == above
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.dominator[a] } else { b = self.dominator[b] }
        }
        a
    }
}

/// The edges into each block, in the order of their sources. Nearly every pass makes this anew, so it is one list.
pub struct Predecessors {
    edges: Vec<EdgeId>,
    /// Where each block's edges start and end.
    spans: SecondaryMap<Block, (u32, u32)>,
}

impl Predecessors {
    fn of(graph: &Graph, order: &[Block]) -> Predecessors {
        let (mut spans, mut total) = (graph.per_block((0, 0)), 0);
        order.iter().flat_map(|&block| graph[block].end.edges()).for_each(|edge| spans[edge.target].1 += 1);
        for &block in order {
            let count = std::mem::replace(&mut spans[block], (total, total)).1;
            total += count;
        }
        let mut edges = vec![(Graph::ENTRY, 0); total as usize];
        for &block in order {
            for (index, edge) in graph[block].end.edges().iter().enumerate() {
                let end = &mut spans[edge.target].1;
                edges[*end as usize] = (block, index);
                *end += 1;
            }
        }
        Predecessors { edges, spans }
    }
}

impl Index<Block> for Predecessors {
    type Output = [EdgeId];

    fn index(&self, block: Block) -> &[EdgeId] {
        let (start, end) = self.spans[block];
        &self.edges[start as usize..end as usize]
    }
}

impl Graph {
    /// [`Flow::order`], for a pass that needs no more than that.
    pub fn order(&self) -> Vec<Block> {
        let (mut order, mut seen) = (Vec::with_capacity(self.blocks.len()), vec![false; self.blocks.len()]);
        let mut stack = Vec::with_capacity(self.blocks.len());
        stack.push((Graph::ENTRY, 0));
        while let Some((block, visited)) = stack.pop() {
            let edges = self[block].end.edges();
            // The colder way is searched first, which puts it later, and keeps a loop's blocks together.
            let is_reversed = matches!(edges, [a, b] if self[a.target].frequency > self[b.target].frequency);
            match edges.get(if is_reversed && visited < 2 { 1 - visited } else { visited }) {
                None => order.push(block),
                Some(edge) => {
                    stack.push((block, visited + 1));
                    if !std::mem::replace(&mut seen[edge.target.as_u32() as usize], true) {
                        stack.push((edge.target, 0));
                    }
                }
            }
        }
        order.reverse();
        order
    }
}

/// The blocks that dominate the one being worked on. Blocks join as they are first entered.
#[derive(Default)]
pub struct DominatorPath {
    /// Each block's dominator and its depth in the tree.
    tree: SecondaryMap<Block, (Option<Block>, usize)>,
    path: Vec<Block>,
}

impl DominatorPath {
    pub fn add(&mut self, block: Block, dominator: Option<Block>) {
        self.tree[block] = (dominator, dominator.map_or(0, |dominator| self.tree[dominator].1 + 1));
    }

    pub fn enter(&mut self, block: Block) {
        let depth = self.tree[block].1;
        self.path.resize(depth + 1, Graph::ENTRY);
        let mut next = Some(block);
        while let Some(above) = next.filter(|&above| !self.contains(above)) {
            self.path[self.tree[above].1] = above;
            next = self.tree[above].0;
        }
    }

    pub fn current(&self) -> Block {
        self.path[self.path.len() - 1]
    }

    pub fn contains(&self, block: Block) -> bool {
        self.path.get(self.tree[block].1) == Some(&block)
    }

    /// Of the entries in `list`, the last that was made in a block on the path.
    pub fn latest<T: Copy>(&self, list: &[(Block, T)]) -> Option<T> {
        list.iter().rev().take(RECENT_ENTRIES).find(|(block, _)| self.contains(*block)).map(|entry| entry.1)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let deeper = if self.tree[a].1 > self.tree[b].1 { &mut a } else { &mut b };
            *deeper = self.tree[*deeper].0.unwrap_or(Graph::ENTRY);
        }
        a
    }
}
