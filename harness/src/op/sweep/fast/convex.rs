//! Estimates for a function that does not change its curvature within a run.
//!
//! Let `g` be the function less its chord over a stretch, and `d` the value of `g` in the middle.
//! If the function is convex or concave there, `g` lies between 0 and `2d` everywhere. So does the
//! parabola through the ends and the middle, which is therefore within `2|d|` of the function.
//! `d` falls fourfold each time the stretch is halved.

use multiversion::multiversion;

use super::{Estimates, Outlook, ROUNDING, RUN, Spacing};
use crate::math::Function;
use crate::tensor::FloatFormat;

/// A shorter stretch costs more in anchors than it saves.
const SHORTEST: usize = 16;

/// Results beyond these overflow or vanish in `f32`, by more than any rounding could hide.
const HUGE: f64 = 1e45;
const TINY: f64 = 1e-90;

/// A function with no inflection but at zero, which no run crosses.
#[derive(Clone, Copy)]
pub struct Convex {
    pub function: &'static Function,
    /// The gamma functions have a pole at each whole number below 1, and are convex or concave
    /// between two poles.
    pub poles: bool,
}

impl Convex {
    /// `goal` is the margin, in ulps, at which halving stops.
    pub fn estimate(&self, run: Spacing, goal: f64, estimates: &mut Estimates) -> Outlook {
        if self.poles && run.step <= -1.0 {
            return Outlook::Flat;
        }
        let anchors = [0, RUN / 2, RUN].map(|at| self.exact(run.at(at)));
        if !self.has_pole(run, RUN) && is_flat(anchors) {
            return Outlook::Flat;
        }
        let goal = goal * f64::from(f32::EPSILON) / 2.0;
        self.stretch(run, anchors, goal, &mut estimates.values, &mut estimates.margins);
        Outlook::Estimated
    }

    fn stretch(&self, run: Spacing, anchors: [f64; 3], goal: f64, values: &mut [f64], margins: &mut [f64]) {
        let [first, middle, last] = anchors;
        let length = values.len();
        let sag = middle - (first + last) / 2.0;
        let size = first.abs().max(middle.abs()).max(last.abs());
        let margin = 2.0 * sag.abs() + ROUNDING * size;
        let sound = margin.is_finite() && !self.has_pole(run, length);
        let tight = margin <= goal * size.max(f64::from(f32::MIN_POSITIVE));
        if sound && (tight || length == SHORTEST) {
            parabola(first, last - first, 4.0 * sag, values);
            margins.fill(margin);
        } else if length == SHORTEST {
            values.fill(f64::NAN);
        } else {
            let half = length / 2;
            let quarter = |at| self.exact(run.at(at));
            let (left, right) = values.split_at_mut(half);
            let (left_margins, right_margins) = margins.split_at_mut(half);
            self.stretch(run, [first, quarter(half / 2), middle], goal, left, left_margins);
            let rest = Spacing { first: run.at(half), ..run };
            self.stretch(rest, [middle, quarter(half + half / 2), last], goal, right, right_margins);
        }
    }

    fn exact(&self, x: f64) -> f64 {
        self.function.exact([x, 0.0, 0.0], FloatFormat::F32)
    }

    fn has_pole(&self, run: Spacing, length: usize) -> bool {
        // Negative runs descend.
        self.poles && run.step < 0.0 && run.at(length).ceil() <= run.first
    }
}

/// No domain fits inside a run, and every function is monotonic where it overflows or vanishes.
fn is_flat(anchors: [f64; 3]) -> bool {
    let all = |holds: fn(f64) -> bool| anchors.into_iter().all(holds);
    let one_sign = all(f64::is_sign_positive) || all(f64::is_sign_negative);
    all(f64::is_nan) || one_sign && (all(|y| y.abs() > HUGE) || all(|y| y.abs() < TINY))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn parabola(first: f64, rise: f64, bulge: f64, values: &mut [f64]) {
    let scale = 1.0 / values.len() as f64;
    for (at, value) in values.iter_mut().enumerate() {
        let t = f64::from(at as i32) * scale;
        *value = first + t * (rise + bulge * (1.0 - t));
    }
}
