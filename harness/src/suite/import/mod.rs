//! Other tools' formats, read in place.

pub mod amber;
pub mod fluster;
pub mod piglit;
