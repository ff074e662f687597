//! Accepts the results that are within the bound wherever in its margin the true value lies.

use multiversion::multiversion;

use super::{Estimates, RUN};
use crate::math::Bound;
use crate::op::sweep::reference::PARTS_OF_ABSOLUTE;
use crate::op::sweep::tally::EDGES;

/// Stands for the error of a result that the estimate cannot accept.
pub const UNDECIDED: f32 = -1.0;

/// What the estimates say of a run, less its first result, which they never accept.
pub struct Screened {
    /// The accepted results in each bin of the histogram.
    pub bins: [u32; EDGES.len() + 1],
    pub undecided: u32,
    pub worst: f32,
}

/// Writes each result's error in the bound's unit, or [`UNDECIDED`]. It never rejects.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
pub fn screen(results: &[u32], estimates: &Estimates, bound: Bound, errors: &mut [f32; RUN]) -> Screened {
    let nearest = |value: f64| f64::from(value as f32);
    match bound {
        Bound::Ulp(limit) => measure(results, estimates, errors, |result, value, margin| {
            let distance = (result - value).abs();
            let scale = per_ulp(value.abs() - margin);
            ((distance + margin) * scale < limit, distance * scale)
        }),
        Bound::UlpFromRounded(limit) => measure(results, estimates, errors, |result, value, margin| {
            let reach = limit / per_ulp(value.abs() - margin);
            let near = (result - nearest(value - margin) <= reach) & (nearest(value + margin) - result <= reach);
            (near, (result - nearest(value)).abs() * per_ulp(nearest(value).abs()))
        }),
        Bound::Rounded => measure(results, estimates, errors, |result, value, margin| {
            ((result == nearest(value - margin)) & (result == nearest(value + margin)), 0.0)
        }),
        Bound::Absolute(limit) => measure(results, estimates, errors, |result, value, margin| {
            let distance = (result - value).abs();
            (distance + margin < limit, distance * (PARTS_OF_ABSOLUTE / limit))
        }),
    }

    errors[0] = UNDECIDED;

    // As integers, errors keep their order, and sums and maxima vectorise.
    let ranks: &[i32] = bytemuck::cast_slice(errors);
    let worst = f32::from_bits(ranks.iter().fold(0, |worst, &rank| rank.max(worst)) as u32);
    let mut bins = [0; EDGES.len() + 1];
    let mut left = above(ranks, -1);
    let undecided = RUN as u32 - 1 - left;
    for (bin, edge) in bins.iter_mut().zip(EDGES) {
        let beyond = if worst > edge { above(ranks, edge.to_bits() as i32) } else { 0 };
        *bin = left - beyond;
        left = beyond;
    }
    bins[EDGES.len()] = left;
    Screened { bins, undecided, worst }
}

/// Zeros of doubtful sign and overflows have rules of their own, and are left undecided. So is
/// NaN, which makes every comparison false.
#[inline(always)]
fn measure(
    results: &[u32],
    estimates: &Estimates,
    errors: &mut [f32; RUN],
    rule: impl Fn(f64, f64, f64) -> (bool, f64),
) {
    let results = &results[..RUN];
    for j in 0..RUN {
        let value = estimates.values[j];
        let margin = estimates.margins[j];
        let result = f64::from(f32::from_bits(results[j]));
        let (within, error) = rule(result, value, margin);
        let ordinary = (value.abs() > margin)
            & (value.abs() + margin < f64::from(f32::MAX))
            & (result.abs() < f64::INFINITY)
            & ((result.to_bits() ^ value.to_bits()) >> 63 == 0);
        errors[j] = if within & ordinary { error as f32 } else { UNDECIDED };
    }
}

/// One over the ulp of an `f32` of this magnitude. Taken at the low end of a margin, it errs on
/// the strict side.
#[inline(always)]
fn per_ulp(magnitude: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    const SMALLEST: f64 = f32::MIN_POSITIVE as f64;
    // Less the bits of 2^e, these are the bits of 2^(23 - e).
    const INVERSE: u64 = (2 * 1023 + 23) << 52;
    let normal = if magnitude > SMALLEST { magnitude } else { SMALLEST };
    f64::from_bits(INVERSE.wrapping_sub(normal.to_bits() & EXPONENT))
}

#[inline(always)]
fn above(ranks: &[i32], limit: i32) -> u32 {
    ranks.iter().fold(0, |count, &rank| count.wrapping_add(u32::from(rank > limit)))
}
