//! What is promised of one element of D, on any card.
//!
//! PTX promises exact products, and sums in at least a stated precision. It leaves open their order, their rounding
//! and what becomes of denormals (PTX ISA, `mma` and `wgmma.mma_async`, "Precision and rounding").
//!
//! Cooperative matrices of integers are exact (SPV_KHR_cooperative_matrix). Of floats, Vulkan leaves open the
//! precision too, so no bound on the error follows.

use std::fmt;

use super::{Form, Instruction, Operand};
use crate::math::gamma;
use crate::tensor::{ElementType, FloatFormat, exponent, power_of_two};

/// Whole numbers up to this are exact in 8 bits of precision, which is less than any type of a cooperative form has.
const SMALL: f64 = 256.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    /// A value between these, both included. They are equal where every order of adding is exact.
    Between(f64, f64),
    /// An operand is infinite or NaN.
    NotFinite,
    /// A partial sum may overflow, or is rounded to a precision that is left open.
    Nothing,
}

impl Promise {
    /// For a row of A, a column of B and an element of C, all as bits.
    pub fn of(form: &Form, a: &[u64], b: &[u64], c: u64) -> Self {
        match form.instruction {
            Instruction::Warp | Instruction::Warpgroup => Self::of_ptx(form, a, b, c),
            Instruction::Cooperative => Self::of_cooperative(form, a, b, c),
        }
    }

    fn of_cooperative(form: &Form, a: &[u64], b: &[u64], c: u64) -> Self {
        let c = form.sum.to_f64(c);
        let pairs: Vec<_> = a.iter().zip(b).map(|(a, b)| [form.a.0.to_f64(*a), form.b.0.to_f64(*b)]).collect();
        let products = || pairs.iter().map(|[a, b]| a * b);
        let exact = products().sum::<f64>() + c;
        let result = if form.sum.is_float() {
            let values = || pairs.iter().flatten().chain([&c]);
            let magnitude = products().chain([c]).map(f64::abs).sum::<f64>();
            let are_small = magnitude <= SMALL && values().all(|value| value.abs() <= SMALL);
            (are_small && values().all(|value| value.fract() == 0.0)).then_some(exact)
        } else if form.saturates {
            // Only the addition of C is clamped. Overflow before it is undefined.
            let fall: f64 = products().filter(|product| *product < 0.0).sum();
            let extremes = [fall, exact - c - fall];
            let fit = extremes.iter().all(|sum| form.sum.integer_range().contains(&(*sum as i128)));
            fit.then(|| form.sum.to_f64(form.sum.saturate(exact as i128)))
        } else {
            Some(form.sum.to_f64(form.sum.wrap(exact as i128)))
        };
        result.map_or(Self::Nothing, |result| Self::Between(result, result))
    }

    fn of_ptx(form: &Form, a: &[u64], b: &[u64], c: u64) -> Self {
        let c = form.sum.to_f64(c);
        let pairs = || a.iter().zip(b).map(|(a, b)| [form.a.0.to_f64(*a), form.b.0.to_f64(*b)]);
        let terms = || pairs().map(|[a, b]| a * b).chain([c]);
        let Some(format) = form.sum.format() else { return Self::of_integers(form, c, pairs().map(|[a, b]| a * b)) };
        if !c.is_finite() || pairs().flatten().any(|value| !value.is_finite()) {
            return Self::NotFinite;
        }
        // A denormal may be flushed, or may align the sum as the smallest normal value would.
        let doubt = |(a, b): (&u64, &u64)| {
            let [(a, a_doubt), (b, b_doubt)] = [(form.a, *a), (form.b, *b)].map(magnitude_and_doubt);
            a * b_doubt + b * a_doubt + a_doubt * b_doubt
        };
        let doubt: f64 = a.iter().zip(b).map(doubt).sum();
        let magnitude = terms().map(f64::abs).sum::<f64>() + doubt;
        let precision = least_precision(form, format);
        // Twice the unit of rounding to nearest, since sums may be cut off. The reference's sum errs as much in f64.
        let roundings = a.len() as f64 + 1.0;
        let relative = gamma(roundings, power_of_two(1 - precision)) + gamma(roundings + 2.0, f64::EPSILON);
        let error = relative * magnitude + doubt + roundings * format.smallest_normal();
        if magnitude + error >= format.largest() {
            return Self::Nothing;
        }
        let sum: f64 = terms().sum();
        let places = pairs().map(|[a, b]| last_place(a) + last_place(b)).chain([last_place(c)]);
        let grain = places.min().unwrap_or(0);
        let is_exact = doubt == 0.0 && grain >= format.min_exponent() && exponent(magnitude) < grain + precision;
        if is_exact { Self::Between(sum, sum) } else { Self::Between(sum - error, sum + error) }
    }

    fn of_integers(form: &Form, c: f64, products: impl Iterator<Item = f64> + Clone) -> Self {
        let rise: f64 = products.clone().filter(|product| *product > 0.0).sum();
        let fall: f64 = products.filter(|product| *product < 0.0).sum();
        let fit = |exact: f64| {
            let exact = exact as i128;
            form.sum.to_f64(if form.saturates { form.sum.saturate(exact) } else { form.sum.wrap(exact) })
        };
        // PTX does not say how often a sum is clamped on its way.
        Self::Between(fit(fit(c + rise) + fall), fit(fit(c + fall) + rise))
    }

    pub fn is_kept_by(&self, result: f64) -> bool {
        match *self {
            Self::Between(low, high) => (low..=high).contains(&result),
            Self::NotFinite => !result.is_finite(),
            Self::Nothing => true,
        }
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Between(low, high) if low == high => write!(f, "exactly {low:?}"),
            Self::Between(low, high) => write!(f, "{low:?} to {high:?}"),
            Self::NotFinite => f.write_str("an infinity or a NaN"),
            Self::Nothing => f.write_str("nothing"),
        }
    }
}

/// PTX ISA 9.2 made clear that `wgmma` sums fp8 in more than half precision, and less than single.
fn least_precision(form: &Form, sums: FloatFormat) -> i32 {
    let is_short = form.instruction == Instruction::Warpgroup && form.a.is_fp8();
    if is_short { FloatFormat::F16.precision() } else { sums.precision() }
}

/// An operand's magnitude, and by how much the instruction may misread it.
fn magnitude_and_doubt((Operand(element), bits): (Operand, u64)) -> (f64, f64) {
    let magnitude = element.to_f64(bits).abs();
    let doubt = match element.format() {
        Some(format) if format.is_denormal(magnitude) => format.smallest_normal(),
        _ if element == ElementType::F32 && bits & Operand::BEYOND_TF32 != 0 => magnitude * power_of_two(-10),
        _ => 0.0,
    };
    (magnitude, doubt)
}

/// The exponent of the lowest bit that is set. For zero, more than any sum of two others.
fn last_place(value: f64) -> i32 {
    let significand = value.to_bits() | 1 << 52;
    if value == 0.0 { 10_000 } else { exponent(value) - 52 + significand.trailing_zeros() as i32 }
}
