//! In the runtime and in the compiler, a module imports only those that are declared before it.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Failed;

use crate::jvm::PROJECT;

pub fn imports_point_one_way() -> Result<(), Failed> {
    check("runtime/src", "lib.rs", &["crate::"])?;
    check("src/jit", "mod.rs", &["jit::", "super::"])
}

/// A path to one of the modules that the file `list` declares starts with one of the `prefixes`.
fn check(folder: &str, list: &str, prefixes: &[&str]) -> Result<(), Failed> {
    let root = Path::new(PROJECT).join(folder);
    let list = fs::read_to_string(root.join(list))?;
    let modules =
        list.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let modules: Vec<&str> = modules.collect();
    let mut offences = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        for file in [root.join(module), root.join(module).with_extension("rs")].iter().flat_map(|path| files(path)) {
            let text = fs::read_to_string(&file)?;
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let paths = prefixes.iter().flat_map(|prefix| code.split(prefix).skip(1));
            let upward = paths.flat_map(first_names).filter(|name| modules[index + 1..].contains(name));
            offences.extend(upward.map(|name| format!("{} uses {name}", file.display())));
        }
    }
    if offences.is_empty() { Ok(()) } else { Err(offences.join("\n").into()) }
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files(&entry.path())).collect(),
        Err(_) if path.is_file() && path.extension().is_some_and(|it| it == "rs") => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

/// The first name of the path that starts `text`, or of each path in the `{..}` group that starts it.
fn first_names(text: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (..=0, _) => break,
            (1, '{' | ',') => starts.push(offset + 1),
            _ => {}
        }
    }
    let ends_name = |character: char| !character.is_alphanumeric() && character != '_';
    starts.into_iter().filter_map(|start| text[start..].trim_start().split(ends_name).next()).collect()
}
