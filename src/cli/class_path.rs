//! Wildcards in the class path.

use std::fs;
use std::path::Path;

/// Replaces each entry `dir/*` by the jars in `dir`, in the order of their names. One that finds none stays as it is.
pub fn expand(class_path: &str) -> String {
    let entries: Vec<String> = class_path.split(':').map(|entry| jars(entry).unwrap_or_else(|| entry.into())).collect();
    entries.join(":")
}

fn jars(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    let mut jars: Vec<String> = fs::read_dir(Path::new(".").join(folder))
        .ok()?
        .filter_map(|file| file.ok()?.file_name().into_string().ok())
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    jars.sort();
    (!jars.is_empty()).then(|| jars.join(":"))
}
