//! Shared libraries.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

/// What `dlopen` returned.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Library(usize);

static LIBJAVA: OnceLock<Library> = OnceLock::new();

/// Room for C's `fenv_t`, which has 32 bytes on x86_64 and 8 on aarch64.
type FloatEnvironment = [u64; 4];

unsafe extern "C" {
    fn fegetenv(environment: &mut FloatEnvironment) -> i32;
    fn fesetenv(environment: &FloatEnvironment) -> i32;
}

impl Library {
    pub const NONE: Library = Library(0);

    /// The error is the dynamic loader's message.
    pub fn open(path: &CStr) -> Result<Library, String> {
        let mut environment = FloatEnvironment::default();
        // SAFETY: running a library's initialisers is what loading one means; a failure sets `dlerror`.
        unsafe {
            // A library built with `-ffast-math` makes the processor flush tiny numbers to zero, which Java forbids.
            fegetenv(&mut environment);
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) as usize;
            fesetenv(&environment);
            match handle {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(Library(handle)),
            }
        }
    }

    pub fn open_path(path: &Path) -> Result<Library, String> {
        Library::open(&CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?)
    }

    pub fn find(self, symbol: &CStr) -> Option<usize> {
        // SAFETY: the handle is that of an open library.
        Some(unsafe { libc::dlsym(self.0 as *mut c_void, symbol.as_ptr()) } as usize).filter(|&address| address != 0)
    }

    /// # Safety
    /// Nothing uses the library any more.
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
    }
}

/// Opens the library that has the C half of `java.base`.
pub fn open_libjava(java_home: &Path) -> Result<(), String> {
    let library = Library::open_path(&java_home.join("lib/libjava.so"))?;
    LIBJAVA.get_or_init(|| library);
    Ok(())
}

pub(super) fn find_in_libjava(symbol: &str) -> Option<usize> {
    LIBJAVA.get()?.find(&CString::new(symbol).ok()?)
}
