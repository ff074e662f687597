//! Binary floating-point formats: their values, their bits, and rounding to them.
//!
//! All of it follows from the three fields of [`FloatFormat`]. A value of any format is held in an `f64`, exactly.

use super::ElementType;

/// A sign bit, a biased exponent and a fraction, with denormals, as in IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Aligned, so that it is copied and compared as one word.
#[repr(align(4))]
pub struct FloatFormat {
    pub(super) exponent_bits: u8,
    pub(super) fraction_bits: u8,
    /// If so, the highest exponent is for infinity and NaN. If not, as in fp8's e4m3, it holds ordinary
    /// values, and the only NaN has every bit of exponent and fraction set.
    pub(super) has_infinity: bool,
}

/// An IEEE 754 rounding direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    pub const ALL: [Self; 4] = [Self::NearestEven, Self::TowardZero, Self::Up, Self::Down];

    #[inline]
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::NearestEven => x.round_ties_even(),
            Self::TowardZero => x.trunc(),
            Self::Up => x.ceil(),
            Self::Down => x.floor(),
        }
    }

    /// Whether an inexact value of this sign always goes to its neighbour of smaller magnitude.
    fn shrinks(self, negative: bool) -> bool {
        matches!((self, negative), (Self::TowardZero, _) | (Self::Up, true) | (Self::Down, false))
    }
}

/// 2 to the power `exponent`, which lies in -1074..=1023.
#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(if exponent >= -1022 { ((exponent + 1023) as u64) << 52 } else { 1 << (exponent + 1074) })
}

/// The floor of log2 |x|, for a finite `x`. Zero gets less than any other value.
#[inline]
pub fn exponent(x: f64) -> i32 {
    let bits = x.abs().to_bits();
    match bits >> 52 {
        0 => -1011 - bits.leading_zeros() as i32,
        biased => biased as i32 - 1023,
    }
}

impl FloatFormat {
    pub const F16: Self = ElementType::F16.format().unwrap();
    pub const F32: Self = ElementType::F32.format().unwrap();
    pub const F64: Self = ElementType::F64.format().unwrap();

    #[inline]
    pub fn bits(self) -> u32 {
        (1 + self.exponent_bits + self.fraction_bits).into()
    }

    /// Bits of the significand, the hidden one included.
    #[inline]
    pub fn precision(self) -> i32 {
        i32::from(self.fraction_bits) + 1
    }

    /// The exponent of the smallest normal value.
    #[inline]
    pub fn min_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// The exponent of the largest finite value.
    pub fn max_exponent(self) -> i32 {
        1 - self.min_exponent() + i32::from(!self.has_infinity)
    }

