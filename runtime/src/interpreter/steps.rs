//! What each operation does when nothing is unusual: one function for each `Op`, with its name.
#![allow(non_snake_case)]

use super::machine::{Flow, ITERATION_BATCH, Machine, Outcome, Stop, is_subtype, require};
use super::objects;
use crate::code::{Binary, Condition, Probes, Unary, with_arithmetic};
use crate::object::{Kind, Root, bump};

macro_rules! steps {
    (|$m:ident| $($($op:ident)|+ => $body:expr,)*) => {$($(
        #[inline(always)]
        pub(super) fn $op<const PROFILE: bool>($m: &mut Machine<PROFILE>) -> Outcome {
            $body
        }
    )+)*};
}

steps! { |m|
    Move => m.give(m.b()),
    Const => m.give(m.it.data()),
    OwnClass => m.give_obj(m.frame.code().method.class.mirror_root().get()),
    // SAFETY: linking stored the address of a root that lives as long as the method.
    LoadRoot => m.give_obj(unsafe { &*(m.it.data() as *const Root) }.get()),

    IfSame => m.branch(m.a() == m.b()),
    IfNotSame => m.branch(m.a() != m.b()),
    IfNull => m.branch(m.a() == 0),
    IfNotNull => m.branch(m.a() != 0),
    Goto => m.jump(),
    Loop => {
        let it = m.it;
        m.jump()?;
        require(!(PROFILE && it.count_iteration().is_multiple_of(ITERATION_BATCH)), Stop::HotLoop)?;
        m.poll()
    },
    Switch => {
        let code = m.frame.code();
        let case = code.switches[m.it.low() as usize].case(m.b() as i32);
        if PROFILE {
            bump(&case.count);
        }
        m.go_to(code, case.target);
        Ok(Flow::Moved)
    },
    Return => {
        let bits = m.b();
        m.leave()?;
        m.give(bits)?;
        m.advance();
        Ok(Flow::Moved)
    },
    ReturnVoid => {
        m.leave()?;
        m.advance();
        Ok(Flow::Moved)
    },
    Probe => {
        require(m.it.low() & (m.t.debugged.watched().bits() | Probes::ARMED.bits()) == 0, Stop::Probe)?;
        m.move_by(m.it.b as isize);
        Ok(Flow::Moved)
    },
    MonitorEnter => require(m.t.try_lock_fast(m.non_null(m.it.b)?), Stop::Slow).map(|()| Flow::Next),
    MonitorExit => require(m.t.unlock(m.non_null(m.it.b)?), Stop::Slow).map(|()| Flow::Next),

    ArrayLength => m.give(m.array()?.1.into()),
    LoadByte => m.get(m.element(Kind::Byte)?),
    LoadChar => m.get(m.element(Kind::Char)?),
    LoadShort => m.get(m.element(Kind::Short)?),
    LoadInt | LoadFloat => m.get(m.element(Kind::Int)?),
    LoadLong | LoadDouble => m.get(m.element(Kind::Long)?),
    LoadRef => m.get(m.element(Kind::Reference)?),
    StoreByte => {
        let is_boolean = m.array()?.0.class().element == Kind::Boolean;
        if is_boolean { m.put(m.element(Kind::Boolean)?) } else { m.put(m.element(Kind::Byte)?) }
    },
    StoreChar | StoreShort => m.put(m.element(Kind::Char)?),
    StoreInt | StoreFloat => m.put(m.element(Kind::Int)?),
    StoreLong | StoreDouble => m.put(m.element(Kind::Long)?),
    StoreRef => {
        let (array_class, slot, value) = (m.array()?.0.class(), m.element(Kind::Reference)?, m.frame.obj(m.it.a));
        if PROFILE {
            m.it.see_class(array_class.word());
        }
        let fits = || array_class.component.and_then(|component| is_subtype(value.class(), component));
        require(value.is_null() || fits() == Some(true), Stop::Slow)?;
        m.put(slot)
    },

    GetFieldByte => m.get(m.field(Kind::Byte)?),
    GetFieldChar => m.get(m.field(Kind::Char)?),
    GetFieldShort => m.get(m.field(Kind::Short)?),
    GetField32 => m.get(m.field(Kind::Int)?),
    GetField64 => m.get(m.field(Kind::Long)?),
    GetFieldRef => m.get(m.field(Kind::Reference)?),
    PutFieldBoolean => m.put(m.field(Kind::Boolean)?),
    PutField8 => m.put(m.field(Kind::Byte)?),
    PutField16 => m.put(m.field(Kind::Char)?),
    PutField32 => m.put(m.field(Kind::Int)?),
    PutField64 => m.put(m.field(Kind::Long)?),
    PutFieldRef => m.put(m.field(Kind::Reference)?),
    GetStaticByte => m.get(m.static_field(Kind::Byte)),
    GetStatic32 => m.get(m.static_field(Kind::Int)),
    GetStatic64 => m.get(m.static_field(Kind::Long)),
    GetStaticRef => m.get(m.static_field(Kind::Reference)),
    PutStatic32 => m.put(m.static_field(Kind::Int)),
    PutStatic64 => m.put(m.static_field(Kind::Long)),
    PutStaticRef => m.put(m.static_field(Kind::Reference)),
    GetFieldGeneral | GetStaticGeneral =>
        require(objects::try_field(m.frame, m.it, false), Stop::Slow).map(|()| Flow::Next),
    PutFieldGeneral | PutStaticGeneral =>
        require(objects::try_field(m.frame, m.it, true), Stop::Slow).map(|()| Flow::Next),

    CallStatic => {
        let site = m.site();
        m.call(site, site.method, || _ = bump(&site.count))
    },
    CallDirect => {
        let site = m.site();
        m.call_on(m.non_null(site.first_arguments[0])?, site, site.method, || _ = bump(&site.count))
    },
    CallSelected => {
        let site = m.site();
        let receiver = m.non_null(site.first_arguments[0])?;
        let row = site.row_for(receiver.class_word()).ok_or(Stop::Call)?;
        m.call_on(receiver, site, row.target(), || row.count())
    },
    CallFloatFma => {
        let [a, b, c, _] = m.site().first_arguments.map(|register| f32::from_bits(m.frame.get(register) as u32));
        m.give(a.mul_add(b, c).to_bits().into())
    },
    CallDoubleFma => {
        let [a, b, c, _] = m.site().first_arguments.map(|register| f64::from_bits(m.frame.get(register)));
        m.give(a.mul_add(b, c).to_bits())
    },
    CallWithReceiverAndAppendix => m.non_null(m.site().first_arguments[0]).and(Err(Stop::Call)),

    NewInstance => m.allocate(None),
    NewArray => {
        let length = m.b() as u32;
        require(length <= i32::MAX as u32, Stop::Slow)?;
        m.allocate(Some(length))
    },

    Constructed => require(!m.non_null(m.it.b)?.class().has_finalizer, Stop::Slow).map(|()| Flow::Next),

    // Null passes without the class being resolved.
    CheckCast | InstanceOf => {
        require(m.b() == 0, Stop::Slow)?;
        if PROFILE {
            m.it.see_class(0);
        }
        m.give(0)
    },
    CheckCastLinked => {
        require(m.is_instance()? != Some(false), Stop::Slow)?;
        m.give(m.b())
    },
    InstanceOfLinked => m.give((m.is_instance()? == Some(true)).into()),
}

