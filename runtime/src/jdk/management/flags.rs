//! `HotSpotDiagnosticMXBean`'s VM options, from which libraries learn the heap's size and the shape of objects.

use super::construct;
use crate::class;
use crate::heap::flags::{self, Flag, Origin};
use crate::jdk::values::{illegal_argument, non_null, optional_text, string_array};
use crate::jdk::{field_named, nothing};
use crate::jni::Natives;
use crate::object::{Handle, JResult, Kind, Value, string_text};
use crate::options::Setting;
use crate::thread::Thread;

const FLAG: &str = "com/sun/management/internal/Flag";

pub const NATIVES: &[Natives] = &[Natives {
    class: FLAG,
    methods: &[
        ("initialize", "", nothing),
        ("getInternalFlagCount", "", |_, _| Ok(Value::Int(in_force().len() as i32))),
        ("getAllFlagNames", "", |t, _| Ok(string_array(t, in_force().iter().map(|flag| flag.name))?.into())),
        ("getFlags", "", get_flags),
        ("setBooleanValue", "", |t, args| set(t, args[0], args[1].boolean())),
        ("setLongValue", "", |t, args| set(t, args[0], args[1].long())),
        ("setDoubleValue", "", |t, args| set(t, args[0], args[1].double())),
        ("setStringValue", "", |t, args| set(t, args[0], optional_text(args[1]).unwrap_or_default())),
    ],
}];

fn in_force() -> Vec<Flag> {
    flags::in_force(&crate::heap::sizes())
}

fn set(t: &'static Thread, name: Value, value: impl ToString) -> JResult<Value> {
    let outcome = flags::set(&string_text(non_null(t, name)?), &value.to_string(), Origin::Management);
    outcome.map(Value::from).map_err(|refusal| illegal_argument(t, &refusal))
}

/// Fills an array with the flags of the given names, or with all of them.
fn get_flags(t: &'static Thread, args: &[Value]) -> JResult<Value> {
    let (names, results) = (args[0].handle(), args[1].handle());
    let mut flags = in_force();
    if !names.is_null() {
        let names: Vec<_> = (0..names.length()).map(|index| string_text(t.element(names, index))).collect();
        flags.retain(|flag| names.iter().any(|wanted| wanted == flag.name));
    }
    flags.truncate(results.length());
    for (index, flag) in flags.iter().enumerate() {
        results.set_element(index, flag_object(t, flag)?);
    }
    Ok(Value::Int(flags.len() as i32))
}

fn flag_object(t: &'static Thread, flag: &Flag) -> JResult<Handle> {
    let origins = class::load_boot(t, "com/sun/management/VMOption$Origin")?;
    class::initialize(t, origins)?;
    let origin = match flag.origin {
        Origin::Default => "DEFAULT",
        Origin::CommandLine => "VM_CREATION",
        Origin::Management => "MANAGEMENT",
        Origin::Attach => "ATTACH_ON_DEMAND",
    };
    let origin = t.field(origins.mirror(), field_named(t, origins, origin)?);
    let value = match &flag.value {
        Setting::Switch(on) => class::box_value(t, Kind::Boolean, (*on).into()),
        Setting::Number(number) => class::box_value(t, Kind::Long, Value::Long(*number as i64)),
        Setting::Percentage(share) => class::box_value(t, Kind::Double, Value::Double(*share)),
        Setting::Text(text) => t.new_string(text),
    }?;
    let is_manageable = flag.is_manageable().into();
    let args = [t.new_string(flag.name)?.into(), value.into(), is_manageable, is_manageable, origin.into()];
    construct(t, FLAG, "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V", &args)
}
