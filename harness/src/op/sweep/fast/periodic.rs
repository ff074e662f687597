//! Estimates for the circular functions, by the addition formulas.
//!
//! The inputs of a run are `a + j h`, and both `a` and `j h` are exact in `f64`. With correctly
//! rounded sines and cosines of the two, `sin a cos jh + cos a sin jh` suffers five roundings in
//! each term at most, however large `a` is. The table for `j h` serves a whole binade.

use multiversion::multiversion;

use super::{Estimates, Outlook, ROUNDING, RUN, Spacing};

#[derive(Clone, Copy, PartialEq)]
pub enum Ratio {
    Sine,
    Cosine,
    Tangent,
}

#[derive(Clone, Copy)]
pub struct Periodic {
    pub ratio: Ratio,
    /// Whether the argument is in units of pi.
    pub half_turns: bool,
}

/// The sines and cosines of the multiples of one step.
#[derive(Default)]
pub struct Table {
    step: f64,
    sines: Vec<f64>,
    cosines: Vec<f64>,
}

impl Periodic {
    pub fn estimate(&self, run: Spacing, table: &mut Table, estimates: &mut Estimates) -> Outlook {
        if self.half_turns && run.step.abs() >= 2.0 {
            return Outlook::Flat;
        }
        let sincos = if self.half_turns { pxfm::f_sincospi } else { pxfm::f_sincos };
        if table.step != run.step {
            table.step = run.step;
            (table.sines, table.cosines) = (0..RUN).map(|j| sincos(j as f64 * run.step)).unzip();
        }
        let (sine, cosine) = sincos(run.first);
        match self.ratio {
            Ratio::Sine => rotate(sine, cosine, table, estimates),
            Ratio::Cosine => rotate(cosine, -sine, table, estimates),
            Ratio::Tangent => divide(sine, cosine, table, estimates),
        }
        Outlook::Estimated
    }
}

/// `a + b` and its margin.
#[inline(always)]
fn sum(a: f64, b: f64) -> (f64, f64) {
    (a + b, ROUNDING * (a.abs() + b.abs()))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn rotate(along: f64, across: f64, table: &Table, estimates: &mut Estimates) {
    let sines = &table.sines[..RUN];
    let cosines = &table.cosines[..RUN];
    for j in 0..RUN {
        (estimates.values[j], estimates.margins[j]) = sum(along * cosines[j], across * sines[j]);
    }
}

/// The margin of the quotient holds while the divisor is at least twice its own margin. Where it
/// is not, the margin exceeds the quotient, and such an estimate decides nothing.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn divide(sine: f64, cosine: f64, table: &Table, estimates: &mut Estimates) {
    let sines = &table.sines[..RUN];
    let cosines = &table.cosines[..RUN];
    for j in 0..RUN {
        let (above, above_margin) = sum(sine * cosines[j], cosine * sines[j]);
        let (below, below_margin) = sum(cosine * cosines[j], -sine * sines[j]);
        let inverse = 1.0 / below;
        let value = above * inverse;
        estimates.values[j] = value;
        estimates.margins[j] = 2.0 * (above_margin + value.abs() * below_margin) * inverse.abs();
    }
}
