//! `--make-home`: a folder shaped like a JDK, in which every command is Bromo.
//!
//! Everything but `bin` and `lib/server` is a symbolic link into the real JDK. The commands are hard links to one copy of this
//! executable, because build tools find a JDK's folder by resolving the links to its `java`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::{Result, tools};

/// A link to the real JDK, by which a made home is recognised.
const ORIGIN: &str = "bromo-jdk";

/// Where programs that embed a JVM look for it, and what Cargo installs it as, beside this executable.
const LIBRARY: &str = "lib/server/libjvm.so";
const INSTALLED_LIBRARY: &str = "bromo-libjvm";

/// In `lib`, HotSpot itself.
const HOTSPOT: [&str; 3] = ["server", "client", "zero"];

/// The made home that holds this executable, and the name that it has there.
pub fn of_this_command() -> Option<(PathBuf, String)> {
    let command = env::current_exe().ok()?;
    let home = command.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    home.join(ORIGIN).is_symlink().then_some((home.into(), command.file_name()?.to_str()?.into()))
}

/// The made home that holds this copy of `libjvm.so`.
pub fn of_library(library: &Path) -> Option<&Path> {
    library.ancestors().nth(Path::new(LIBRARY).components().count()).filter(|home| home.join(ORIGIN).is_symlink())
}

/// Makes a home for `jdk`, or renews one that was made before, and says what to do with it.
pub fn make(folder: &Path, jdk: &Path) -> Result<String> {
    let failed = |error: io::Error| format!("cannot make a home in {}: {error}", folder.display());
    let jdk = fs::read_link(jdk.join(ORIGIN)).unwrap_or_else(|_| jdk.into());
    let home = std::path::absolute(folder).map_err(failed)?;
    let nearest = home.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if nearest.is_some_and(|nearest| nearest.starts_with(&jdk)) {
        return Err(format!(
            "{} is inside the JDK, which Bromo never changes; choose another folder",
            folder.display()
        ));
    }
    fs::create_dir_all(&home).map_err(failed)?;
    let home = home.canonicalize().map_err(failed)?;
    let contents = contents(&home).map_err(failed)?;
    if let Some(foreign) = contents.iter().find(|path| !is_made(&home, path)) {
        let foreign = foreign.strip_prefix(&home).unwrap_or(foreign).display();
        return Err(format!(
            "{} has other contents, such as {foreign}; choose an empty or new folder",
            folder.display()
        ));
    }
    // This executable may be among the files that are replaced.
    let command = env::current_exe().map_err(failed)?;
    let executable = fs::File::open(&command).map_err(failed)?;
    let source =
        of_this_command().map_or_else(|| command.with_file_name(INSTALLED_LIBRARY), |(own, _)| own.join(LIBRARY));
    let library = fs::File::open(&source);
    contents.iter().try_for_each(fs::remove_file).and_then(|()| fill(&home, &jdk, executable)).map_err(failed)?;
    let note = match library {
        Ok(library) => copy(library, &home.join(LIBRARY)).map(|()| String::new()).map_err(failed)?,
        Err(error) => format!("It has no libjvm.so for programs that embed a JVM: {}: {error}\n", source.display()),
    };
    Ok(format!(
        "Made {} from the JDK in {}.\nSet JAVA_HOME to it, and put its bin on PATH.\n{note}",
        home.display(),
        jdk.display()
    ))
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// What is in the folder, with the contents of `bin`, `lib` and `lib/server` in place of those.
fn contents(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_own_folder =
        |path: &Path| ["bin", "lib", "lib/server"].iter().any(|own| path.ends_with(own)) && !path.is_symlink();
    let expand = |path: PathBuf| if is_own_folder(&path) && path.is_dir() { contents(&path) } else { Ok(vec![path]) };
    Ok(entries(folder)?.into_iter().map(expand).collect::<io::Result<Vec<_>>>()?.concat())
}

/// Whether an earlier `--make-home` put this here.
fn is_made(home: &Path, path: &Path) -> bool {
    let Ok(jdk) = fs::read_link(home.join(ORIGIN)) else { return false };
    let is_copy = || path == home.join(LIBRARY) || commands().any(|name| path == home.join("bin").join(name));
    fs::read_link(path).map_or_else(|_| is_copy(), |target| target.starts_with(jdk))
}

fn commands() -> impl Iterator<Item = &'static str> {
    ["java"].into_iter().chain(tools::names())
}

fn copy(mut original: fs::File, path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = fs::File::create_new(path)?;
    io::copy(&mut original, &mut file)?;
    file.set_permissions(original.metadata()?.permissions())
}

fn fill(home: &Path, jdk: &Path, executable: fs::File) -> io::Result<()> {
    symlink(jdk, home.join(ORIGIN))?;
    let (bin, lib) = (home.join("bin"), home.join("lib"));
    fs::create_dir_all(&bin).and_then(|()| fs::create_dir_all(&lib))?;
    for (from, to, left_out) in [(jdk, home, &["bin", "lib"][..]), (&jdk.join("lib"), &lib, &HOTSPOT)] {
        for target in entries(from)?.iter().filter(|path| !left_out.iter().any(|name| path.ends_with(name))) {
            symlink(target, to.join(target.file_name().unwrap_or_default()))?;
        }
    }
    copy(executable, &bin.join("java"))?;
    let mut offered = tools::names().filter(|name| jdk.join("bin").join(name).exists());
    offered.try_for_each(|name| fs::hard_link(bin.join("java"), bin.join(name)))
}
