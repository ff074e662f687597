//! A capability that is opened when it is first asked for.

use std::sync::OnceLock;

use crate::device::{Error, Result};

/// Keeps the outcome, so that a library which does not load is not tried for every test.
pub struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    /// One that is open already.
    pub fn of(opened: T) -> Self {
        Self(Ok(opened).into())
    }

    pub fn get(&self, open: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(open).as_ref().map_err(Error::clone)
    }
}
