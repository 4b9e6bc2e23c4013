//! Making objects. Everything here is a safepoint.

use super::activity::if_watched;
use super::{Thread, needs};
use crate::heap;
use crate::object::{Class, Handle, JResult, Obj, Thrown, known, layout, references};

/// HotSpot's limit, which the JDK's collections are written around.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Thread {
    /// A zeroed object. If it is an instance or a short array, the caller needs no barrier until the next safepoint.
    ///
    /// # Safety
    /// `size` is that of such an object, or the caller makes it so before the next safepoint.
    #[inline]
    pub(crate) unsafe fn allocate(&self, class: &'static Class, size: usize, length: Option<u32>) -> JResult<Obj> {
        let address = match self.tlab.bump(size) {
            Some(address) => address,
            None => self.allocate_slowly(class, size)?,
        };
        // SAFETY: the memory is ours, and the caller answers for its size.
        Ok(unsafe { Obj::create(address, class.word(), length) })
    }

    #[inline(never)]
    fn allocate_slowly(&self, class: &'static Class, size: usize) -> JResult<usize> {
        let request = heap::Request { size, class };
        if let Some(delay) = heap::allocation_delay() {
            self.blocking(|| std::thread::sleep(delay));
        }
        self.tlab.uncurb();
        self.tlab
            .bump(size)
            .or_else(|| heap::allocate(&self.tlab, request))
            .or_else(|| self.collect_and_allocate(request))
            .inspect(|_| if_watched(|needs| (needs.allocated)(self, class, size)))
            .ok_or_else(|| self.heap_exhausted(size))
    }

    /// An instance on which no constructor has run. The caller has initialised its class.
    #[inline]
    pub fn new_instance(&self, class: &'static Class) -> JResult<Handle> {
        assert!(class.instance_size != 0 && !known::CLASS.is(class), "instances of {class} differ in size");
        // SAFETY: all its instances have this size.
        Ok(self.handle(unsafe { self.allocate(class, class.instance_size as usize, None) }?))
    }

    /// Arranges for the object's finalizer to run, if it has one. `Object`'s constructor does this (JLS 12.6.1).
    #[inline]
    pub fn make_finalizable(&self, object: Handle) -> JResult<()> {
        if object.class().has_finalizer { (needs().register_finalizer)(self.as_static(), object) } else { Ok(()) }
    }

    /// Like [`Thread::new_array`], without the handle.
    #[inline]
    pub fn allocate_array(&self, array_class: &'static Class, length: i32) -> JResult<Obj> {
        if length < 0 {
            return Err(self.throw("java/lang/NegativeArraySizeException", length));
        } else if length > MAX_ARRAY_LENGTH {
            return Err(self.array_too_large());
        }
        assert!(array_class.is_array(), "{array_class} is no array class");
        let size = layout::array_size(length as usize, array_class.element.shift());
        // SAFETY: that is the array's size.
        unsafe { self.allocate(array_class, size, Some(length as u32)) }
    }

    #[inline]
    pub fn new_array(&self, array_class: &'static Class, length: i32) -> JResult<Handle> {
        Ok(self.handle(self.allocate_array(array_class, length)?))
    }

    #[cold]
    pub(crate) fn array_too_large(&self) -> Thrown {
        self.out_of_memory("Requested array size exceeds VM limit")
    }

    /// A shallow copy. The caller has checked that the object is `Cloneable`.
    pub fn clone_object(&self, original: Handle) -> JResult<Handle> {
        let (class, size) = (original.class(), heap::size_of(original.obj()));
        // SAFETY: the copy gets the original's size, and then whatever says so.
        let copy = unsafe {
            let copy = self.allocate(class, size, None)?;
            references::copy_to_newborn(original.obj(), copy, size);
            copy
        };
        let copy = self.handle(copy);
        self.make_finalizable(copy).map(|()| copy)
    }
}
