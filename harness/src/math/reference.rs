//! The references that neither `pxfm` nor the standard library has.

use crate::tensor::{FloatFormat, exponent, power_of_two};

/// `a * b + c`, such that rounding it to `format` rounds the exact result.
pub fn fma(a: f64, b: f64, c: f64, format: FloatFormat) -> f64 {
    let sum = a.mul_add(b, c);
    if format == FloatFormat::F64 || !sum.is_finite() {
        return sum;
    }
    // The product of two narrower values is exact. Rounding the sum to odd keeps it off the ties.
    let product = a * b;
    let part = sum - product;
    let lost = (product - (sum - part)) + (c - part);
    match lost {
        _ if lost == 0.0 || sum.to_bits() & 1 == 1 => sum,
        0.0.. => sum.next_up(),
        _ => sum.next_down(),
    }
}

/// `x` as a fraction in [0.5, 1) and a power of two. Zero, infinity and NaN come back with 0.
pub fn frexp(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    (x / power_of_two(exponent(x)) / 2.0, exponent(x) + 1)
}

/// `x * 2^n`, rounded once.
pub fn ldexp(x: f64, n: i32) -> f64 {
    let (fraction, exponent) = frexp(x);
    let total = exponent.saturating_add(n).clamp(-1100, 1100);
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

pub fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => exponent(x).into(),
        _ => x.abs(),
    }
}

/// The IEEE remainder, and the low seven bits of the quotient with the sign of `x / y`.
pub fn remquo(x: f64, y: f64) -> (f64, i32) {
    if !x.is_finite() || y.is_nan() || y == 0.0 {
        return (f64::NAN, 0);
    }
    // Every step is exact, and a multiple of `y` that overflows exceeds `x` as it should.
    let divisor = y.abs();
    let mut rest = x.abs() % (128.0 * divisor);
    let mut quotient = 0;
    for bit in [64, 32, 16, 8, 4, 2, 1] {
        if rest >= f64::from(bit) * divisor {
            rest -= f64::from(bit) * divisor;
            quotient += bit;
        }
    }
    if divisor.is_finite() && (2.0 * rest > divisor || (2.0 * rest == divisor && quotient % 2 == 1)) {
        rest -= divisor;
        quotient += 1;
    }
    let negative = x.is_sign_negative() != y.is_sign_negative();
    (rest * x.signum(), if negative { -(quotient % 128) } else { quotient % 128 })
}

pub fn powr(x: f64, y: f64) -> f64 {
    let indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate {
        return f64::NAN;
    }
    pxfm::f_pow(x.abs(), y)
}

/// The `n`th root, within one ULP of an f64.
pub fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    let power = 1.0 / n;
    let mut root = pxfm::f_pow(x.abs(), power);
    if root.is_normal() {
        // What rounding took from 1 / n is worth hundreds of ULPs when x is large.
        let lost = (-power).mul_add(n, 1.0) / n;
        root = root.mul_add(lost * pxfm::f_log(x.abs()), root);
    }
    if odd { root.copysign(x) } else { root }
}

/// `pxfm` gives NaN just short of overflow. There, the first term of Stirling's series is as precise as an f64.
pub fn lgamma(x: f64) -> f64 {
    if x > 1e290 { x * (pxfm::f_log(x) - 1.0) } else { pxfm::f_lgamma(x) }
}

/// The sign of the gamma function. `None` at its poles, at minus infinity and for NaN.
pub fn gamma_sign(x: f64) -> Option<i32> {
    match x {
        _ if x > 0.0 => Some(1),
        _ if !x.is_finite() || x.fract() == 0.0 => None,
        _ => Some(if x.floor() % 2.0 == 0.0 { 1 } else { -1 }),
    }
}

pub fn nextafter(x: f64, y: f64, format: FloatFormat) -> f64 {
    match x {
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ if x == y => y,
        0.0 => format.decode(1).copysign(y),
        _ if (y > x) == (x > 0.0) => format.decode(format.encode(x) + 1),
        _ => format.decode(format.encode(x) - 1),
    }
}

