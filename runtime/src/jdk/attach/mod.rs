//! The socket through which `jcmd`, `jstack`, `jmap`, `jinfo` and the attach API reach a running VM.
//!
//! There is none until a tool asks: it makes a file `.attach_pid<pid>` and sends SIGQUIT. Each connection then carries
//! one request, of five zero-terminated texts: the protocol's version, an operation and three arguments. The answer is
//! a status on a line of its own, and then text until the connection ends.

mod operations;

use super::tool_files::{self, ToolFile};
use super::{commands, counters, signals, threads};
use crate::thread::Thread;
use crate::{console, heap, options};
use parking_lot::Mutex;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process;
use std::sync::Arc;
use std::time::{Duration, Instant};

const VERSION: &str = "1";
const FAILED: i32 = -1;
const WRONG_VERSION: i32 = 101;

const LONGEST_REQUEST: u64 = 256 << 10;
/// Requests are served one at a time, so a tool that connects and says nothing is dropped after this long.
const PATIENCE: Duration = Duration::from_secs(10);
/// Tools that start together each send the signal, and some of those arrive when the socket is there already.
const LATE_SIGNALS: Duration = Duration::from_secs(1);
/// How long to wait when the process has no file descriptor left for a connection.
const RETRY: Duration = Duration::from_millis(100);

struct Listening {
    socket: Arc<UnixListener>,
    since: Instant,
}

static LISTENING: Mutex<Option<Listening>> = Mutex::new(None);

/// An earlier process with this id may have been killed. A tool that found its socket would not ask for a new one.
pub fn remove_stale_socket() {
    _ = fs::remove_file(tool_files::socket_of(process::id()));
}

/// Whether the socket is opened without being asked for. Where SIGQUIT is not the VM's, no tool could ask.
pub fn is_wanted_from_start() -> bool {
    let options = options::get();
    options.tools.allows_attach && (options.tools.listens_from_start || !signals::hears_quit())
}

/// Says whether a SIGQUIT came from a tool that wants the socket, and then opens that.
pub fn answer_signal() -> bool {
    let name = format!(".attach_pid{}", process::id());
    let is_request = |folder| fs::symlink_metadata(Path::new(folder).join(&name)).is_ok_and(|it| is_trusted(it.uid()));
    if !options::get().tools.allows_attach || ![".", tool_files::FOLDER].into_iter().any(is_request) {
        return false;
    }
    let since = LISTENING.lock().as_ref().map(|listening| listening.since);
    match since.filter(|_| tool_files::socket_of(process::id()).exists()) {
        Some(since) => since.elapsed() < LATE_SIGNALS,
        None => {
            listen();
            true
        }
    }
}

/// Opens the socket, or a new one if something that cleans `/tmp` has removed the last.
pub fn listen() {
    let path = tool_files::socket_of(process::id());
    let opened = tool_files::create(ToolFile::Socket, &path, || bind(&path)).map(Arc::new).and_then(|socket| {
        let listening = Listening { socket: socket.clone(), since: Instant::now() };
        if let Some(old) = LISTENING.lock().replace(listening) {
            // SAFETY: the descriptor is open. This makes its thread's `accept` fail.
            unsafe { libc::shutdown(old.socket.as_raw_fd(), libc::SHUT_RDWR) };
        }
        threads::start_service("Attach Listener", move |t| serve(t, &socket)).inspect_err(|_| remove_stale_socket())
    });
    if let Err(error) = opened {
        console::warn(format_args!("tools cannot attach through {}: {error}", path.display()));
    }
}

/// The socket gets its name only once it is private and listening.
fn bind(path: &Path) -> io::Result<UnixListener> {
    let unfinished = path.with_added_extension("tmp");
    _ = fs::remove_file(&unfinished);
    let socket = UnixListener::bind(&unfinished)?;
    fs::set_permissions(&unfinished, Permissions::from_mode(0o600))
        // The tools check the group, which a folder may have handed down.
        .and_then(|()| lchown(&unfinished, None, Some(tool_files::owner().1)))
        .and_then(|()| fs::rename(&unfinished, path))
        .inspect_err(|_| _ = fs::remove_file(&unfinished))?;
    Ok(socket)
}

/// Root could read the process's memory in any case.
fn is_trusted(user: libc::uid_t) -> bool {
    user == 0 || user == tool_files::owner().0
}

fn is_from_trusted_user(connection: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: libc::uid_t::MAX, gid: libc::gid_t::MAX };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the call writes no more than `size` bytes to `peer`.
    let status = unsafe {
        libc::getsockopt(connection.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    status == 0 && is_trusted(peer.uid)
}

fn serve(t: &'static Thread, socket: &UnixListener) {
    loop {
        match t.blocking(|| socket.accept()) {
            Ok((connection, _)) if is_from_trusted_user(&connection) => _ = converse(t, &connection),
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            Err(_) => t.blocking(|| std::thread::sleep(RETRY)),
        }
    }
}

fn converse(t: &'static Thread, mut connection: &UnixStream) -> io::Result<()> {
    connection.set_read_timeout(Some(PATIENCE))?;
    let (status, text) = match t.blocking(|| read_request(connection)) {
        Ok(None) => (WRONG_VERSION, String::new()),
        Ok(Some([operation, arguments @ ..])) => {
            match t.scope(|| heap::with_spare_room(|| operations::perform(t, &operation, &arguments))) {
                Ok(text) => (0, text),
                Err(_) => (FAILED, t.scope(|| commands::take_failure(t))),
            }
        }
        Err(error) => (FAILED, format!("{error}\n")),
    };
    // What the operation did shows in `jstat` as soon as the tool has ended.
    counters::refresh();
    t.blocking(|| writeln!(connection, "{status}").and_then(|()| connection.write_all(text.as_bytes())))
}

/// The operation and its arguments; none if the tool speaks another version.
fn read_request(connection: &UnixStream) -> io::Result<Option<[String; 4]>> {
    let mut input = BufReader::new(connection.take(LONGEST_REQUEST));
    let mut next = || {
        let mut text = Vec::new();
        input.read_until(0, &mut text)?;
        match text.pop() {
            Some(0) => Ok(String::from_utf8_lossy(&text).into_owned()),
            _ => Err(io::Error::other(format!("the request is incomplete, or over {} KiB", LONGEST_REQUEST >> 10))),
        }
    };
    Ok(if next()? == VERSION { Some([next()?, next()?, next()?, next()?]) } else { None })
}
