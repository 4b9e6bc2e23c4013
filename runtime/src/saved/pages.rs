//! Mapping memory at the one address at which a snapshot expects it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// A multiple of every page size.
pub const LARGEST_PAGE: usize = 64 << 10;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Makes the system provide writable pages now, though other threads may be using them. An old kernel refuses, and the first
/// to write to a page gets it.
pub fn populate(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_POPULATE_WRITE) };
}

/// Maps zeros, or a private copy of a file from an offset, for the rest of the run. Fails if the addresses are in use.
pub fn map_at(addresses: Range<usize>, access: i32, contents: Option<(&File, usize)>) -> io::Result<()> {
    let (kind, file, offset) = contents.map_or((libc::MAP_ANONYMOUS, -1, 0), |(file, at)| (0, file.as_raw_fd(), at));
    let flags = kind | libc::MAP_PRIVATE | libc::MAP_NORESERVE;
    // SAFETY: without `MAP_FIXED` the kernel replaces nothing, and only the new mapping is removed.
    unsafe {
        match libc::mmap(addresses.start as *mut _, addresses.len(), access, flags, file, offset as libc::off_t) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start if start.addr() == addresses.start => Ok(()),
            elsewhere => {
                libc::munmap(elsewhere, addresses.len());
                Err(io::Error::other(format!("its addresses from {:#x} are in use", addresses.start)))
            }
        }
    }
}

/// Puts machine code at an address, for the rest of the run. Fails if its pages are in use.
pub fn place_code(address: usize, code: &[u8]) -> io::Result<()> {
    let pages = address - address % page_size()..address + code.len();
    map_at(pages.clone(), libc::PROT_READ | libc::PROT_WRITE, None)?;
    // SAFETY: the pages are new. Linux brings the instruction cache up to date when it first makes one executable.
    let status = unsafe {
        (address as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
        libc::mprotect(pages.start as *mut _, pages.len(), libc::PROT_READ | libc::PROT_EXEC)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
