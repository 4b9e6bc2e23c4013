//! Finding the JDK whose class library Bromo runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use bromo_runtime::release::SUPPORTED;

use super::Result;

/// The JDK's folder and feature release: the made home that this executable is `started_from`, else `JAVA_HOME`, else
/// the first `java` on `PATH` that belongs to a JDK.
pub fn find(started_from: Option<&Path>) -> Result<(PathBuf, u32)> {
    let (home, release) = match (started_from, env::var_os("JAVA_HOME").filter(|home| !home.is_empty())) {
        (Some(home), _) => examine(home).ok_or_else(|| {
            format!("the JDK that {} was made from is gone. Run bromo --make-home on it again.", home.display())
        })?,
        (None, Some(home)) => examine(home.as_ref())
            .ok_or_else(|| with_advice(format!("JAVA_HOME is {}, which is not a JDK", home.display())))?,
        (None, None) => env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(|folder| examine(folder.join("java").canonicalize().ok()?.parent()?.parent()?))
            .ok_or_else(|| with_advice("no JDK found: JAVA_HOME is not set, and PATH has no JDK's java".into()))?,
    };
    if !SUPPORTED.iter().any(|supported| supported.feature == release) {
        return Err(with_advice(format!("{} is JDK {release}, which Bromo does not support", home.display())));
    }
    if !home.join("lib/modules").is_file() {
        return Err(with_advice(format!("the JDK in {} is incomplete: it has no lib/modules", home.display())));
    }
    Ok((home, release))
}

/// The version with its build, as `-fullversion` gives it.
pub fn full_version(home: &Path) -> Result<String> {
    let version = release_value(home, "JAVA_RUNTIME_VERSION=").or_else(|| release_value(home, "JAVA_VERSION="));
    version.ok_or_else(|| format!("the JDK in {} does not say its version", home.display()))
}

fn release_value(home: &Path, start: &str) -> Option<String> {
    let description = fs::read_to_string(home.join("release")).ok()?;
    Some(description.lines().find_map(|line| line.strip_prefix(start))?.trim_matches('"').into())
}

fn examine(home: &Path) -> Option<(PathBuf, u32)> {
    let version = release_value(home, "JAVA_VERSION=")?;
    // Up to Java 8, versions began with "1.".
    let feature = version.strip_prefix("1.").unwrap_or(&version).split(|c: char| !c.is_ascii_digit()).next()?;
    Some((home.canonicalize().ok()?, feature.parse().ok()?))
}

fn with_advice(problem: String) -> String {
    let [older @ .., newest] = SUPPORTED.each_ref().map(|release| release.feature.to_string());
    format!(
        "{problem}.\nBromo runs on the class library of OpenJDK {} or {newest}. Install one (on Debian or Ubuntu: \
         apt install default-jdk-headless) and set JAVA_HOME to its folder.",
        older.join(", ")
    )
}
