//! This process's executable, which the kernel puts at another address in each run.

use libc::Elf64_Phdr as Header;
use std::slice;

/// Where it starts. In `libjvm.so`, where that does.
#[inline(always)]
pub fn base() -> usize {
    // The linker defines this, at the ELF header.
    unsafe extern "C" {
        static __ehdr_start: libc::Elf64_Ehdr;
    }
    (&raw const __ehdr_start).expose_provenance()
}

fn headers() -> &'static [Header] {
    // SAFETY: the first segment holds the ELF header, and the program headers to which that leads.
    unsafe {
        let file = &*(base() as *const libc::Elf64_Ehdr);
        slice::from_raw_parts((base() + file.e_phoff as usize) as *const Header, file.e_phnum.into())
    }
}

/// All the addresses that it takes.
pub fn extent() -> std::ops::Range<usize> {
    let loaded = || headers().iter().filter(|header| header.p_type == libc::PT_LOAD);
    let (first, last) = (loaded().map(|it| it.p_vaddr).min(), loaded().map(|it| it.p_vaddr + it.p_memsz).max());
    base()..base() + (last.unwrap_or(0) - first.unwrap_or(0)) as usize
}

/// The contents of the segments of a kind that are never written.
fn segments(kind: u32) -> impl Iterator<Item = &'static [u8]> {
    // Zero, unless it was linked for one address after all.
    let linked_at = headers().iter().find(|header| header.p_type == libc::PT_LOAD).map_or(0, |first| first.p_vaddr);
    let read_only = headers().iter().filter(move |header| header.p_type == kind && header.p_flags == libc::PF_R);
    read_only.map(move |header| {
        let start = base() + (header.p_vaddr - linked_at) as usize;
        // SAFETY: the loader has mapped the segment there, for good.
        unsafe { slice::from_raw_parts(start as *const u8, header.p_memsz as usize) }
    })
}

/// Among them is the linker's hash of the whole file.
pub fn notes() -> Vec<&'static [u8]> {
    segments(libc::PT_NOTE).collect()
}

/// The literals, and the other constants that hold no address. None if the linker has mixed them with the code.
pub fn constants() -> Option<&'static [u8]> {
    let literal = "any literal".as_ptr();
    let segment = segments(libc::PT_LOAD).find(|segment| segment.as_ptr_range().contains(&literal))?;
    // The tables for unwinding follow them.
    let tables = segments(libc::PT_GNU_EH_FRAME).map(<[u8]>::as_ptr).find(|&tables| tables > literal);
    Some(tables.and_then(|tables| segment.get(..tables.addr() - segment.as_ptr().addr())).unwrap_or(segment))
}
