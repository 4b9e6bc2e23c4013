//! The report's page, in headless Chromium.

use std::path::PathBuf;
use std::{env, fs};

use bromo::explain::report::Report;

use super::{Test, Workplace, shows};
use crate::jvm::{self, Outcome, Result};

pub const TESTS: &[(&str, Test)] =
    &[("page", page), ("markup_stays_text", markup_stays_text), ("costs_page", costs_page), ("bench_page", bench_page)];

/// The one on `PATH`, or else where Debian would put it.
pub fn chromium() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .map(|folder| folder.join("chromium"))
        .find(|file| file.exists())
        .unwrap_or("/usr/bin/chromium".into())
}

/// Loads a page. Standard output is the document as the browser parsed it, and standard error has the console.
fn browse(place: &Workplace, name: &str) -> Result<Outcome> {
    let mut chromium = jvm::command(&chromium());
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]);
    // SAFETY: `geteuid` has no preconditions. Chromium refuses to run as root with its sandbox.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", place.path("profile").display())).arg("--dump-dom");
    jvm::run(chromium.arg(place.path(name))).map_err(|error| format!("install chromium: {error}"))?.succeeded()
}

fn is_clean(place: &Workplace, name: &str, texts: &[&str]) -> Result {
    let loaded = browse(place, name)?;
    loaded.require(!loaded.stderr.contains(":CONSOLE"), "the console has a message")?;
    let has_element = |name: &str| loaded.stdout.contains(&format!("<{name}"));
    loaded.require(!has_element("script") && !has_element("img"), "text became an element")?;
    shows(&loaded, 0, texts)
}

fn page(place: &Workplace) -> Result {
    place.run("-Xcompare:1 -Xversus:-Dx=<img> -Xbatch -Xmn2m -Xreport:out.html Subject return")?.succeeded()?;
    let parts = [
        "as fast as interpreted",
        "<h2>This run against -Dx=&lt;img&gt;: no clear difference</h2>",
        "<th>Peak memory</th>",
        "<title>Subject return on Bromo</title>",
        "met a new receiver class</title>",
        "young, from ",
        r#"<span class="compiled" title="Subject."#,
        "inlined Subject$Square.area",
        "opaque(\"&lt;/script&gt;&lt;script&gt;",
        ": iaload",
        "<h3>SSA</h3>",
        "<h3>Cranelift IR</h3>",
        "<h3>Machine code</h3><pre>   0x0  ",
    ];
    is_clean(place, "out.html", &parts)?;
    // The page's own policy stops a script that gets in, and this check hears of it.
    fs::write(place.path("bad.html"), fs::read_to_string(place.path("out.html"))? + "<script>1</script>")?;
    let loaded = browse(place, "bad.html")?;
    loaded.require(loaded.stderr.contains(":CONSOLE"), "the console's messages are not being seen")
}

fn markup_stays_text(place: &Workplace) -> Result {
    let outcome = place.run("-Xexplain -Xreport:out.html -Xreport:out.json Markup </script>")?;
    shows(&outcome, 0, &["\n</script><img src=x>\\u{1b}:0 <.script><img>.\"'&amp: "])?;
    is_clean(place, "out.html", &["&lt;.script&gt;&lt;img&gt;.\"'&amp;amp</b>", "ldc \"&lt;/script&gt;\""])?;

    // No class file can give a method this name.
    let mut report: Report = serde_json::from_value(place.json("out.json")?)?;
    outcome.require(report.methods.iter().any(|method| method.name == "\"'&amp"), "the JSON has changed a name")?;
    report.methods.iter_mut().for_each(|method| method.name = "</script><script>".into());
    fs::write(place.path("renamed.html"), bromo::explain::render_page(&report))?;
    is_clean(place, "renamed.html", &[".&lt;/script&gt;&lt;script&gt;</b>"])
}

fn costs_page(place: &Workplace) -> Result {
    place.run("-Xreport:out.html Costs block <img>\"<script>")?.succeeded()?;
    let parts = [
        "allocated</h2>",
        "<th>Costs$Pair</th>",
        "blocked on locks</h2>",
        "held by \"&lt;img&gt;\"&lt;script&gt;\"",
        "<th>&lt;img&gt;\"&lt;script&gt;</th>",
        "i &lt; 2500",
        r#"<i class="waiting" style="width:"#,
    ];
    is_clean(place, "out.html", &parts)
}

fn bench_page(place: &Workplace) -> Result {
    shows(
        &place.run("-Xbench:Timed.failing -Xreport:out.html Timed")?,
        1,
        &["Timed.failing could not be timed: it threw"],
    )?;
    is_clean(place, "out.html", &["<th>Timed.failing</th>", "IllegalStateException: &lt;/td&gt;&lt;script&gt;</td>"])
}
