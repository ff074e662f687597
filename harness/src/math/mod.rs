//! Host references for the math functions, conversions and matrix instructions, and the measure of a device's error.
//!
//! Floating-point values of every format are held in an `f64`, exactly, and so are the `int` arguments of
//! `ldexp`, `pown` and `rootn`. It imports only `tensor/`, and knows no kernel language, case or device.

mod accuracy;
mod conversion;
mod function;
pub mod mma;
pub mod reference;

#[cfg(test)]
pub use accuracy::ulp_error;
pub use accuracy::{Accuracy, Bound, Specified, flushings};
pub use conversion::Conversion;
pub use function::{Arguments, Function};

/// The most by which this many roundings in a row, each of at most `unit` of its value, can change a sum,
/// as a fraction of its terms' magnitudes. It holds for any order.
pub fn gamma(roundings: f64, unit: f64) -> f64 {
    roundings * unit / (1.0 - roundings * unit).max(0.0)
}
