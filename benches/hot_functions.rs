//! `cargo bench -- hot-functions`: finds the functions that usual runs enter, and lists them for the linker.
//!
//! Each program runs under `ptrace`, with a breakpoint on every function, which is taken away when it is first hit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{io, mem};

use crate::jvm::{self, PROJECT, Program, Result};

const LIST: &str = "link/hot-functions.txt";
const BREAKPOINT: u8 = 0xCC;

/// By offset in the executable, the patterns for a function's names. Identical functions share an offset.
type Functions = BTreeMap<u64, Vec<String>>;

pub fn record() -> Result {
    let (functions, scratch) = (functions()?, tempfile::tempdir()?);
    let programs = |folder: &str, arguments: &[&str]| -> Result<Vec<Vec<String>>> {
        let line =
            |Program { classes, name, .. }| words(&[&["-cp", &classes.to_string_lossy(), &name], arguments].concat());
        jvm::sources_in(folder).iter().map(|source| Program::new(source).map(line)).collect()
    };
    let mut javac = words(&["-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", &scratch.path().to_string_lossy()]);
    javac.extend(jvm::sources_in("benches/kernels").iter().map(|source| source.display().to_string()));
    let source_file = words(&["-Xshare:off", &format!("{PROJECT}/examples/Orders.java")]);
    let (startup, kernels) = (programs("benches/startup", &[])?, programs("benches/kernels", &["10"])?);
    let (hello, others) = startup.split_at(1);
    let groups = [
        ("Hello", hello.to_vec()),
        ("Compiling and collecting", kernels),
        ("Larger programs, and booting without the cache", [others, &[javac, source_file]].concat()),
    ];

    let mut list = "# Written by `cargo bench -- hot-functions`, and read by build.rs.\n".to_owned();
    let mut listed = BTreeSet::new();
    for (title, lines) in groups {
        let mut users = BTreeMap::new();
        for line in &lines {
            // The process that makes a snapshot would inherit the breakpoints, so it has its turn first.
            jvm::run(jvm::bromo().args(line))?.succeeded()?;
            File::open(Path::new(jvm::SCRATCH).join("cache/bromo/lock"))?.lock()?;
            let offsets = entered(jvm::bromo().args(line), &functions)?;
            let names: BTreeSet<&String> = offsets.iter().flat_map(|offset| &functions[offset]).collect();
            names.into_iter().for_each(|name| *users.entry(name).or_insert(0) += 1);
        }
        for (share, least) in [("most runs", lines.len() / 2 + 1), ("some runs", 1)] {
            let names = users.iter().filter(|&(&name, &count)| count >= least && listed.insert(name));
            let names: String = names.map(|(name, _)| format!("{name}\n")).collect();
            if !names.is_empty() {
                list += &format!("\n# {title}: {share}\n{names}");
            }
        }
    }
    Ok(fs::write(Path::new(PROJECT).join(LIST), list)?)
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

fn functions() -> Result<Functions> {
    let table = jvm::run(Command::new("nm").arg("--defined-only").arg(jvm::bromo().get_program()))?.succeeded()?;
    let mut functions = Functions::new();
    for row in table.stdout.lines() {
        // The VM copies the thunk's code, and must not copy a breakpoint.
        if let [offset, "t" | "T", name] = row.split(' ').collect::<Vec<_>>()[..]
            && !name.contains("6native5thunk")
        {
            functions.entry(u64::from_str_radix(offset, 16)?).or_default().push(pattern(name));
        }
    }
    Ok(functions)
}

/// Leaves out the hashes in a mangled name, which differ between builds.
fn pattern(name: &str) -> String {
    let name = name.split(".llvm.").next().unwrap_or(name);
    if name.starts_with("_ZN") {
        return format!("{}17h*", name.rsplit_once("17h").map_or(name, |(path, _hash)| path));
    } else if !name.starts_with("_R") {
        return name.into();
    }
    // In the newer mangling, a crate is `Cs`, a hash and `_`.
    let parts = name.split("Cs").enumerate().map(|(index, part)| match part.split_once('_') {
        Some((hash, rest)) if index > 0 && (10..=11).contains(&hash.len()) => format!("*_{rest}"),
        _ => part.into(),
    });
    parts.collect::<Vec<_>>().join("Cs") + "*"
}

/// The offsets of the functions that a run enters.
fn entered(vm: &mut Command, functions: &Functions) -> Result<BTreeSet<u64>> {
    // SAFETY: between fork and exec, the closure makes one system call.
    unsafe { vm.pre_exec(|| Ok(_ = libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize))) };
    let process = vm.stdout(Stdio::null()).spawn()?.id() as libc::pid_t;
    // It stops as soon as it is loaded, and the executable is its first mapping.
    next_event()?;
    let maps = fs::read_to_string(format!("/proc/{process}/maps"))?;
    let base = u64::from_str_radix(maps.split('-').next().unwrap_or_default(), 16)?;
    let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"))?;
    let mut first_bytes = BTreeMap::new();
    for offset in functions.keys() {
        memory.read_exact_at(first_bytes.entry(base + offset).or_insert([0]), base + offset)?;
        memory.write_all_at(&[BREAKPOINT], base + offset)?;
    }
    request(libc::PTRACE_SETOPTIONS, process, libc::PTRACE_O_TRACECLONE as usize);
    request(libc::PTRACE_CONT, process, 0);

    let mut entered = BTreeSet::new();
    loop {
        let (thread, status) = next_event()?;
        if !libc::WIFSTOPPED(status) {
            match (thread == process, status) {
                (true, 0) => return Ok(entered),
                (true, _) => return Err(format!("{vm:?} failed under ptrace, with status {status:#x}").into()),
                (false, _) => continue,
            }
        }
        // SAFETY: the registers are plain numbers.
        let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
        request(libc::PTRACE_GETREGS, thread, &raw mut registers as usize);
        registers.rip = registers.rip.wrapping_sub(1);
        let signal = libc::WSTOPSIG(status);
        if let Some(byte) = first_bytes.get(&registers.rip).filter(|_| signal == libc::SIGTRAP) {
            // The process may just have ended.
            _ = memory.write_all_at(byte, registers.rip);
            request(libc::PTRACE_SETREGS, thread, &raw const registers as usize);
            entered.insert(registers.rip - base);
        }
        // A new thread starts with SIGSTOP.
        let is_ours = [libc::SIGTRAP, libc::SIGSTOP].contains(&signal);
        request(libc::PTRACE_CONT, thread, if is_ours { 0 } else { signal as usize });
    }
}

/// A thread that has stopped or ended, and its status.
fn next_event() -> io::Result<(libc::pid_t, i32)> {
    let mut status = 0;
    // SAFETY: the call only fills in `status`.
    match unsafe { libc::waitpid(-1, &mut status, libc::__WALL) } {
        ..0 => Err(io::Error::last_os_error()),
        thread => Ok((thread, status)),
    }
}

/// It fails only if the thread has ended, which the next event tells.
fn request(request: u32, thread: libc::pid_t, data: usize) {
    // SAFETY: for the requests that take an address, the caller passes that of a set of registers.
    unsafe { libc::ptrace(request, thread, 0usize, data) };
}
