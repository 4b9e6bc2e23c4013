//! `HotSpotDiagnosticMXBean.getVMOption`, from which libraries learn the heap's size and the shape of objects, and
//! the flags that repeat the command line.

use crate::heap::{self, flags::Flag};
use crate::jdk::values::string_array;
use crate::jdk::{field_named, nothing};
use crate::jni::Natives;
use crate::object::{JResult, Value, string_text};
use crate::thread::Thread;
use crate::{class, console, options};
use std::collections::BTreeMap;

const FLAG: &str = "com/sun/management/internal/Flag";

pub const NATIVES: &[Natives] = &[Natives {
    class: FLAG,
    methods: &[
        ("initialize", "", nothing),
        ("getInternalFlagCount", "", |_, _| Ok(Value::Int(in_force().len() as i32))),
        ("getAllFlagNames", "", |t, _| Ok(string_array(t, in_force().iter().map(|flag| flag.name))?.into())),
        ("getFlags", "", get_flags),
    ],
}];

fn in_force() -> Vec<Flag> {
    heap::flags::in_force(&heap::sizes())
}

/// Does what `-XX:+PrintVMOptions` and `-XX:+PrintCommandLineFlags` ask for, once the heap is sized.
pub fn print_given() {
    /// HotSpot lists what it has chosen for itself too, and these are what scripts look for.
    const CHOSEN: [&str; 4] = ["InitialHeapSize", "MaxHeapSize", "UseCompressedClassPointers", "UseCompressedOops"];
    let options = options::get();
    let given = options.vm_arguments.iter().filter_map(|word| word.strip_prefix("-XX:"));
    if options.echo_flags {
        given.clone().for_each(|flag| console::say(format_args!("VM option '{flag}'")));
    }
    if options.print_given_flags {
        let name = |flag: &'static str| flag.trim_start_matches(['+', '-']).split('=').next().unwrap_or(flag);
        let mut by_name: BTreeMap<&str, String> = given.map(|flag| (name(flag), flag.to_owned())).collect();
        for Flag { name, value, is_given, .. } in in_force() {
            if is_given || CHOSEN.contains(&name) {
                let flag = match value.parse() {
                    Ok(on) => format!("{}{name}", if on { '+' } else { '-' }),
                    Err(_) => format!("{name}={value}"),
                };
                by_name.insert(name, flag);
            }
        }
        console::say(by_name.values().map(|flag| format!("-XX:{flag} ")).collect::<String>());
    }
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
    let origins = class::load_boot(t, "com/sun/management/VMOption$Origin")?;
    class::initialize(t, origins)?;
    for (index, flag) in flags.iter().enumerate() {
        let origin = field_named(t, origins, if flag.is_given { "VM_CREATION" } else { "DEFAULT" })?;
        let (name, value) = (t.new_string(flag.name)?, t.new_string(&flag.value)?);
        let args = [name.into(), value.into(), false.into(), false.into(), t.field(origins.mirror(), origin).into()];
        let descriptor = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
        results.set_element(index, class::construct(t, class::load_boot(t, FLAG)?, descriptor, &args)?);
    }
    Ok(Value::Int(flags.len() as i32))
}
