//! Host references for the math functions and conversions, and the measure of a device's error.
//!
//! Floating-point values of every format are held in an `f64`, exactly, and so are the `int` arguments of
//! `ldexp`, `pown` and `rootn`. It imports only `tensor/`, and knows no kernel language, case or device.

mod accuracy;
mod conversion;
mod function;
pub mod reference;

#[cfg(test)]
pub use accuracy::ulp_error;
pub use accuracy::{Accuracy, Bound, flushings};
pub use conversion::Conversion;
pub use function::{Arguments, Function};
