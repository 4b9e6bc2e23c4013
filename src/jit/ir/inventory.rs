//! What two graphs must have in common for one's machine code to serve the other.
//!
//! The passes and lowering read nothing but the graph, the files of the classes that it leads to, and the flags. So all
//! of the first two go into a *digest*, with a number in place of each address. Two graphs with one digest list the same
//! things under the same numbers, and one's code becomes the other's by exchanging those.

use super::{Access, Alias, BlockData, Edge, End, Facts, FieldRef, Graph, Node, ObjectConstant, Op, Site, State};
use bromo_runtime::object::{Class, Code, Kind, Method, known};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default)]
pub struct Inventory {
    /// With the supertypes and the components of each.
    pub classes: IndexSet<&'static Class, FxBuildHasher>,
    pub methods: IndexSet<&'static Method, FxBuildHasher>,
    /// By address.
    pub codes: IndexMap<*const Code, &'static Code, FxBuildHasher>,
    pub digest: u128,
}

#[derive(Default)]
struct Digester {
    inventory: Inventory,
    loaders: IndexSet<usize, FxBuildHasher>,
    bytes: Vec<u8>,
}

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128(&self.bytes) as u64
    }
}

impl Inventory {
    /// Of a graph as the builder has left it. None if a class no longer has the file that its fingerprint is of.
    pub fn of(graph: &Graph) -> Option<Inventory> {
        let mut digester = Digester { bytes: Vec::with_capacity(graph.nodes.len() * 64), ..Digester::default() };
        // Passes and lowering bring these in by themselves.
        for class in [known::CLASS.get(), Class::primitive_array(Kind::Byte), Class::primitive_array(Kind::Boolean)] {
            digester.class(class);
        }
        digester.graph(graph);
        let inventory = Inventory { digest: xxh3_128(&digester.bytes), ..digester.inventory };
        (!inventory.classes.iter().any(|class| class.is_redefined())).then_some(inventory)
    }
}

/// Each function takes its value apart in full, so that a new field or operation cannot be forgotten.
impl Digester {
    fn graph(&mut self, graph: &Graph) {
        let Graph {
            nodes,
            blocks,
            states,
            sites,
            objects,
            leaves,
            events: _,
            presumed_troubles,
            has_proofs,
            proof_nodes,
            watched_calls,
            constants: _,
            replacements: _,
            has_replacements,
        } = graph;
        assert!(leaves.is_empty() && *has_proofs && !has_replacements, "no pass has run");
        (nodes.len(), blocks.len(), states.len(), sites.len(), objects.len()).hash(self);
        (presumed_troubles.bits(), proof_nodes).hash(self);
        nodes.values().for_each(|node| self.node(node));
        blocks.values().for_each(|block| self.block(block));
        for State { site, caller, registers, removed } in states.values() {
            (site, caller, registers, removed.len()).hash(self);
        }
        for (id, &Site { code, pc, caller }) in sites {
            let (number, is_new) = self.inventory.codes.insert_full(code, code);
            (number as u32, pc, code.note(pc).bci, caller, watched_calls.contains(&id)).hash(self);
            if is_new.is_none() {
                self.method(code.method);
            }
        }
        for &ObjectConstant { class, length, mirrored } in objects {
            (length, mirrored.is_some()).hash(self);
            [class].into_iter().chain(mirrored).for_each(|class| self.class(class));
        }
    }

    fn block(&mut self, BlockData { params, nodes, end, frequency, counter, is_brief }: &BlockData) {
        (params, nodes, frequency.to_bits(), counter.is_some(), is_brief, discriminant(end)).hash(self);
        match end {
            End::Jump(_) => {}
            End::Branch { condition, edges: _, probability } => (condition, probability.to_bits()).hash(self),
            End::Switch { key, cases, edges } => (key, cases, edges.len()).hash(self),
            End::Return(value) => value.hash(self),
            End::Exit { reason, state, site } => (reason, state, site).hash(self),
        }
        end.edges().iter().for_each(|Edge { target, args }| (target, args).hash(self));
    }

    fn node(&mut self, Node { op, ty, inputs, proof, state, site, facts, is_fused, is_truth }: &Node) {
        use Op::*;
        (discriminant(op), ty, inputs, proof, state, site, is_fused, is_truth).hash(self);
        self.facts(*facts);
        match *op {
            Class(class) | IsInitialized(class) | New(class) => self.class(class),
            Method(method) | Dispatch(method) => self.method(method),
            Refine(facts) => self.facts(facts),
            Box(field) => self.field(field),
            Load(access)
            | Store(access)
            | CompareAndSwap(access)
            | GetAndAdd(access)
            | GetAndSet(access)
            | Barrier(access) => self.access(access),
            Routine(routine) => (routine.name, routine.offset_in_executable()).hash(self),
            Const(_)
            | Object(_)
            | Removed
            | Param
            | Register(_)
            | Unary(_)
            | Binary(_)
            | FusedMultiplyAdd
            | FloatMin
            | FloatMax
            | NativeMath(_)
            | Compare(_)
            | Not
            | Select
            | Lanes(..)
            | Lane(_)
            | MaskBits
            | Leaf(_)
            | Anchor
            | Guard(_)
            | ClassOf
            | Length
            | Mirror
            | Mirrored
            | Component
            | ElementKind
            | ArrayClass
            | IsSubtype
            | InstanceOf { .. }
            | CurrentThread
            | ThreadNow { .. }
            | IdentityHash
            | Referent
            | Address
            | Distance
            | Fence { .. }
            | Publish
            | KeepAlive
            | NewArray(_)
            | Lock
            | Unlock
            | Call { .. }
            | Service { .. }
            | EndedAbruptly
            | Catch
            | Throw
            | Poll { .. }
            | Resume => op.hash(self),
        }
    }

    fn facts(&mut self, Facts { class, is_exact, is_non_null }: Facts) {
        (class.is_some(), is_exact, is_non_null).hash(self);
        class.into_iter().for_each(|class| self.class(class));
    }

    fn access(&mut self, Access { kind, offset, shift, alias, order }: Access) {
        (kind, offset, shift, discriminant(&alias), order).hash(self);
        match alias {
            Alias::Field(field) | Alias::Final(field) => self.field(field),
            Alias::Element(_) | Alias::Raw(_) | Alias::Any => alias.hash(self),
        }
    }

    fn field(&mut self, FieldRef(field): FieldRef) {
        (field.offset, field.is_static()).hash(self);
        self.class(field.class);
    }

    fn method(&mut self, method: &'static Method) {
        let (number, is_new) = self.inventory.methods.insert_full(method);
        (number as u32).hash(self);
        if is_new {
            (method.index, method.body as u8, method.slot.load(std::sync::atomic::Ordering::Relaxed)).hash(self);
            self.class(method.class);
        }
    }

    fn class(&mut self, class: &'static Class) {
        let (number, is_new) = self.inventory.classes.insert_full(class);
        (number as u32).hash(self);
        if is_new {
            // Overriding depends on which classes share a loader and a package, which a hidden class's fingerprint leaves out.
            let loader = self.loaders.insert_full(class.unit.loader_unit().address()).0;
            (class.fingerprint, loader, class.package(), class.is_boot(), class.is_hidden, class.has_finalizer)
                .hash(self);
            let related = class.superclass.iter().chain(&class.interfaces).chain(&class.component);
            related.for_each(|related| self.class(related));
        }
    }
}
