//! The values that arguments take: those at which functions tend to go wrong, and random ones.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

use super::form::Slot;
use crate::math::reference::ldexp;
use crate::tensor::{ElementType, FloatFormat, RandomStream};

/// Which values of its type an integer argument takes.
#[derive(Clone, Copy, Debug)]
pub enum Values {
    Any,
    /// A power or a root of a floating-point value.
    Exponent,
    /// From the first to the second, both included.
    Between(i32, i32),
}

/// A value of either sign whose exponent lies between `low` and `high`.
pub fn random_float(random: &mut RandomStream, format: FloatFormat, low: i32, high: i32) -> f64 {
    let significand = f64::from_bits(random.word() & !(0x7ff << 52) | 1_f64.to_bits());
    format.nearest(ldexp(significand, random.between(low, high)).clamp(-format.largest(), format.largest()))
}

pub fn random_value(random: &mut RandomStream, slot: Slot) -> u64 {
    let element = slot.element;
    match (element.format(), slot.values) {
        (Some(format), _) => {
            let top = format.max_exponent();
            let lowest = format.min_exponent() + 1 - format.precision();
            let (low, high) = random.pick(&[(lowest, top), (-12, 26.min(top)), (-3, 9), (-3, 2), (-2, -1)]);
            format.encode(random_float(random, format, low, high))
        }
        (None, Values::Between(low, high)) => element.wrap(random.between(low, high).into()),
        (None, Values::Exponent) => {
            let reach = random.pick(&[6, 40, 300, 2200]);
            element.wrap(random.between(-reach, reach).into())
        }
        (None, Values::Any) => {
            // Half of the values are short, so that not every product overflows.
            let unused = 64 - element.bits() as usize + random.below(2) * random.below(element.bits() as usize);
            element.wrap((random.word() as i64 >> unused).into())
        }
    }
}

/// The edge values of an argument. Every combination is tried, so more arguments get fewer.
pub fn edges(slot: Slot, arity: usize) -> Vec<u64> {
    let element = slot.element;
    let mut bits: Vec<_> = match (element.format(), slot.values) {
        (Some(format), _) => float_edges(format, arity).into_iter().map(|x| format.encode(x)).collect(),
        (None, Values::Any) => integer_edges(element, arity).into_iter().map(|n| element.wrap(n)).collect(),
        (None, Values::Between(low, high)) => {
            [low, low + 1, low.max(-1), 0, 1, high / 2, high - 1, high].map(|n| element.wrap(n.into())).into()
        }
        (None, Values::Exponent) => {
            let magnitudes =
                [0, 1, 2, 3, 4, 15, 24, 127, 128, 149, 150, 277, 1023, 1074, 2098, (1 << 24) + 1, i32::MAX];
            magnitudes.into_iter().flat_map(|n| [n, -n]).chain([i32::MIN]).map(|n| element.wrap(n.into())).collect()
        }
    };
    // The order stays, so that a failure shows the plainest values first.
    let mut seen = std::collections::HashSet::new();
    bits.retain(|bits| seen.insert(*bits));
    bits
}

fn integer_edges(element: ElementType, arity: usize) -> Vec<i128> {
    let bits = i128::from(element.bits());
    let top = 1 << (bits - 1);
    let half = 1 << (bits / 2);
    let mut edges = vec![0, 1, -1, top, top - 1, (1 << bits) / 3];
    if arity <= 3 {
        edges.extend([2, -2, top + 1, half, half - 1]);
    }
    if arity <= 2 {
        edges.extend([3, -3, 7, top - 2, top / 2, -top / 2, top / 2 - 1, -half, half + 1]);
        // Shift counts around the size of the type, and alternating bits.
        edges.extend([bits - 1, bits, bits + 1, -bits, (2 << bits) / 3]);
    }
    if arity == 1 {
        edges.extend((0..bits).flat_map(|bit| [-1, 0, 1].map(|step| (1 << bit) + step)).flat_map(|n| [n, -n]));
    }
    edges
}

/// No signalling NaNs: OpenCL asks for no support of them.
fn float_edges(format: FloatFormat, arity: usize) -> Vec<f64> {
    let epsilon = format.epsilon();
    let least = format.decode(1);
    let normal = format.smallest_normal();
    let largest = format.largest();
    if arity > 2 {
        let finite = [1.0, -1.0, 0.0, -0.0, 0.5, 1.0 + epsilon, least, -normal, largest, -largest];
        return [&finite[..], &[f64::INFINITY, f64::NEG_INFINITY, f64::NAN]].concat();
    }
    let last_odd = 2.0 / epsilon - 1.0;
    let mut edges =
        vec![1.0, 0.0, 2.0, 0.5, 3.0, 1.5, 2.5, 10.0, 1.0 - epsilon / 2.0, 1.0 + epsilon, last_odd, last_odd + 1.0];
    edges.extend([normal, normal - least, least, largest, f64::INFINITY, f64::NAN]);
    if arity == 1 {
        let thresholds =
            [largest, normal, least].into_iter().flat_map(|x| [pxfm::f_log(x), pxfm::f_log2(x), pxfm::f_log10(x)]);
        let powers =
            [-25, -24, -14, -12, 7, 8, 10, 15, 16, 22, 23, 24, 31, 32, 51, 52, 63, 64, 128].map(|n| ldexp(1.0, n));
        let familiar = [0.25, 0.5, 0.75, 3.5, 4.0, 1e-9, E, FRAC_PI_4, FRAC_PI_2, PI];
        // Where a half overflows, where fractions end, and where `cosh` and `sinh` overflow.
        let limits = [65504.0, 65520.0, last_odd / 2.0, pxfm::f_log(largest) + 0.69];
        let points = thresholds.chain(powers).chain(familiar).chain(limits).map(|x| format.nearest(x.abs()));
        for x in points.filter(|x| x.is_finite() && *x > 0.0) {
            edges.extend([0, 1, -1].map(|step| format.decode(format.encode(x).wrapping_add_signed(step))));
        }
    }
    edges.into_iter().flat_map(|x| [x, -x]).collect()
}