steps! { |_m|
    CallWithAppendix | CallGeneral => Err(Stop::Call),
    Throw | NewGeneral | NewMultiArray | CountLocks | ExitOwnMonitor | CheckLocks | Trace => Err(Stop::Slow),
    Constant | GetField | PutField | GetStatic | PutStatic | Invoke | New | NewReferenceArray | NewPrimitiveArray =>
        Err(Stop::Slow),
}

macro_rules! arithmetic {
    (
        unary { $($unary:ident |$u:ident: $ut:ty| -> $ur:ty $ub:block)* }
        binary { $($binary:ident $binary_constant:ident |$a:ident: $at:ty, $b:ident: $bt:ty| -> $br:ty $bb:block)* }
        division { $($division:ident $division_constant:ident |$c:ident: $ct:ty, $d:ident: $divisor:ty| -> $dr:ty $db:block)* }
        conditions { $($condition:ident $ints:ident $int_constant:ident $longs:ident)* }
    ) => {
        steps! { |m|
            $($unary => m.give(Unary::$unary.apply(m.b())),)*
            $(
                $binary => m.give(Binary::$binary.apply(m.b(), m.c())),
                $binary_constant => m.give(Binary::$binary.apply(m.b(), m.it.data())),
            )*
            $(
                $division => {
                    require(m.c() as $divisor != 0, Stop::ZeroDivisor)?;
                    m.give(Binary::$division.apply(m.b(), m.c()))
                },
                $division_constant => m.give(Binary::$division.apply(m.b(), m.it.data())),
            )*
            $(
                $ints => m.branch(Condition::$condition.holds(m.a() as i32, m.b() as i32)),
                $int_constant => m.branch(Condition::$condition.holds(m.a() as i32, m.it.compared_constant())),
                $longs => m.branch(Condition::$condition.holds(m.a() as i64, m.b() as i64)),
            )*
        }
    };
}
with_arithmetic!(arithmetic);
