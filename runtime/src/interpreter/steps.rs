//! What each operation does when nothing is unusual: one function for each `Op`, with its name.
#![allow(non_snake_case)]

use super::machine::{Flow, ITERATION_BATCH, Machine, Outcome, Stop, is_subtype, require};
use super::objects;
use crate::code::{Binary, Condition, Unary, with_arithmetic};
use crate::object::{Kind, Root, bump, layout};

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
    MonitorEnter => require(m.t.try_lock_fast(m.non_null(m.it.b)?), Stop::Slow).map(|()| Flow::Next),
    MonitorExit => require(m.t.unlock(m.non_null(m.it.b)?), Stop::Slow).map(|()| Flow::Next),

    ArrayLength => m.give(m.non_null(m.it.b)?.length() as u64),
    LoadByte => m.get(Kind::Byte, m.element(1)?),
    LoadChar => m.get(Kind::Char, m.element(2)?),
    LoadShort => m.get(Kind::Short, m.element(2)?),
    LoadInt | LoadFloat => m.get(Kind::Int, m.element(4)?),
    LoadLong | LoadDouble => m.get(Kind::Long, m.element(8)?),
    LoadRef => m.get(Kind::Reference, m.element(4)?),
    StoreByte => {
        let place = m.element(1)?;
        if place.0.class().element == Kind::Boolean { m.put(Kind::Boolean, place) } else { m.put(Kind::Byte, place) }
    },
    StoreChar | StoreShort => m.put(Kind::Char, m.element(2)?),
    StoreInt | StoreFloat => m.put(Kind::Int, m.element(4)?),
    StoreLong | StoreDouble => m.put(Kind::Long, m.element(8)?),
    StoreRef => {
        let (place, value) = (m.element(4)?, m.frame.obj(m.it.a));
        let array_class = place.0.class();
        if PROFILE {
            m.it.see_class(array_class.word());
        }
        let fits = || array_class.component.and_then(|component| is_subtype(value.class(), component));
        require(value.is_null() || fits() == Some(true), Stop::Slow)?;
        m.put(Kind::Reference, place)
    },

    GetFieldByte => m.get(Kind::Byte, m.field()?),
    GetFieldChar => m.get(Kind::Char, m.field()?),
    GetFieldShort => m.get(Kind::Short, m.field()?),
    GetField32 => m.get(Kind::Int, m.field()?),
    GetField64 => m.get(Kind::Long, m.field()?),
    GetFieldRef => m.get(Kind::Reference, m.field()?),
    PutFieldBoolean => m.put(Kind::Boolean, m.field()?),
    PutField8 => m.put(Kind::Byte, m.field()?),
    PutField16 => m.put(Kind::Char, m.field()?),
    PutField32 => m.put(Kind::Int, m.field()?),
    PutField64 => m.put(Kind::Long, m.field()?),
    PutFieldRef => m.put(Kind::Reference, m.field()?),
    GetStaticByte => m.get(Kind::Byte, m.static_field()),
    GetStatic32 => m.get(Kind::Int, m.static_field()),
    GetStatic64 => m.get(Kind::Long, m.static_field()),
    GetStaticRef => m.get(Kind::Reference, m.static_field()),
    PutStatic32 => m.put(Kind::Int, m.static_field()),
    PutStatic64 => m.put(Kind::Long, m.static_field()),
    PutStaticRef => m.put(Kind::Reference, m.static_field()),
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
        let row = site.row_for(receiver.get(layout::CLASS)).ok_or(Stop::Call)?;
        m.call_on(receiver, site, row.target(), || row.count())
    },
    CallWithReceiverAndAppendix => m.non_null(m.site().first_arguments[0]).and(Err(Stop::Call)),

    NewInstance => {
        let object = m.allocate(m.it.low() as usize)?;
        m.give_obj(object)
    },
    NewArray => {
        let length = m.b() as u32;
        require(length <= i32::MAX as u32, Stop::Slow)?;
        let array = m.allocate(layout::array_size(length as usize, m.it.low()))?;
        array.set(layout::LENGTH, length);
        m.give_obj(array)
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
