//! Loads vendor libraries at run time.

use std::error::Error as _;

use crate::device::{Error, Result};

/// A library that stays loaded until the process ends, since drivers leave threads behind.
#[derive(Clone, Copy)]
pub struct Library {
    pub name: &'static str,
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

    /// # Safety
    /// `F` must be the function pointer type that the library declares for `symbol`.
    pub unsafe fn function<F: Copy>(&self, symbol: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let found = unsafe { self.handle.get::<F>(symbol) };
        found.map(|function| *function).map_err(|_| Error::Refused(format!("{} has no function {symbol}", self.name)))
    }
}
