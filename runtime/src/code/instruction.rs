//! How an instruction is stored.

use super::fusion::OP_OF_FORM;
use super::{Binary, Condition, Unary, with_arithmetic};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU64};

/// ```text
/// | form |  a   |  b   |  c   |       low       |      high       |
/// ```
/// `a` is the result's register, if there is a result. `low` and `high` are the halves of `data`.
/// A branch has its distance, in instructions, in `low` and its counts in `high`.
///
/// An instruction that names a pool entry starts out unlinked. The interpreter links it by writing
/// `data` and then, with one release store, the form of an `Op` that has nothing left to look up.
#[repr(C)]
pub struct Instruction {
    form: AtomicU16,
    pub a: u16,
    pub b: u16,
    pub c: u16,
    pub data: AtomicU64,
}

macro_rules! define {
    (
        unary { $($unary:ident |$u:ident: $input:ty| -> $output:ty $unary_body:block)* }
        binary { $($binary:tt)* } division { $($division:tt)* } conditions { $($conditions:tt)* }
    ) => {
        define! { [$($unary)*] [$($conditions)*] $($binary)* $($division)* }
    };
    (
        [$($unary:ident)*] [$($condition:ident $ints:ident $constant:ident $longs:ident)*]
        $($binary:ident $immediate:ident |$a:ident: $left:ty, $b:ident: $right:ty| -> $output:ty $body:block)*
    ) => {
        define! { ops
            // a = b;  a = data;  a = the method's class
            Move Const OwnClass
            // a = pool[c]; once linked, data is the address of a root, or the constant itself
            Constant LoadRoot
            // a = op b
            $($unary)*
            // a = b op c;  a = b op data
            $($binary $immediate)*
            // a against b;  a against the int that b and c make;  a against b
            $($ints $constant $longs)*
            IfSame IfNotSame IfNull IfNotNull
            // Only Loop goes backward; it polls, and counts in high.
            Goto Loop
            // switches[low] on b
            Switch
            // of b
            Return ReturnVoid Throw MonitorEnter MonitorExit
            // a = how many monitors the thread holds;  leave b if it is not among the oldest c;  fail beyond b
            CountLocks ExitOwnMonitor CheckLocks
            // a = b.length;  a = b[c]
            ArrayLength LoadByte LoadChar LoadShort LoadInt LoadLong LoadFloat LoadDouble LoadRef
            // b[c] = a; StoreRef keeps SeenClasses of the array in high
            StoreByte StoreChar StoreShort StoreInt StoreLong StoreFloat StoreDouble StoreRef
            // a = b.pool[c]; once linked, low is the offset
            GetField GetFieldByte GetFieldChar GetFieldShort GetField32 GetField64 GetFieldRef GetFieldGeneral
            // b.pool[c] = a
            PutField PutFieldBoolean PutField8 PutField16 PutField32 PutField64 PutFieldRef PutFieldGeneral
            // a = pool[c]; once linked, low is the offset and high the class.
            // The general forms serve small and volatile fields, and classes that are being initialised.
            GetStatic GetStaticByte GetStatic32 GetStatic64 GetStaticRef GetStaticGeneral
            // pool[c] = a
            PutStatic PutStatic32 PutStatic64 PutStaticRef PutStaticGeneral
            // a = pool[c](argument list b); low is the bytecode until data becomes the address of a CallSite
            Invoke CallStatic CallDirect CallSelected CallWithAppendix CallWithReceiverAndAppendix
            // The first two are static calls to Math.fma, which the interpreter answers itself.
            CallFloatFma CallDoubleFma CallGeneral
            // a = new pool[c]; once linked, low is the size and high the class
            New NewInstance NewGeneral
            // a = an array of b, of pool[c] or of the primitive that newarray calls c; then as above, low being a shift
            NewReferenceArray NewPrimitiveArray NewArray
            // a = new pool[c] with the lengths in argument list b
            NewMultiArray
            // Object's constructor has run on b, so its finalizer is due
            Constructed
            // a = (pool[c]) b;  a = b instanceof pool[c]; high is SeenClasses and, once linked, low is the class
            CheckCast CheckCastLinked InstanceOf InstanceOfLinked
            // shows step number low of a traced method
            Trace
            // where a debugger may stop: see `probes`
            Probe
        }

        impl Op {
            pub(super) fn of_unary(operation: Unary) -> Op {
                match operation { $(Unary::$unary => Op::$unary),* }
            }

            pub(super) fn of_binary(operation: Binary, immediate: bool) -> Op {
                match operation { $(Binary::$binary => if immediate { Op::$immediate } else { Op::$binary }),* }
            }

            /// The branches on two ints, on an int and a constant, and on two longs.
            pub(super) fn of_condition(condition: Condition) -> [Op; 3] {
                match condition { $(Condition::$condition => [Op::$ints, Op::$constant, Op::$longs]),* }
            }

            pub(super) fn unary(self) -> Option<Unary> {
                match self { $(Op::$unary => Some(Unary::$unary),)* _ => None }
            }

            /// The operation, and whether its right operand is a constant.
            pub(super) fn binary(self) -> Option<(Binary, bool)> {
                match self {
                    $(Op::$binary => Some((Binary::$binary, false)), Op::$immediate => Some((Binary::$binary, true)),)*
                    _ => None,
                }
            }

            pub(super) fn condition(self) -> Option<Condition> {
                match self { $(Op::$ints | Op::$constant | Op::$longs => Some(Condition::$condition),)* _ => None }
            }
        }
    };
    (ops $($name:ident)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
        #[repr(u16)]
        pub enum Op { $($name),* }

        pub(super) const OPS: &[Op] = &[$(Op::$name),*];

        /// Hands a macro the name of every `Op`, in order.
        macro_rules! with_ops {
            ($callback:ident) => { $callback! { $($name)* } };
        }
        pub(crate) use with_ops;
    };
}

