//! The geometric functions.

use super::Request;
use crate::math::reference::{frexp, ldexp};
use crate::math::{Accuracy, Bound};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::Form;
use crate::op::builtin::samples::random_float;
use crate::tensor::{FloatFormat, RandomStream};

pub const NAMES: &str = "cross dot length distance normalize fast_length fast_distance fast_normalize";

/// The true results for two vectors; a function of one gets it twice.
type Reference = fn(&[f64], &[f64]) -> Vec<f64>;

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let format = request.element.format().filter(|_| request.width <= 4)?;
    let name = request.like().strip_prefix("fast_").filter(|_| format == FloatFormat::F32).unwrap_or(request.like());
    let (arity, result, reference): (usize, _, Reference) = match name {
        "cross" if t.lanes >= 3 => (2, t, cross),
        "dot" => (2, t.one_lane(), |p, q| vec![dot(p, q)]),
        "length" => (1, t.one_lane(), |p, _| vec![length(p.iter().copied())]),
        "distance" => (2, t.one_lane(), |p, q| vec![length(p.iter().zip(q).map(|(x, y)| x - y))]),
        "normalize" => (1, t, |p, _| normalize(p)),
        _ => return None,
    };
    let accuracy = request.accuracy(format);
    // Only these must work where a square would overflow or underflow.
    let whole_range = matches!(request.like(), "length" | "distance" | "normalize");
    let top = format.max_exponent();
    let precision = format.precision();
    let exponents = match (whole_range, accuracy.flush_denormals) {
        (true, false) => (2 - top - precision, top - 3),
        (true, true) => ((2 * precision - top).min(0), top - 3),
        // This bound grows with the largest operand, and would soon admit any value for a small result.
        _ if matches!(accuracy.bound, Bound::Absolute(_)) => ((precision - top) / 2 + 1, 2),
        (false, _) => ((precision - top) / 2 + 1, top / 2 - 3),
    };
    let prescribes = request.like() == "normalize";
    let form = Form::new(&vec![t; arity], &[result], move |row| {
        let values: Vec<_> = row.iter().map(|bits| format.decode(*bits)).collect();
        let largest = values.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        let in_range = values.iter().all(|x| x.is_finite())
            && (largest == 0.0 || (exponents.0..=exponents.1).contains(&(frexp(largest).1 - 1)));
        let exact = reference(&values[..t.lanes], &values[values.len() - t.lanes..]);
        let bound = match accuracy.bound {
            _ if largest == 0.0 && prescribes => Bound::Rounded,
            Bound::Absolute(limit) => Bound::Absolute(limit * largest * largest),
            bound => bound,
        };
        (in_range || prescribes)
            .then(|| exact.into_iter().map(|exact| Expected::near(exact, Accuracy { bound, ..accuracy })).collect())
    });
    Some(vec![form.across_lanes().draw(move |random| vectors(random, format, arity * t.lanes, exponents))])
}

/// Lanes of like or very different magnitude, anywhere between the exponents given.
fn vectors(random: &mut RandomStream, format: FloatFormat, count: usize, (low, high): (i32, i32)) -> Vec<u64> {
    let top = random.between(low, high);
    let spread = random.pick(&[0, 2, 12, 60]);
    let zeros = random.pick(&[0, 0, 0, 0, 0, 1, 2, 4]);
    (0..count)
        .map(|_| format.encode(random_float(random, format, top - spread, top) * f64::from(random.below(4) >= zeros)))
        .collect()
}

/// Keeps the rounding errors of the products, which are all that is left after cancellation.
fn dot(p: &[f64], q: &[f64]) -> f64 {
    let mut sum = 0.0;
    let mut lost = 0.0;
    for (x, y) in p.iter().zip(q) {
        let product = x * y;
        let next = sum + product;
        let part = next - sum;
        lost += (sum - (next - part)) + (product - part) + x.mul_add(*y, -product);
        sum = next;
    }
    sum + lost
}

fn cross(p: &[f64], q: &[f64]) -> Vec<f64> {
    let components = [(1, 2), (2, 0), (0, 1)].map(|(j, k)| dot(&[p[j], -p[k]], &[q[k], q[j]]));
    components.into_iter().chain([0.0]).take(p.len()).collect()
}

fn length(p: impl Iterator<Item = f64>) -> f64 {
    p.fold(0.0, pxfm::f_hypot)
}

fn normalize(p: &[f64]) -> Vec<f64> {
    let largest = p.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    let scaled = |x: f64| match largest {
        f64::INFINITY => f64::from(x.is_infinite()).copysign(x),
        _ => ldexp(x, -frexp(largest).1),
    };
    match length(p.iter().copied().map(scaled)) {
        _ if p.iter().any(|x| x.is_nan()) => vec![f64::NAN; p.len()],
        0.0 => p.to_vec(),
        length => p.iter().map(|x| scaled(*x) / length).collect(),
    }
}
