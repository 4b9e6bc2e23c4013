//! Finding a class's source file, in the places where people and build tools keep it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bromo_runtime::options::{self, Launch};

use super::report::{Method, Report, Source};

/// Below the working folder, below each class folder, and below the folders just above those.
const USUAL_FOLDERS: [&str; 4] = ["", "src", "src/main/java", "src/test/java"];
/// From `build/classes/java/main` to the project.
const LEVELS_UP: usize = 4;
const LARGEST_FILE: u64 = 4 << 20;

/// Gives each of these methods its source, if that can be found.
pub fn attach(report: &mut Report, methods: &[usize], source_path: &[PathBuf]) {
    let roots = roots(source_path);
    for &index in methods {
        let method = &mut report.methods[index];
        let package = method.class.rsplit_once('.').map_or("", |(package, _)| package);
        let Some(mut source) = find(&roots, package, &method.file) else { continue };
        let compiled = class_path().find_map(|folder| modified(folder.join(method.class.replace('.', "/") + ".class")));
        let compiled = if let Launch::Jar(jar) = &options::get().launch {
            modified(jar).filter(|_| method.is_user)
        } else {
            compiled
        };
        source.is_newer = compiled.is_some() && modified(&source.path) > compiled;
        let known = report.sources.iter().position(|known| known.path == source.path);
        let (index, is_mismatched) = (known.unwrap_or(report.sources.len()), !fits(method, &source));
        method.source = Some(index);
        report.sources.extend(known.is_none().then_some(source));
        report.sources[index].is_mismatched |= is_mismatched;
    }
}

/// Whether the lines that the method's bytecode names have code on them, and most of its calls are on theirs. Some are
/// not, because javac makes calls of its own. Other languages' compilers also number lines that are in no file.
fn fits(method: &Method, source: &Source) -> bool {
    let (mut text, mut calls_found) = ("", 0);
    for entry in method.bytecode.iter().filter(|_| method.file.ends_with(".java")) {
        if let Some(number) = entry.strip_prefix("; line ").and_then(|number| number.parse::<usize>().ok()) {
            text = source.lines.get(number.wrapping_sub(1)).map_or("", |line| line.trim());
            if text.is_empty() || ["//", "/**", "import ", "package "].iter().any(|start| text.starts_with(start)) {
                return false;
            }
        } else if let Some(name) = written_call(entry).filter(|_| !text.is_empty() && !text.starts_with(['@', '}'])) {
            calls_found += if text.contains(name) { 1 } else { -1 };
        }
    }
    calls_found >= -1
}

/// The name in `12: invokevirtual a.B.name(I)V`, unless it is one that javac calls unasked.
fn written_call(instruction: &str) -> Option<&str> {
    const UNWRITTEN: [&str; 13] = [
        "values",
        "valueOf",
        "iterator",
        "hasNext",
        "next",
        "close",
        "addSuppressed",
        "requireNonNull",
        "ordinal",
        "hashCode",
        "equals",
        "append",
        "toString",
    ];
    let (mnemonic, callee) = instruction.split_once(": ")?.1.split_once(' ')?;
    let name = callee.split_once('(')?.0.rsplit_once('.')?.1;
    let is_call = ["invokevirtual", "invokestatic", "invokeinterface"].contains(&mnemonic);
    (is_call && !name.contains('$') && !name.ends_with("Value") && !UNWRITTEN.contains(&name)).then_some(name)
}

fn modified(file: impl AsRef<Path>) -> Option<SystemTime> {
    fs::metadata(file).ok()?.modified().ok()
}

fn class_path() -> impl Iterator<Item = &'static Path> {
    options::get().class_path.iter().flat_map(|path| path.split(':')).map(Path::new)
}

fn roots(source_path: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots = source_path.to_vec();
    if let Launch::Source(file) = &options::get().launch {
        roots.extend(Path::new(file).parent().map(PathBuf::from));
    }
    let folders = class_path().flat_map(|entry| entry.ancestors().take(LEVELS_UP + 1));
    for folder in [Path::new("")].into_iter().chain(folders) {
        roots.extend(USUAL_FOLDERS.map(|usual| folder.join(usual)).into_iter().filter(|root| root.join(".").is_dir()));
    }
    roots
}

fn find(roots: &[PathBuf], package: &str, file: &str) -> Option<Source> {
    // A class file can name anything as its source, and a report must not carry off other files.
    let is_source = [".java", ".kt", ".scala", ".groovy", ".clj"].iter().any(|extension| file.ends_with(extension));
    if !is_source || file.contains('/') || package.starts_with('.') {
        return None;
    }
    let in_package = roots.iter().map(|root| root.join(package.replace(['.', '/'], "/").trim_start_matches('/')));
    in_package.chain(roots.iter().cloned()).find_map(|folder| {
        let path = folder.join(file);
        fs::metadata(&path).ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
        let text = String::from_utf8_lossy(&fs::read(&path).ok()?).replace("\r\n", "\n");
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(String::from).collect();
        let path = path.display().to_string();
        text.contains(package).then_some(Source { path, is_newer: false, is_mismatched: false, lines })
    })
}
