//! `-Xtrace`.

use std::fs;
use std::path::Path;

use super::{Test, Workplace, shows};
use crate::jvm::{PROJECT, Result};

pub const TESTS: &[(&str, Test)] = &[("trace", trace), ("trace_values", values), ("trace_choices", choices)];

fn trace(place: &Workplace) -> Result {
    let expected = fs::read_to_string(Path::new(PROJECT).join("tests/explain/trace.txt"))?;
    for mode in ["-Xmixed", "-Xcomp", "-XX:+ScavengeALot"] {
        let outcome = place.run(&format!("{mode} -Xtrace:Sub*.trac* Subject trace"))?;
        let traced: String = outcome.stderr.split_inclusive('\n').filter(|line| line.starts_with('[')).collect();
        outcome.require(traced == expected, &format!("this is not tests/explain/trace.txt:\n{traced}"))?;
    }
    // A hot method is neither compiled nor inlined, so none of its calls goes missing.
    let outcome = place.run("-Xbatch -Xtrace:Subject$Strip.area -Xlog:jit Subject return")?;
    let calls = outcome.stderr.lines().filter(|line| line.contains(" call (")).count();
    outcome.require(calls == 50_000, &format!("{calls} calls were traced"))?;
    outcome.require(outcome.stdout.contains("compile Subject.work"), "its caller was not compiled")
}

fn values(place: &Workplace) -> Result {
    let expected = [
        "Integer(127)#1",
        "Integer(127)#1",
        "Integer(128)#2",
        "Integer(128)#3",
        "Float(2.5f)#4",
        "Colour.GREEN",
        "Path[start=Point[x=-1, label='é', isSet=true]#6, rest=Path[start=null, rest=Values$Path#8]#7]#5",
        "\"a\"#9",
        "int[3]#10",
        "java.lang.Object#11",
        "Integer(128)#3",
    ];
    let outcome = place.run("-Xshare:off -Xtrace:Values.show,calls Values")?.succeeded()?;
    let returned: Vec<&str> = outcome.stderr.lines().filter_map(|line| Some(line.split_once(" return ")?.1)).collect();
    outcome.require(returned == expected && !outcome.stderr.contains('@'), "these are not the values")?;
    outcome.require(outcome.stdout == place.run("-Xshare:off Values")?.stdout, "tracing has changed an identity hash")
}

fn choices(place: &Workplace) -> Result {
    let outcome = place.run("-Xtrace:Values.show,lines=1-3,11,limit=7 Values")?;
    shows(&outcome, 0, &["-Xtrace:Values.show has reached its limit of 7"])?;
    let steps = outcome.stderr.lines().filter_map(|line| line.split_once("Values.show ")?.1.split(' ').next());
    let expected = ["call", "@2", "@3", "return", "call", "@2", "@3", "has"];
    outcome.require(steps.eq(expected), "these are not the chosen lines")
}
