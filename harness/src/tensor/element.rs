//! The one table of number types. An element is passed around as its bits, in the low end of a `u64`.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use self::ElementKind::{Float, Signed, Unsigned};
use super::FloatFormat;

/// How an element's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    /// Two's complement.
    Signed,
    Unsigned,
    Float(FloatFormat),
}

struct Row {
    name: &'static str,
    bits: u32,
    kind: ElementKind,
}

/// Makes the enum and its table from one list, so that they cannot disagree.
macro_rules! element_types {
    ($($variant:ident: $name:literal, $bits:literal, $kind:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
        pub enum ElementType {
            $(#[serde(rename = $name)] $variant),+
        }

        const TABLE: &[Row] = &[$(Row { name: $name, bits: $bits, kind: $kind }),+];

        impl ElementType {
            pub const ALL: [Self; TABLE.len()] = [$(Self::$variant),+];
        }

        /// Compiles `$body` once for each type, with `$constant` as that type, so that what it derives from the
        /// table is worked out at compile time. For the methods that run on every element.
        macro_rules! specialised {
            ($element:expr, $constant:ident => $body:expr) => {
                match $element {
                    $(ElementType::$variant => {
                        let $constant = ElementType::$variant;
                        $body
                    })+
                }
            };
        }
    };
}

// To add a type, add a row. It has 8, 16, 32 or 64 bits.
element_types! {
    I8: "i8", 8, Signed;
    U8: "u8", 8, Unsigned;
    I16: "i16", 16, Signed;
    U16: "u16", 16, Unsigned;
    I32: "i32", 32, Signed;
    U32: "u32", 32, Unsigned;
    I64: "i64", 64, Signed;
    U64: "u64", 64, Unsigned;
    F16: "f16", 16, Float(FloatFormat { exponent_bits: 5, fraction_bits: 10, has_infinity: true });
    Bf16: "bf16", 16, Float(FloatFormat { exponent_bits: 8, fraction_bits: 7, has_infinity: true });
    F32: "f32", 32, Float(FloatFormat { exponent_bits: 8, fraction_bits: 23, has_infinity: true });
    F64: "f64", 64, Float(FloatFormat { exponent_bits: 11, fraction_bits: 52, has_infinity: true });
    E4m3: "e4m3", 8, Float(FloatFormat { exponent_bits: 4, fraction_bits: 3, has_infinity: false });
    E5m2: "e5m2", 8, Float(FloatFormat { exponent_bits: 5, fraction_bits: 2, has_infinity: true });
}

impl ElementType {
    /// The type that cases call `name`, such as `u8` or `f32`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// The type of this kind and size, if the table has one.
    pub fn of(kind: ElementKind, bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.kind() == kind && element.bits() == bits)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    #[inline]
    pub fn bits(self) -> u32 {
        TABLE[self as usize].bits
    }

    #[inline]
    pub const fn kind(self) -> ElementKind {
        TABLE[self as usize].kind
    }

    /// `None` for an integer type.
    #[inline]
    pub const fn format(self) -> Option<FloatFormat> {
        match self.kind() {
            Float(format) => Some(format),
            Signed | Unsigned => None,
        }
    }

    /// In bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.bits() as usize / 8
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.format().is_some()
    }

    pub fn is_fp8(self) -> bool {
        self.is_float() && self.size() == 1
    }

    /// Whether the type has negative values, as every floating-point type does.
    #[inline]
    pub fn is_signed(self) -> bool {
        self.kind() != Unsigned
    }

    /// The integer type of the same size and the given kind.
    pub fn as_integer(self, kind: ElementKind) -> Self {
        Self::of(kind, self.bits()).expect("there are integer types of every size")
    }

    /// All of an element's bits.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Stored bits of the significand; none for integers.
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        self.format().map_or(0, |format| format.fraction_bits.into())
    }

    /// The bits of the largest finite value.
    #[inline]
    pub fn largest(self) -> u64 {
        self.format().map_or(self.mask() >> u32::from(self.is_signed()), FloatFormat::largest_bits)
    }

    /// The bits of the positive quiet NaN with no payload. An integer type has no NaN, and gives 0.
    pub fn quiet_nan(self) -> u64 {
        self.format().map_or(0, FloatFormat::quiet_nan)
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.format().is_some_and(|format| format.is_nan(bits))
    }

    #[inline]
    pub fn is_finite(self, bits: u64) -> bool {
        self.format().is_none_or(|format| format.is_finite(bits))
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        self.format().is_some_and(|format| format.is_denormal(format.decode(bits)))
    }

    /// `bits`, with any NaN replaced by [`Self::quiet_nan`].
    #[inline]
    pub fn canonical(self, bits: u64) -> u64 {
        if self.is_nan(bits) { self.quiet_nan() } else { bits }
    }

    /// The element whose every byte is `byte`.
    pub fn filled(self, byte: u8) -> u64 {
        u64::from_le_bytes([byte; 8]) & self.mask()
    }

    /// The values of an integer type.
    #[inline]
    pub fn integer_range(self) -> RangeInclusive<i128> {
        let half = i128::from(self.sign_bit());
        if self.is_signed() { -half..=half - 1 } else { 0..=2 * half - 1 }
    }

    /// The bits of `n` modulo the size of the type.
    #[inline]
    pub fn wrap(self, n: i128) -> u64 {
        n as u64 & self.mask()
    }

    /// The bits of the value of an integer type that is nearest to `n`.
    #[inline]
    pub fn saturate(self, n: i128) -> u64 {
        let (least, greatest) = self.integer_range().into_inner();
        self.wrap(n.clamp(least, greatest))
    }

    /// Element `index` of little-endian `bytes`.
    #[inline]
    pub fn load(self, bytes: &[u8], index: usize) -> u64 {
        fn word<const SIZE: usize>(bytes: &[u8], index: usize) -> u64 {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(&bytes[index * SIZE..][..SIZE]);
            u64::from_le_bytes(word)
        }
        match self.size() {
            1 => word::<1>(bytes, index),
            2 => word::<2>(bytes, index),
            4 => word::<4>(bytes, index),
            _ => word::<8>(bytes, index),
        }
    }

    /// The value of an integer element. Bits beyond the type's size are ignored.
    #[inline]
    pub fn to_i128(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { (bits & self.mask()).into() }
    }

    /// The value of an element: exact, except for integers of more than 53 bits.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        specialised!(self, this => match this.kind() {
            Float(format) => format.decode(bits),
            Signed => this.to_i128(bits) as i64 as f64,
            Unsigned => bits as f64,
        })
    }

    /// The nearest element, ties to even. Integers saturate.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        specialised!(self, this => match this.kind() {
            Float(format) => format.encode(value),
            Signed | Unsigned => this.saturate(value.round_ties_even() as i128),
        })
    }

    /// An element in decimal and hexadecimal: `1.5 (0x3fc00000)`.
    pub fn show(self, bits: u64) -> String {
        let decimal = match self.kind() {
            // An f32 holds every value of a type this narrow, and prints with fewer digits.
            Float(_) if self.bits() <= 32 => format!("{:?}", self.to_f64(bits) as f32),
            Float(_) => format!("{:?}", self.to_f64(bits)),
            Signed | Unsigned => self.to_i128(bits).to_string(),
        };
        format!("{decimal} (0x{bits:0digits$x})", digits = 2 * self.size())
    }
}

impl From<FloatFormat> for ElementType {
    fn from(format: FloatFormat) -> Self {
        Self::of(Float(format), format.bits()).expect("every format in use comes from the table")
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::ElementType::*;

    #[test]
    fn narrow_floats_are_rounded_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(F16.round(tie), 0x3c00);
        assert_eq!(F16.round(tie + 2f64.powi(-40)), 0x3c01);
        assert_eq!(F16.round(1e300), 0x7c00);
        assert_eq!(Bf16.round(-1e-300), 0x8000);
    }

    #[test]
    fn special_bits_match_the_standard_library() {
        assert_eq!(F32.quiet_nan(), 0x7fc0_0000);
        assert_eq!(F64.format().unwrap().infinity(), Some(f64::INFINITY.to_bits()));
        assert_eq!(I64.to_i128(u64::MAX), -1);
        assert_eq!(I8.round(-300.0), 0x80);
    }
}
