//! Finding a class's source file, in the places where people and build tools keep it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bromo_runtime::options::{self, Launch};

use super::report::{Report, Source};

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
        source.is_newer = compiled.is_some() && modified(&source.path) > compiled;
        let known = report.sources.iter().position(|known| known.path == source.path);
        method.source = known.or(Some(report.sources.len()));
        report.sources.extend(known.is_none().then_some(source));
    }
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
        text.contains(package).then(|| Source { path: path.display().to_string(), is_newer: false, lines })
    })
}
