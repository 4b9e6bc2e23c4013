//! Loads, stores and atomics, with Java's memory model.
//!
//! Where the processor keeps stores in order, only a volatile store and a full fence cost anything.
//! A volatile load is then a plain one: with its optimiser off, Cranelift treats every load as a side
//! effect, and neither drops it, repeats it nor moves it past another.

use super::{Lowerer, machine_type};
use crate::jit::ir::{Access, Op, Order, Type, Value};
use bromo_runtime::arch::ORDERED_STORES;
use bromo_runtime::object::Kind;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};

/// Below this, an index still fits an offset once it is scaled.
const LARGEST_CONSTANT_INDEX: i64 = 1 << 24;

/// Vectors, and `Unsafe`'s accesses, need not be aligned.
pub(super) fn heap() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

/// The integer that fills a field of this kind.
fn stored_type(kind: Kind) -> clif::Type {
    [types::I8, types::I16, types::I32, types::I64][kind.shift() as usize]
}

impl Lowerer<'_> {
    /// Loads from the VM's own structures.
    pub(super) fn read(&mut self, ty: clif::Type, address: clif::Value, offset: usize) -> clif::Value {
        self.f.ins().load(ty, MemFlagsData::trusted(), address, offset as i32)
    }

    /// The same, for a word that says that other memory is ready.
    pub(super) fn acquire(&mut self, ty: clif::Type, address: clif::Value, offset: usize) -> clif::Value {
        if ORDERED_STORES {
            return self.read(ty, address, offset);
        }
        let address = self.whole_address((address, offset as i32));
        self.f.ins().atomic_load(ty, MemFlagsData::trusted(), address)
    }

    pub(super) fn write(&mut self, value: clif::Value, address: clif::Value, offset: usize) {
        self.f.ins().store(MemFlagsData::trusted(), value, address, offset as i32);
    }

    pub(super) fn indexed(&mut self, base: clif::Value, index: clif::Value, shift: u8) -> clif::Value {
        let wide = self.as_word(index);
        let scaled = if shift == 0 { wide } else { self.f.ins().ishl_imm_u(wide, i64::from(shift)) };
        // Of two shifted operands, Cranelift scales the first in the address, and the base often is one.
        self.f.ins().iadd(scaled, base)
    }

    /// The address, less a constant offset.
    pub(super) fn address(&mut self, access: Access, place: &[Value]) -> (clif::Value, i32) {
        let base = self.get(place[0]);
        let Some(&index) = place.get(1) else { return (base, access.offset) };
        let constant = self.graph.integer(index).filter(|index| (0..LARGEST_CONSTANT_INDEX).contains(index));
        if let Some(offset) = constant.and_then(|index| access.offset.checked_add((index << access.shift) as i32)) {
            return (base, offset);
        }
        let index = self.get(index);
        (self.indexed(base, index, access.shift), access.offset)
    }

    pub(super) fn whole_address(&mut self, (address, offset): (clif::Value, i32)) -> clif::Value {
        if offset == 0 { address } else { self.f.ins().iadd_imm_s(address, i64::from(offset)) }
    }

    /// From the integer in memory to the value in a register.
    fn decode(&mut self, kind: Kind, stored: clif::Value) -> clif::Value {
        match kind {
            Kind::Boolean | Kind::Char => self.f.ins().uextend(types::I32, stored),
            Kind::Byte | Kind::Short => self.f.ins().sextend(types::I32, stored),
            Kind::Float | Kind::Double => {
                self.f.ins().bitcast(machine_type(Type::of(kind)), MemFlagsData::new(), stored)
            }
            Kind::Reference => self.decode_reference(stored),
            _ => stored,
        }
    }

    fn encode(&mut self, kind: Kind, value: Value) -> clif::Value {
        let stored = stored_type(kind);
        if let Some(bits) = self.graph.bits(value) {
            return self.f.ins().iconst(stored, (bits & (u64::MAX >> (64 - stored.bits()))) as i64);
        }
        let register = self.get(value);
        match kind {
            Kind::Int | Kind::Long => register,
            Kind::Float | Kind::Double => self.f.ins().bitcast(stored, MemFlagsData::new(), register),
            Kind::Reference => self.encode_reference(register),
            _ => self.f.ins().ireduce(stored, register),
        }
    }

    pub(super) fn load(&mut self, access: Access, ty: Type, place: &[Value]) -> clif::Value {
        let (address, offset) = self.address(access, place);
        let stored = if access.order != Order::Plain && !ORDERED_STORES {
            let address = self.whole_address((address, offset));
            self.f.ins().atomic_load(stored_type(access.kind), heap(), address)
        } else if ty.uses_float_register() {
            return self.f.ins().load(machine_type(ty), heap(), address, offset);
        } else if access.kind == Kind::Reference {
            return self.load_reference(address, offset);
        } else {
            let (load, flags) = (self.f.ins(), heap());
            return match access.kind {
                Kind::Boolean => load.uload8(types::I32, flags, address, offset),
                Kind::Byte => load.sload8(types::I32, flags, address, offset),
                Kind::Char => load.uload16(types::I32, flags, address, offset),
                Kind::Short => load.sload16(types::I32, flags, address, offset),
                kind => load.load(stored_type(kind), flags, address, offset),
            };
        };
        self.decode(access.kind, stored)
    }

    pub(super) fn store(&mut self, access: Access, inputs: &[Value]) {
        let (place, value) = (&inputs[..inputs.len() - 1], inputs[inputs.len() - 1]);
        let (address, offset) = self.address(access, place);
        if access.order == Order::Plain || access.order == Order::Ordered && ORDERED_STORES {
            let stored = match self.graph[value].ty.uses_float_register() {
                true => self.get(value),
                false => self.encode(access.kind, value),
            };
            self.f.ins().store(heap(), stored, address, offset);
        } else {
            let (stored, address) = (self.encode(access.kind, value), self.whole_address((address, offset)));
            // An exchange is a much cheaper full barrier than the fence that Cranelift would use.
            match ORDERED_STORES {
                true => {
                    _ = self.f.ins().atomic_rmw(stored_type(access.kind), heap(), AtomicRmwOp::Xchg, address, stored)
                }
                false => _ = self.f.ins().atomic_store(heap(), stored, address),
            }
        }
    }

    pub(super) fn atomic(&mut self, op: Op, access: Access, inputs: &[Value]) -> clif::Value {
        let (place, operands) = inputs.split_at(inputs.len() - if let Op::CompareAndSwap(_) = op { 2 } else { 1 });
        let slot = self.address(access, place);
        let (address, first, ty) =
            (self.whole_address(slot), self.encode(access.kind, operands[0]), stored_type(access.kind));
        let before = match op {
            Op::GetAndAdd(_) => self.f.ins().atomic_rmw(ty, heap(), AtomicRmwOp::Add, address, first),
            Op::GetAndSet(_) => self.f.ins().atomic_rmw(ty, heap(), AtomicRmwOp::Xchg, address, first),
            _ => {
                let new = self.encode(access.kind, operands[1]);
                self.f.ins().atomic_cas(heap(), address, first, new)
            }
        };
        self.decode(access.kind, before)
    }

    pub(super) fn fence(&mut self, full: bool) {
        if full || !ORDERED_STORES {
            self.f.ins().fence();
        }
    }
}
