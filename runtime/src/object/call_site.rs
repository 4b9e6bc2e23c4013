//! A linked call, and the inline cache of one that looks at its receiver's class.

use super::{Class, Method, Root};
use crate::code::{Instruction, Register};
use crate::saved::arena;
use std::ptr::{from_ref, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// What a call reads comes last, next to the cache's first row.
#[repr(C)]
pub struct CallSite {
    /// An extra last argument, from linking `invokedynamic` or a signature-polymorphic method.
    pub appendix: Option<&'static Root>,
    /// An interface that the receiver must implement, which verification does not promise.
    pub receiver_check: Option<&'static Class>,
    pub arguments: &'static [Register],
    /// The method that resolution found.
    pub method: &'static Method,
    /// `arguments`, cut or padded with register 0.
    pub first_arguments: [Register; 4],
    /// Whether those are all the arguments, and neither they nor the result are floating-point numbers.
    pub is_simple: bool,
    /// Whether the receiver's class selects the method.
    pub selects: bool,
    /// Whether it is the start of a [`CachingSite`].
    has_cache: bool,
    /// Calls that the cache did not serve: all of them, where there is no selection.
    pub count: AtomicU32,
}

/// Most calls need no cache, which is larger than all the rest.
#[repr(C)]
struct CachingSite {
    site: CallSite,
    /// The inline cache, which is also the profile of the receivers. Rows fill in order.
    cache: [CacheRow; CallSite::CACHE_ROWS],
    /// More rows, for the profile alone, once those are taken.
    overflow: OverflowRows,
}

/// A row is written once: its target is claimed, and then its class published.
#[derive(Default)]
pub struct CacheRow {
    class: AtomicU32,
    count: AtomicU32,
    target: AtomicPtr<Method>,
}

/// Made when first needed. It takes one word, since there are many sites and few of them need it.
#[derive(Default)]
struct OverflowRows(AtomicPtr<[CacheRow; OverflowRows::COUNT]>);

impl OverflowRows {
    /// Where many classes meet, those that come first are often not those that dominate.
    const COUNT: usize = 12;

    fn get(&self) -> &[CacheRow] {
        // SAFETY: it is null, or a box that only `drop` frees.
        unsafe { self.0.load(Acquire).as_ref() }.map_or(&[], |rows| rows)
    }

    fn get_or_make(&self) -> &[CacheRow] {
        if self.get().is_empty() {
            let new = Box::into_raw(Box::default());
            if self.0.compare_exchange(std::ptr::null_mut(), new, Release, Relaxed).is_err() {
                drop(OverflowRows(AtomicPtr::new(new)));
            }
        }
        self.get()
    }
}

impl Drop for OverflowRows {
    fn drop(&mut self) {
        if !self.0.get_mut().is_null() {
            // SAFETY: `get_or_make` made this box.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }
}

impl CacheRow {
    /// Of a row that [`CallSite::row_for`] has found.
    #[inline(always)]
    pub(crate) fn target(&self) -> &'static Method {
        // SAFETY: a row has its target before its class, and the class keeps the target loaded.
        unsafe { &*self.target.load(Relaxed) }
    }

    #[inline(always)]
    pub(crate) fn count(&self) {
        bump(&self.count);
    }

    pub(super) fn clear(&self) {
        self.class.store(0, Relaxed);
        self.count.store(0, Relaxed);
        self.target.store(std::ptr::null_mut(), Relaxed);
    }
}

/// Adds one to a count that stops short of overflow. Racing threads may lose counts.
#[inline(always)]
pub fn bump(count: &AtomicU32) -> u32 {
    let next = count.load(Relaxed).wrapping_add(1);
    let next = if next == 0 { 1 << 31 } else { next };
    count.store(next, Relaxed);
    next
}

impl CallSite {
    /// Enough for all the classes that most sites meet.
    pub const CACHE_ROWS: usize = 4;

    /// Makes a site, and gives it as an instruction's data. That owns it until [`CallSite::free`].
    pub(crate) fn allocate(
        method: &'static Method,
        arguments: &'static [Register],
        selects: bool,
        appendix: Option<&'static Root>,
        receiver_check: Option<&'static Class>,
    ) -> u64 {
        let site = CallSite {
            appendix,
            receiver_check,
            arguments,
            method,
            first_arguments: std::array::from_fn(|place| arguments.get(place).copied().unwrap_or(0)),
            is_simple: arguments.len() <= 4
                && !method.parameters.iter().chain([&method.result]).any(|it| it.is_floating()),
            selects,
            has_cache: selects || receiver_check.is_some(),
            count: AtomicU32::new(0),
        };
        let (cache, overflow) = Default::default();
        arena::among_the_written(|| match site.has_cache {
            true => Box::into_raw(Box::new(CachingSite { site, cache, overflow })).expose_provenance() as u64,
            false => Box::into_raw(Box::new(site)).expose_provenance() as u64,
        })
    }

    /// # Safety
    /// `instruction` is a linked call, which nothing can run any more.
    pub(super) unsafe fn free(instruction: &Instruction) {
        let address = instruction.data() as usize;
        // SAFETY: the caller's promise; `allocate` made a box of the type that the flag says.
        unsafe {
            match CallSite::of(instruction).has_cache {
                true => drop(Box::<CachingSite>::from_raw(with_exposed_provenance_mut(address))),
                false => drop(Box::<CallSite>::from_raw(with_exposed_provenance_mut(address))),
            }
        }
    }

    #[inline(always)]
    fn whole(&self) -> Option<&CachingSite> {
        // SAFETY: only `allocate` makes sites, and none is ever moved out of its box.
        self.has_cache.then(|| unsafe { &*with_exposed_provenance(from_ref(self).addr()) })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &CacheRow> {
        self.whole().into_iter().flat_map(|whole| whole.cache.iter().chain(whole.overflow.get()))
    }

    /// Clears the rows whose class words are such.
    pub(super) fn forget_classes(&self, is_dead: impl Fn(u32) -> bool) {
        self.rows().filter(|row| is_dead(row.class.load(Relaxed))).for_each(CacheRow::clear);
    }

    /// # Safety
    /// `instruction` is a linked call.
    #[inline(always)]
    pub unsafe fn of(instruction: &Instruction) -> &CallSite {
        // SAFETY: the caller's promise.
        unsafe { &*(instruction.data() as *const CallSite) }
    }

    /// The row for a receiver with this class word.
    #[inline(always)]
    pub fn row_for(&self, class: u32) -> Option<&CacheRow> {
        self.whole()?.cache.iter().find(|row| row.class.load(Acquire) == class)
    }

    /// The same, among the rows that the interpreter's handlers do not look at.
    pub fn overflow_row_for(&self, class: u32) -> Option<&CacheRow> {
        self.whole()?.overflow.get().iter().find(|row| row.class.load(Acquire) == class)
    }

    /// Caches a selection. Gives the number of the row that took it, or `None` if all are taken.
    pub fn remember(&self, class: &Class, target: &'static Method) -> Option<usize> {
        let target = std::ptr::from_ref(target).cast_mut();
        let claim = |row: &CacheRow| {
            row.target.load(Relaxed).is_null()
                && row.target.compare_exchange(std::ptr::null_mut(), target, Relaxed, Relaxed).is_ok()
        };
        let whole = self.whole()?;
        let overflow = std::iter::once_with(|| whole.overflow.get_or_make()).flatten();
        let (index, row) = whole.cache.iter().chain(overflow).enumerate().find(|(_, row)| claim(row))?;
        row.count.store(1, Relaxed);
        row.class.store(class.word(), Release);
        Some(index)
    }

    /// Raises a receiver's count to one that another run has made.
    pub fn raise_count(&self, class: &Class, count: u32) {
        let may_call = self.selects && self.receiver_check.is_none_or(|interface| class.is_subtype_of(interface));
        let find = || self.rows().find(|row| row.class.load(Acquire) == class.word());
        if let Some(target) = class.select(self.method).filter(|_| may_call && find().is_none()) {
            self.remember(class, target);
        }
        find().into_iter().for_each(|row| _ = row.count.fetch_max(count, Relaxed));
    }

    /// The classes in the cache, each with its count.
    pub fn receivers(&self) -> impl Iterator<Item = (&'static Class, u32)> {
        self.rows().filter_map(|row| {
            let word = row.class.load(Acquire);
            // SAFETY: unloading clears the rows that name a dead class.
            (word != 0).then(|| (unsafe { Class::from_word(word) }, row.count.load(Relaxed)))
        })
    }
}
