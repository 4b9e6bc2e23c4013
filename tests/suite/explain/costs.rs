//! Where memory and waiting go, in a whole run and in a few seconds of a running process.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Test, Workplace, place_of, shows};
use crate::jvm::{self, Outcome, Result};
use crate::packages::RELEASE;

pub const TESTS: &[(&str, Test)] = &[
    ("allocation", allocation),
    ("blocking", blocking),
    ("blocked_until_the_end", blocked_until_the_end),
    ("running_process", running_process),
];

pub fn virtual_tests() -> &'static [(&'static str, Test)] {
    if *RELEASE >= 21 { &[("virtual_threads_block", virtual_threads_block)] } else { &[] }
}

/// Requires an entry of this kind for the line with this comment, and that it ends so. Gives its percentage.
fn entry(outcome: &Outcome, (program, comment): (&str, &str), kind: &str, end: &str) -> Result<f64> {
    let (start, all) =
        (format!("{}{kind} ", place_of(program, comment)?), format!("{}{}", outcome.stdout, outcome.stderr));
    let line = all.lines().find(|line| line.starts_with(&start) && line.ends_with(end));
    let share = line.and_then(|line| line.split_once('(')?.1.split_once('%')?.0.parse().ok());
    share.ok_or(format!("no line has the form '{start}...{end}' in:\n{all}").into())
}

fn has_split_of_allocation(outcome: &Outcome) -> Result {
    for (percent, class) in [("60", ": Costs$Pair"), ("30", ": byte[]"), ("10", ": long[]")] {
        let share = entry(outcome, ("Costs", percent), "allocated", class)?;
        outcome.require((share - percent.parse::<f64>()?).abs() < 5.0, &format!("{share}% for {percent}%"))?;
    }
    Ok(())
}

fn allocation(place: &Workplace) -> Result {
    for flags in ["-Xint", "-Xbatch -Xmn1m"] {
        let outcome = place.run(&format!("{flags} -Xexplain -Xreport:out.json Costs allocate 1000"))?.succeeded()?;
        has_split_of_allocation(&outcome)?;
        let bytes = place.json("out.json")?["allocated_bytes"].as_f64().unwrap_or(0.0);
        outcome.require((90e6..110e6).contains(&bytes), &format!("{bytes} bytes for 100 million"))?;
    }
    Ok(())
}

fn blocking(place: &Workplace) -> Result {
    let outcome = place.run("-Xexplain -Xreport:out.json Costs block auditor")?.succeeded()?;
    let share =
        entry(&outcome, ("Costs", "monitor"), "blocked", r#"on Costs.LEDGER (java.lang.Object), held by "auditor""#)?;
    let rest = entry(&outcome, ("Costs", "lock"), "blocked", r#"locks.ReentrantLock), held by "porter""#)?;
    let own: f64 = outcome.stdout.trim().parse()?;
    outcome.require((share - own).abs() < 5.0 && (100.0 - rest - own).abs() < 5.0, &format!("{share}% for {own}%"))?;

    let report = place.json("out.json")?;
    let thread = |name: &str| report["threads"].as_array()?.iter().find(|thread| thread["name"] == name);
    let time = |name: &str, field: &str| thread(name).and_then(|thread| thread[field].as_f64()).unwrap_or(-1.0);
    let is_right = time("auditor", "waiting_ms") >= 75.0 && time("auditor", "blocked_ms") == 0.0;
    outcome.require(is_right && time("main", "blocked_ms") > 0.0, &format!("{}", report["threads"]))?;
    shows(&outcome, 0, &["Wall time by thread", &format!("{}\n", place_of("Costs", "sleep")?.trim_end())])
}

fn blocked_until_the_end(place: &Workplace) -> Result {
    entry(&place.run("-Xexplain Costs stuck")?, ("Costs", "monitor"), "blocked", r#"held by "miser""#).map(drop)
}

fn virtual_threads_block(place: &Workplace) -> Result {
    let outcome = place.run("-Djdk.virtualThreadScheduler.parallelism=2 -Xexplain VirtualCosts")?.succeeded()?;
    entry(&outcome, ("VirtualCosts", "lock"), "blocked", r#"ReentrantLock), held by "miser""#)?;
    entry(&outcome, ("VirtualCosts", "monitor"), "blocked", r#"on VirtualCosts.class, held by "miser""#).map(drop)
}

fn running_process(place: &Workplace) -> Result {
    let mut process = place.command(jvm::bromo(), "-Xbatch -Xmx64m Costs serve")?.stdout(Stdio::piped()).spawn()?;
    let outcome = (|| {
        BufReader::new(process.stdout.as_mut().ok_or("no output")?).read_line(&mut String::new())?;
        let jcmd = |command: &str| jvm::run(jvm::tool("jcmd").arg(process.id().to_string()).arg(command));
        let account = jcmd("Bromo.explain duration=500ms")?;
        has_split_of_allocation(&account)?;
        entry(&account, ("Costs", "monitor"), "blocked", r#"held by "miser""#)?;
        // Only code that was compiled again has decisions.
        shows(&account, 0, &[" Costs.allocate: ", "allocation of Costs$Pair kept"])?;
        shows(&jcmd("Bromo.report out.json duration=300ms")?, 0, &["Wrote /"])?;
        let report = place.json("out.json")?;
        account.require(
            report["attached_ms"].as_f64() > Some(500.0) && report["blocked_ms"].as_f64() >= Some(300.0),
            "the report is wrong",
        )?;
        let refusal = jcmd("Bromo.report absent/out.html")?;
        // The JDK's releases differ in where they print this.
        refusal.require(
            [&refusal.stdout, &refusal.stderr].iter().any(|it| it.contains("cannot write absent/")),
            "no refusal",
        )
    })();
    // SAFETY: the child has not been reaped, so the id is still its own. Unlike SIGKILL, this lets it remove its files.
    unsafe { libc::kill(process.id() as libc::pid_t, libc::SIGTERM) };
    process.wait()?;
    outcome
}
