//! The memory that holds machine code.
//!
//! It is one mapping, writable and executable, because threads run code on the very page that
//! receives the next method. Code is never patched: it is written once, before anything can reach it.

use super::failure::Failure;
use bromo_runtime::object::compiled::{self, CODE_ALIGNMENT};
use bromo_runtime::options;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleError, ModuleResult};
use memmap2::{MmapMut, MmapOptions};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::sync::Arc;

const SMALLEST_SIZE: usize = *options::CODE_CACHE_SIZES.start();

pub struct CodeCache {
    memory: MmapMut,
    free: Mutex<FreeSpace>,
}

/// Each gap, by its start and by its size.
#[derive(Default)]
struct FreeSpace {
    by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

/// A part of the cache, which is free again when this is dropped.
pub struct Piece {
    cache: &'static CodeCache,
    /// Without the padding ahead of the code.
    pub range: Range<usize>,
}

impl FreeSpace {
    fn remove(&mut self, start: usize, size: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }

    fn add(&mut self, Range { mut start, mut end }: Range<usize>) {
        if let Some((&before, &size)) = self.by_start.range(..start).next_back().filter(|gap| gap.0 + gap.1 == start) {
            self.remove(before, size);
            start = before;
        }
        if let Some(&size) = self.by_start.get(&end) {
            self.remove(end, size);
            end += size;
        }
        if start < end {
            self.by_start.insert(start, end - start);
            self.by_size.insert((end - start, start));
        }
    }

    fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let &(available, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start, available);
        self.add(start + size..start + available);
        Some(start..start + size)
    }
}

impl CodeCache {
    /// Where address space is short, a smaller cache is better than none.
    pub fn new() -> io::Result<&'static CodeCache> {
        let mut size = options::get().jit.code_cache_bytes();
        loop {
            match CodeCache::reserve(size.next_multiple_of(SMALLEST_SIZE)) {
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory && size > SMALLEST_SIZE => size /= 8,
                Err(error) => return Err(io::Error::other(format!("cannot reserve the code cache: {error}"))),
                Ok(cache) => return Ok(Box::leak(Box::new(cache))),
            }
        }
    }

    fn reserve(size: usize) -> io::Result<CodeCache> {
        let mut memory = MmapOptions::new().len(size).no_reserve_swap().map_anon()?;
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        // SAFETY: the range is this mapping, which nothing uses yet.
        if unsafe { libc::mprotect(memory.as_mut_ptr().cast(), size, access) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let (whole, mut free) = (memory.as_ptr() as usize..memory.as_ptr() as usize + size, FreeSpace::default());
        compiled::set_code_cache(whole.clone())?;
        free.add(whole);
        Ok(CodeCache { memory, free: Mutex::new(free) })
    }

    pub fn has_room_for(&self, size: usize) -> bool {
        self.free.lock().by_size.last().is_some_and(|&(largest, _)| largest >= size)
    }

    pub fn free_share(&self) -> f32 {
        self.free.lock().by_start.values().sum::<usize>() as f32 / self.memory.len() as f32
    }

    /// Copies code into the cache, through a module that lives just for that.
    pub fn install(&'static self, isa: OwnedTargetIsa, bytes: &[u8], padding: usize) -> Result<Piece, Failure> {
        let refused = |error: ModuleError| Failure::Refused(error.to_string());
        let taken = Arc::new(Mutex::new(None));
        let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(Provider { cache: self, padding, taken: taken.clone() }));
        let mut module = JITModule::new(builder);
        let id = module.declare_anonymous_function(&module.make_signature()).map_err(refused)?;
        module.define_function_bytes(id, 1, bytes, &[]).map_err(|_| Failure::CacheFull(padding + bytes.len()))?;
        module.finalize_definitions().map_err(refused)?;
        taken.lock().take().ok_or_else(|| Failure::Refused("the module took no memory".into()))
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.cache.free.lock().add(self.range.start / CODE_ALIGNMENT * CODE_ALIGNMENT..self.range.end);
    }
}

struct Provider {
    cache: &'static CodeCache,
    padding: usize,
    taken: Arc<Mutex<Option<Piece>>>,
}

impl JITMemoryProvider for Provider {
    fn allocate(&mut self, size: usize, _: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        let range = self.cache.free.lock().take((self.padding + size).next_multiple_of(CODE_ALIGNMENT));
        let range = range.map(|lines| lines.start + self.padding..lines.end).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(self.taken.lock().insert(Piece { cache: self.cache, range }).range.start as *mut u8)
    }

    unsafe fn free_memory(&mut self) {
        *self.taken.lock() = None;
    }

    /// The memory is executable already, and the processors are told once the code has its constants.
    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        Ok(())
    }
}
