//! The bits that a tensor core gives for one element of D.

use super::Operand;
use crate::tensor::{ElementType, Rounding, exponent, power_of_two};

/// What a zero counts with: too little to align any sum, even beside the largest factor.
const ZERO_EXPONENT: i32 = -10_000;
/// What an invalid operation gives in f64.
const INVALID_F64: u64 = 0xfff8 << 48;

/// An element of A or B, decoded once for all the products that it is in.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    pub value: f64,
    /// A denormal has that of the smallest normal value.
    pub(super) exponent: i32,
}

impl Factor {
    #[inline]
    fn new(element: ElementType, value: f64) -> Self {
        let least = element.format().map_or(0, |format| format.min_exponent());
        Self { value, exponent: if value == 0.0 { ZERO_EXPONENT } else { exponent(value).max(least) } }
    }
}

/// Adds a block of products to C in fixed point, aligned to the largest exponent among them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adder {
    /// The products in a block. Each block's result is the next one's C.
    pub(super) block: usize,
    /// The bits that each term keeps below that exponent. The rest are cut off.
    pub(super) kept_bits: i32,
    /// The least that exponent can be.
    pub(super) floor: i32,
    /// The fraction bits of the result, and how it is rounded to them.
    pub(super) result_bits: i32,
    pub(super) rounding: Rounding,
}

impl Adder {
    fn add_block(&self, sum: ElementType, a: &[Factor], b: &[Factor], c: f64) -> f64 {
        // Products are exact in an f64, and are not normalised: their exponent is the sum of their factors'.
        let products = || a.iter().zip(b).map(|(a, b)| a.value * b.value).chain([c]);
        let exponents = a.iter().zip(b).map(|(a, b)| a.exponent + b.exponent);
        let plain: f64 = products().sum();
        if !plain.is_finite() {
            return plain;
        }
        let largest = exponents.fold(Factor::new(sum, c).exponent, i32::max).max(self.floor);
        let scale = power_of_two(self.kept_bits - largest.max(-900));
        let exact = products().map(|term| (term * scale) as i64).sum::<i64>() as f64 / scale;
        let format = sum.format().expect("an adder's sums are floating-point");
        let spacing = format.spacing(exact) * power_of_two(format.precision() - 1 - self.result_bits);
        // Overflow gives infinity even when rounding toward zero, and every zero is positive.
        format.nearest(self.rounding.to_integer(exact / spacing) * spacing) + 0.0
    }

    fn add(&self, sum: ElementType, a: &[Factor], b: &[Factor], c: f64) -> f64 {
        a.chunks(self.block).zip(b.chunks(self.block)).fold(c, |c, (a, b)| self.add_block(sum, a, b, c))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Blocks(Adder),
    /// fp8 as compilers emulate it: two f16 instructions each take half of the products, and an ordinary addition
    /// adds C. Since CUDA 12.8 the second starts from the result of the first. Before, both started from zero.
    Halves {
        adder: Adder,
        are_chained: bool,
    },
    /// IEEE fused multiply-adds in f64, in the order of k.
    Fused,
    /// Exact, and then wrapped or clamped once.
    Integers {
        saturates: bool,
    },
}

impl Rule {
    /// An element of A or B as this rule reads it.
    pub fn factor(&self, operand: Operand, bits: u64) -> Factor {
        let element = operand.0;
        // This comes first, so a NaN with only those bits set is an infinity.
        let bits = if element == ElementType::F32 { bits & !Operand::BEYOND_TF32 } else { bits };
        let read_as = if matches!(self, Self::Halves { .. }) { ElementType::F16 } else { element };
        Factor::new(read_as, element.to_f64(bits))
    }

    /// The bits of `c` plus the products of a row of A and a column of B.
    pub fn dot(&self, sum: ElementType, a: &[Factor], b: &[Factor], c: u64) -> u64 {
        let c = sum.to_f64(c);
        let pairs = a.iter().zip(b).map(|(a, b)| (a.value, b.value));
        let result = match *self {
            Self::Integers { saturates } => {
                let exact = pairs.fold(c, |c, (a, b)| a * b + c) as i128;
                return if saturates { sum.saturate(exact) } else { sum.wrap(exact) };
            }
            Self::Fused => return sum.round(pairs.fold(c, |c, (a, b)| fused(a, b, c))),
            Self::Blocks(adder) => adder.add(sum, a, b, c),
            Self::Halves { adder, are_chained } => {
                let half =
                    |all: &[Factor], which: usize| all.chunks(2).skip(which).step_by(2).collect::<Vec<_>>().concat();
                let add_half = |which, start| adder.add(sum, &half(a, which), &half(b, which), start);
                let first = add_half(0, 0.0);
                c + if are_chained { add_half(1, first) } else { sum.to_f64(sum.round(first + add_half(1, 0.0))) }
            }
        };
        if result.is_nan() { sum.mask() >> 1 } else { sum.round(result) }
    }

    /// How results tell this rule from the other that a compiler may choose.
    pub fn compilers(&self) -> Option<&'static str> {
        match self {
            Self::Halves { are_chained: true, .. } => Some("fp8 emulated as since CUDA 12.8"),
            Self::Halves { are_chained: false, .. } => Some("fp8 emulated as before CUDA 12.8"),
            Self::Blocks(_) | Self::Fused | Self::Integers { .. } => None,
        }
    }
}

/// Passes on the first NaN of b, c and a, made quiet.
fn fused(a: f64, b: f64, c: f64) -> f64 {
    let passed = [b, c, a].into_iter().find(|value| value.is_nan());
    let result = a.mul_add(b, c);
    match passed {
        Some(nan) => f64::from_bits(nan.to_bits() | ElementType::F64.quiet_nan()),
        None if result.is_nan() => f64::from_bits(INVALID_F64),
        None => result,
    }
}