    /// The distance from 1 to the next value.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.precision())
    }

    #[inline]
    pub fn largest(self) -> f64 {
        self.decode(self.largest_bits())
    }

    #[inline]
    pub fn smallest_normal(self) -> f64 {
        power_of_two(self.min_exponent())
    }

    /// Whether `x`, which need not be a value of this format, lies between zero and the smallest normal value.
    pub fn is_denormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < self.smallest_normal()
    }

    /// The spacing of this format's values at and just above |x|, for a finite `x`.
    #[inline]
    pub fn spacing(self, x: f64) -> f64 {
        power_of_two(exponent(x).max(self.min_exponent()) + 1 - self.precision())
    }

    /// Every bit but the sign.
    #[inline]
    fn magnitude_mask(self) -> u64 {
        (1 << (self.bits() - 1)) - 1
    }

    /// The bits of positive infinity, if the format has it.
    #[inline]
    pub fn infinity(self) -> Option<u64> {
        self.has_infinity.then_some(self.magnitude_mask() >> self.fraction_bits << self.fraction_bits)
    }

    /// The bits of the largest finite value. The next bit pattern is infinity, or else NaN.
    #[inline]
    pub fn largest_bits(self) -> u64 {
        self.infinity().unwrap_or(self.magnitude_mask()) - 1
    }

    /// The bits of the first positive NaN. Every greater magnitude is a NaN too.
    #[inline]
    pub fn first_nan(self) -> u64 {
        self.largest_bits() + 1 + u64::from(self.has_infinity)
    }

    /// The bits of the positive quiet NaN with no payload.
    #[inline]
    pub fn quiet_nan(self) -> u64 {
        (self.largest_bits() + 1) | 1 << (self.fraction_bits - 1)
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        bits & self.magnitude_mask() >= self.first_nan()
    }

    pub fn is_signalling_nan(self, bits: u64) -> bool {
        (self.first_nan()..self.quiet_nan()).contains(&(bits & self.magnitude_mask()))
    }

    #[inline]
    pub fn is_finite(self, bits: u64) -> bool {
        bits & self.magnitude_mask() <= self.largest_bits()
    }

    /// The value of the low `self.bits()` bits.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        // The processor is quicker at its own two formats, and a constant format makes quicker code.
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            Self::F16 => Self::F16.decode_narrow(bits),
            narrow => narrow.decode_narrow(bits),
        }
    }

    /// The bits of the value nearest to `x`, ties to even. Without infinity, what overflows becomes NaN.
    #[inline(always)]
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
            Self::F16 => Self::F16.encode_narrow(x),
            narrow => narrow.encode_narrow(x),
        }
    }

    /// What to add to a normal value's bits, once they are lined up with an f64's, to give it an f64's bias.
    #[inline]
    fn bias_difference(self) -> u64 {
        ((1022 + self.min_exponent()) as u64) << 52
    }

    /// For any format with fewer bits of exponent and of fraction than an f64. A NaN keeps its payload.
    #[inline(always)]
    fn decode_narrow(self, bits: u64) -> f64 {
        let magnitude = bits & self.magnitude_mask();
        let aligned = magnitude << (52 - self.fraction_bits);
        let value = if self.is_nan(bits) {
            aligned | Self::F64.quiet_nan()
        } else if !self.is_finite(bits) {
            f64::INFINITY.to_bits()
        } else if magnitude >> self.fraction_bits == 0 {
            (f64::from(magnitude as i32) * self.spacing(0.0)).to_bits()
        } else {
            aligned + self.bias_difference()
        };
        f64::from_bits(value | bits >> (self.bits() - 1) << 63)
    }

    /// The inverse of [`Self::decode_narrow`].
    #[inline(always)]
    fn encode_narrow(self, x: f64) -> u64 {
        let dropped = 52 - self.fraction_bits;
        let magnitude = if x.is_nan() {
            x.to_bits() >> dropped & self.magnitude_mask() | self.quiet_nan()
        } else if x.abs() < self.smallest_normal() {
            // Next to this constant, f64 values are spaced as our denormals are, so the addition does the rounding.
            let offset = self.spacing(0.0) / f64::EPSILON;
            (x.abs() + offset).to_bits() - offset.to_bits()
        } else {
            // Add just under half a unit, or exactly half if the last kept bit is odd. A carry raises the exponent.
            let aligned = x.abs().to_bits() - self.bias_difference();
            let half = (1 << (dropped - 1)) - 1 + (aligned >> dropped & 1);
            ((aligned + half) >> dropped).min(self.largest_bits() + 1)
        };
        magnitude | x.to_bits() >> 63 << (self.bits() - 1)
    }

    /// The value nearest to `x`, ties to even.
    #[inline]
    pub fn nearest(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// `x` rounded to a value of this format.
    #[inline]
    pub fn round(self, x: f64, mode: Rounding) -> f64 {
        if mode == Rounding::NearestEven || self == Self::F64 || !x.is_finite() {
            return self.nearest(x);
        }
        let spacing = self.spacing(x);
        let rounded = mode.to_integer(x / spacing) * spacing;
        if mode.shrinks(x < 0.0) { rounded.clamp(-self.largest(), self.largest()) } else { self.nearest(rounded) }
    }

    /// Rounds once, where going through `f64` would round a 64-bit integer twice.
    pub fn round_integer(self, n: i128, mode: Rounding) -> f64 {
        let magnitude = n.unsigned_abs();
        let dropped = (128 - magnitude.leading_zeros()).saturating_sub(self.precision() as u32);
        let unit = 1_u128 << dropped;
        let kept = magnitude >> dropped;
        let rest = magnitude % unit;
        let grows = match mode {
            Rounding::NearestEven => 2 * rest > unit || (2 * rest == unit && kept % 2 == 1),
            _ => rest != 0 && !mode.shrinks(n < 0),
        };
        let rounded = (kept + u128::from(grows)) as f64 * unit as f64;
        self.round(if n < 0 { -rounded } else { rounded }, mode)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const E5M2: FloatFormat = ElementType::E5m2.format().unwrap();
    const E4M3: FloatFormat = ElementType::E4m3.format().unwrap();

    fn in_each_direction(format: FloatFormat, x: f64) -> [u64; 4] {
        Rounding::ALL.map(|mode| format.encode(format.round(x, mode)))
    }

    #[test]
    fn directions_differ_at_ties_and_at_both_ends_of_the_range() {
        let all = |x| in_each_direction(FloatFormat::F16, x);
        assert_eq!(all(2049.0), [0x6800, 0x6800, 0x6801, 0x6800]);
        assert_eq!(all(-2051.0), [0xe802, 0xe801, 0xe801, 0xe802]);
        assert_eq!(all(65520.0), [0x7c00, 0x7bff, 0x7c00, 0x7bff]);
        assert_eq!(all(-1e300), [0xfc00, 0xfbff, 0xfbff, 0xfc00]);
        assert_eq!(all(-5e-324), [0x8000, 0x8000, 0x8000, 0x8001]);
    }

    #[test]
    fn a_value_just_past_a_tie_is_rounded_once() {
        assert_eq!(FloatFormat::F16.encode(2049.0 + 1e-9), 0x6801);
        let past_tie = (1 << 60) + (1 << 36) + 1;
        let rounded = FloatFormat::F32.round_integer(past_tie, Rounding::NearestEven);
        assert_eq!(rounded as i128, (1 << 60) + (1 << 37));
    }

    /// The figures are those of the Open Compute Project's "8-bit Floating Point Specification".
    #[test]
    fn both_fp8_formats_have_the_values_of_their_specification() {
        let limits = |format: FloatFormat| [format.decode(1), format.smallest_normal(), format.largest()];
        assert_eq!(limits(E5M2), [2f64.powi(-16), 2f64.powi(-14), 57344.0]);
        assert_eq!(limits(E4M3), [2f64.powi(-9), 2f64.powi(-6), 448.0]);
        assert_eq!([E5M2, E4M3].map(FloatFormat::max_exponent), [15, 8]);
        assert_eq!([E5M2, E4M3].map(FloatFormat::infinity), [Some(0x7c), None]);
        let nans = |format: FloatFormat| (0..256).filter(|bits| format.is_nan(*bits)).collect::<Vec<_>>();
        assert_eq!(nans(E5M2), [0x7d, 0x7e, 0x7f, 0xfd, 0xfe, 0xff]);
        assert_eq!(nans(E4M3), [0x7f, 0xff]);
        assert_eq!(in_each_direction(E5M2, 61440.0), [0x7c, 0x7b, 0x7c, 0x7b]);
        assert_eq!(in_each_direction(E4M3, 464.0), [0x7e, 0x7e, 0x7f, 0x7e]);
        assert_eq!(in_each_direction(E4M3, -465.0), [0xff, 0xfe, 0xfe, 0xff]);
        assert_eq!([f64::INFINITY, f64::NAN].map(|x| E4M3.encode(x)), [0x7f; 2]);
    }

    #[test]
    fn every_narrow_value_is_classified_and_rounded_to_from_both_sides() {
        for format in [E5M2, E4M3, FloatFormat::F16, ElementType::Bf16.format().unwrap()] {
            for bits in 0..1 << format.bits() {
                let x = format.decode(bits);
                assert_eq!((format.is_nan(bits), format.is_finite(bits)), (x.is_nan(), x.is_finite()));
                assert!(x.is_nan() || format.encode(x) == bits, "{format:?} {bits:#x}");
            }
            for bits in 0..format.largest_bits() {
                let tie = format.decode(bits) + format.spacing(format.decode(bits)) / 2.0;
                assert_eq!(in_each_direction(format, tie), [bits + bits % 2, bits, bits + 1, bits]);
                assert_eq!([tie.next_down(), tie.next_up()].map(|x| format.encode(x)), [bits, bits + 1]);
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn rounding_to_nearest_agrees_with_casts(x in -1e39..1e39, scale in -300..0, n: i64) {
            let x: f64 = x * power_of_two(scale);
            let nearest = Rounding::NearestEven;
            prop_assert_eq!(FloatFormat::F32.decode_narrow(FloatFormat::F32.encode_narrow(x)), f64::from(x as f32));
            prop_assert_eq!(FloatFormat::F32.round_integer(n.into(), nearest), f64::from(n as f32));
            prop_assert_eq!(FloatFormat::F64.round_integer(n.into(), nearest), n as f64);
        }
    }
}
