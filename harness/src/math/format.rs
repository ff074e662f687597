//! The IEEE 754 binary formats, and rounding to them.

use half::f16;

/// An IEEE 754 binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Format {
    F16,
    F32,
    F64,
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

    /// What OpenCL C appends to a function's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::NearestEven => "_rte",
            Self::TowardZero => "_rtz",
            Self::Up => "_rtp",
            Self::Down => "_rtn",
        }
    }

    /// Splits `convert_int_rte` into `convert_int` and the mode.
    pub fn split(name: &str) -> (&str, Option<Self>) {
        Self::ALL
            .into_iter()
            .find_map(|mode| Some((name.strip_suffix(mode.suffix())?, Some(mode))))
            .unwrap_or((name, None))
    }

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
pub(super) fn power_of_two(exponent: i32) -> f64 {
    if exponent >= -1022 {
        f64::from_bits(((exponent + 1023) as u64) << 52)
    } else {
        f64::from_bits(1 << (exponent + 1074))
    }
}

/// The floor of log2 |x|, for a finite `x`. Zero gets less than any other value.
pub(super) fn exponent(x: f64) -> i32 {
    let bits = x.abs().to_bits();
    match bits >> 52 {
        0 => -1011 - bits.leading_zeros() as i32,
        biased => biased as i32 - 1023,
    }
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// Bits of the significand, the hidden one included.
    pub fn precision(self) -> i32 {
        match self {
            Self::F16 => 11,
            Self::F32 => 24,
            Self::F64 => 53,
        }
    }

    pub fn max_exponent(self) -> i32 {
        match self {
            Self::F16 => 15,
            Self::F32 => 127,
            Self::F64 => 1023,
        }
    }

    /// The distance from 1 to the next value.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.precision())
    }

    pub fn largest(self) -> f64 {
        (2.0 - self.epsilon()) * power_of_two(self.max_exponent())
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent())
    }

    pub fn is_denormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < self.smallest_normal()
    }

    /// The spacing of this format's values at and just above |x|, for a finite `x`.
    pub fn spacing(self, x: f64) -> f64 {
        power_of_two(exponent(x).max(1 - self.max_exponent()) + 1 - self.precision())
    }

    /// The value of the low `self.bits()` bits.
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// The bits of the value nearest to `x`.
    pub fn encode(self, x: f64) -> u64 {
        match self {
            // `f16::from_f64` may round twice, by way of f32.
            Self::F16 => f16::from_f64(self.nearest(x)).to_bits().into(),
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
        }
    }

    pub fn nearest(self, x: f64) -> f64 {
        match self {
            Self::F32 => (x as f32).into(),
            _ => self.round(x, Rounding::NearestEven),
        }
    }

    pub fn round(self, x: f64, mode: Rounding) -> f64 {
        if self == Self::F64 || !x.is_finite() {
            return x;
        }
        let spacing = self.spacing(x);
        let rounded = mode.to_integer(x / spacing) * spacing;
        if rounded.abs() <= self.largest() {
            rounded
        } else if mode.shrinks(x < 0.0) {
            self.largest().copysign(x)
        } else {
            f64::INFINITY.copysign(x)
        }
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

    #[test]
    fn directions_differ_at_ties_and_at_both_ends_of_the_range() {
        let all = |x| Rounding::ALL.map(|mode| Format::F16.encode(Format::F16.round(x, mode)));
        assert_eq!(all(2049.0), [0x6800, 0x6800, 0x6801, 0x6800]);
        assert_eq!(all(-2051.0), [0xe802, 0xe801, 0xe801, 0xe802]);
        assert_eq!(all(65520.0), [0x7c00, 0x7bff, 0x7c00, 0x7bff]);
        assert_eq!(all(-1e300), [0xfc00, 0xfbff, 0xfbff, 0xfc00]);
        assert_eq!(all(-5e-324), [0x8000, 0x8000, 0x8000, 0x8001]);
    }

    #[test]
    fn a_value_just_past_a_tie_is_rounded_once() {
        assert_eq!(Format::F16.encode(2049.0 + 1e-9), 0x6801);
        let past_tie = (1 << 60) + (1 << 36) + 1;
        let rounded = Format::F32.round_integer(past_tie, Rounding::NearestEven);
        assert_eq!(rounded as i128, (1 << 60) + (1 << 37));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn rounding_to_nearest_agrees_with_casts(x in -1e39..1e39, scale in -300..0, n: i64) {
            let x: f64 = x * power_of_two(scale);
            let nearest = Rounding::NearestEven;
            prop_assert_eq!(Format::F32.round(x, nearest), f64::from(x as f32));
            prop_assert_eq!(Format::F32.round_integer(n.into(), nearest), f64::from(n as f32));
            prop_assert_eq!(Format::F64.round_integer(n.into(), nearest), n as f64);
        }
    }
}