with_arithmetic!(define);

const TAKEN_SHIFT: u32 = 48;
const NOT_TAKEN_SHIFT: u32 = 32;

impl Instruction {
    pub(super) fn new(op: Op, a: u16, b: u16, c: u16, data: u64) -> Instruction {
        Instruction { form: AtomicU16::new(op as u16), a, b, c, data: AtomicU64::new(data) }
    }

    #[inline]
    pub fn op(&self) -> Op {
        OP_OF_FORM[self.form()]
    }

    /// Which handler runs it: see `fusion`.
    #[inline(always)]
    pub fn form(&self) -> usize {
        self.form.load(Acquire).into()
    }

    pub(super) fn set_form(&self, form: u16) {
        self.form.store(form, Release);
    }

    #[inline(always)]
    pub fn data(&self) -> u64 {
        self.data.load(Relaxed)
    }

    #[inline(always)]
    pub fn low(&self) -> u32 {
        self.data() as u32
    }

    #[inline(always)]
    pub fn high(&self) -> u32 {
        (self.data() >> 32) as u32
    }

    #[inline(always)]
    pub fn compared_constant(&self) -> i32 {
        i32::from(self.b) | i32::from(self.c) << 16
    }

    pub fn is_linked(&self) -> bool {
        use Op::*;
        !matches!(
            self.op(),
            Constant
                | GetField
                | PutField
                | GetStatic
                | PutStatic
                | Invoke
                | New
                | NewReferenceArray
                | NewPrimitiveArray
                | CheckCast
                | InstanceOf
        )
    }

    pub fn link(&self, op: Op, data: u64) {
        self.data.store(data, Relaxed);
        self.set_form(op as u16);
    }

    /// Counts a branch. Racing threads may lose counts, which a profile can bear.
    #[inline(always)]
    pub fn count_branch(&self, taken: bool) {
        let shift = if taken { TAKEN_SHIFT } else { NOT_TAKEN_SHIFT };
        let data = self.data() + (1 << shift);
        self.data.store(data, Relaxed);
        if data & (1 << (shift + 15)) != 0 {
            std::hint::cold_path();
            // Halves both counts but keeps their lowest bits, so that a way once taken never looks untaken.
            let (counts, lowest) = ((data >> 32) as u32, 0x0001_0001);
            let halved = (counts & !lowest) >> 1 | counts & lowest;
            self.data.store(u64::from(halved) << 32 | u64::from(data as u32), Relaxed);
        }
    }

    /// Counts a pass through `Loop`, and gives the count.
    #[inline(always)]
    pub fn count_iteration(&self) -> u32 {
        let data = self.data().wrapping_add(1 << 32);
        self.data.store(data, Relaxed);
        (data >> 32) as u32
    }

    /// How often a branch was taken, and not taken, relative to each other.
    pub fn branch_counts(&self) -> [u32; 2] {
        let data = self.data();
        [TAKEN_SHIFT, NOT_TAKEN_SHIFT].map(|shift| u32::from((data >> shift) as u16))
    }

    /// Raises a branch's counts to these, which another run has made.
    pub fn raise_branch_counts(&self, least: [u32; 2]) {
        let (distance, own) = (self.low(), self.branch_counts());
        let [taken, not_taken] = [0, 1].map(|way| u64::from(own[way].max(least[way]).min(i16::MAX as u32)));
        self.data.store(taken << TAKEN_SHIFT | not_taken << NOT_TAKEN_SHIFT | u64::from(distance), Relaxed);
    }

    #[inline(always)]
    pub fn seen_classes(&self) -> SeenClasses {
        SeenClasses(self.high())
    }

    /// Notes the class word of an operand, zero for null.
    #[inline(always)]
    pub fn see_class(&self, word: u32) {
        let seen = self.seen_classes();
        if seen.0 & !SeenClasses::NULL != word || word == 0 {
            let news = match word {
                0 => SeenClasses::NULL,
                _ if seen.0 & !SeenClasses::NULL == 0 => word,
                _ => SeenClasses::MANY,
            };
            if seen.0 & news != news {
                // Only if nothing has changed: linking writes the other half.
                let data = u64::from(seen.0) << 32 | u64::from(self.low());
                let _ = self.data.compare_exchange(data, data | u64::from(news) << 32, Relaxed, Relaxed);
            }
        }
    }

    pub fn see_many_classes(&self) {
        self.data.fetch_or(u64::from(SeenClasses::MANY) << 32, Relaxed);
    }

    /// Drops the class from [`Self::seen_classes`], because it is being unloaded.
    pub fn forget_class(&self) {
        self.data.store(u64::from(SeenClasses::MANY | SeenClasses::NULL) << 32 | u64::from(self.low()), Relaxed);
    }
}

/// The profile of a type check: the first class word that it saw, with two flags in the low bits.
#[derive(Clone, Copy)]
pub struct SeenClasses(u32);

impl SeenClasses {
    const NULL: u32 = 1;
    const MANY: u32 = 2;

    pub fn null(self) -> bool {
        self.0 & Self::NULL != 0
    }

    pub fn first(self) -> Option<u32> {
        Some(self.0 & !(Self::NULL | Self::MANY)).filter(|&word| word != 0)
    }

    pub fn many(self) -> bool {
        self.0 & Self::MANY != 0
    }

    pub fn only(self) -> Option<u32> {
        self.first().filter(|_| !self.many())
    }
}
