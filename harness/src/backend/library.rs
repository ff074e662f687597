//! Loads vendor libraries at run time, and declares tables of their functions.
//!
//! A table holds statuses and other enumerations of a library's as plain integers. A driver may give
//! a value that was added after this was written, and in a Rust enum that is undefined behaviour.

use std::error::Error as _;
use std::ffi::CString;

use crate::device::{Error, Result};

/// A library that stays loaded until the process ends, since drivers leave threads behind.
#[derive(Clone, Copy)]
pub struct Library {
    name: &'static str,
    handle: &'static libloading::Library,
}

impl Library {
    /// Opens the first of `names` that exists. If none does, the error ends with `remedy`.
    /// One that exists and does not load is broken, not absent.
    pub fn open(names: &[&'static str], remedy: &str) -> Result<Self> {
        let mut broken = None;
        for &name in names {
            // SAFETY: this runs the library's initialisers, in a worker that exists to take that risk.
            match unsafe { libloading::Library::new(name) } {
                Ok(handle) => return Ok(Self { name, handle: Box::leak(Box::new(handle)) }),
                Err(error) => {
                    let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
                    if !(cause.starts_with(name) && cause.contains("No such file")) {
                        broken.get_or_insert(Error::Refused(format!("{name} is installed and does not load: {cause}")));
                    }
                }
            }
        }
        Err(broken.unwrap_or_else(|| Error::Unsupported(format!("{} not found; {remedy}", names.join(" or ")))))
    }

    /// Whether this is one of the libraries that proofmark's tests put in a vendor's place.
    pub fn is_stand_in(&self) -> bool {
        self.require("proofmark_stand_in").is_ok()
    }

    /// Fails if the library has no such function.
    pub fn require(&self, symbol: &str) -> Result<()> {
        // SAFETY: the function is only looked up, never called.
        unsafe { self.function::<unsafe extern "C" fn()>(symbol) }.map(drop)
    }

    /// # Safety
    /// `F` must be the function pointer type that the library declares for `symbol`.
    pub unsafe fn function<F: Copy>(&self, symbol: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let found = unsafe { self.handle.get::<F>(symbol) };
        found.map(|function| *function).map_err(|_| Error::Refused(format!("{} has no function {symbol}", self.name)))
    }
}

/// A library's handle for one of its objects. It is the size of a pointer, is only ever passed back to
/// the library, and may go to another thread. The default is null.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Opaque(usize);

/// A case's text, as a C function takes it.
pub fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Setup("a source, a name or a build option holds a zero byte".into()))
}

/// Declares tables of C functions: for each, a struct with one field for each symbol.
///
/// `Table::find(library)` looks them all up, and fails if one of the first group is missing. The field
/// of an `optional` function is a `Result`, so that its absence only fails the calls that need it.
/// Names joined by `|` share a signature. Each signature must be the one in the library's header.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        struct $table:ident
        $({ $($($name:ident)|+: fn $arguments:tt -> $result:ty;)* })?
        $(optional { $($($extra:ident)|+: fn $extra_arguments:tt -> $extra_result:ty;)* })?;
    )*) => {$(
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub struct $table {
            $($($(pub $name: unsafe extern "C" fn $arguments -> $result,)+)*)?
            $($($(pub $extra: $crate::device::Result<unsafe extern "C" fn $extra_arguments -> $extra_result>,)+)*)?
        }

        impl $table {
            pub fn find(library: $crate::backend::library::Library) -> $crate::device::Result<Self> {
                // SAFETY: whoever declares a table vouches for its signatures.
                unsafe {
                    Ok(Self {
                        $($($($name: library.function(stringify!($name))?,)+)*)?
                        $($($($extra: library.function(stringify!($extra)),)+)*)?
                    })
                }
            }
        }
    )*};
}
pub(super) use functions;

/// Calls a function of a table, and gives its name and status to the `check` that is in scope.
/// An optional function is written `name?(..)`.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),* $(,)?)) => {
        check(stringify!($name), ($table.$name)($($argument),*))
    };
    ($table:expr, $name:ident?($($argument:expr),* $(,)?)) => {
        $table.$name.clone().and_then(|function| check(stringify!($name), function($($argument),*)))
    };
}
pub(super) use call;
