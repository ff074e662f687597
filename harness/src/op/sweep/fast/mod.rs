//! The vectorised references, for sweeps over consecutive 32-bit inputs.
//!
//! They work on aligned runs, within which floats share sign and exponent and are evenly spaced.
//! Each comes with a proof of its margin, and can only accept a result: whatever it leaves
//! undecided goes to the correctly rounded reference. AVX-512 or AVX2 is chosen at run time.

mod convex;
pub mod exact;
mod periodic;
pub mod screen;
#[cfg(test)]
mod tests;

use convex::Convex;
use periodic::{Periodic, Ratio, Table};

use super::reference::{Reference, Subject};
use crate::math::{Bound, Function};
use crate::tensor::FloatFormat;

pub const RUN: usize = 1024;

/// The relative margin for rounding in `f64`: 32 half-ulps, where the proofs need fewer than 16.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// The functions whose second derivative changes sign at zero or nowhere.
const CONVEX: &str = "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cosh degrees erf \
    erfc exp exp10 exp2 expm1 log log10 log1p log2 radians recip rsqrt sinh sqrt tanh";

/// The inputs of a run.
#[derive(Clone, Copy)]
struct Spacing {
    first: f64,
    step: f64,
}

impl Spacing {
    fn at(self, index: usize) -> f64 {
        self.first + index as f64 * self.step
    }
}

/// For each input of a run, the true result lies within its margin of its value. A value that is
/// NaN says nothing.
#[repr(align(64))]
pub struct Estimates {
    values: [f64; RUN],
    margins: [f64; RUN],
}

#[derive(Debug, PartialEq)]
pub enum Outlook {
    /// The inputs of the run, except the first, all allow the same results.
    Flat,
    Estimated,
}

enum Method {
    Convex(Convex),
    Periodic(Periodic, Table),
}

/// Estimates one `f32` function, run by run.
pub struct Estimator {
    method: Method,
    /// The margin worth aiming for, in ulps.
    goal: f64,
    pub estimates: Box<Estimates>,
}

impl Estimator {
    pub fn new(reference: &Reference) -> Option<Self> {
        let Subject::Function(function, FloatFormat::F32) = reference.subject else { return None };
        let goal = match reference.bound {
            Bound::Ulp(limit) | Bound::UlpFromRounded(limit) => limit.clamp(0.5, 4.0) / 64.0,
            Bound::Rounded | Bound::Absolute(_) => 0.5 / 64.0,
        };
        let estimates = Box::new(Estimates { values: [0.0; RUN], margins: [0.0; RUN] });
        Some(Self { method: method(function)?, goal, estimates })
    }

    /// `first` is the bits of the run's first input, a multiple of [`RUN`].
    pub fn estimate(&mut self, first: u32) -> Outlook {
        let second = f64::from(f32::from_bits(first + 1));
        let first = f64::from(f32::from_bits(first));
        if second.is_nan() {
            return Outlook::Flat;
        }
        let run = Spacing { first, step: second - first };
        match &mut self.method {
            Method::Convex(convex) => convex.estimate(run, self.goal, &mut self.estimates),
            Method::Periodic(periodic, table) => periodic.estimate(run, table, &mut self.estimates),
        }
    }
}

fn method(function: &'static Function) -> Option<Method> {
    let name = function.name;
    let periodic = |ratio| Method::Periodic(Periodic { ratio, half_turns: name.ends_with("pi") }, Table::default());
    Some(match name {
        "sin" | "sinpi" => periodic(Ratio::Sine),
        "cos" | "cospi" => periodic(Ratio::Cosine),
        "tan" | "tanpi" => periodic(Ratio::Tangent),
        "lgamma" | "tgamma" => Method::Convex(Convex { function, poles: true }),
        _ if CONVEX.split(' ').any(|convex| convex == name) => Method::Convex(Convex { function, poles: false }),
        _ => return None,
    })
}