pub fn fract(x: f64, format: FloatFormat) -> f64 {
    match x {
        _ if x.is_nan() => x,
        _ if x == 0.0 || x.is_infinite() => 0.0_f64.copysign(x),
        _ => (x - x.floor()).min(1.0 - format.epsilon() / 2.0),
    }
}

pub fn modf(x: f64) -> f64 {
    if x.is_infinite() { 0.0 } else { x - x.trunc() }.copysign(x)
}

pub fn fdim(x: f64, y: f64) -> f64 {
    if x <= y { 0.0 } else { x - y }
}

pub fn maxmag(x: f64, y: f64) -> f64 {
    match (x.abs(), y.abs()) {
        (a, b) if a > b => x,
        (a, b) if b > a => y,
        _ => x.max(y),
    }
}

pub fn minmag(x: f64, y: f64) -> f64 {
    match (x.abs(), y.abs()) {
        (a, b) if a < b => x,
        (a, b) if b < a => y,
        _ => x.min(y),
    }
}

pub fn sign(x: f64) -> f64 {
    match x {
        _ if x.is_nan() => 0.0,
        0.0 => x,
        _ => x.signum(),
    }
}

pub fn smoothstep(edge0: f64, edge1: f64, x: f64) -> f64 {
    let t = ((x - edge0) / (edge1 - edge0)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// `x` times a constant that is given to twice the precision of an f64.
fn times(x: f64, high: f64, low: f64) -> f64 {
    if x.is_finite() { x.mul_add(high, x * low).copysign(x) } else { x }
}

pub fn degrees(x: f64) -> f64 {
    times(x, 57.29577951308232, -1.9878495670576283e-15)
}

pub fn radians(x: f64) -> f64 {
    times(x, 0.017453292519943295, 2.9486522708701687e-19)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ldexp_rounds_once_into_the_denormals() {
        assert_eq!(ldexp(1.5, -1074).to_bits(), 2);
        assert_eq!(ldexp(1.0, -1075).to_bits(), 0);
        assert_eq!(ldexp(1.0_f64.next_up(), -1075).to_bits(), 1);
        assert_eq!(ldexp(5e-324, 2097), power_of_two(1023));
        assert_eq!(ldexp(-1.0, i32::MAX), f64::NEG_INFINITY);
    }

    #[test]
    fn remquo_breaks_ties_to_even_and_keeps_seven_bits() {
        assert_eq!(remquo(5.0, 2.0), (1.0, 2));
        assert_eq!(remquo(-7.0, 2.0), (1.0, -4));
        assert_eq!(remquo(1000.0, -1.0), (0.0, -104));
        assert_eq!(remquo(f64::MAX, f64::INFINITY), (f64::MAX, 0));
        assert!(remquo(-4.0, 2.0).0.is_sign_negative());
    }

    #[test]
    fn rootn_is_accurate_for_large_arguments() {
        assert!((rootn(-power_of_two(999), 3.0) / -power_of_two(333) - 1.0).abs() <= f64::EPSILON);
    }

    #[test]
    fn lgamma_is_finite_until_it_overflows() {
        assert!((lgamma(1.587656914371781e305) / 1.1141393711101029e308 - 1.0).abs() < 1e-15);
        assert_eq!(lgamma(3e305), f64::INFINITY);
    }

    #[test]
    fn fma_is_not_rounded_twice() {
        // The product is a tie in f32, and the addend is too small for an f64 sum to show it.
        let sum = fma(4097.0, 4097.0, 1e-30, FloatFormat::F32);
        assert_eq!(FloatFormat::F32.nearest(sum), 16785410.0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn fma_agrees_with_the_processor(a: f32, b: f32, c: f32) {
            let sum = fma(a.into(), b.into(), c.into(), FloatFormat::F32);
            prop_assert_eq!((sum as f32).to_bits(), a.mul_add(b, c).to_bits());
        }
    }
}
